package intern

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestEveryTermKeepsItsNumberAndItsText(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	all := []sentence.Expr{sentence.Symbol(""), sentence.String("")}
	for i := range 20_000 {
		text := strconv.Itoa(i)
		if i%500 == 0 { // about a block long, or exactly
			text += strings.Repeat("x", largestBlock-len(text)+rng.IntN(3)-1)
		}
		all = append(all, sentence.Symbol(text), sentence.String(text))
	}
	var terms Terms
	for i, e := range all {
		if found, term := terms.Find(e), terms.Term(e); found != 0 || term != Term(i+1) {
			t.Fatalf("new term %d was found as %d, and numbered %d", i+1, found, term)
		}
	}
	scratch := terms.Scratch()
	for i, e := range all {
		if term := scratch.Term(e); term != Term(i+1) || !scratch.Expr(term).Equal(e) {
			t.Fatalf("term %d came back as %d, %.20s", i+1, term, scratch.Expr(term))
		}
	}
	if own := sentence.Symbol("own"); !scratch.Expr(scratch.Term(own)).Equal(own) || terms.Find(own) != 0 {
		t.Error("a scratch layer lost its own term, or gave it to its parent")
	}
}
