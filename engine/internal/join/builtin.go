package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// check runs a goal that reads no table of its own, then the rest of the plan.
func (r *Runner) check(c *choice, label table.Label) bool {
	goal, holds := c.goal, false
	if r.Steps++; goal.IsGuard() && r.Guards == Everything {
		return true
	}
	switch goal.Kind {
	case Unknown:
		holds = r.unknown(goal)
	case Aggregate:
		holds = r.result(c, r.aggregate(goal))
	case Different:
		holds = r.distinct(goal.Args)
	case Same:
		holds = !r.distinct(goal.Args)
	case Symbol:
		holds = r.Terms.IsSymbol(r.Values[goal.Args[0]])
	case Evaluate:
		holds = r.result(c, r.evaluate(c))
	case Compare:
		holds = r.compare(goal)
	case Match:
	}
	return r.Steps <= r.Budget && (!holds || r.run(c.then(), label))
}

func (r *Runner) unknown(guard *Goal) bool {
	literal := guard.lone
	if literal == nil {
		return r.within(guard, AnyFiring, func(table.Label) bool { return false })
	}
	f := &r.frames[literal.frame]
	f.key = r.gather(f.key[:0], literal.Args)
	label, found := f.cursor.Find(r.Guards.Get(literal.Sources[0].Relation).Index(0), f.key)
	return !found || label >= table.Defeated
}

// Within emits the matches inside a guard whose needs are bound. It returns false if it was stopped.
func (r *Runner) Within(guard *Goal, emit func(table.Label) bool) bool {
	return r.within(guard, EveryFiring, emit)
}

func (r *Runner) within(guard *Goal, demand Demand, emit func(table.Label) bool) bool {
	facts, bound, outer := r.Facts, r.Bound, r.Emit
	r.Facts, r.Bound, r.Emit = r.Guards, table.Defeated, emit
	if r.Nested != nil {
		r.Guards, r.Nested = r.Nested, r.Guards
		defer func() { r.Guards, r.Nested = r.Nested, r.Guards }()
	}
	finished, outerDemand, scope := true, r.Demand, r.scope
	r.Demand = demand
	if demand == everyRow {
		r.newScope()
	}
	for _, alternative := range guard.Within {
		if finished = r.run(alternative.entry.planned(demand).first, table.Monotonic); !finished {
			break
		}
	}
	r.Facts, r.Bound, r.Emit = facts, bound, outer
	r.Demand, r.scope = outerDemand, scope
	return finished
}

func (r *Runner) result(c *choice, value intern.Term) bool {
	return value != 0 && unify(r.Values, c.rest, []uint32{value})
}

func (r *Runner) distinct(slots []Slot) bool {
	for i, a := range slots {
		for _, b := range slots[:i] {
			if r.Values[a] == r.Values[b] {
				return false
			}
		}
	}
	return true
}

// evaluate returns 0 where there is no value.
func (r *Runner) evaluate(c *choice) intern.Term {
	formula := c.goal.Formula
	if c.solve != nil {
		formula = c.solve
	}
	return r.number(c.goal, r.noted(r.value(formula)))
}

// noted marks the clause if the value has a bad operand.
func (r *Runner) noted(v expr.Value) expr.Value {
	if v.Fault() != nil && !r.clause.Faulted.Load() {
		r.clause.Faulted.Store(true)
	}
	return v
}

// Fallible reports whether the goal, or one within it, could have a bad operand.
func (g *Goal) Fallible() bool {
	return g.Kind == Compare || g.Kind == Evaluate || g.Kind == Aggregate && g.Operator != vocab.Count ||
		slices.ContainsFunc(g.Within, (*Body).Fallible)
}

// Fallible reports whether one of the goals is.
func (b *Body) Fallible() bool { return slices.ContainsFunc(b.Goals, (*Goal).Fallible) }

// Number is the term that a goal binds for a value, or 0 if it has none.
func (g *Goal) Number(terms *intern.Terms, v expr.Value) intern.Term {
	return (&Runner{Terms: terms}).number(g, v)
}
