package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Merging is where the facts lie that would merge two terms if they, and the fact asked about, were monotonic.
type Merging struct {
	Relation intern.Relation
	// Pattern has 0 for any term. The terms to merge are in Column of each of the two facts.
	Pattern []intern.Term
	Column  int
}

// MakesMerges reports whether a declaration of that name can make its predicate's facts merge their terms.
func MakesMerges(name string) bool { return slices.Contains(vocab.MergingMarks(), name) }

// Mergings takes a fact that may have 0 for any term. A relation need not have a table.
func (j *Judge) Mergings(shape intern.Shape, tuple []intern.Term) (all []Merging) {
	if !j.marked || shape.Kind != intern.Fact || shape.Denied {
		return nil
	}
	add := func(mark Fact, column int, pattern ...intern.Term) {
		for _, shape.Predicate = range j.Below(mark.Tuple[0]) {
			if relation := j.dict.Lookup(shape); relation != 0 {
				all = append(all, Merging{relation, pattern, column})
			}
		}
	}
	own := shape
	for mark, column := range j.functionalMarks(own) {
		if MakesMerges(j.dict.Text(j.predicate(mark))) {
			add(mark, column, slices.Replace(slices.Clone(tuple), column, column+1, 0)...)
		}
	}
	for _, mark := range j.marks(vocab.AntiSymmetric, 1, own.Predicate) {
		if own.Width == 2 {
			add(mark, 0, tuple[1], tuple[0])
		}
	}
	return all
}
