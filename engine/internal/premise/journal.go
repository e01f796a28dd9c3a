package premise

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// journal is the rows that have been set since Journal, each once. For a few, that is cheaper than comparing two stores.
type journal struct {
	open    bool
	entries []entry
}

// entry is a premise as it is now, with the label that it had.
type entry struct {
	Premise
	was table.Label
}

// Journal starts noting what changes.
func (d *Draft) Journal() {
	d.endRun()
	d.journal = journal{open: true, entries: d.journal.entries[:0]}
}

// Changed ends the journal, and returns what Diff would visit.
func (d *Draft) Changed() (changed []Premise) {
	d.journal.open = false
	for _, e := range d.journal.entries {
		if e.Label != e.was {
			changed = append(changed, e.Premise)
		}
	}
	return changed
}

// note need not look for an earlier entry of a removal, as long as removals come before all else.
func (j *journal) note(p Premise, was table.Label) {
	for i := 0; i < len(j.entries) && p.Label != table.Absent; i++ {
		if e := &j.entries[i]; e.Relation == p.Relation && e.Context == p.Context && e.Source == p.Source && slices.Equal(e.Tuple, p.Tuple) {
			e.Label = p.Label
			return
		}
	}
	p.Tuple = slices.Clone(p.Tuple)
	j.entries = append(j.entries, entry{p, was})
}
