package model

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Asked is a model with the conclusions of backward rules that one read needs.
type Asked struct {
	Tables table.Set
	// Backward concludes them.
	Backward *program.Program
	Steps    int
}

// Ask runs the backward rules that these sealed clauses could match, from what the clauses already know.
func (m *Model) Ask(terms *intern.Terms, clauses []*join.Clause) (Asked, error) {
	backward := m.Program.OnDemand(m.Vocabulary(terms), clauses)
	if len(backward.Clauses) == 0 {
		return Asked{Tables: m.Tables, Backward: backward}, nil
	}
	s := newSettle(m, m.Seen, m.Boundary)
	s.Program, s.Terms = backward, terms
	s.denials = true // a backward rule can conclude the first one
	p := newPass(s)
	p.stratum, p.guards = 0, &m.Tables
	for _, clause := range backward.Clauses {
		p.runEach(p.runner(clause, deriving), clause.Whole(), once, table.Monotonic)
	}
	p.saturate()
	p.retireRunners()
	return Asked{Tables: s.draft.Freeze(), Backward: backward, Steps: s.work.Steps}, s.err
}

// Undefeated returns the model as it would be if the defeated facts that these relations
// could rest on were believed. Guards still read what is believed. It is nil if there are none.
func (m *Model) Undefeated(relations []intern.Relation) *Model {
	s := newSettle(m, m.Seen, m.Boundary)
	p := newPass(s)
	p.stratum, p.supposing, p.guards = 0, true, &m.Tables
	for id := range m.Program.Upstream(relations) {
		if rows := m.Tables.Get(id); rows.Count(table.Defeated) > 0 {
			for tuple, label := range rows.Prefixed() {
				if label == table.Defeated {
					p.put(p.relation(id), tuple, table.Absent)
					p.offer(p.relation(id), tuple, table.Default)
				}
			}
		}
	}
	if len(p.buffering) == 0 {
		return nil
	}
	p.saturate() // past a limit, what has been derived so far still stands
	return s.snapshot()
}
