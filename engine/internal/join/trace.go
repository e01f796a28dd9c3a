package join

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Trace counts the rows at each step of one run. Its entry has a plan of its own, so no other run pays for that.
type Trace struct {
	Entry  *Entry
	stages []*Stage
	depth  int
	runner *Runner
}

// Stage is one goal at one place in the order. Matches can differ in their order, so a goal may have several.
type Stage struct {
	Goal *Goal
	// Place counts from 1, and is 0 for a goal that no match passed. Rows counts the partial matches that did pass.
	Place, Rows int
	// Repeats counts those of them that were dropped, since they differ from an earlier one only in what is no longer needed.
	Repeats int
	// Known are the goal's variables that had their values before it.
	Known []Slot
	// InPart says that it ran apart from the goals before it, and Exists that its part only had to hold.
	InPart, Exists bool
}

// NewTrace returns the trace of a whole run of the runner's clause.
func NewTrace(r *Runner) *Trace {
	t := &Trace{Entry: r.clause.Entry(nil, r.clause.Body.Goals), runner: r}
	t.Entry.trace = t
	return t
}

// Steps is the runner's.
func (t *Trace) Steps() int { return t.runner.Steps }

// Stages lists them by place, and the most travelled first.
func (t *Trace) Stages() []*Stage {
	stages := slices.SortedStableFunc(slices.Values(t.stages), func(a, b *Stage) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(b.Rows, a.Rows))
	})
	for _, goal := range t.Entry.goals {
		if !slices.ContainsFunc(stages, func(s *Stage) bool { return s.Goal == goal }) {
			stages = append(stages, &Stage{Goal: goal})
		}
	}
	return stages
}

func (t *Trace) stage(c *choice) *Stage {
	place := t.depth + 1
	if i := slices.IndexFunc(t.stages, func(s *Stage) bool { return s.Goal == c.goal && s.Place == place }); i >= 0 {
		return t.stages[i]
	}
	s := &Stage{Goal: c.goal, Place: place, InPart: c.planner.inPart, Exists: c.planner.inPart && !slices.Contains(c.planner.wanted, true)}
	s.Known = slices.DeleteFunc(slices.Concat(c.key, c.goal.needs), func(slot Slot) bool { return !c.planner.clause.isVariable(slot) })
	t.stages = append(t.stages, s)
	return s
}

// count goes on from a counting step.
func (r *Runner) count(s *step, label table.Label) bool {
	c := s.choices[0]
	t, passed := c.planner.trace, len(c.ran)
	var stage *Stage
	if c.goal != nil {
		stage = t.stage(c)
		stage.Rows++
	}
	before := r.Steps
	t.depth += passed
	finished := r.run(s.next, label)
	t.depth -= passed
	if stage != nil && s.next.kind == remembering && r.Steps == before {
		stage.Repeats++
	}
	return finished
}
