package ground

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxOpenValues bounds the values in doubt under one aggregate other than a count, since every subset of them is tried.
const MaxOpenValues = 12

// outcome is one way for a guard to hold: the result that it binds, if any, and when.
type outcome struct {
	result []intern.Term
	when   literal
}

func (m *matcher) matchGuard(guard *join.Goal, then func() bool) bool {
	known := m.clause.guards[guard]
	if known == nil {
		known = map[string][]outcome{}
		m.clause.guards[guard] = known
	}
	group := key(0, m.tuple(guard.Needs()))
	outcomes, found := known[group]
	if !found {
		inner := &matcher{Grounder: m.Grounder, clause: m.clause, values: m.values}
		outcomes = inner.outcomes(guard)
		known[group] = outcomes
	}
	for _, o := range outcomes {
		if o.when.fails() {
			continue
		}
		m.guards = append(m.guards, o.when)
		more := m.with(guard.Binds(), o.result, then)
		if m.guards = m.guards[:len(m.guards)-1]; !more {
			return false
		}
	}
	return true
}

// value is one distinct match within a guard.
type value struct {
	tuple  []intern.Term
	bodies [][]literal
	atom   *atom
}

func (m *matcher) outcomes(guard *join.Goal) []outcome {
	byTuple := map[string]*value{}
	var values []*value
	for _, alternative := range guard.Within {
		m.match(alternative.Goals, func() bool {
			tuple := m.tuple(guard.Args)
			v := byTuple[key(0, tuple)]
			if v == nil {
				v = &value{tuple: tuple}
				byTuple[key(0, tuple)], values = v, append(values, v)
			}
			body := m.body()
			v.bodies = append(v.bodies, body)
			return guard.Kind != join.Unknown || slices.ContainsFunc(body, func(l literal) bool { return !l.holds() })
		})
	}
	for _, v := range values {
		v.atom = either(v.bodies...)
	}
	switch {
	case guard.Kind == join.Unknown && len(values) == 0:
		return []outcome{{when: literal{atom: always}}}
	case guard.Kind == join.Unknown:
		return []outcome{{when: literal{values[0].atom, true}}}
	case guard.Operator == vocab.Count:
		return m.counts(values)
	}
	return m.reductions(guard, values)
}

func (m *matcher) counts(values []*value) (outcomes []outcome) {
	atoms := make([]*atom, len(values))
	for i, v := range values {
		atoms[i] = v.atom
	}
	t := tallyOf(atoms)
	for n, reached := t.sure, always; n <= t.sure+len(t.open); n++ {
		passed := t.atLeast(n + 1)
		exactly := either([]literal{{atom: reached}, {passed, true}})
		outcomes, reached = append(outcomes, outcome{[]intern.Term{m.Terms.Term(sentence.Int(int64(n)))}, literal{atom: exactly}}), passed
	}
	return outcomes
}

func (m *matcher) reductions(guard *join.Goal, values []*value) (outcomes []outcome) {
	doubtful := slices.DeleteFunc(slices.Clone(values), func(v *value) bool { return v.atom.state != open })
	if len(doubtful) > MaxOpenValues {
		m.refuse("%s reduces %d values that a resolution could change, and the limit is %d; group it more finely", guard.Form.Written, len(doubtful), MaxOpenValues)
		return nil
	}
	bodies := map[intern.Term][][]literal{}
	for subset := range 1 << len(doubtful) {
		rows := table.Rows{Width: len(guard.Args)}
		var body []literal
		for _, v := range values {
			if !m.step() {
				return nil
			}
			holds := v.atom.state == sure
			if v.atom.state == open {
				holds = subset>>len(body)&1 == 1
				body = append(body, literal{v.atom, !holds})
			}
			if holds {
				rows.Add(v.tuple, 0)
			}
		}
		if result := m.run().Reduce(guard, &rows); result != 0 {
			bodies[result] = append(bodies[result], body)
		}
	}
	for _, result := range slices.Sorted(maps.Keys(bodies)) {
		outcomes = append(outcomes, outcome{[]intern.Term{result}, literal{atom: either(bodies[result]...)}})
	}
	return outcomes
}
