package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// announceMonotonic tells the strata how a relation's monotonic rows changed.
func (p *pass) announceMonotonic(r *relation) {
	if !r.touched {
		return
	}
	p.suspectRivals(r, func(label table.Label) bool { return label < table.Default })
	if !r.node.Inner && !r.node.Outer || p.old.Get(r.id).Len() == 0 && p.allFresh(r) {
		return
	}
	gained := &table.Rows{Width: r.shape.Width}
	table.Diff(p.old.Get(r.id), p.draft.Get(r.id), func(tuple []intern.Term, was, now table.Label) {
		if now < table.Default && was >= table.Default {
			gained.Add(tuple, now)
		}
	})
	r.node.Dispatch(gained, func(t program.Trigger, rows *table.Rows) {
		if t.Scoped == nil && mayBeDefault(t.Clause, t.Goal, p.draft.Set) {
			p.send(input{Trigger: t, rows: rows, gained: true})
		}
	})
}

// allFresh reports whether every clause that reads the relation will run whole anyway.
func (p *pass) allFresh(r *relation) bool {
	for t := range r.node.Triggers {
		if !p.fresh[t.Clause.Clause] {
			return false
		}
	}
	return true
}

// announceDefaults tells the later strata how a relation, now settled, changed.
func (p *pass) announceDefaults(r *relation) {
	if !r.touched {
		return
	}
	if p.summary.Declared && r.judged != 0 && !r.shape.Denied && nogood.OnRoster(p.dict, p.old, r.shape.Predicate) {
		p.suspectRivals(r, func(label table.Label) bool { return label < table.Defeated })
	}
	if !r.node.Outer || p.old.Get(r.id).Len() == 0 && p.allFresh(r) {
		return
	}
	width := r.shape.Width
	all := &[...]table.Rows{{Width: width}, {Width: width}, {Width: width}}
	defaults, came, went := &all[0], &all[1], &all[2]
	table.Diff(p.old.Get(r.id), p.draft.Get(r.id), func(tuple []intern.Term, was, now table.Label) {
		if table.Standing(now) == table.Default && table.Standing(was) != table.Default {
			defaults.Add(tuple, now)
		}
		if believed := now < table.Defeated; r.node.Guarded && believed != (was < table.Defeated) {
			if believed {
				came.Add(tuple, now)
			} else {
				went.Add(tuple, was)
			}
		}
	})
	for _, rows := range [...]*table.Rows{defaults, came, went} {
		r.node.Dispatch(rows, func(t program.Trigger, part *table.Rows) {
			if p.program.StratumOf(t.Clause) > p.stratum && (t.Scoped == nil) == (rows == defaults) {
				p.send(input{Trigger: t, rows: part, gained: rows != went})
			}
		})
	}
}

func (p *pass) send(in input) {
	if !p.fresh[in.Clause.Clause] {
		a := p.agenda(p.program.StratumOf(in.Clause))
		a.inputs = append(a.inputs, in)
	}
}

// suspectRivals looks, on the old grounds, for the facts that a row could have defeated
// or released by becoming firm or ceasing to be. New grounds are followed after the pass.
func (p *pass) suspectRivals(r *relation, firm func(table.Label) bool) {
	if r.judged == 0 || !p.summary.Contestable() {
		return
	}
	gains := nogood.NewJudge(p.dict, p.old, &p.draft.Set, p.summary.Marked)
	if !gains.Exposed(r.id) {
		return
	}
	losses := nogood.NewJudge(p.dict, p.old, &p.old, p.summary.Marked)
	suspect := func(rival nogood.Fact) {
		if gains.Firm(rival) {
			return // if it is firm no longer, it is derived again and judged then
		}
		if other := p.relation(rival.Relation); other.stratum > p.stratum {
			p.suspect(other, rival.Tuple)
		} else {
			p.late.Add(rival.Relation, rival.Tuple, 0)
		}
	}
	table.Diff(p.old.Get(r.id), p.draft.Get(r.id), func(tuple []intern.Term, was, now table.Label) {
		if firm(now) && !firm(was) {
			gains.Rivals(nogood.Fact{Relation: r.id, Tuple: tuple, Label: now}, suspect)
		} else if firm(was) && !firm(now) {
			losses.Rivals(nogood.Fact{Relation: r.id, Tuple: tuple, Label: was}, suspect)
		}
	})
	p.work.Steps += gains.Steps + losses.Steps
}
