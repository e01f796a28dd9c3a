package join

import (
	"iter"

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
	r.RunArranged(entry, r.Arrange(entry, rows), Hand{Run: rows.Len()}, least, goOn)
}

// Hand is every other run of Run rows in a batch, from the first run or the second as Number is 0 or 1.
type Hand struct{ Run, Number int }

func (h Hand) of(rows *table.Rows) iter.Seq[table.Rows] {
	return func(yield func(table.Rows) bool) {
		for from := h.Number * h.Run; from < rows.Len() && yield(rows.Between(from, from+h.Run)); {
			from += 2 * h.Run
		}
	}
}

// Arrange returns the rows of a batch that an entry can tell apart, with each group together.
func (r *Runner) Arrange(entry *Entry, rows *table.Rows) *table.Rows {
	plan := entry.planned(r.Demand)
	if plan.idle != 0 && plan.first.kind != complete && rows.Len() > 1 {
		rows = rows.Without(plan.idle, &r.scratch)
	}
	if plan.unread != 0 && plan.first.kind != complete && rows.Len() >= worthSorting {
		rows = rows.SortedApartFrom(plan.unread)
	}
	return rows
}

// RunArranged is RunEach for one hand of the rows that Arrange gave.
func (r *Runner) RunArranged(entry *Entry, rows *table.Rows, hand Hand, least table.Label, goOn func() bool) {
	plan, count := entry.planned(r.Demand), rows.Len()
	r.bulk = r.bulk || count >= worthSorting
	r.newScope()
	if plan.unread == 0 || plan.first.kind == complete || count < 2 {
		for run := range hand.of(rows) {
			for tuple, label := range run.All() {
				if !r.enter(plan, tuple, max(label, least)) || !goOn() {
					return
				}
			}
		}
		return
	}
	group, emit := &r.group.rows, r.Emit
	r.group.carried = plan.carried
	defer func() { r.Emit, r.group = emit, rowGroup{} }()
	r.Emit = func(joined table.Label) bool {
		r.Steps += r.group.size - 1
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
	if r.pouring.sink != nil {
		r.Emit = r.pourGroup
	}
	for rest := range hand.of(rows) {
		for rest.Words() > 0 {
			*group, rest = rest.CutGroup(plan.unread, maxGroup)
			r.group.number, r.group.size = 0, group.Len()
			best, worst := table.Absent, table.Monotonic
			for _, label := range group.All() {
				best, worst = min(best, label), max(worst, label)
			}
			r.group.worst = worst
			if first, _ := group.At(0); !r.enter(plan, first, max(best, least)) || !goOn() {
				return
			}
		}
	}
}

// rowGroup is the group of rows that share the join under way, if any do.
type rowGroup struct {
	rows    table.Rows
	size    int
	worst   table.Label
	carried []carry
	// number is the same only for groups that carry the same to the head. It is 0 until it is asked for.
	number, last uint32
	numbers      map[[2 * smallGroup]uint32]uint32
}

// smallGroup is the most terms that a group may carry and still be told to be like another.
const smallGroup = 8

// groupNumber stands, in what a step remembers, for the rows that a partial match is shared by.
func (r *Runner) groupNumber() uint32 {
	g := &r.group
	if g.number != 0 || g.carried == nil {
		return g.number
	}
	g.last++
	g.number = g.last
	if g.rows.Len()*len(g.carried) > smallGroup {
		return g.number
	}
	var key [2 * smallGroup]uint32
	words := key[:0]
	for tuple, label := range g.rows.All() {
		for _, c := range g.carried {
			words = append(words, tuple[c.column])
		}
		words = append(words, r.grade(label))
	}
	const mostNumbers = 1 << 14
	if earlier := g.numbers[key]; earlier != 0 {
		g.number = earlier
	} else if len(g.numbers) < mostNumbers {
		if g.numbers == nil {
			g.numbers = map[[2 * smallGroup]uint32]uint32{}
		}
		g.numbers[key] = g.number
	}
	return g.number
}
