package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// The goals that remain may depend on only some of what is bound, as a host's packages depend only on its image. If they cost
// much and give little, their rows are listed once for each of those inputs. Whether they do is learned by running them.

// sharing returns a step that may list the rows of these goals in place of running s, or else s.
func (p *planner) sharing(s *step, goals []*Goal, bound []bool) *step {
	b := p.borderOf(goals, bound)
	if !b.enclosed || len(b.outputs) == 0 || len(goals) < 2 || s.kind == inPart {
		return s
	}
	return &step{kind: sharingRows, part: p.partOf(goals, b.inputs, b.outputs), memo: p.clause.newMemo(), next: s}
}

// What is kept for some inputs.
const (
	visited  = iota // how many times they have come, or one of the two below
	listedAt        // where their rows begin, or the visit at which to try listing them
	listedEnd
	shareWords

	isListed  = table.Absent
	unfitting = table.Absent - 1
)

// share goes on from a sharingRows step.
func (r *Runner) share(s *step, label table.Label) bool {
	const stepsPerVisit = 32
	if spent := *r.costAt(s.memo); spent.steps > stepsPerVisit*spent.visits {
		if rows, listed := r.listed(s.part, r.memoAt(s.memo), spent.steps/spent.visits); listed {
			return r.replay(s.part, rows, label)
		}
	}
	before := r.Steps
	finished := r.run(s.next, label)
	r.costAt(s.memo).add(r.Steps-before, r.visitors())
	return finished
}

// visitors is how many matches the one at hand stands for.
func (r *Runner) visitors() int { return max(r.group.size, 1) }

// listed returns the rows of a part's outputs under the inputs at hand, if it has them or they have come often enough to pay for that.
func (r *Runner) listed(p *part, m *memo, usual int) (rows []uint32, listed bool) {
	const mostWords, visitsPerListing, spentPerWasted = 1 << 22, 8, 64
	if r.validate(p.goals, m) || len(m.listed) > mostWords {
		m.empty()
		m.listed = m.listed[:0]
	}
	kept, known := r.entry(m, p.inputs, r.Bound, shareWords)
	if !known {
		kept[visited], kept[listedAt] = 0, 2*visitsPerListing
	}
	if kept[visited] < unfitting {
		m.spent += usual * r.visitors()
		if kept[visited] += uint32(r.visitors()); kept[visited] >= kept[listedAt] && m.wasted <= m.spent/spentPerWasted { //nolint:gosec // A group is small.
			r.tryListing(p, m, kept, usual, usual*int(kept[visited])/visitsPerListing)
		}
	}
	if kept[visited] != isListed {
		return nil, false
	}
	return m.listed[kept[listedAt]:kept[listedEnd]], true
}

// tryListing gives up after some steps. It keeps the rows only if they are far fewer than the steps that a visit usually takes.
func (r *Runner) tryListing(p *part, m *memo, kept []uint32, usual, steps int) {
	const stepsPerRow = 8
	before, budget := r.Steps, r.Budget
	r.Budget = min(budget, before+steps)
	finished := r.list(p, m)
	r.Budget = budget
	switch {
	case !finished:
		kept[listedAt], m.wasted = 2*kept[visited], m.wasted+r.Steps-before
	case stepsPerRow*m.rows.Len() > min(r.Steps-before, usual):
		kept[visited], m.wasted = unfitting, m.wasted+r.Steps-before
	default:
		room := cap(m.listed)
		kept[visited], kept[listedAt] = isListed, uint32(len(m.listed)) //nolint:gosec // It is emptied long before.
		for row, label := range m.rows.All() {
			m.listed = append(append(m.listed, row...), label)
		}
		kept[listedEnd] = uint32(len(m.listed)) //nolint:gosec // As above.
		r.hold(4 * int64(cap(m.listed)-room))
	}
}

func (r *Runner) replay(p *part, rows []uint32, label table.Label) bool {
	r.Steps++
	for row := range slices.Chunk(rows, len(p.outputs)+1) {
		r.Steps++
		for i, slot := range p.outputs {
			r.Values[slot] = row[i]
		}
		if !r.Emit(max(label, row[len(p.outputs)]) + 1) {
			return false
		}
	}
	return r.Steps <= r.Budget
}
