package model

import (
	"cmp"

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
	backward, err := m.Program.OnDemand(m.Vocabulary(terms), clauses)
	if len(backward.Clauses) == 0 {
		return Asked{Tables: m.Tables, Backward: backward}, err
	}
	state := m.state(m.meterOrNone())
	state.Terms = terms
	state.Summary.Denials = true // a backward rule can conclude the first one
	err = state.Meter.Run(func() { state.Extend(backward, *cmp.Or(m.actual, &m.Tables), m.actual != nil) })
	return Asked{Tables: state.Draft.Freeze(), Backward: backward, Steps: state.Work.Steps}, err
}
