package join

import (
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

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

// step is a node of a plan, which grows only along the paths that matches take.
type step struct {
	kind stepKind
	// choices are the goals that could run next. If loyal, the first is left only for a much better one.
	choices []*choice
	loyal   bool
	// filter is a part that only has to hold. It goes before a choice of many rows.
	filter *choice
	// early is an aggregate whose result could rule the match out. It goes before a choice of more than a few rows.
	early *choice
	// part is all that remains, at a sharingRows step.
	part *part
	// A remembering step goes on to next, unless it has seen these values of the live slots before.
	live []Slot
	memo int
	next *step
}

type stepKind uint8

const (
	complete stepKind = iota
	checking          // one choice, which is no Match
	matching          // one choice, which is
	choosing
	inPart // one choice, which is a part
	remembering
	sharingRows
	counting // the one choice, which has just been made, for a Trace
)

// choice is one goal, ready to run given what is bound.
type choice struct {
	goal    *Goal
	columns table.Columns // of a Match: those looked up
	key     []Slot
	rest    []column // the other columns, or the result
	solve   *Formula // for an Evaluate run backward, which binds rest and remains to be checked
	// whole, if set, runs in its place: the part that the goal belongs to. Such a choice has a part and no goal.
	whole *choice
	part  *part
	// carries is the column of a wanted variable, for a goal that could begin a long body.
	// If that is not the first, inOrder is the same choice by an index that gives the rows in its order.
	carries table.Columns
	inOrder *choice
	meeting *meeting
	side    *side

	planner   *planner
	how       manner
	ran       []*Goal
	remaining []*Goal
	bound     []bool
	next      atomic.Pointer[step]
}

func (c *choice) then() *step {
	if next := c.next.Load(); next != nil {
		return next
	}
	return c.planNext()
}

func (c *choice) planNext() *step {
	next := c.planner.after(c)
	if c.planner.trace != nil {
		next = &step{kind: counting, choices: []*choice{c}, next: next}
	}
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

func (p *planner) step(goals []*Goal, bound []bool, how manner) *step {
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
		s.choices = append(s.choices, p.choice(goals, i, bound, how))
		if best != connected && best != unconnected {
			break
		}
	}
	switch {
	case len(s.choices) == 0:
	case len(s.choices) > 1:
		s.kind = choosing
	case s.choices[0].goal.Kind == Match:
		s.kind = matching
	default:
		s.kind = checking
	}
	if p.wanted != nil && (best == connected || best == unconnected) {
		p.preferNarrow(s, goals)
		p.divide(s, goals, bound, how)
		for _, c := range s.choices {
			if c.carries > table.Column(0) && c.side == nil {
				c.inOrder = c.orderedBy(c.carries, bound)
			}
		}
	}
	if i := slices.IndexFunc(goals, func(g *Goal) bool { return rankOf(g, bound) == aggregate && prunes(g, goals, bound) }); i >= 0 && best == connected && s.kind != inPart {
		s.kind, s.early = choosing, p.choice(goals, i, bound, how)
	}
	if s.kind == choosing {
		p.planMeetings(s)
	}
	if p.wanted != nil && best == connected {
		return p.sharing(s, goals, bound)
	}
	return s
}

// choice runs one of the goals, which must be ready.
func (p *planner) choice(goals []*Goal, i int, bound []bool, how manner) *choice {
	goal := goals[i]
	c := &choice{goal: goal, planner: p, how: max(how, dividing), ran: goals[i : i+1]}
	c.bound, c.remaining = slices.Clone(bound), slices.Concat(goals[:i], goals[i+1:])
	switch {
	case goal.Kind == Match:
		if c.planMatch(); p.wanted != nil {
			p.planSide(c, bound)
		}
	case rankOf(goal, bound) == solve:
		unknown, formula := goal.inverse(bound)
		c.solve, c.rest, c.remaining = formula, unifier([]Slot{unknown}, c.bound), goals
	default:
		c.rest = unifier(goal.Binds(), c.bound)
	}
	return c
}

// prunes reports whether an aggregate's result is known, or is read by another goal.
func prunes(aggregate *Goal, goals []*Goal, bound []bool) bool {
	return bound[aggregate.Result] || slices.ContainsFunc(goals, func(g *Goal) bool {
		return slices.Contains(g.needs, aggregate.Result) || g.Kind == Match && slices.Contains(g.Args, aggregate.Result)
	})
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
	for i, slot := range c.goal.Args {
		if c.bound[slot] {
			c.columns |= table.Column(i)
		}
	}
	ordered := c.goal.argsBy(c.columns)
	c.key = ordered[:c.columns.Len()]
	c.rest = unifier(ordered[len(c.key):], c.bound)
}

// argsBy lists a literal's slots as an index on some columns has them.
func (g *Goal) argsBy(columns table.Columns) []Slot {
	slots := make([]Slot, len(g.Args))
	for i, place := range columns.Order(len(g.Args)) {
		slots[i] = g.Args[place]
	}
	return slots
}

// orderedBy is a choice with no key, reading its rows in the order of a column.
func (c *choice) orderedBy(column table.Columns, bound []bool) *choice {
	return &choice{
		goal: c.goal, columns: column, rest: unifier(c.goal.argsBy(column), slices.Clone(bound)),
		planner: c.planner, how: c.how, ran: c.ran, remaining: c.remaining, bound: c.bound,
	}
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
