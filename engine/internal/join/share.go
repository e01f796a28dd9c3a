package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// The goals that remain may depend on only some of what is bound, as a host's packages depend only on its image. If they cost
// much and give little, their rows are listed once for each of those inputs. Whether they do is learned by running them.

// sharing returns a step that may list the rows of these goals in place of running s, or else s.
func (p *planner) sharing(s *step, goals []*Goal, bound []bool) *step {
	var inputs, outputs []Slot
	enclosed := false
	for slot, used := range mentioned(goals, len(bound)) {
		switch {
		case !p.clause.isVariable(slot):
		case !used:
			enclosed = enclosed || bound[slot]
		case bound[slot]:
			inputs = append(inputs, slot)
		case p.wanted[slot] && slices.ContainsFunc(goals, func(g *Goal) bool { return slices.Contains(g.Binds(), slot) }):
			outputs = append(outputs, slot)
		}
	}
	if !enclosed || len(outputs) == 0 || len(goals) < 2 || s.kind == inPart {
		return s
	}
	return &step{kind: sharingRows, part: p.partOf(goals, inputs, outputs), memo: p.clause.newMemo(), next: s}
}

// What is kept for some inputs.
const (
	listedAt = iota // where their rows begin, or one of the two below
	listedEnd
	shareWords

	unlisted  = table.Absent // they have come once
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
	r.costAt(s.memo).add(r.Steps - before)
	return finished
}

// listed returns the rows of a part's outputs under the inputs at hand. It lists them when they come a second time,
// and keeps them if they are far fewer than the steps that a visit usually takes.
func (r *Runner) listed(p *part, m *memo, usual int) (rows []uint32, listed bool) {
	const mostWords, stepsPerRow, patience = 1 << 22, 4, 64
	if r.validate(p.goals, m) || len(m.listed) > mostWords {
		m.empty()
		m.listed = m.listed[:0]
	}
	kept, known := r.entry(m, p.inputs, r.Bound, shareWords)
	if m.spent += usual; !known {
		kept[listedAt] = unlisted
		return nil, false
	}
	if kept[listedAt] == unlisted && m.wasted <= m.spent/16 {
		before, budget := r.Steps, r.Budget
		r.Budget = min(budget, before+patience*usual)
		finished := r.list(p, m)
		r.Budget = budget
		if kept[listedAt] = unfitting; finished && stepsPerRow*m.rows.Len() <= min(r.Steps-before, stepsPerRow*usual) {
			room := cap(m.listed)
			kept[listedAt] = uint32(len(m.listed)) //nolint:gosec // It is near mostWords.
			for row, label := range m.rows.All() {
				m.listed = append(append(m.listed, row...), label)
			}
			kept[listedEnd] = uint32(len(m.listed)) //nolint:gosec // As above.
			r.hold(4 * int64(cap(m.listed)-room))
		} else {
			m.wasted += r.Steps - before
		}
	}
	if kept[listedAt] >= unfitting {
		return nil, false
	}
	return m.listed[kept[listedAt]:kept[listedEnd]], true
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
