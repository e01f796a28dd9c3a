package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// trial grows a set of a clause's goals that hold together, from the terms that were asked about.
type trial struct {
	run    *join.Runner
	clause *join.Clause
	asked  *join.Goal // stands for the slots that those terms bind
	terms  []intern.Term

	held, failed []*join.Goal
	values       []intern.Term // of the first match of held
	// alone says that the first failure needs no other goal to show it.
	alone bool
}

// with returns the first match of the goals that hold and some more, and counts the matches up to sampleSize.
func (t *trial) with(more ...*join.Goal) (values []intern.Term, matches int) {
	goals := slices.Concat(t.held, more)
	return sample(t.run, t.clause.Entry(t.asked.Args, goals), goals, t.terms)
}

// untilFailure stops at the first goal that fails. Backward rules have concluded only what the whole body
// asked of them, perhaps in another order, so ask runs them for the goals so far before one is blamed.
func (t *trial) untilFailure(ask func(*join.Clause) *join.Runner) {
	for _, goal := range program.InOrder(t.clause, t.asked)[1:] {
		values, _ := t.with(goal)
		if values == nil {
			part := join.Clause{Body: join.Body{Goals: append(slices.Clip(t.held), goal)}, Constants: slices.Clone(t.clause.Constants), Names: t.clause.Names}
			for i, slot := range t.asked.Args {
				part.Constants[slot] = t.terms[i]
			}
			t.run = ask(part.Copy().Seal())
			values, _ = t.with(goal)
		}
		if values == nil {
			t.failed = []*join.Goal{goal}
			return
		}
		t.held, t.values = append(t.held, goal), values
	}
}

// asFarAsPossible takes, of the most urgent goals, the one with the fewest matches. It sets aside any that has none, and goes on.
func (t *trial) asFarAsPossible() {
	for rest := slices.Clone(t.clause.Body.Goals); len(rest) > 0; {
		most := t.urgency(slices.MaxFunc(rest, func(a, b *join.Goal) int { return cmp.Compare(t.urgency(a), t.urgency(b)) }))
		if most == unreadyGoal || most == unconnectedGoal && len(t.failed) > 0 {
			return
		}
		var best *join.Goal
		var values []intern.Term
		fewest := sampleSize + 1
		rest = slices.DeleteFunc(rest, func(goal *join.Goal) bool {
			if t.urgency(goal) != most || best != nil && goal.Kind != join.Match {
				return false
			}
			found, matches := t.with(goal)
			if matches == 0 {
				t.alone = t.alone || len(t.failed) == 0 && len(t.held) == 0
				t.failed = append(t.failed, goal)
			} else if matches < fewest {
				best, values, fewest = goal, found, matches
			}
			return matches == 0
		})
		if best != nil {
			t.held, t.values = append(t.held, best), values
			rest = slices.DeleteFunc(rest, func(goal *join.Goal) bool { return goal == best })
		}
	}
}

// How soon a person would try a goal.
const (
	unreadyGoal = iota
	guardGoal
	aggregateGoal
	unconnectedGoal
	testGoal
	evaluateGoal
	connectedGoal
	namingGoal // it holds a term that was asked about
)

func (t *trial) urgency(goal *join.Goal) int {
	asked := func(slot join.Slot) bool { return slices.Contains(t.asked.Args, slot) && t.clause.Constants[slot] == 0 }
	known := func(slot join.Slot) bool {
		return asked(slot) || t.clause.Constants[slot] != 0 || slices.ContainsFunc(t.held, func(g *join.Goal) bool { return slices.Contains(g.Binds(), slot) })
	}
	switch {
	case goal.Kind == join.Match && slices.ContainsFunc(goal.Args, asked):
		return namingGoal
	case goal.Kind == join.Match && (len(goal.Args) == 0 || slices.ContainsFunc(goal.Args, known)):
		return connectedGoal
	case goal.Kind == join.Match:
		return unconnectedGoal
	case slices.ContainsFunc(goal.Needs(), func(slot join.Slot) bool { return !known(slot) }):
		return unreadyGoal
	case goal.Kind == join.Unknown:
		return guardGoal
	case goal.Kind == join.Aggregate:
		return aggregateGoal
	case goal.Kind == join.Evaluate:
		return evaluateGoal
	}
	return testGoal
}

// sample returns the values of the first of an entry's matches, or nil, and counts them up to sampleSize.
func sample(run *join.Runner, entry *join.Entry, goals []*join.Goal, tuple []intern.Term) (values []intern.Term, matches int) {
	var slots []join.Slot
	for _, goal := range goals {
		slots = append(slots, goal.Binds()...)
	}
	var least []intern.Term
	run.Emit = func(table.Label) bool {
		if bound := run.Tuple(slots); values == nil || slices.CompareFunc(bound, least, run.Terms.Compare) < 0 {
			values, least = append([]intern.Term{}, run.Values...), bound
		}
		matches++
		run.Meter.Earn(run.Account, meter.StepsPerRecursiveResult)
		return matches < sampleSize
	}
	run.Run(entry, tuple, table.Monotonic)
	return values, matches
}
