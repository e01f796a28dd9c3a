package doubt

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// A row can hold for sure as a default, and be monotonic only if a doubt is mended. So can all that it concludes, which
// would then defeat its rivals, be defeated no longer, or merge two terms. Those rows are rising. As in a settle, they
// are found first, by a spread that sees only monotonic rows and the rules that keep them so.

// carry spreads taint through some rules. seed is called with each of the two spreads.
func (w *world) carry(b *Beliefs, rules []*rule, listed bool, seed func(*spread)) {
	monotonic := *w
	monotonic.bound, monotonic.taint = table.Default, w.taint.risingTaint()
	first := monotonic.spread(b, slices.DeleteFunc(slices.Clone(rules), func(r *rule) bool { return r.Cap >= table.Default }), listed)
	first.run(func() { seed(first) })

	rising := monotonic.taint
	w.taint.rising, w.taint.causes = rising, rising.causes
	if w.taint.everything = cmp.Or(rising.everything, first.merger()); w.taint.everything != 0 {
		return
	}
	second := w.spread(b, rules, listed)
	second.run(func() {
		seed(second)
		for relation := range first.own {
			rising.patterns.each(relation, func(pattern []intern.Term, c cause) { second.offer(relation, pattern, c) })
		}
	})
}

// risingTaint returns the rising rows so far, for a spread to go on with.
func (t *taint) risingTaint() *taint {
	rising := &taint{}
	if t.rising != nil {
		rising = t.rising.above()
	}
	rising.vague, rising.refused, rising.everything, rising.causes = t.vague, t.refused, t.everything, t.causes
	return rising
}

func (s *spread) isRising() bool { return s.bound == table.Default }

// merger returns the first cause of the rising rows that could make or undo a merge, or 0.
func (s *spread) merger() cause {
	first := s.unmerger
	for relation := range s.own {
		shape := s.dict.Shape(relation)
		s.taint.patterns.each(relation, func(tuple []intern.Term, c cause) {
			if slices.ContainsFunc(s.judge.Mergings(shape, tuple), func(m nogood.Merging) bool { return s.couldMerge(tuple, m) }) {
				first = first.resting(c)
			}
		})
	}
	return first.cause
}

func (s *spread) couldMerge(tuple []intern.Term, m nogood.Merging) (found bool) {
	own := tuple[m.Column]
	if own != blank && !s.terms.IsSymbol(own) {
		return false
	}
	differs := func(rival []intern.Term) {
		s.step()
		other := rival[m.Column]
		found = found || other == blank || other != own && s.terms.IsSymbol(other)
	}
	covered(s.tables.Get(m.Relation), m.Pattern, func(rival []intern.Term, label table.Label) {
		if label < table.Default {
			differs(rival)
		}
	})
	for _, some := range s.taint.patterns[m.Relation] {
		for rival := range some.rows.Matching(knownOf(m.Pattern)&^some.blanks, m.Pattern) {
			differs(rival)
		}
	}
	return found
}

// noteMerged is told of each row with an unsure monotonic support. A merge has made one row of the
// two that brought it about, so it could rest on that support even if the row has a true one too. It may also
// have ended the firing that led from the row to those two, as one through a different, so any predicate counts.
func (s *spread) noteMerged(relation intern.Relation, shape intern.Shape, pattern []intern.Term, c cause) {
	if s.tables.Get(s.dict.Witnesses).Len() == 0 || shape.Kind != intern.Fact {
		return
	}
	covered(s.tables.Get(relation), pattern, func(tuple []intern.Term, label table.Label) {
		if label < table.Default {
			s.noteLinked(tuple, c)
		}
	})
}

// noteLinked takes a derived merge to rest on a row if that names a merged term.
func (s *spread) noteLinked(tuple []intern.Term, c cause) {
	if s.tables.Get(s.dict.Witnesses).Len() == 0 {
		return
	}
	for _, term := range tuple {
		for range s.tables.Get(s.dict.Links).Prefixed(term) {
			s.unmerger = s.unmerger.resting(c)
			return
		}
	}
}

// redeclaredMerge reports whether a tainted declaration could make or undo a merge among the facts of some predicates.
func (s *spread) redeclaredMerge(name string, predicates []intern.Term, width int) bool {
	marked, monotonic := nogood.MakesMerges(name), 0
	for _, predicate := range predicates {
		shape := intern.Shape{Predicate: predicate, Width: width}
		marked = marked || len(s.judge.Mergings(shape, make([]intern.Term, width))) > 0
		monotonic += s.tables.Get(s.dict.Lookup(shape)).Count(table.Monotonic)
	}
	return marked && monotonic > 0
}
