package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// purpose is what a runner does with a firing.
type purpose uint8

const (
	deriving  purpose = iota // buffer its conclusion
	doubting                 // it was found in the old tables: doubt its conclusion
	checking                 // stop: one support is enough
	bettering                // remember its label, and look on for a better one
	listing                  // whatever its caller has it do, with every binding at hand
)

type runnerKey struct {
	clause  *join.Clause
	purpose purpose
}

type runner struct {
	*join.Runner
	task
	head    *relation
	purpose purpose
	best    table.Label
	lanes   *[2]lane
	// grownText counts the bytes of text that a recursion has built.
	grownText int
}

func (p *pass) runner(clause *program.Clause, purpose purpose) *runner {
	key := runnerKey{clause.Clause, purpose}
	r := p.runners[key]
	if r == nil {
		r = p.newRunner(clause, purpose)
		p.runners[key] = r
	}
	if purpose == deriving {
		r.Bound = min(p.bound(), boundOf(clause))
	}
	return r
}

func (p *pass) newRunner(clause *program.Clause, purpose purpose) *runner {
	r := &runner{Runner: take(&p.idleRunners).Begin(clause.Clause, &p.draft.Set, p.terms), task: task{clause, p.dict}, head: p.relation(clause.Head), purpose: purpose}
	r.Guards, r.Nested = p.guards, p.nested
	r.Meter, r.Task, r.Account = p.meter, r, &r.head.account
	r.Demand = join.EveryHead
	r.Use(&p.directories)
	if p.guards == &p.draft.Set {
		r.Tallying = p.tallying
	}
	switch purpose {
	case deriving:
		if clause.Computes || clause.Unweighted {
			r.Emit = func(label table.Label) bool { return p.conclude(r, label) }
			break
		}
		r.Pour(&r.head.buffer, mustFlushAt, func() bool {
			p.flushMidway(r.head)
			return true
		})
	case doubting:
		r.Demand = join.LeastLabels
		r.Facts, r.Guards, r.Nested, r.Bound = &p.old, &p.old, nil, boundOf(clause)
		r.Emit = func(label table.Label) bool {
			r.head.doubted.Gather(r.Values, clause.HeadArgs, label)
			if r.head.doubted.Words() > flushAt {
				p.flushDoubts(r.head)
			}
			return true
		}
	case listing:
		r.Demand = join.EveryFiring
	case checking:
		r.Demand = join.AnyFiring
		r.Emit = func(table.Label) bool { return false }
	case bettering:
		r.Emit = func(label table.Label) bool {
			r.best = min(r.best, label)
			r.Bound = r.best - 1
			return true
		}
	}
	return r
}

func (p *pass) conclude(r *runner, label table.Label) bool {
	head := r.head
	r.Poured++
	if r.clause.Unweighted {
		label -= table.Standing(label)
	}
	head.buffer.Offer(r.Values, r.clause.HeadArgs, label)
	if r.clause.Computes {
		p.checkEnding(r, label)
	}
	if head.buffer.Load() > mustFlushAt {
		p.flushMidway(head)
	}
	return true
}

func (p *pass) flushMidway(r *relation) {
	p.draft.FreezeOne(r.id) // the join may be in the middle of this very table
	p.flushOne(r)
}

// runEach runs an entry on each row, at no better a label than least.
func (p *pass) runEach(r *runner, entry *join.Entry, rows *table.Rows, least table.Label) {
	p.endBacklogsOf(entry)
	if r.purpose == deriving && rows.Len() >= worthSharing && shareable(r.clause) {
		p.runInLanes(r, entry, rows, least)
		return
	}
	poured, concluder := r.Poured, r.head.concluder
	if r.purpose == deriving {
		p.expect(r.head)
		r.head.concluder = r.clause
	}
	r.RunEach(entry, rows, least, func() bool {
		if r.purpose == deriving && r.head.buffer.Load() > flushAt {
			p.flushOne(r.head)
		}
		return true
	})
	if r.Poured == poured {
		r.head.concluder = concluder
	}
	if r.purpose == doubting {
		p.flushDoubts(r.head)
	}
}

func (p *pass) flushDoubts(r *relation) {
	r.doubted.Distinct(p.scratch)
	for tuple, label := range r.doubted.All() {
		p.doubt(r, tuple, label)
	}
	r.doubted.Clear()
}

// retireRunners books their work, and forgets what they remember of the tables.
func (p *pass) retireRunners() {
	for _, r := range p.runners {
		r.head.buffer.Forget()
		p.retire(r.Runner, r.clause)
		if r.lanes != nil {
			p.retire(r.lanes[0].Runner, r.clause)
			p.retire(r.lanes[1].Runner, r.clause)
		}
		if len(p.idleRunners) < keptRelations {
			r.Empty()
			p.idleRunners = append(p.idleRunners, r.Runner)
		}
	}
	clear(p.runners)
}

func (p *pass) retire(r *join.Runner, clause *program.Clause) {
	r.Forget()
	p.work.Steps += r.Steps
	clause.Steps.Add(int64(r.Steps))
	clause.Firings.Add(int64(r.Poured))
}
