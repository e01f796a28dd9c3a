package join

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// Runner matches one clause. It serves one goroutine, and one run at a time.
type Runner struct {
	// Facts are read by goals, and Guards from within guards. What Guards holds
	// of the relations that guards read must not change while the runner is in use.
	Facts, Guards *table.Set
	// Nested, if set, is read by a guard within a guard, which wants the other bound of what is undecided.
	Nested *table.Set
	Terms  *intern.Terms
	// Bound is the best label that does not match.
	Bound table.Label
	// Excluded is set when Bound keeps a believed row from matching.
	Excluded bool
	// Emit takes the label of each firing, while Values holds its bindings. It returns false to stop.
	Emit   func(table.Label) bool
	Values []intern.Term
	Demand Demand
	// Poured counts the firings that went to a sink.
	Poured int
	// Tallying, if set, saves reading a large group whole. Nested must be nil.
	Tallying *Tallying
	// Steps counts probes and rows. The run stops once it passes Budget.
	Steps, Budget int

	// Meter, if set, is charged for the steps of Task, against Account. With no Account they are never fruitless.
	Meter   *meter.Meter
	Task    meter.Task
	Account *meter.Account
	// Builder, if set, is held to build an index, so that runners with one meter book it once.
	Builder *sync.Mutex

	clause    *Clause
	frames    []frame
	paid, due int // the Steps that the meter has been told of, and those at which to tell it again

	sliced        int  // indexes that it has built in part
	bulk          bool // it has been given many rows at once
	pouring       pouring
	choosings     int
	memos         []*memo
	costs         []cost
	scope, scopes int
	group         rowGroup
	ranks         ranks
	evaluation    evaluation
	held          int64
	key           []uint32
	scratch       table.Scratch
	// During the search of a part, note is Emit. It keeps the best label in found, and goes on if thorough.
	note     func(table.Label) bool
	found    table.Label
	thorough bool
}

// frame is what a goal keeps between its runs.
type frame struct {
	cursor   tree.Cursor
	last     lastIndex
	key      []uint32
	first    []uint32 // the run that choosing this goal has found already
	source   int
	variety  int
	forgone  int
	chosenAt int // the choosing that found first
	reduced  map[string]intern.Term
}

// Everything stands, as Nested, for tables that could hold anything, so that no guard on them surely holds.
var Everything = new(table.Set)

// NewRunner returns a runner that matches whatever is believed in tables.
func NewRunner(clause *Clause, tables *table.Set, terms *intern.Terms) *Runner {
	return new(Runner).Begin(clause, tables, terms)
}

// NewRunnerApart is NewRunner for one that runs beside another. What it writes for each row shares no cache line with the other's.
func NewRunnerApart(clause *Clause, tables *table.Set, terms *intern.Terms) *Runner {
	const margin = 32 // words
	slots, keys := len(clause.Constants), 0
	clause.Body.Walk(func(goal *Goal, _ bool) { keys = max(keys, len(goal.Args)) })
	words := make([]uint32, margin+slots+clause.frames*keys+margin)[margin:]
	r := &Runner{Values: words[:0:slots], frames: make([]frame, clause.frames+2)[1:][:clause.frames]}
	for i := range r.frames {
		r.frames[i].key = words[slots+i*keys:][:0:keys]
	}
	return r.Begin(clause, tables, terms)
}

// Begin is NewRunner in the memory of one that is zero, or has been emptied.
func (r *Runner) Begin(clause *Clause, tables *table.Set, terms *intern.Terms) *Runner {
	r.Facts, r.Guards, r.Terms, r.Bound, r.Budget = tables, tables, terms, table.Defeated, math.MaxInt
	r.Values, r.clause, r.frames = append(r.Values, clause.Constants...), clause, slices.Grow(r.frames[:0], clause.frames)[:clause.frames]
	return r
}

