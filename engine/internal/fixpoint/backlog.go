package fixpoint

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// In a recursion of many thin rounds each new row lands in a leaf of its own, and merging costs more than joining.
// If the rounds read only the new rows, and not their table, those can wait in a backlog and be merged together.
// A backlog ends, for the rest of the pass, as soon as anything is about to read its table.

const (
	// A round is thin if the table has so many rows for each of its own.
	thinRatio = 8
	// Most recursions end in a few thin rounds, for which a backlog comes too late.
	thinRounds = 12
	// A backlog begins by reading the whole table. So thin rounds must first have brought that part of it, and so many rows.
	backlogShare, worthBacklog = 16, 4096
)

// phase is the standing of the rows that are being derived.
func (p *pass) phase() table.Label { return p.bound() - table.Default }

// holdBack takes the place of a merge, if it can, for a sorted buffer whose rows are all believed unless the table has them.
func (p *pass) holdBack(r *relation, rows *table.Table) bool {
	if r.backlog == nil && !p.beginBacklog(r, rows) {
		return false
	}
	if r.backlog.Sparse() || !r.buffer.AllAre(p.phase()) {
		p.endBacklog(r)
		return false
	}
	if r.backlog.Words() > flushAt {
		p.mergeBacklog(r)
	}
	r.backlog.Admit(&r.buffer.Rows)
	return true
}

func (p *pass) beginBacklog(r *relation, rows *table.Table) bool {
	if !p.saturating || r.hadBacklog || r.inert || r.hidden != nil || thinRatio*r.buffer.Len() > rows.Len() {
		return false
	}
	if r.thinRows == 0 {
		r.thinSince = p.work.Rounds
	}
	r.thinRows += r.buffer.Len()
	if r.thinRows < max(worthBacklog, rows.Len()/backlogShare) || p.work.Rounds-r.thinSince < thinRounds {
		return false
	}
	r.hadBacklog = true
	// No row may rise in class, and the counts of the table must tell already which classes it holds.
	if count := rows.Count(p.phase()); count == 0 || p.stratum == monotonicPhase && count < rows.Len() {
		return false
	}
	if r.backlog = table.NewBacklog(rows); r.backlog != nil {
		p.backlogged = append(p.backlogged, r)
	}
	return r.backlog != nil
}

func (p *pass) mergeBacklog(r *relation) {
	r.backlog.Distinct(p.scratch)
	p.draft.Write(r.id, r.shape.Width).MergeApart(&r.backlog.Rows, table.Offered)
	r.backlog.Clear()
}

func (p *pass) endBacklog(r *relation) {
	p.mergeBacklog(r)
	r.backlog, p.backlogged = nil, slices.DeleteFunc(p.backlogged, func(other *relation) bool { return other == r })
}

func (p *pass) endBacklogs() {
	for len(p.backlogged) > 0 {
		p.endBacklog(p.backlogged[0])
	}
}

// endBacklogsOf ends those of the tables that an entry reads.
func (p *pass) endBacklogsOf(entry *join.Entry) {
	if len(p.backlogged) == 0 {
		return
	}
	entry.Reads(func(id intern.Relation) {
		if r := p.relations[id]; r != nil && r.backlog != nil {
			p.endBacklog(r)
		}
	})
}
