package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Extend runs a program from OnDemand, whose heads have no rows yet, and only derives. Guards and
// defeats read believed, and what the program concludes. If supposing, nothing is defeated.
func (s *State) Extend(more *program.Program, believed table.Set, supposing bool) {
	p := s.newPass(more, more)
	p.stratum, p.guards, p.supposing = 0, &believed, supposing
	open := more.Clauses
	for open[len(open)-1].Gate > 0 {
		open = open[:len(open)-1]
	}
	gates := more.Clauses[len(open):]
	opened := make([]*table.Table, len(gates))
	p.runWhole(open)
	p.saturate()
	for p.openGate(gates, opened) {
		for _, clause := range open {
			if rows := p.draft.FreezeOne(clause.Head); clause.Origin != nil && rows != believed.Get(clause.Head) {
				believed = believed.With(clause.Head, rows)
			}
		}
		p.saturate()
	}
	p.retireRunners()
	p.release()
}

// openGate lets through what waits at the first gate at which anything does. opened has what each has let through so far.
func (p *pass) openGate(gates []*program.Clause, opened []*table.Table) bool {
	for i, gate := range gates {
		wanted := p.draft.FreezeOne(gate.Body.Goals[0].Sources[0].Relation)
		if wanted.Len() == opened[i].Len() {
			continue
		}
		table.Diff(opened[i], wanted, func(tuple []intern.Term, _, label table.Label) { p.offer(p.relation(gate.Head), tuple, label+1) })
		opened[i] = wanted
		return true
	}
	return false
}

// Revive believes the defeated rows of some relations, and derives what follows by the program to,
// where the tables follow the program from. Guards read believed. It reports whether there was anything to do.
func (s *State) Revive(from, to *program.Program, relations map[intern.Relation]bool, believed *table.Set) bool {
	p := s.newPass(from, to)
	p.stratum, p.guards, p.supposing = 0, believed, true
	for id := range relations {
		p.revive(id)
	}
	added, _ := to.Changes(from)
	if len(p.buffering) == 0 && len(added) == 0 {
		return false
	}
	to.Mirrors(from, func(mirror, of intern.Relation) {
		for tuple, label := range p.relation(of).stated.Prefixed() {
			p.offer(p.relation(mirror), tuple, label)
		}
	})
	p.runWhole(added)
	p.saturate()
	return true
}

func (p *pass) revive(id intern.Relation) {
	rows := p.old.Get(id)
	if rows.Count(table.Defeated) == 0 {
		return
	}
	r := p.relation(id)
	for tuple, label := range rows.Prefixed() {
		if label == table.Defeated {
			p.put(r, tuple, table.Absent)
			p.offer(r, tuple, table.Default)
		}
	}
}
