package join

import "slices"

// Trigger is the way into a clause for a changed row of one Source of one goal.
type Trigger struct {
	Source
	Clause *Clause
	Goal   *Goal
	// Entry takes the row. For a goal within a guard it finds the values of Scope that the row bears on.
	Entry *Entry

	// Scoped takes values of Scope and runs the whole body. It is nil for a goal that is not within a guard.
	Scoped *Entry
	Scope  []Slot
	// Blocks says that a new row can only end firings, and a lost row only begin them.
	// It is false where the row could be a bad operand, so that a run meets it.
	Blocks bool
}

// Triggers lists the ways in which a changed row can change a sealed clause's firings.
func (c *Clause) Triggers() []*Trigger {
	c.once.Do(func() {
		for i, goal := range c.Body.Goals {
			others := slices.Concat(c.Body.Goals[:i], c.Body.Goals[i+1:])
			c.addTriggers(Trigger{Goal: goal, Entry: c.Entry(goal.Args, others)})
			c.guardTriggers(goal, goal, nil)
		}
	})
	return c.triggers
}

func (c *Clause) addTriggers(t Trigger) {
	t.Clause = c
	for _, t.Source = range t.Goal.Sources {
		c.triggers = append(c.triggers, new(t))
	}
}

// guardTriggers covers the literals within guard, which is top or lies inside it beside the literals of around.
func (c *Clause) guardTriggers(top, guard *Goal, around []*Goal) {
	for _, alternative := range guard.Within {
		literals := slices.Clone(around)
		for _, goal := range alternative.Goals {
			if goal.Kind == Match {
				literals = append(literals, goal)
			}
		}
		for _, goal := range alternative.Goals {
			c.guardTriggers(top, goal, literals)
			if goal.Kind != Match {
				continue
			}
			// The other literals are joined only where they narrow the firings to look at again.
			siblings := slices.DeleteFunc(slices.Clone(literals), func(g *Goal) bool { return g == goal })
			scope := boundBy(top.needs, literals)
			if len(scope) == len(boundBy(top.needs, []*Goal{goal})) {
				siblings = nil
			}
			c.addTriggers(Trigger{
				Goal: goal, Entry: c.Entry(goal.Args, siblings),
				Scope: scope, Scoped: c.Entry(scope, c.Body.Goals), Blocks: guard == top && top.Kind == Unknown && !top.Fallible(),
			})
		}
	}
}

func boundBy(slots []Slot, literals []*Goal) []Slot {
	return slices.DeleteFunc(slices.Clone(slots), func(slot Slot) bool {
		return !slices.ContainsFunc(literals, func(g *Goal) bool { return slices.Contains(g.Args, slot) })
	})
}
