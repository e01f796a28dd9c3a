package premise

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// maxRunWords bounds the memory of a run.
const maxRunWords = 1 << 18

// run is plain facts that came one after another, and differ only in their tuples.
// They are sorted and merged into their table together, and counted once.
type run struct {
	Premise      // the first
	exact   bool // they replace a stronger premise
	rows    table.Rows
	scratch table.Scratch
}

// extendRun takes a premise if it is a plain fact that is being added. Otherwise it ends the run.
func (d *Draft) extendRun(p Premise, exact bool) bool {
	r := &d.run
	if r.rows.Words() == 0 || r.rows.Words() >= maxRunWords ||
		p.Relation != r.Relation || p.Context != r.Context || p.Source != r.Source || p.Label != r.Label || exact != r.exact {
		d.endRun()
		if p.Label == table.Absent {
			return false
		}
		if shape := d.store.Dict.Shape(p.Relation); shape.Kind != intern.Fact || vocab.Builtin(d.store.Dict.Text(shape.Predicate)) {
			return false
		}
		r.Premise, r.exact, r.rows.Width = p, exact, len(p.Tuple)+1
	}
	d.row = append(append(d.row[:0], p.Tuple...), p.Source)
	r.rows.Add(d.row, p.Label)
	return true
}

// StateAll is State, or Set if exact, for some premises that are like p but for their tuples, which lie end to end.
// If they must be stated one by one it does nothing, and returns false.
func (d *Draft) StateAll(p Premise, width int, tuples []intern.Term, exact bool) bool {
	p.Tuple = tuples[:width]
	if d.journal.open || !d.extendRun(p, exact) {
		return false
	}
	d.run.rows.AddAll(tuples[width:], p.Source, p.Label)
	return true
}

func (d *Draft) endRun() {
	r := &d.run
	if r.rows.Words() == 0 {
		return
	}
	r.rows.Distinct(&r.scratch)
	added := 0
	d.context(r.Context).Merge(r.Relation, &r.rows, func(_ []intern.Term, stated, was table.Label) table.Label {
		if was == table.Absent {
			added++
		}
		if r.exact {
			return stated
		}
		return min(stated, was)
	})
	if r.rows.Clear(); added > 0 {
		d.count(r.Premise, added)
	}
}
