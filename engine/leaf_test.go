package engine

import (
	"slices"
	"testing"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestChurningImportsDoNotPileUpInAValueThatTakesNoWrites(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	rule, err := sentence.Parse("(implies (seen ?x) (alert ?x))")
	check(err)
	policy, _, err := New(Options{}).Apply(Write{Assert: []sentence.Expr{rule}})
	check(err)
	boundary, err := NewBoundary("seen", "alert")
	check(err)
	leaf, err := policy.Leaf(Universe, boundary)
	check(err)
	const window, total = 1000, 300_000
	seen := func(i int) sentence.Expr { return sentence.Literal("seen", sentence.Int(int64(i))) }
	held := 0
	for from := 0; from < total; from += window {
		var names []Name
		for i := from; i < from+window; i++ {
			names = append(names, Name{Literal: seen(i)}, Name{Literal: seen(i - window), Gone: true})
		}
		next, err := leaf.Extend(names)
		check(err)
		changes := next.Changes(leaf)
		held += 2*len(slices.DeleteFunc(slices.Clone(changes), func(n Name) bool { return n.Gone })) - len(changes)
		leaf = next
	}
	if terms := policy.dict.Entries() + leaf.value.dict.Entries(); held != 2*window || terms > 2*total/3+window {
		t.Errorf("the changes add up to %d names, want %d, and %d of %d terms are kept", held, 2*window, terms, total)
	}
}
