package join

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// sorted is a goal's rows in the order of a choice's key, and then of their marks.
type sorted struct {
	words  []uint32 // as an index has them
	marks  []mark
	stride int
	// scales are those of the ranked values.
	scales [2]expr.Scale
}

// mark is a row's computed term, or the rank of its first value. That is offScale if no limit can rule the row out.
type mark struct {
	place float64
	// Of the second value, most is the greatest up to this row of the key's, and least the smallest from it on.
	most, least float64
}

var offScale = math.Inf(-1)

func (x *sorted) bytes() int64 {
	if x == nil {
		return 0
	}
	return int64(4*cap(x.words) + 24*cap(x.marks))
}

func (x *sorted) row(i int) []uint32 { return x.words[i*x.stride:][:x.stride] }

// past returns the first row in a span that passes a test, which all later ones pass too.
func past(from, to int, passes func(row int) bool) int {
	return from + sort.Search(to-from, func(i int) bool { return passes(from + i) })
}

// group returns the span of the rows that have a key.
func (x *sorted) group(key []uint32) (from, to int) {
	from = past(0, len(x.marks), func(i int) bool { return slices.Compare(x.row(i)[:len(key)], key) >= 0 })
	return from, past(from, len(x.marks), func(i int) bool { return !slices.Equal(x.row(i)[:len(key)], key) })
}

// sortedFor returns nil until reading the choice's rows as they are has cost several times what sorting them would.
func (r *Runner) sortedFor(c *choice) *sorted {
	const leastSpent, leastVisits, stepsPerRow, stepsPerVisit = 256, 4, 8, 12
	spent := *r.costAt(c.side.memo)
	if spent.steps < max(leastSpent, stepsPerVisit*spent.visits) || spent.visits < leastVisits {
		return nil
	}
	m := r.memoAt(c.side.memo)
	if r.validate([]*Goal{c.goal}, m) {
		r.hold(-m.sorted.bytes())
		m.sorted, m.spent = nil, spent.steps // It is built only once the tables have stayed as they are for long enough.
		for _, read := range m.stamps {
			m.spent += stepsPerRow * read.rows.Len()
		}
	}
	if m.sorted == nil && spent.steps >= m.spent {
		m.sorted = r.sort(c)
		r.hold(m.sorted.bytes())
	}
	return m.sorted
}

func (r *Runner) sort(c *choice) *sorted {
	const markWords = 6
	args, values := c.goal.Args, r.Values
	x, order := &sorted{stride: len(args) + 1}, c.columns.Order(len(args))
	r.Values = slices.Clone(values)
	defer func() { r.Values = values }()
	for _, source := range c.goal.Sources {
		rows := r.Facts.Get(source.Relation)
		r.Meter.Spend(r.Task, nil, rows.Len()+1)
		r.Meter.Need(3 * table.Footprint(len(x.marks)+rows.Len(), x.stride+markWords))
		for tuple, label := range rows.Prefixed() {
			for i, slot := range args {
				if r.clause.isVariable(slot) {
					r.Values[slot] = tuple[i]
				}
			}
			for _, column := range order {
				x.words = append(x.words, tuple[column])
			}
			x.words, x.marks = append(x.words, max(label, source.Cap)), append(x.marks, r.mark(c.side, x))
		}
	}
	return x.inOrder(len(c.key))
}

// mark is that of the row whose terms the slots hold.
func (r *Runner) mark(s *side, x *sorted) mark {
	if s.computed != nil {
		return mark{place: float64(r.number(s.computed, r.noted(r.value(s.computed.Formula))))}
	}
	m := mark{offScale, math.Inf(1), math.Inf(-1)}
	for i, f := range s.ranked {
		rank := r.rank(f)
		x.scales[i] = cmp.Or(x.scales[i], rank.Scale)
		switch onScale := rank.Scale != expr.NoScale && rank.Scale == x.scales[i]; {
		case onScale && i == 0:
			m.place = rank.Place
		case onScale:
			m.most, m.least = rank.Place, rank.Place
		case s.chained:
			m.place = offScale
		}
	}
	return m
}

func (x *sorted) inOrder(key int) *sorted {
	rows := make([]int, len(x.marks))
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int {
		return cmp.Or(slices.Compare(x.row(a)[:key], x.row(b)[:key]), cmp.Compare(x.marks[a].place, x.marks[b].place), a-b)
	})
	y := &sorted{words: make([]uint32, 0, len(x.words)), marks: make([]mark, 0, len(x.marks)), stride: x.stride, scales: x.scales}
	for _, i := range rows {
		y.words, y.marks = append(y.words, x.row(i)...), append(y.marks, x.marks[i])
	}
	followed := func(i int) bool {
		return y.marks[i].place > offScale && slices.Equal(y.row(i)[:key], y.row(i + 1)[:key])
	}
	for i := range len(rows) - 1 {
		if followed(i) {
			y.marks[i+1].most = max(y.marks[i+1].most, y.marks[i].most)
		}
		if j := len(rows) - 2 - i; followed(j) {
			y.marks[j].least = min(y.marks[j].least, y.marks[j+1].least)
		}
	}
	return y
}

// matchAside is match for a choice that has a side.
func (r *Runner) matchAside(c *choice, label table.Label, sought bool) bool {
	f, x := &r.frames[c.goal.frame], r.sortedFor(c)
	if x == nil {
		before := r.Steps
		finished := r.matchTables(c, label, sought)
		r.costAt(c.side.memo).add(r.Steps-before, 1)
		return finished
	}
	r.Steps++
	f.key = r.gather(f.key[:0], c.key)
	from, to := x.group(f.key)
	scan := func(from, to int) bool { return r.scan(c, x.words[from*x.stride:to*x.stride], label) }
	if goal := c.side.computed; goal != nil {
		result := float64(r.Values[goal.Result])
		return scan(past(from, to, func(i int) bool { return x.marks[i].place >= result }), past(from, to, func(i int) bool { return x.marks[i].place > result }))
	}
	ranked := past(from, to, func(i int) bool { return x.marks[i].place > offScale })
	low, high := ranked, to
	for _, l := range c.side.limits {
		rank := r.rank(l.operand)
		if rank.Scale == expr.NoScale || rank.Scale != x.scales[l.of] { // The test may have a bad operand, which must be met.
			return scan(from, to)
		}
		low, high = x.within(l, rank.Place, low, high)
	}
	return scan(from, ranked) && scan(low, high)
}

// within takes off the end of a span at which no row can meet a limit.
func (x *sorted) within(l limit, operand float64, from, to int) (low, high int) {
	holds := func(i int) bool {
		switch m := &x.marks[i]; {
		case l.of == 0:
			return l.holds(m.place, operand)
		case l.isFloor():
			return l.holds(m.most, operand)
		default:
			return l.holds(m.least, operand)
		}
	}
	if l.isFloor() {
		return past(from, to, holds), to
	}
	return from, past(from, to, func(i int) bool { return !holds(i) })
}
