package fixpoint

import (
	"container/heap"
	"errors"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// doubtKey is a label, then a relation.
type doubtKey uint64

// doubt notes that a firing with that label, or a premise, may no longer hold a tuple up.
func (p *pass) doubt(r *relation, tuple []intern.Term, firing table.Label) {
	if r.stratum < p.stratum || r.stratum == p.stratum && p.agendas[p.stratum].redo {
		return
	}
	switch label := p.label(r, tuple); {
	case label == table.Defeated:
		p.retry(r, tuple)
	case label == table.Absent || label < firing: // it has a better support than this one was
	default:
		p.enlist(r)
		a := &p.monotonic
		if label >= table.Default {
			a = p.agendas[r.stratum]
		}
		key := doubtKey(label)<<32 | doubtKey(r.id)
		if a.doubts[key] == nil {
			if a.doubts == nil {
				a.doubts = map[doubtKey]*table.Rows{}
			}
			a.doubts[key] = p.newRows(len(tuple))
			heap.Push(&a.doubted, key)
		}
		a.doubts[key].Add(tuple, label)
		if p.work.Doubted++; p.work.Doubted%WeighEvery == 0 {
			p.weighDoubted(a.doubts[key])
		}
	}
}

// WeighEvery is how many rows are doubted between two looks at what they cost.
const WeighEvery = 1 << 16

// ErrLandslide stops a pass that has doubted more than State.MaxDoubted.
var ErrLandslide = errors.New("too many facts are in doubt to check each")

func (p *pass) weighDoubted(queue *table.Rows) {
	if p.maxDoubted > 0 && p.work.Doubted > p.maxDoubted {
		p.meter.Stop(ErrLandslide)
	}
	p.meter.Borrow(3 * queue.Bytes()) // to sort it, and for the rows that go and those to retry
}

// suspect notes that a tuple may have been defeated, or released.
func (p *pass) suspect(r *relation, tuple []intern.Term) { p.doubt(r, tuple, table.Default) }

// retry notes that a tuple that is not believed may have a support.
func (p *pass) retry(r *relation, tuple []intern.Term) {
	p.enlist(r)
	r.retry.Add(tuple, 0)
}

// withdraw removes the doubted facts that have no support of better labels, and doubts
// what rested on them. It goes from the best label up, so a support that it finds is final.
func (p *pass) withdraw(a *agenda) {
	rescuer := rescuer{pass: p, credit: rescueSteps}
	for len(a.doubted) > 0 {
		key := heap.Pop(&a.doubted).(doubtKey)
		rows, r := a.doubts[key], p.relation(intern.Relation(key&(1<<32-1)))
		delete(a.doubts, key)
		rows.Distinct(p.scratch)
		gone := p.newRows(rows.Width)
		for tuple, label := range rows.All() {
			if p.label(r, tuple) != label {
				continue
			}
			verdict, steps := p.judgeSupport(r, tuple, label)
			rescuer.credit += 1 + steps/rescueShare
			if verdict == standing || verdict == outranked && p.relabels && rescuer.rescue(r, tuple, label) {
				continue
			}
			p.put(r, tuple, table.Absent)
			gone.Add(tuple, label)
			p.work.Region++
			if verdict != hopeless {
				r.retry.Add(tuple, 0)
			}
		}
		p.earn(r, gone.Len())
		p.spread(r, gone)
		p.recycle(rows)
		p.recycle(gone)
	}
}

// verdict is what a search for a doubted fact's support finds.
type verdict uint8

const (
	standing  verdict = iota // it has one of better labels
	outranked                // it may have one of its own class
	fallen                   // it may have one of a weaker class, or be released
	hopeless                 // it has none at any label: only a row yet to be derived could bring it back
)

// judgeSupport also counts the steps that it takes.
func (p *pass) judgeSupport(r *relation, tuple []intern.Term, label table.Label) (found verdict, steps int) {
	p.step()
	if r.barred(tuple) || label >= table.Default && p.defeatable(r) && p.defeated(r, tuple, label) {
		return fallen, 0
	}
	found = hopeless
	if stated := r.inStated.Get(r.stated, tuple); stated <= label {
		return standing, 0
	} else if stated != table.Absent {
		found = fallen
	}
	for _, clause := range r.node.Clauses {
		if clause.Cap >= label {
			found = min(found, fallen)
			continue
		}
		run := p.runner(clause, checking)
		before := run.Steps
		run.Bound, run.Excluded = min(label, boundOf(clause)), false
		supported := !run.Run(clause.Backward(), tuple, table.Monotonic)
		steps += run.Steps - before
		switch {
		case supported:
			return standing, steps
		case run.Excluded:
			found = outranked
		case p.stratum == monotonicPhase && mayBeDefault(clause, nil, p.draft.Set):
			// A monotonic row that is missing just now may come back, and would trigger no default firing.
			found = min(found, fallen)
		}
	}
	return found, steps
}

// label is a tuple's label as it stands.
func (p *pass) label(r *relation, tuple []intern.Term) table.Label {
	return r.inRows.Get(p.draft.Get(r.id), tuple)
}

// spread doubts what these rows, at their old labels, helped to conclude.
func (p *pass) spread(r *relation, gone *table.Rows) {
	r.node.Dispatch(gone, func(t program.Trigger, rows *table.Rows) {
		if t.Scoped == nil && !p.fresh[t.Clause.Clause] && viable(t.Clause, t.Goal, p.old, table.Defeated) {
			p.runEach(p.runner(t.Clause, doubting), t.Entry, rows, table.Monotonic)
		}
	})
}

// rederive buffers what premises offer, and the best support of each tuple to retry.
// What the monotonic phase cannot restore is left for the relation's stratum.
func (p *pass) rederive(r *relation) {
	bound := p.bound()
	if p.stratum != monotonicPhase && r.offers.Words() > 0 && r.buffer.Words() == 0 {
		r.offers.Relabel(defaultsOnly)
		r.buffer.Rows, r.offers = r.offers, r.buffer.Rows
		p.expect(r)
	}
	for tuple, label := range r.offers.All() {
		if label < bound && (label >= table.Default || p.stratum == monotonicPhase) {
			p.offer(r, tuple, label)
		}
	}
	r.retry.Distinct(p.scratch)
	for tuple := range r.retry.All() {
		label := p.label(r, tuple)
		if label < bound {
			continue
		}
		if label == table.Defeated && bound == table.Defeated {
			p.put(r, tuple, table.Absent)
		}
		if best := p.bestSupport(r, tuple, bound); best < bound {
			p.offer(r, tuple, best)
		}
	}
	if p.stratum != monotonicPhase {
		r.offers, r.retry = emptied(r.offers), emptied(r.retry)
	}
}

func defaultsOnly(_ []intern.Term, label table.Label) table.Label {
	if table.Standing(label) != table.Default {
		return table.Absent
	}
	return label
}

func (p *pass) bestSupport(r *relation, tuple []intern.Term, bound table.Label) table.Label {
	p.step()
	best := r.base(tuple)
	if r.barred(tuple) {
		return best
	}
	for _, clause := range r.node.Clauses {
		if limit := min(best, bound, boundOf(clause)); clause.Cap < limit {
			run := p.runner(clause, bettering)
			run.Bound, run.best = limit, table.Absent
			run.Run(clause.Backward(), tuple, table.Monotonic)
			if run.best != table.Absent {
				best = min(best, derived(run.best))
			}
		}
	}
	return best
}
