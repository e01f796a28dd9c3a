package doubt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// What backward rules conclude lasts for one read, so no watch sees it meet its rivals and its excepts.

// mayMissRivals reports whether a lookalike could keep one of the read's conclusions from a rival or an except.
func (r *reading) mayMissRivals() bool {
	if len(r.Backward) == 0 || !r.Terms.Paired() {
		return false
	}
	dict := r.beliefs.Dict
	judge := nogood.NewJudge(dict, r.Tables, &r.Tables, r.beliefs.Marked)
	return slices.ContainsFunc(r.Backward, func(c *program.Clause) bool {
		return dict.Shape(c.Head).Kind == intern.Concluded && r.Tables.Get(c.Head).Len() > 0 &&
			(judge.Exposed(dict.Twin(c.Head, intern.Fact)) || r.Tables.Get(dict.Twin(c.Head, intern.Hidden)).Len() > 0)
	})
}

// threatenConcluded taints the conclusions that a lookalike keeps from a rival or an except
// and, if any fact is tainted, those that one could defeat or release.
func (s *spread) threatenConcluded(tainted bool) {
	for _, relation := range slices.Sorted(maps.Keys(s.concluding)) {
		facts := s.dict.Twin(relation, intern.Fact)
		if s.dict.Shape(relation).Kind != intern.Concluded || facts == 0 {
			continue
		}
		exposed, hidden := s.judge.Exposed(facts), s.tables.Get(s.dict.Twin(relation, intern.Hidden))
		if !exposed && hidden.Len() == 0 {
			continue
		}
		apart := s.apartFrom(facts)
		for tuple, label := range s.tables.Get(relation).Prefixed() {
			s.step()
			f := nogood.Fact{Relation: facts, Tuple: tuple, Label: label}
			if believed(label) && s.terms.Paired() {
				s.missedByLookalike(relation, f, hidden)
			}
			if !tainted || label < table.Default {
				continue
			}
			meet := func(other intern.Relation, pattern []intern.Term) {
				known := knownOf(pattern)
				if c := cmp.Or(s.taint.patterns.meeting(other, known, pattern), s.taint.rising.patterns.meeting(other, known, pattern)); c != 0 {
					s.queue(&s.threatening, relation, tuple, c)
				}
			}
			s.eachSpelling(f, func(f nogood.Fact, _ int) {
				s.rivalPatterns(f, meet)
				for _, other := range apart {
					meet(other, f.Tuple)
				}
			})
		}
	}
}

func (s *spread) missedByLookalike(relation intern.Relation, f nogood.Fact, hidden *table.Table) {
	s.eachSpelling(f, func(alike nogood.Fact, column int) {
		if column < 0 {
			return
		}
		var met []sentence.Expr
		if believed(hidden.Get(alike.Tuple)) {
			met = []sentence.Expr{sentence.Literal(vocab.Except, s.spell(alike))}
		} else if f.Label >= table.Default {
			s.judge.Standing(alike, func(n *nogood.Nogood) bool {
				for _, member := range n.Members[1:] {
					if slices.Contains(member.Tuple, alike.Tuple[column]) {
						met = append(met, s.spell(member))
					}
				}
				return true
			})
		}
		if met == nil {
			return
		}
		d := Doubt{Kind: Lookalike, Goal: s.spell(f), Facts: []sentence.Expr{slices.MinFunc(met, sentence.Compare)}}
		d.Cause, d.Remedy = s.wordLookalikes(f.Tuple[column], alike.Tuple[column])
		s.queue(&s.threatening, relation, f.Tuple, s.taint.newCause(func() Doubt { return d }))
	})
}

func (w *world) spell(f nogood.Fact) sentence.Expr {
	shape := w.dict.Shape(f.Relation)
	return form.Literal{Denied: shape.Denied, Predicate: w.dict.Expr(shape.Predicate), Args: Spell(w.terms, f.Tuple)}.Expr()
}
