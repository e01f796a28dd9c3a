package fixpoint

import (
	"iter"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/pair"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// A large batch is dealt out to two lanes, which join side by side while no table changes. Each waits once its
// buffer is full. When both are waiting or done, the buffers are flushed together, and the lanes go on.

const (
	worthSharing  = 2048 // rows
	dealtTogether = 256
)

type lane struct {
	*join.Runner
	sink table.Sink
	// midway says that it is waiting within a join, where it may be reading the table that is about to change.
	midway, more bool
	_            [128]byte // keeps the lanes on different cache lines
}

// shareable leaves out the clauses that number new terms, since their numbers would depend on timing.
func shareable(clause *program.Clause) bool {
	numbers := false
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		numbers = numbers || goal.Kind == join.Evaluate || goal.Kind == join.Aggregate
	})
	return !numbers && !clause.Unweighted && len(clause.Body.Goals) > 1
}

func (p *pass) lanesOf(r *runner) *[2]lane {
	if r.lanes == nil {
		r.lanes = new([2]lane)
		builder := new(sync.Mutex)
		for i := range r.lanes {
			l := &r.lanes[i]
			l.Runner = join.NewRunnerApart(r.clause.Clause, r.Facts, r.Terms)
			l.Guards, l.Nested, l.Demand, l.Builder = r.Guards, r.Nested, r.Demand, builder
			l.Meter, l.Task, l.Account = r.Meter, r.Task, r.Account
			l.sink.Least = firstDepth
			l.Use(&p.directories)
		}
	}
	return r.lanes
}

func (p *pass) runInLanes(r *runner, entry *join.Entry, rows *table.Rows, least table.Label) {
	lanes, head := p.lanesOf(r), r.head
	rows = r.Arrange(entry, rows)
	var advance [2]func()
	for i := range lanes {
		l := &lanes[i]
		l.Bound, l.sink.Rows = r.Bound, p.laneRoom[i]
		l.sink.Width = head.shape.Width
		next, stop := iter.Pull(func(wait func(bool) bool) {
			l.Pour(&l.sink, mustFlushAt/2, func() bool { return wait(true) })
			l.RunArranged(entry, rows, join.Hand{Run: dealtTogether, Number: i}, least, func() bool { return l.sink.Load() <= flushAt/2 || wait(false) })
		})
		defer stop()
		advance[i] = func() { l.midway, l.more = next() }
	}
	p.expect(head)
	for more := true; more; {
		p.meter.Share(func() { pair.Do(advance[0], advance[1]) })
		more = lanes[0].more || lanes[1].more
		if lanes[0].sink.Words()+lanes[1].sink.Words() > 0 {
			head.concluder = r.clause
		}
		head.buffer.Take(&lanes[0].sink)
		head.buffer.Take(&lanes[1].sink)
		if lanes[0].midway || lanes[1].midway {
			p.flushMidway(head)
		} else if more || head.buffer.Load() > flushAt {
			p.flushOne(head)
		}
	}
	for i := range lanes {
		p.laneRoom[i], lanes[i].sink.Rows = lanes[i].sink.Rows, table.Rows{}
	}
}

// runAll finds every firing of a clause. A short one over large tables begins with the rows of the smallest, so that lanes can share them.
func (p *pass) runAll(clause *program.Clause) {
	const short = 3
	p.endBacklogs()
	r, triggers := p.runner(clause, deriving), clause.Triggers()
	plain := func(t *join.Trigger) bool {
		return t.Scoped != nil || len(t.Goal.Sources) == 1 && !slices.ContainsFunc(t.Goal.Args, func(slot join.Slot) bool { return clause.Constants[slot] != 0 })
	}
	var first *join.Trigger
	for _, t := range triggers {
		if len(clause.Body.Goals) > short || !plain(t) {
			first = nil
			break
		}
		if t.Scoped == nil && (first == nil || p.draft.Get(t.Relation).Len() < p.draft.Get(first.Relation).Len()) {
			first = t
		}
	}
	if first == nil || p.draft.Get(first.Relation).Len() < worthSharing || !shareable(clause) || clause.Slip() != "" {
		p.runEach(r, clause.Whole(), once, table.Monotonic)
		return
	}
	for rows := range p.draft.FreezeOne(first.Relation).Batches(flushAt) {
		p.runEach(r, first.Entry, rows, first.Cap)
	}
}
