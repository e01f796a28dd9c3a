package doubt

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
)

// cause numbers, from 1, the doubts that a taint comes from.
type cause = uint32

// suspicion says why a match is unsure. That of a true match is zero.
type suspicion struct {
	cause cause // the first that a row of the match is tainted by
	sign  *sign // the first in the match itself
}

// sign is a bad operand, or two lookalikes, in one goal.
type sign struct {
	goal  *join.Goal
	rank  int
	fault *expr.Fault
	pair  [2]intern.Term
	// terms are the literal's row, or else the values of the goal's needs.
	terms []intern.Term
	facts []fact // that it was found among, within guards
}

// fact is a row that a literal has matched.
type fact struct {
	goal  *join.Goal
	tuple []intern.Term
}

func (s suspicion) unsure() bool { return s != suspicion{} }

func (s suspicion) resting(c cause) suspicion {
	if s.cause == 0 || c != 0 && c < s.cause {
		s.cause = c
	}
	return s
}

func (s suspicion) showing(other *sign) suspicion {
	if s.sign == nil || other != nil && other.rank < s.sign.rank {
		s.sign = other
	}
	return s
}

func (s suspicion) and(other suspicion) suspicion { return s.resting(other.cause).showing(other.sign) }

func (m *matcher) sign(goal *join.Goal, fault *expr.Fault, a, b intern.Term) *sign {
	s := &sign{goal: goal, fault: fault, pair: [2]intern.Term{a, b}}
	if fault == nil && m.terms.Compare(a, b) > 0 {
		s.pair = [2]intern.Term{b, a}
	}
	if goal == nil {
		return s
	}
	s.rank, s.terms = m.rule.goals[goal].rank, m.tuple(goal.Needs())
	if goal.Kind == join.Match {
		s.terms = slices.Clone(m.rows[s.rank])
	}
	return s
}

func (s *sign) among(facts []fact) *sign {
	wider := *s
	wider.facts = slices.Concat(facts, s.facts)
	return &wider
}

// facts lists what the literals among some goals have matched.
func (m *matcher) facts(goals []*join.Goal) []fact {
	var facts []fact
	for _, goal := range goals {
		if goal.Kind == join.Match && goal.Form != nil {
			facts = append(facts, fact{goal, slices.Clone(m.rows[m.rule.goals[goal].rank])})
		}
	}
	return facts
}

// first chooses between the suspicions of two matches, by their content, so that every replica names the same.
func (m *matcher) first(a, b suspicion) suspicion {
	if a.sign != nil && b.sign != nil {
		x, y := a.sign, b.sign
		if cmp.Or(cmp.Compare(x.rank, y.rank), m.compareFacts(x.facts, y.facts), m.compareTerms(x.terms, y.terms), m.compareTerms(x.pair[:], y.pair[:])) > 0 {
			a.sign = y
		}
	}
	return a.and(b)
}

func (w *world) compareTerms(a, b []intern.Term) int {
	return slices.CompareFunc(a, b, func(x, y intern.Term) int {
		if x == y {
			return 0
		}
		return w.terms.Compare(x, y)
	})
}

func (w *world) compareFacts(a, b []fact) int {
	return slices.CompareFunc(a, b, func(x, y fact) int { return w.compareTerms(x.tuple, y.tuple) })
}
