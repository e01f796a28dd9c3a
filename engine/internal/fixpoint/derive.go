package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Firings are buffered, sorted and then merged into their table, which turns
// random probes into a sweep. These are the sizes of a buffer, in words, at which
// it is flushed between two rows and, if it must be, in the middle of a join.
const (
	flushAt     = 3 << 18
	mustFlushAt = 4 * flushAt
)

// bound is the best label that the phase at hand leaves alone.
func (p *pass) bound() table.Label {
	if p.stratum == monotonicPhase {
		return table.Default
	}
	return table.Defeated
}

func (p *pass) everyStratum() bool { return p.stratum == monotonicPhase || p.supposing }

func boundOf(clause *program.Clause) table.Label {
	if clause.MonotonicOnly {
		return table.Default
	}
	return table.Defeated
}

// viable reports whether each goal but one has some row to match. Asking first saves building indexes for nothing.
func viable(clause *program.Clause, except *join.Goal, tables table.Set, bound table.Label) bool {
	bound = min(bound, boundOf(clause))
goals:
	for _, goal := range clause.Body.Goals {
		if goal.Kind != join.Match || goal == except {
			continue
		}
		for _, source := range goal.Sources {
			if rows := tables.Get(source.Relation); rows.Count(table.Monotonic) > 0 || bound > table.Default && rows.Believed() > 0 {
				continue goals
			}
		}
		return false
	}
	return clause.Cap < bound
}

// mayBeDefault reports whether a firing could be a default even though one goal's row is monotonic.
func mayBeDefault(clause *program.Clause, except *join.Goal, tables table.Set) bool {
	for _, goal := range clause.Body.Goals {
		if goal.Kind == join.Match && goal != except && tables.Get(goal.Sources[0].Relation).Count(table.Default) > 0 {
			return true
		}
	}
	return clause.Cap >= table.Default
}

func (p *pass) fire(t program.Trigger, rows *table.Rows) {
	if viable(t.Clause, t.Goal, p.draft.Set, p.bound()) {
		p.runEach(p.runner(t.Clause, deriving), t.Entry, rows, t.Cap)
	}
}

// fireWhole runs the clauses that could fire as things stand. What one of them
// adds will trigger the others anyway, and must not have them run whole as well.
func (p *pass) fireWhole(clauses []*program.Clause) {
	var ready []*program.Clause
	for _, clause := range clauses {
		if viable(clause, nil, p.draft.Set, p.bound()) && (p.stratum == monotonicPhase || mayBeDefault(clause, nil, p.draft.Set)) {
			ready = append(ready, clause)
		}
	}
	p.runWhole(ready)
}

func (p *pass) runWhole(clauses []*program.Clause) {
	for _, clause := range clauses {
		p.runAll(clause)
	}
}

// once is the batch of one empty row.
var once = func() *table.Rows {
	var rows table.Rows
	rows.Add(nil, table.Monotonic)
	return &rows
}()

// delta is the rows that one flush added to a relation.
type delta struct {
	relation *relation
	rows     *table.Rows
}

// saturate fires on what is new until nothing is.
func (p *pass) saturate() {
	p.saturating = true
	for p.flush(); len(p.grown) > 0; p.flush() {
		p.work.Rounds++
		p.fireDeltas(false)
	}
	p.saturating = false
	p.endBacklogs()
}

func (p *pass) fireDeltas(skipFresh bool) {
	grown := p.grown
	p.grown = nil
	var overgrown overgrowth
	for _, d := range grown {
		if share := p.share(d.relation.id, d.rows); share > 0 {
			for t := range d.relation.node.Triggers {
				if p.fires(t, skipFresh) {
					overgrown.add(t.Clause, share)
				}
			}
		}
	}
	p.fireOvergrown(&overgrown)
	for i, d := range grown {
		grown[i] = delta{} // a large round gives its memory back as it goes
		d.relation.node.Dispatch(d.rows, func(t program.Trigger, rows *table.Rows) {
			if p.fires(t, skipFresh) && !overgrown.has(t.Clause) {
				p.fire(t, rows)
			}
		})
		p.meter.Hold(-d.rows.Bytes())
		p.recycle(d.rows)
	}
}

func (p *pass) fires(t program.Trigger, skipFresh bool) bool {
	return t.Scoped == nil && (p.everyStratum() || p.program.StratumOf(t.Clause) == p.stratum) && (!skipFresh || !p.fresh[t.Clause.Clause])
}

