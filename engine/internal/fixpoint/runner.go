package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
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
	firings int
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
	r := &runner{Runner: join.NewRunner(clause.Clause, &p.draft.Set, p.terms), task: task{clause, p.dict}, head: p.relation(clause.Head), purpose: purpose}
	r.Guards, r.Nested = p.guards, p.nested
	r.Meter, r.Task, r.Account = p.meter, r, &r.head.account
	r.Demand = join.EveryHead
	if p.guards == &p.draft.Set {
		r.Tallying = p.tallying
	}
	switch purpose {
	case deriving:
		r.Emit = func(label table.Label) bool { return p.conclude(r, label) }
	case doubting:
		var tuple []intern.Term
		r.Demand = join.LeastLabels
		r.Facts, r.Guards, r.Nested, r.Bound = &p.old, &p.old, nil, boundOf(clause)
		r.Emit = func(label table.Label) bool {
			tuple = tuple[:0]
			for _, slot := range clause.HeadArgs {
				tuple = append(tuple, r.Values[slot])
			}
			p.doubt(r.head, tuple, label)
			return true
		}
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
	r.firings++
	if r.clause.Unweighted {
		label -= table.Standing(label)
	}
	if head.buffer.Words() == 0 {
		p.buffering = append(p.buffering, head)
		head.concluder = r.clause
	}
	head.buffer.Gather(r.Values, r.clause.HeadArgs, label)
	if r.clause.Computes {
		p.checkEnding(r, label)
	}
	if head.buffer.Words() > mustFlushAt {
		p.draft.FreezeOne(head.id) // the join may be in the middle of this very table
		p.flushOne(head)
	}
	return true
}

// runEach runs an entry on each row, at no better a label than least.
func (p *pass) runEach(r *runner, entry *join.Entry, rows *table.Rows, least table.Label) {
	r.RunEach(entry, rows, least, func() bool {
		if r.purpose == deriving && r.head.buffer.Words() > flushAt {
			p.flushOne(r.head)
		}
		return true
	})
}

// retireRunners books their work, and forgets what they remember of the tables.
func (p *pass) retireRunners() {
	for _, r := range p.runners {
		r.Forget()
		p.work.Steps += r.Steps
		r.clause.Steps.Add(int64(r.Steps))
		r.clause.Firings.Add(int64(r.firings))
	}
	clear(p.runners)
}
