package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/join"
)

// A body whose parts share no variable has as many matches as their product, and nearly all are true.
// An unsure one is unsure in some part, so each part is searched alone, and only what it finds meets the others.

func hasParts(clause *join.Clause) bool {
	withLiterals := 0
	for _, part := range join.Connected(clause.Body.Goals, func(slot join.Slot) bool { return clause.Constants[slot] == 0 }) {
		if slices.ContainsFunc(part, func(g *join.Goal) bool { return g.Kind == join.Match }) {
			withLiterals++
		}
	}
	return withLiterals > 1
}

// byParts emits the unsure matches of goals, each once: under the first of its parts that is unsure.
func (m *matcher) byParts(goals []*join.Goal, emit then) bool {
	parts := join.Connected(goals, func(slot join.Slot) bool { return m.values[slot] == blank })
	var others func(lead, i int, s suspicion) bool
	others = func(lead, i int, s suspicion) bool {
		switch i {
		case len(parts):
			return m.body(nil, 0, s, emit)
		case lead:
			return others(lead, i+1, s)
		}
		return m.solve(parts[i], suspicion{}, func(own suspicion) bool { return i < lead && own.unsure() || others(lead, i+1, s.and(own)) })
	}
	for lead, part := range parts {
		if !m.solve(part, suspicion{}, func(own suspicion) bool { return !own.unsure() || others(lead, 0, own) }) {
			return false
		}
	}
	return true
}
