package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
)

// Readers says which goals are meant to see some literals that another leaf keeps to itself.
type Readers string

// The values of Readers.
const (
	Guards       Readers = "guards"
	ForwardRules Readers = "forward-rules"
)

// unseenBy notes a literal of a rule that is meant to match what its leaf never hears of.
func (s *survey) unseenBy(at place, in *program.Instance, shape intern.Shape, guarded bool) {
	for _, p := range s.unseen {
		meant := p.UnseenBy == Guards && guarded || p.UnseenBy == ForwardRules && in.Mode != form.Backward
		if meant && p.Shape.Denied == shape.Denied && p.Shape.Width == shape.Width && s.spells(at.goal, p.Tuple) &&
			slices.Contains(s.Taxonomy().Feeding(shape.Predicate, shape.Denied), p.Shape.Predicate) {
			s.add(standing{Doubt: p.Doubt}, at)
		}
	}
}

// spells reports whether a goal is written with each constant of a pattern.
func (s *survey) spells(goal *join.Goal, pattern []intern.Term) bool {
	for i, term := range pattern {
		if arg := goal.Form.Literal.Args[i]; term != blank && (!arg.IsGround() || s.Term(arg) != term) {
			return false
		}
	}
	return true
}

// surveyUnseen finds the literals of the forward rules that miss some of these.
func (b *Beliefs) surveyUnseen(unseen []Pattern) []*standing {
	found := b.survey(&b.Dict.Terms)
	found.unseen = unseen
	for _, clause := range b.Program.Clauses {
		if clause.Origin == nil {
			continue
		}
		clause.Body.Walk(func(goal *join.Goal, guarded bool) {
			if shape, written := found.shapeOf(clause.Origin, goal, true); written {
				found.unseenBy(place{clause.Clause, goal}, clause.Origin, shape, guarded)
			}
		})
	}
	return found.sorted()
}