// Empty drops all that the runner refers to, and keeps some of its memory.
func (r *Runner) Empty() {
	for i := range r.frames {
		key := r.frames[i].key
		r.frames[i] = frame{}
		r.frames[i].key = key[:0]
	}
	values, frames, key, costs := r.Values, r.frames, r.key, r.costs
	*r = Runner{}
	r.Values, r.frames, r.key, r.costs = values[:0], frames[:0], key[:0], costs[:0]
}

// Use lets the runner's searches share some directories.
func (r *Runner) Use(directories *tree.Directories) {
	for i := range r.frames {
		r.frames[i].cursor.Directories = directories
	}
}

// Run emits the firings that agree with tuple, which has that label. It returns false if it was stopped.
func (r *Runner) Run(entry *Entry, tuple []intern.Term, label table.Label) bool {
	r.newScope()
	return r.enter(entry.planned(r.Demand), tuple, label)
}

func (r *Runner) enter(plan *entryPlan, tuple []intern.Term, label table.Label) bool {
	label = max(label, r.clause.Cap)
	if !unify(r.Values, plan.unify, tuple) || !r.admits(label) {
		return true
	}
	if r.Steps < r.paid { // the caller has begun a new count
		r.paid, r.due = 0, 0
	}
	return r.run(plan.first, label)
}

// Tuple returns the values of some slots.
func (r *Runner) Tuple(slots []Slot) []intern.Term {
	return r.gather(make([]intern.Term, 0, len(slots)), slots)
}

// Matched is the source that a Match goal has matched, during Emit.
func (r *Runner) Matched(goal *Goal) Source { return goal.Sources[r.frames[goal.frame].source] }

func (r *Runner) gather(into []intern.Term, slots []Slot) []intern.Term {
	for _, slot := range slots {
		into = append(into, r.Values[slot])
	}
	return into
}

func (r *Runner) admits(label table.Label) bool {
	if label < r.Bound {
		return true
	}
	r.Excluded = r.Excluded || label < table.Defeated
	return false
}

func unify(values []intern.Term, columns []column, row []uint32) bool {
	for i, c := range columns {
		if c.bind {
			values[c.slot] = row[i]
		} else if values[c.slot] != row[i] {
			return false
		}
	}
	return true
}

func (r *Runner) run(s *step, label table.Label) bool {
	if r.Steps >= r.due {
		r.pay()
	}
	switch s.kind {
	case complete:
		return r.Emit(label + 1)
	case checking:
		return r.check(s.choices[0], label)
	case matching:
		return r.match(s.choices[0], label, false)
	case inPart:
		return r.runPart(s.choices[0], label)
	case remembering:
		return r.once(s, label)
	case sharingRows:
		return r.share(s, label)
	case counting:
		return r.count(s, label)
	default:
	}
	switch c, rows := r.choose(s); {
	case c == nil:
		return true
	case s.filter != nil && rows > tolerable:
		return r.runPart(s.filter, label)
	case s.early != nil && rows > few:
		return r.check(s.early, label)
	case c.whole != nil:
		return r.runPart(c.whole, label)
	case c.inOrder != nil && rows > few: // Then what is remembered of one value can be dropped at the next.
		return r.match(c.inOrder, label, false)
	case c.meeting != nil && r.frames[c.meeting.other.goal.frame].chosenAt == r.choosings:
		return r.intersect(c, label)
	default:
		return r.match(c, label, rows != math.MaxInt && len(c.goal.Sources) == 1)
	}
}

// A posting of few rows is not worth looking past, and one of tolerable rows is worth a new index only if that happens often.
const (
	few       = 4
	tolerable = 512
	// loyalty is how many times fewer rows a goal must have to go before the one that a loyal step prefers.
	loyalty = 4
)

// choose returns the goal with the fewest rows, or nil if one has none.
// Unless the count is math.MaxInt, that goal's frame holds its first run.
func (r *Runner) choose(s *step) (best *choice, least int) {
	least = math.MaxInt
	r.choosings++
	// Goals whose index is yet to be built are looked at last, and so perhaps never.
	for _, indexed := range [...]bool{true, false} {
		for _, c := range s.choices {
			if (r.built(c.goal.Sources[0].Relation, c) != nil) != indexed || !indexed && !r.worthIndexing(c, least) {
				continue
			}
			n := r.estimate(c)
			if n == 0 {
				return nil, 0
			}
			if c.carries != 0 {
				n = r.carrying(c, n)
			}
			if n < least && (!s.loyal || best == nil || loyalty*n < least) {
				best, least = c, n
			}
			if least <= few {
				return best, least
			}
		}
	}
	if best == nil { // another reader built the indexes between the two looks
		return s.choices[0], least
	}
	return best, least
}

