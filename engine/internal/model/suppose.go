package model

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// JudgeAmong returns a finder of nogoods among other facts, on the model's grounds.
func (m *Model) JudgeAmong(facts *table.Set) *nogood.Judge {
	return nogood.NewJudge(m.Dict, m.Tables, facts, m.Marked)
}

// BuiltinRelations lists the fact relations of built-in predicates that have tables.
func (m *Model) BuiltinRelations() []intern.Relation { return slices.Clip(m.builtins) }

// Decided reports whether the well-founded model left nothing open.
func (m *Model) Decided() bool { return !m.Open }

// EachUndecided visits the facts that the well-founded model leaves open.
func (m *Model) EachUndecided(visit func(relation intern.Relation, tuple []intern.Term)) {
	idmap.Diff(table.Set{}, m.Undecided, func(relation intern.Relation, _, possible *table.Table) {
		if m.Dict.Shape(relation).Kind != intern.Fact {
			return
		}
		table.Diff(m.Tables.Get(relation), possible, func(tuple []intern.Term, certain, label table.Label) {
			if certain >= table.Defeated && label < table.Defeated {
				visit(relation, tuple)
			}
		})
	})
}
