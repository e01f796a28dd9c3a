package join

import (
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Entry is a way into a clause: some slots take their values from a tuple, and some goals remain.
type Entry struct {
	clause *Clause
	args   []Slot
	goals  []*Goal
	// wanted are the slots that a caller reads, unless it asks for EveryFiring.
	wanted           []Slot
	trace            *Trace
	how              manner
	exact, projected atomic.Pointer[entryPlan]
}

type entryPlan struct {
	unify []column
	first *step
	// unread are the columns of the tuple that go only to the head, if anywhere, and carried says to which slots.
	// idle are those that a projected plan need not carry.
	unread, idle table.Columns
	carried      []carry
}

type carry struct {
	column int
	slot   Slot
}

// Entry returns the way into a sealed clause that binds args and then runs these of its goals.
func (c *Clause) Entry(args []Slot, goals []*Goal) *Entry {
	return &Entry{clause: c, args: args, goals: goals, wanted: c.HeadArgs, how: dividing}
}

func (c *Clause) entryWithin(guard *Goal, alternative *Body) *Entry {
	e := &Entry{clause: c, args: guard.needs, goals: alternative.Goals, wanted: guard.Args, how: dividing}
	if len(e.goals) == 1 {
		e.how = entering
	}
	return e
}

// Whole is the entry that finds every firing.
func (c *Clause) Whole() *Entry { return c.whole }

// Wanting is Whole for a caller that reads one more slot than those of the head.
func (c *Clause) Wanting(slot Slot) *Entry {
	e := c.Entry(nil, c.Body.Goals)
	e.wanted = append(slices.Clip(e.wanted), slot)
	return e
}

// Backward is the entry that takes a row of the head and finds its firings.
func (c *Clause) Backward() *Entry { return c.back }

// Reads visits the relations whose tables a run may read.
func (e *Entry) Reads(visit func(intern.Relation)) {
	(&Body{Goals: e.goals}).Walk(func(goal *Goal, _ bool) {
		for _, source := range goal.Sources {
			visit(source.Relation)
		}
	})
}

func (e *Entry) planned(demand Demand) *entryPlan {
	kept := &e.projected
	if demand == EveryFiring {
		kept = &e.exact
	}
	plan := kept.Load()
	if plan == nil {
		plan = e.plan(demand != EveryFiring)
		kept.Store(plan)
	}
	return plan
}

func (e *Entry) plan(projected bool) *entryPlan {
	bound, p := e.clause.constantSlots(), &planner{clause: e.clause, trace: e.trace}
	if projected {
		p.wanted = e.clause.slotSet(e.wanted)
	}
	plan := &entryPlan{unify: unifier(e.args, bound)}
	plan.first = p.step(e.goals, bound, e.how)
	read := mentioned(e.goals, len(bound))
	for _, c := range plan.unify {
		read[c.slot] = read[c.slot] || !c.bind
	}
	for i, slot := range e.args {
		switch {
		case read[slot] || table.Column(i) == 0:
		case projected && !p.wanted[slot]:
			plan.idle |= table.Column(i)
		default:
			plan.unread, plan.carried = plan.unread|table.Column(i), append(plan.carried, carry{i, slot})
		}
	}
	return plan
}

func (c *Clause) constantSlots() []bool {
	set := make([]bool, len(c.Constants))
	for slot, term := range c.Constants {
		set[slot] = term != 0
	}
	return set
}

func (c *Clause) slotSet(slots []Slot) []bool {
	set := make([]bool, len(c.Constants), len(c.Constants)+1) // never nil
	for _, slot := range slots {
		set[slot] = true
	}
	return set
}

func mentioned(goals []*Goal, slots int) []bool {
	set := make([]bool, slots)
	for _, goal := range goals {
		goal.Mentions(func(slot Slot) { set[slot] = true })
	}
	return set
}