// carrying is the weight of a goal that would begin a long body. The rest of that is walked once
// for each value of the wanted variable, so an end with few of them is the better start.
func (r *Runner) carrying(c *choice, rows int) int {
	const worthSampling, mostDiscount = 512, 32
	if rows < worthSampling {
		return rows
	}
	f := &r.frames[c.goal.frame]
	if f.variety == 0 {
		f.variety = r.Facts.Get(c.goal.Sources[0].Relation).Variety(bits.TrailingZeros64(uint64(c.carries)))
	}
	return max(min(f.variety, rows), rows/mostDiscount)
}

// worthIndexing weighs a goal's index against the rows that would be scanned without it, now and so far.
func (r *Runner) worthIndexing(c *choice, rows int) bool {
	if rows > tolerable {
		return true
	}
	f := &r.frames[c.goal.frame]
	f.forgone += rows
	return f.forgone > tolerable+2*r.Facts.Get(c.goal.Sources[0].Relation).Len()
}

func (r *Runner) estimate(c *choice) int {
	f := &r.frames[c.goal.frame]
	f.key = r.gather(f.key[:0], c.key)
	f.chosenAt = r.choosings
	if c.side != nil && len(c.goal.Sources) >= manySources {
		if x := r.sortedFor(c); x != nil {
			from, to := x.group(f.key)
			return to - from
		}
		r.costAt(c.side.memo).add(len(c.goal.Sources), 1)
	}
	total := 0
	for _, source := range c.goal.Sources {
		r.Steps++
		rows := r.index(source.Relation, c)
		f.first = f.cursor.Seek(rows, f.key)
		n := len(f.first) / (len(c.goal.Args) + 1)
		if n > 0 && !f.cursor.Done(f.key) {
			n = max(n, rows.Estimate(f.key))
		}
		total += n
	}
	return total
}

func (r *Runner) match(c *choice, label table.Label, sought bool) bool {
	if c.side != nil {
		return r.matchAside(c, label, sought)
	}
	return r.matchTables(c, label, sought)
}

func (r *Runner) matchTables(c *choice, label table.Label, sought bool) bool {
	f := &r.frames[c.goal.frame]
	if !sought {
		f.key = r.gather(f.key[:0], c.key)
	}
	for i, source := range c.goal.Sources {
		f.source = i
		capped := max(label, source.Cap)
		if !r.admits(capped) {
			continue
		}
		run := f.first
		if !sought {
			r.Steps++
			rows := r.index(source.Relation, c)
			if len(c.rest) == 0 {
				if found, ok := f.cursor.Find(rows, f.key); ok && r.admits(found) && !r.run(c.then(), max(capped, found)) {
					return false
				}
				continue
			}
			run = f.cursor.Seek(rows, f.key)
		}
		for ; len(run) > 0; run = f.cursor.More(f.key) {
			if !r.scan(c, run, capped) {
				return false
			}
		}
	}
	return true
}

func (r *Runner) scan(c *choice, run []uint32, label table.Label) bool {
	skip, width := len(c.key), len(c.goal.Args)
	next := c.then()
	for ; len(run) > width; run = run[width+1:] {
		r.Steps++
		if !r.admits(run[width]) || !unify(r.Values, c.rest, run[skip:]) {
			continue
		}
		if found := max(label, run[width]); next.kind == complete {
			if !r.Emit(found + 1) {
				return false
			}
		} else if !r.run(next, found) {
			return false
		}
	}
	if r.Steps >= r.due {
		r.pay()
	}
	return r.Steps <= r.Budget
}
