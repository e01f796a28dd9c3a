package join

import (
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Entry is a way into a clause: some slots take their values from a tuple, and some goals remain.
type Entry struct {
	clause *Clause
	args   []Slot
	goals  []*Goal
	plan   atomic.Pointer[entryPlan]
}

type entryPlan struct {
	unify []column
	first *step
	// unread are the columns of the tuple that go only to the head, if anywhere, and carried says to which slots.
	unread  table.Columns
	carried []carry
}

type carry struct {
	column int
	slot   Slot
}

// Entry returns the way into a sealed clause that binds args and then runs these of its goals.
func (c *Clause) Entry(args []Slot, goals []*Goal) *Entry {
	return &Entry{clause: c, args: args, goals: goals}
}

// Whole is the entry that finds every firing.
func (c *Clause) Whole() *Entry { return c.whole }

// Backward is the entry that takes a row of the head and finds its firings.
func (c *Clause) Backward() *Entry { return c.back }

func (e *Entry) planned() *entryPlan {
	if plan := e.plan.Load(); plan != nil {
		return plan
	}
	bound := make([]bool, len(e.clause.Constants))
	for slot, term := range e.clause.Constants {
		bound[slot] = term != 0
	}
	plan := &entryPlan{unify: unifier(e.args, bound)}
	plan.first = newStep(e.goals, bound)
	read := make([]bool, len(bound))
	for _, goal := range e.goals {
		goal.reads(func(slot Slot) { read[slot] = true })
		for _, slot := range goal.Binds() {
			read[slot] = true
		}
	}
	for _, c := range plan.unify {
		read[c.slot] = read[c.slot] || !c.bind
	}
	for i, slot := range e.args {
		if !read[slot] && table.Column(i) != 0 {
			plan.unread, plan.carried = plan.unread|table.Column(i), append(plan.carried, carry{i, slot})
		}
	}
	e.plan.Store(plan)
	return plan
}

// column says what to do with one word of a row: bind the slot to it, or check that they agree.
type column struct {
	slot Slot
	bind bool
}

// unifier plans the reading of a row into slots, and marks them bound.
func unifier(slots []Slot, bound []bool) []column {
	columns := make([]column, len(slots))
	for i, slot := range slots {
		columns[i] = column{slot: slot, bind: !bound[slot]}
		bound[slot] = true
	}
	return columns
}

// step is a node of a plan: the goals that could run next. With none, the match is complete.
// A plan is a tree that grows only along the paths that matches take.
type step struct {
	choices []*choice
}

// choice is one goal, ready to run given what is bound.
type choice struct {
	goal    *Goal
	columns table.Columns // of a Match: those looked up
	key     []Slot
	rest    []column // the other columns, or the result
	solve   *Formula // for an Evaluate run backward, which binds rest and remains to be checked

	remaining []*Goal
	bound     []bool
	next      atomic.Pointer[step]
}

func (c *choice) then() *step {
	if next := c.next.Load(); next != nil {
		return next
	}
	next := newStep(c.remaining, c.bound)
	c.next.Store(next)
	return next
}

// rank orders goals by how soon they should run.
type rank uint8

const (
	test rank = iota
	probe
	guard
	solve
	connected
	aggregate
	unconnected
	unready
)

func newStep(goals []*Goal, bound []bool) *step {
	best := unready
	for _, goal := range goals {
		best = min(best, rankOf(goal, bound))
	}
	s := &step{}
	for i, goal := range goals {
		if rankOf(goal, bound) != best {
			continue
		}
		if best == unready {
			panic("join: a goal needs a variable that nothing binds")
		}
		c := &choice{goal: goal, bound: slices.Clone(bound), remaining: slices.Concat(goals[:i], goals[i+1:])}
		switch {
		case goal.Kind == Match:
			c.planMatch()
		case best == solve:
			unknown, formula := goal.inverse(bound)
			c.solve, c.rest, c.remaining = formula, unifier([]Slot{unknown}, c.bound), goals
		default:
			c.rest = unifier(goal.Binds(), c.bound)
		}
		s.choices = append(s.choices, c)
		if best != connected && best != unconnected {
			break
		}
	}
	return s
}

func rankOf(goal *Goal, bound []bool) rank {
	isBound := func(slot Slot) bool { return bound[slot] }
	isFree := func(slot Slot) bool { return !bound[slot] }
	switch {
	case goal.Kind == Match && !slices.ContainsFunc(goal.Args, isFree):
		return probe
	case goal.Kind == Match && slices.ContainsFunc(goal.Args, isBound):
		return connected
	case goal.Kind == Match:
		return unconnected
	case slices.ContainsFunc(goal.needs, isFree):
		if _, formula := goal.inverse(bound); formula != nil {
			return solve
		}
		return unready
	case goal.Kind == Unknown:
		return guard
	case goal.Kind == Aggregate:
		return aggregate
	default:
		return test
	}
}

func (c *choice) planMatch() {
	args := c.goal.Args
	for i, slot := range args {
		if c.bound[slot] {
			c.columns |= table.Column(i)
		}
	}
	ordered := make([]Slot, len(args))
	for i, place := range c.columns.Order(len(args)) {
		ordered[i] = args[place]
	}
	c.key = ordered[:c.columns.Len()]
	c.rest = unifier(ordered[len(c.key):], c.bound)
}

// inverse solves a sum or difference for its one unbound operand. Without it,
// each step of withdrawing a counted chain would scan the whole chain.
func (g *Goal) inverse(bound []bool) (Slot, *Formula) {
	f := g.Formula
	if g.Kind != Evaluate || !bound[g.Result] || len(f.Operands) != 2 || f.Operator != "+" && f.Operator != "-" {
		return 0, nil
	}
	left, right, result := f.Operands[0], f.Operands[1], &Formula{Slot: g.Result}
	if left.Operator != "" || right.Operator != "" || bound[left.Slot] == bound[right.Slot] {
		return 0, nil
	}
	switch {
	case f.Operator == "+" && bound[left.Slot]:
		return right.Slot, &Formula{Operator: "-", Operands: []*Formula{result, left}}
	case f.Operator == "+":
		return left.Slot, &Formula{Operator: "-", Operands: []*Formula{result, right}}
	case bound[left.Slot]:
		return right.Slot, &Formula{Operator: "-", Operands: []*Formula{left, result}}
	default:
		return left.Slot, &Formula{Operator: "+", Operands: []*Formula{result, right}}
	}
}
