package model

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// JudgeAmong returns a finder of nogoods among other facts, on the model's grounds.
func (m *Model) JudgeAmong(facts *table.Set) *nogood.Judge {
	return nogood.NewJudge(m.Dict, m.Tables, facts, m.marked)
}

// BuiltinRelations lists the fact relations of built-in predicates that have tables.
func (m *Model) BuiltinRelations() []intern.Relation { return slices.Clip(m.builtins) }

// Decided reports whether the well-founded model left nothing open.
func (m *Model) Decided() bool { return !m.open }