func (p *pass) offer(r *relation, tuple []intern.Term, label table.Label) {
	p.expect(r)
	r.buffer.Add(tuple, label)
}

// expect makes sure that the next flush looks at the relation's buffer.
func (p *pass) expect(r *relation) {
	if !r.buffering {
		r.buffering, p.buffering = true, append(p.buffering, r)
	}
}

func (p *pass) flush() {
	for _, r := range p.buffering {
		r.buffering = false
		p.flushOne(r)
	}
	p.buffering = p.buffering[:0]
}

// flushOne merges a relation's buffer into its table. A row counts as new if it was not believed, or rises in class.
func (p *pass) flushOne(r *relation) {
	if r.buffer.Words() == 0 {
		r.buffer.Clear()
		return
	}
	p.meter.Tick(r.buffer.Len())
	r.buffer.Distinct(p.scratch)
	rows := p.draft.Write(r.id, r.shape.Width)
	defeatable, indexing := p.stratum != monotonicPhase && p.defeatable(r), p.summary.Apart && IsType(r.shape)
	triggers := r.node.Inner || r.node.Outer && p.everyStratum()
	p.work.Steps += r.buffer.Len()
	if defeatable {
		p.endBacklogs() // the judge may read any table
	}
	var added int
	if !defeatable && !indexing && p.holdBack(r, rows) {
		added = r.buffer.Len()
	} else {
		added = p.merge(r, rows, defeatable, indexing)
	}
	p.work.Derived += r.buffer.Len()
	p.summary.Rows += added
	if p.summary.Rows > p.maxRows && added > 0 {
		p.refuseTooMany(r)
	}
	p.earn(r, r.buffer.Len())
	p.meter.Hold(rows.FootprintOf(added))
	if triggers && r.buffer.Words() > 0 {
		p.meter.Hold(r.buffer.Bytes())
		fresh := p.newRows(r.shape.Width)
		fresh.Append(&r.buffer.Rows)
		p.grown = append(p.grown, delta{r, fresh})
	}
	r.buffer.Clear()
	p.touch(r)
}

// merge leaves in the buffer the rows that count as new, and returns how many the table has gained.
func (p *pass) merge(r *relation, rows *table.Table, defeatable, indexing bool) int {
	before := rows.Len()
	if r.inert || r.hidden != nil {
		r.buffer.Relabel(r.unlessBarred)
	}
	if !defeatable && !indexing {
		rows.MergeApart(&r.buffer.Rows, stronger)
		return rows.Len() - before
	}
	defeats := 0
	rows.Merge(&r.buffer.Rows, func(tuple []intern.Term, label, was table.Label) table.Label {
		if stronger(tuple, label, was) == was {
			return was
		}
		if indexing && was == table.Absent {
			p.indexMember(r, tuple, 0)
		}
		if !defeatable || label < table.Default || !p.defeated(r, tuple, label) {
			return label
		}
		defeats++
		if p.old.Get(r.id).Get(tuple) != table.Defeated {
			p.work.Defeats++
		}
		return table.Defeated
	})
	if defeats > 0 {
		r.buffer.Relabel(believedOnly)
	}
	return rows.Len() - before
}

// stronger takes a label that is offered only for a new row, or one that rises in class.
func stronger(_ []intern.Term, offered, was table.Label) table.Label {
	if was != table.Absent && (was < table.Default || offered >= table.Default) {
		return was
	}
	return offered
}

func (r *relation) unlessBarred(tuple []intern.Term, label table.Label) table.Label {
	if r.barred(tuple) {
		return table.Absent
	}
	return label
}

func believedOnly(_ []intern.Term, label table.Label) table.Label {
	if label == table.Defeated {
		return table.Absent
	}
	return label
}

// put sets one label outside of a flush.
func (p *pass) put(r *relation, tuple []intern.Term, label table.Label) {
	if was := p.draft.Put(r.id, tuple, label); was != table.Absent && label == table.Absent {
		p.summary.Rows--
		if p.summary.Apart {
			p.indexMember(r, tuple, table.Absent)
		}
	}
	p.touch(r)
}

func (p *pass) touch(r *relation) {
	r.touched = true
	p.enlist(r)
}

func (p *pass) indexMember(r *relation, tuple []intern.Term, label table.Label) {
	if IsType(r.shape) {
		p.draft.Put(p.dict.Members, []intern.Term{tuple[0], r.shape.Predicate}, label)
	}
}
