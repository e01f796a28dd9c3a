package doubt

import (
	"encoding/binary"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// try runs a goal whose needs are bound, and goes on with each way in which it is not false.
func (m *matcher) try(goal *join.Goal, s suspicion, next then) bool {
	m.step()
	switch goal.Kind {
	case join.Match:
		return m.literal(goal, s, next)
	case join.Unknown:
		inner, blocked := m.blockers(goal)
		return blocked || next(s.and(inner))
	case join.Aggregate:
		r := m.reduce(goal)
		if r.unsure() {
			return next(s.and(r.suspicion))
		}
		return m.result(goal, r.value, s, next)
	case join.Different:
		return m.different(goal, s, next)
	case join.Same:
		return m.values[goal.Args[0]] != m.values[goal.Args[1]] || next(s)
	case join.Symbol:
		return !m.terms.IsSymbol(m.values[goal.Args[0]]) || next(s)
	case join.Compare, join.Evaluate:
	}
	value := goal.Formula.Value(m.terms, m.values)
	switch {
	case value.Fault() != nil:
		return next(s.showing(m.sign(goal, value.Fault(), blank, blank)))
	case goal.Kind == join.Compare:
		return !value.True() || next(s)
	}
	return m.result(goal, value, s, next)
}

func (m *matcher) result(goal *join.Goal, value expr.Value, s suspicion, next then) bool {
	term := goal.Number(m.terms, value)
	return term == 0 || m.unify(goal, goal.Binds(), []intern.Term{term}, s, next)
}

func (m *matcher) different(goal *join.Goal, s suspicion, next then) bool {
	for i, a := range goal.Args {
		for _, b := range goal.Args[:i] {
			x, y := m.values[a], m.values[b]
			if x == y {
				return true
			}
			written := m.rule.Constants[a] != 0 && m.rule.Constants[b] != 0
			if !written && goal.Form != nil && slices.Contains(m.lookalikes(x), y) {
				s = s.showing(m.sign(goal, nil, x, y))
			}
		}
	}
	return next(s)
}

// inside emits the matches within a guard. The sign of each names the facts that it matched there.
func (m *matcher) inside(guard *join.Goal, emit func(alternative *join.Body, s suspicion) bool) bool {
	trueOnly, bound := m.trueOnly, m.bound
	m.trueOnly, m.bound = false, table.Defeated
	defer func() { m.trueOnly, m.bound = trueOnly, bound }()
	for _, alternative := range guard.Within {
		if !m.body(alternative.Goals, len(m.guessed), suspicion{}, func(s suspicion) bool {
			if s.sign != nil {
				s.sign = s.sign.among(m.facts(alternative.Goals))
			}
			return emit(alternative, s)
		}) {
			return false
		}
	}
	return true
}

// blockers reports whether a true match makes an unknown false. If none does, it returns the first that may.
func (m *matcher) blockers(guard *join.Goal) (first suspicion, blocked bool) {
	blocked = !m.inside(guard, func(_ *join.Body, s suspicion) bool {
		first = m.first(first, s)
		return s.unsure()
	})
	return first, blocked
}

// group is an aggregate under some values of its needs.
type group struct {
	goal  *join.Goal
	needs string
}

// reduction has no value if it is unsure.
type reduction struct {
	value expr.Value
	suspicion
}

func packed(tuple []intern.Term) string {
	var key []byte
	for _, term := range tuple {
		key = binary.LittleEndian.AppendUint32(key, term)
	}
	return string(key)
}

// reduce works each group out once, so a matcher must not outlive a change of its world.
func (m *matcher) reduce(goal *join.Goal) reduction {
	g := group{goal, packed(m.tuple(goal.Needs()))}
	r, known := m.reduced[g]
	if !known {
		r = m.reduceGroup(goal)
		if m.reduced == nil {
			m.reduced = map[group]reduction{}
		}
		m.reduced[g] = r
	}
	return r
}

func (m *matcher) reduceGroup(goal *join.Goal) reduction {
	sure := table.Rows{Width: len(goal.Args)}
	var scratch table.Scratch
	var compactor table.Compactor
	unsure := map[string]suspicion{}
	m.inside(goal, func(_ *join.Body, s suspicion) bool {
		if s.unsure() {
			key := packed(m.tuple(goal.Args))
			unsure[key] = m.first(unsure[key], s)
			return true
		}
		sure.Gather(m.values, goal.Args, 0)
		compactor.Keep(&sure, &scratch, m.meter)
		return true
	})
	compactor.Finish(&sure, &scratch, m.meter)
	var r reduction
	if len(unsure) > 0 {
		for tuple := range sure.All() {
			delete(unsure, packed(tuple))
		}
		for _, s := range unsure {
			r.suspicion = m.first(r.suspicion, s)
		}
	}
	if r.unsure() {
		return r
	}
	r.value = goal.Reduced(m.terms, m.values, &sure)
	if fault := r.value.Fault(); fault != nil {
		r.sign = m.sign(goal, fault, blank, blank).among(m.holding(goal, fault))
	}
	return r
}

// holding lists, for each bad operand of an aggregate, the facts of the first match that holds it.
func (m *matcher) holding(goal *join.Goal, fault *expr.Fault) []fact {
	var all []fact
	for _, operand := range fault.Operands {
		term := m.terms.Find(operand)
		var first []fact
		m.inside(goal, func(alternative *join.Body, s suspicion) bool {
			if !s.unsure() && slices.ContainsFunc(goal.Args, func(slot join.Slot) bool { return m.values[slot] == term }) {
				if facts := m.facts(alternative.Goals); first == nil || m.compareFacts(facts, first) < 0 {
					first = facts
				}
			}
			return true
		})
		all = append(all, first...)
	}
	return all
}
