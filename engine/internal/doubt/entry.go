package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// These are the ways into a rule. All but holds emit only its unsure matches.

func (m *matcher) rest(goals []*join.Goal, s suspicion, emit then) bool {
	s = s.resting(m.taint.refused[m.rule.Clause])
	if m.rule.hasParts && !s.unsure() {
		return m.byParts(goals, emit)
	}
	return m.body(goals, 0, s, func(s suspicion) bool { return !s.unsure() || emit(s) })
}

// whole finds them all.
func (m *matcher) whole(emit then) bool { return m.rest(m.rule.Body.Goals, suspicion{}, emit) }

// from finds those in which a literal of the body's own matches one of some rows. Each has its cause, or 0, as its label.
func (m *matcher) from(goal *join.Goal, rows *table.Rows, emit then) bool {
	others := slices.DeleteFunc(slices.Clone(m.rule.Body.Goals), func(g *join.Goal) bool { return g == goal })
	for tuple, c := range rows.All() {
		m.step()
		if !m.row(goal, tuple, suspicion{cause: c}, func(s suspicion) bool { return m.rest(others, s, emit) }) {
			return false
		}
	}
	return true
}

// scopes adds the values of what a guard needs, blanks among them, that some rows of a literal within it bear on.
func (m *matcher) scopes(u use, rows *table.Rows, into *table.Rows) {
	beside := slices.Clone(u.beside)
	gather := func(suspicion) bool {
		into.Gather(m.values, u.guard.Needs(), 0)
		return true
	}
	for tuple := range rows.All() {
		m.step()
		m.row(u.goal, tuple, suspicion{}, func(s suspicion) bool { return m.solve(beside, s, gather) })
	}
	into.Distinct(new(table.Scratch))
}

// within finds those under each of some scopes of a guard.
func (m *matcher) within(guard *join.Goal, scopes *table.Rows, emit then) bool {
	more := true
	for scope := range scopes.All() {
		for i, slot := range guard.Needs() {
			m.values[slot] = scope[i]
			if scope[i] != blank {
				m.guessed = append(m.guessed, slot)
			}
		}
		more = more && m.whole(emit)
		m.guessed = m.guessed[:0]
	}
	copy(m.values, m.rule.Constants)
	return more
}

// bearing finds those that some rows bear on by way of one literal.
func (m *matcher) bearing(u use, rows *table.Rows, emit then) bool {
	if u.guard == nil {
		return m.from(u.goal, rows, emit)
	}
	scopes := table.Rows{Width: len(u.guard.Needs())}
	m.scopes(u, rows, &scopes)
	return m.within(u.guard, &scopes, emit)
}

// key is the rows that the body's own literals have matched, end to end. It identifies a doubt.
func (m *matcher) key() []intern.Term {
	var key []intern.Term
	for _, goal := range m.rule.literals {
		key = append(key, m.rows[m.rule.goals[goal].rank]...)
	}
	return key
}

// keyed finds those that have a key, if its rows are believed.
func (m *matcher) keyed(key []intern.Term, emit then) bool {
	tests := slices.DeleteFunc(slices.Clone(m.rule.Body.Goals), func(g *join.Goal) bool { return g.Kind == join.Match })
	var match func(literals []*join.Goal, key []intern.Term, s suspicion) bool
	match = func(literals []*join.Goal, key []intern.Term, s suspicion) bool {
		if len(literals) == 0 {
			return m.rest(tests, s, emit)
		}
		goal := literals[0]
		tuple := key[:len(goal.Args)]
		return !believed(m.tables.Get(goal.Sources[0].Relation).Get(tuple)) ||
			m.row(goal, tuple, s, func(s suspicion) bool { return match(literals[1:], key[len(tuple):], s) })
	}
	m.step()
	return match(m.rule.literals, key, suspicion{})
}

// holds reports whether a true match, of rows with better labels than bound, concludes a tuple.
func (m *matcher) holds(head []intern.Term, bound table.Label) bool {
	usual := m.bound
	m.trueOnly, m.bound = true, min(bound, usual)
	found := !m.unify(nil, m.rule.HeadArgs, head, suspicion{cause: m.taint.refused[m.rule.Clause]}, func(s suspicion) bool {
		return m.body(m.rule.Body.Goals, len(m.guessed), s, func(suspicion) bool { return false })
	})
	m.trueOnly, m.bound = false, usual
	return found
}

// following emits the true matches in which a literal of the body's own matches a tuple.
func (m *matcher) following(goal *join.Goal, tuple []intern.Term, emit then) {
	others := slices.DeleteFunc(slices.Clone(m.rule.Body.Goals), func(g *join.Goal) bool { return g == goal })
	m.trueOnly = true
	m.row(goal, tuple, suspicion{}, func(s suspicion) bool { return m.solve(others, s, emit) })
	m.trueOnly = false
}
