package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
)

// rule is a clause, with what a matcher needs to know of it.
type rule struct {
	*join.Clause
	origin *program.Instance // nil for a query, and for a clause that the engine added
	// loose says that lookalikes count in it.
	loose    bool
	hasParts bool
	// binders counts, by slot, the places that can bind it.
	binders []int
	goals   map[*join.Goal]*goalInfo
	// literals are the body's own Match goals.
	literals []*join.Goal
	uses     []use
	// except is the literal that reads what excepts hide, if there is one.
	except *join.Goal
}

type goalInfo struct {
	rank      int
	relations []intern.Relation
}

// use is a literal of a rule, as a way into it for a changed row.
type use struct {
	*rule
	goal *join.Goal
	// guard is the body's own goal that the literal lies within, if any.
	guard *join.Goal
	// beside are the literals round it that bind more of what the guard needs.
	beside []*join.Goal
}

func newRule(clause *join.Clause, origin *program.Instance, loose bool) *rule {
	r := &rule{Clause: clause, origin: origin, loose: loose, hasParts: hasParts(clause), binders: binders(clause), goals: map[*join.Goal]*goalInfo{}}
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		info := &goalInfo{rank: len(r.goals)}
		for _, source := range goal.Sources {
			if source.Relation != 0 {
				info.relations = append(info.relations, source.Relation)
			}
		}
		r.goals[goal] = info
	})
	r.literals = literalsOf(clause.Body.Goals)
	for _, goal := range clause.Body.Goals {
		if goal.Kind == join.Match {
			r.uses = append(r.uses, use{rule: r, goal: goal})
		}
		r.useWithin(goal, goal, nil)
	}
	return r
}

func binders(clause *join.Clause) []int {
	counts := make([]int, len(clause.Constants))
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		for _, slot := range goal.Binds() {
			counts[slot]++
		}
	})
	return counts
}

func literalsOf(goals []*join.Goal) []*join.Goal {
	return slices.DeleteFunc(slices.Clone(goals), func(g *join.Goal) bool { return g.Kind != join.Match })
}

func (r *rule) useWithin(top, guard *join.Goal, around []*join.Goal) {
	for _, alternative := range guard.Within {
		literals := append(literalsOf(alternative.Goals), around...)
		for _, goal := range alternative.Goals {
			r.useWithin(top, goal, literals)
			if goal.Kind != join.Match {
				continue
			}
			u := use{rule: r, goal: goal, guard: top}
			bindsMore := func(other *join.Goal) bool {
				return slices.ContainsFunc(other.Args, func(slot join.Slot) bool {
					return slices.Contains(top.Needs(), slot) && !slices.Contains(goal.Args, slot)
				})
			}
			if slices.ContainsFunc(literals, bindsMore) {
				u.beside = slices.DeleteFunc(slices.Clone(literals), func(g *join.Goal) bool { return g == goal })
			}
			r.uses = append(r.uses, u)
		}
	}
}

// faulty reports whether a match of the clause may have a bad operand. A run that meets one says so, but
// one that solves a sum for its operand passes over the rows that hold no number there.
func faulty(clause *join.Clause) bool {
	found := clause.Faulted.Load()
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		if !found && goal.Kind == join.Evaluate && (goal.Formula.Operator == "+" || goal.Formula.Operator == "-") {
			found = clause.Constants[goal.Result] != 0 || binders(clause)[goal.Result] > 1
		}
	})
	return found
}
