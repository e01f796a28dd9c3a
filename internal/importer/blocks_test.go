package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestBlocksHoldTheSentencesOfATableAndLastAsPromised(t *testing.T) {
	const kept = 2
	var text strings.Builder
	text.WriteString("package,size,built,tag\n")
	for i := range 6000 {
		fmt.Fprintf(&text, " lib%d-dev ,%d.50,2025-01-%02d,%s\n", i, i, 1+i%28, []string{"7", "x7", "' =a ", "e\u0301"}[i%4])
	}
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	sources, err := Loader{}.Open(t.Context(), []string{"p=" + path})
	if err != nil {
		t.Fatal(err)
	}
	var got []sentence.Expr
	var waiting []engine.Facts
	read := func(leaving int) {
		for ; len(waiting) > leaving; waiting = waiting[1:] {
			for args := range slices.Chunk(waiting[0].Terms, waiting[0].Width) {
				got = append(got, sentence.List(append([]sentence.Expr{waiting[0].Predicate}, args...)...))
			}
		}
	}
	for block, err := range sources[0].Blocks(kept) {
		if err != nil {
			t.Fatal(err)
		}
		waiting = append(waiting, block)
		read(kept)
	}
	read(0)
	for want, err := range sources.Sentences() {
		if err != nil || len(got) == 0 || !got[0].Equal(want) {
			t.Fatalf("the blocks go on with %v, want %v: %v", got[:min(len(got), 1)], want, err)
		}
		got = got[1:]
	}
	if len(got) > 0 {
		t.Errorf("the blocks have %d facts too many", len(got))
	}
}
