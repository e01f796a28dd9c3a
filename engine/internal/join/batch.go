package join

import (
	"github.com/tenet-kb/tenet/engine/internal/table"
)

const (
	// maxGroup bounds the rows that share one join, and so the firings between two calls of goOn.
	maxGroup = 128
	// worthSorting is the size from which a batch is put in the order that brings its groups together.
	worthSorting = 64
)

// RunEach is Run for each row of a batch, at no better a label than least. Rows that differ only in
// columns that no goal reads are one group, and are joined once. It asks goOn after each group.
func (r *Runner) RunEach(entry *Entry, rows *table.Rows, least table.Label, goOn func() bool) {
	plan, count := entry.planned(), rows.Len()
	if plan.unread == 0 || count < 2 {
		for tuple, label := range rows.All() {
			if !r.Run(entry, tuple, max(label, least)) || !goOn() {
				return
			}
		}
		return
	}
	if count >= worthSorting {
		rows = rows.SortedApartFrom(plan.unread)
	}
	var group table.Rows
	emit := r.Emit
	defer func() { r.Emit = emit }()
	r.Emit = func(joined table.Label) bool {
		r.Steps += group.Len() - 1
		for tuple, label := range group.All() {
			if !r.admits(label) {
				continue
			}
			for _, c := range plan.carried {
				r.Values[c.slot] = tuple[c.column]
			}
			if !emit(max(joined, label+1)) {
				return false
			}
		}
		return true
	}
	for rest := *rows; rest.Words() > 0; {
		group, rest = rest.CutGroup(plan.unread, maxGroup)
		best := table.Absent
		for _, label := range group.All() {
			best = min(best, label)
		}
		if first, _ := group.At(0); !r.Run(entry, first, max(best, least)) || !goOn() {
			return
		}
	}
}
