package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

func (r *Runner) runPart(c *choice, label table.Label) bool {
	r.Steps++
	if len(c.part.outputs) > 0 {
		return r.pair(c, label)
	}
	found := r.holds(c.part, label)
	return r.Steps <= r.Budget && (found == table.Absent || r.run(c.then(), max(label, found)))
}

// outcome is what is known of a part under some inputs.
type outcome []uint32

const (
	bestFound = iota // the best label that it is known to hold at, or Absent
	noneBelow        // it holds at no label better than this
	excluded         // 1 if a search for it passed over a believed row
	outcomeWords
)

// holds returns a label at which a part holds, or Absent. It is of the best class, if that could better label.
func (r *Runner) holds(p *part, label table.Label) table.Label {
	m, before := r.memoAt(p.memo), r.Steps
	var room [outcomeWords]uint32
	known, looked, seen := outcome(room[:]), m.awake(), false
	if looked {
		r.validate(p.goals, m)
		known, seen = r.entry(m, p.inputs, 0, outcomeWords)
	}
	if !seen {
		known[bestFound], known[noneBelow], known[excluded] = table.Absent, table.Monotonic, 0
	}
	if r.Demand == EveryHead && label < table.Default && r.Bound > table.Default && known[bestFound] >= table.Default && r.mayBeMonotonic(p) {
		r.search(p, known, table.Default)
	}
	if known[bestFound] >= r.Bound {
		r.search(p, known, r.Bound)
	}
	m.spent += r.Steps - before
	if looked {
		m.judge(r.Steps == before, r.Steps-before)
	}
	switch {
	case known[bestFound] >= r.Bound:
		r.Excluded = r.Excluded || known[excluded] == 1
		return table.Absent
	case r.Demand == LeastLabels:
		return table.Monotonic
	}
	return known[bestFound]
}

func (r *Runner) mayBeMonotonic(p *part) bool {
	return !slices.ContainsFunc(p.goals, func(g *Goal) bool {
		return g.Kind == Match && !slices.ContainsFunc(g.Sources, func(s Source) bool {
			return s.Cap < table.Default && r.Facts.Get(s.Relation).Count(table.Monotonic) > 0
		})
	})
}

// search looks for a match of a part with a label better than bound, unless there is known to be none.
func (r *Runner) search(p *part, known outcome, bound table.Label) {
	if bound <= known[noneBelow] {
		return
	}
	if r.note == nil {
		r.note = func(label table.Label) bool {
			r.found = min(r.found, label-1)
			return r.thorough
		}
	}
	emit, outerBound, wasExcluded, found, thorough := r.Emit, r.Bound, r.Excluded, r.found, r.thorough
	r.Emit, r.Bound, r.Excluded, r.found = r.note, bound, false, table.Absent
	// A bad operand is a doubt even where another match would do.
	r.thorough = p.fallible && (r.Demand == EveryHead || r.Demand == everyRow) && !r.clause.Faulted.Load()
	finished := r.run(p.first(), table.Monotonic)
	if r.Steps <= r.Budget { // or it may have stopped short of a bad operand
		known[bestFound] = min(known[bestFound], r.found)
	}
	if finished && r.found == table.Absent {
		known[noneBelow], known[excluded] = bound, uint32(flag(r.Excluded))
	}
	r.Emit, r.Bound, r.Excluded, r.found, r.thorough = emit, outerBound, wasExcluded, found, thorough
}

// validate empties a memo if one of the tables of some goals has changed, and reports that. Within a scope they only
// grow, and a new row has a run of its own, so it looks once in each.
func (r *Runner) validate(goals []*Goal, m *memo) (changed bool) {
	if m.scope == r.scope {
		return false
	}
	m.scope = r.scope
	same, at := true, 0
	(&Body{Goals: goals}).Walk(func(goal *Goal, guarded bool) {
		tables := r.Facts
		if guarded {
			tables = r.Guards
		}
		for _, source := range goal.Sources {
			rows := tables.Get(source.Relation)
			if at == len(m.stamps) {
				m.stamps = append(m.stamps, stamp{})
			}
			now := stamp{rows, rows.Changes()}
			same, m.stamps[at] = same && m.stamps[at] == now, now
			at++
		}
	})
	if !same {
		m.empty()
	}
	return !same
}

// pair goes on with each distinct row of a part's outputs. It keeps those of the last inputs.
func (r *Runner) pair(c *choice, label table.Label) bool {
	p := c.part
	m := r.memoAt(p.memo)
	r.validate(p.goals, m)
	if _, known := r.entry(m, p.inputs, r.Bound, 0); !known {
		m.empty()
		if !r.list(p, m) {
			return false
		}
		r.entry(m, p.inputs, r.Bound, 0)
	}
	next := c.then()
	for row, found := range m.rows.All() {
		r.Steps++
		for i, slot := range p.outputs {
			r.Values[slot] = row[i]
		}
		if !r.run(next, max(label, found)) {
			return false
		}
	}
	return r.Steps <= r.Budget
}

func (r *Runner) list(p *part, m *memo) bool {
	r.hold(-m.rows.Bytes())
	m.rows.Clear()
	m.rows.Width = len(p.outputs)
	var compactor table.Compactor
	emit, outer, earned := r.Emit, r.newScope(), 0
	r.Emit = func(label table.Label) bool {
		m.rows.Gather(r.Values, p.outputs, label-1)
		if compactor.Keep(&m.rows, &r.scratch, r.Meter) && r.Account != nil {
			r.Meter.Earn(r.Account, (m.rows.Len()-earned)*meter.StepsPerResult)
			earned = m.rows.Len()
		}
		return true
	}
	finished := r.run(p.first(), table.Monotonic)
	r.Emit, r.scope = emit, outer
	compactor.Finish(&m.rows, &r.scratch, r.Meter)
	r.hold(m.rows.Bytes())
	return finished
}
