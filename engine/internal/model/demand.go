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
	if m.actual != nil {
		p.supposing, p.guards = true, m.actual
	}
	for _, clause := range backward.Clauses {
		p.runEach(p.runner(clause, deriving), clause.Whole(), once, table.Monotonic)
	}
	p.saturate()
	p.retireRunners()
	return Asked{Tables: s.draft.Freeze(), Backward: backward, Steps: s.work.Steps}, s.err
}
