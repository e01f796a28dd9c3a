package table

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// The spans and sizes reach every way of sorting: by insertion, packed, a column at a time, and in halves.
func TestDistinctKeepsEachTupleOnceInOrderAtItsBestLabel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var scratch Scratch
	for trial := range 400 {
		width, size := rng.IntN(10), 1<<rng.IntN(12)
		if trial%16 == 0 {
			width, size = 1+rng.IntN(3), 2*worthHalving
		}
		rows, best := Rows{Width: width}, map[[9]uint32]Label{}
		least, span, labels := rng.Uint32N(1<<31), uint32(1)<<rng.IntN(32), uint32(1)<<rng.IntN(32)
		for range size {
			var tuple [9]uint32
			for i := range width {
				tuple[i] = least + rng.Uint32N(span)
			}
			for range 1 + rng.IntN(2) {
				label := rng.Uint32N(labels)
				rows.Add(tuple[:width], label)
				if was, had := best[tuple]; !had || label < was {
					best[tuple] = label
				}
			}
		}
		want := Rows{Width: width}
		for _, tuple := range slices.SortedFunc(maps.Keys(best), func(a, b [9]uint32) int { return slices.Compare(a[:], b[:]) }) {
			want.Add(tuple[:width], best[tuple])
		}
		what := fmt.Sprintf("%d rows of %d columns that span %d", rows.Len(), width, span)
		for _, state := range []string{"in no order", "in order"} {
			if rows.Distinct(&scratch); !slices.Equal(rows.words, want.words) {
				t.Fatalf("%s, %s, came to other rows than a map does", what, state)
			}
		}
	}
}
