package model

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// maxSuppositions bounds how often what is supposed may bring about more rules.
const maxSuppositions = 16

// Undefeated returns the model as it would be if the defeated facts that some relations could rest
// on were believed, and reports whether there are any. Guards still read what is believed. Those facts
// can be edges and declarations, so the relations are asked for again under each new taxonomy.
func (m *Model) Undefeated(relations func(nogood.Taxonomy) []intern.Relation) (supposed *Model, differs bool) {
	s := newSettle(m, m.Seen, m.Boundary)
	s.actual = &m.Tables
	for range maxSuppositions {
		p := newPass(s)
		p.stratum, p.supposing, p.guards = 0, true, s.actual
		roots := slices.Concat(relations(s.Taxonomy()), s.builtins, slices.Collect(maps.Keys(s.Program.Generations)))
		added, _ := s.Program.Changes(s.settled)
		if !p.revive(s.Program.Upstream(roots)) && len(added) == 0 {
			break
		}
		s.Program.Mirrors(s.settled, func(mirror, of intern.Relation) {
			for tuple, label := range p.relation(of).stated.Prefixed() {
				p.offer(p.relation(mirror), tuple, label)
			}
		})
		for _, clause := range added {
			p.runEach(p.runner(clause, deriving), clause.Whole(), once, table.Monotonic)
		}
		p.saturate() // past a limit, what has been derived so far still stands
		differs, s.settled, s.outdated = true, s.Program, false
		if s.err != nil || !s.compileSupposed(p.old) {
			break
		}
	}
	s.Program = s.settled
	return s.snapshot(), differs
}

// revive offers the defeated rows of some relations again, and reports whether there were any.
func (p *pass) revive(relations map[intern.Relation]bool) bool {
	for id := range relations {
		if rows := p.old.Get(id); rows.Count(table.Defeated) > 0 {
			for tuple, label := range rows.Prefixed() {
				if label == table.Defeated {
					p.put(p.relation(id), tuple, table.Absent)
					p.offer(p.relation(id), tuple, table.Default)
				}
			}
		}
	}
	return len(p.buffering) > 0
}

// compileSupposed brings the program up to what has changed since old, and reports whether it could.
func (s *settle) compileSupposed(old table.Set) bool {
	now := s.draft.Freeze()
	idmap.Diff(old, now, func(relation intern.Relation, _, _ *table.Table) {
		s.outdated = s.outdated || s.Program.Outdated(s.dict(), relation, old, now)
	})
	if s.outdated {
		s.Program, s.err = program.Compile(s.Vocabulary, s, s.Program, s.draft.Get(s.dict().InForce), s.Boundary)
	}
	return s.err == nil
}
