package doubt

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// world is what rules are matched against. It serves one goroutine.
type world struct {
	dict   *intern.Dictionary
	terms  *intern.Terms
	tables table.Set
	taint  *taint
	meter  *meter.Meter
	// bound is the best label that does not match.
	bound table.Label
	steps int
	// resemblances keeps the lookalikes of merged symbols.
	resemblances map[intern.Term][]intern.Term
}

func (b *Beliefs) world(bound *meter.Meter) *world {
	return &world{dict: b.Dict, terms: &b.Dict.Terms, tables: b.Tables, taint: &taint{}, meter: bound, bound: table.Defeated}
}

func (w *world) step() {
	const batch = 256
	w.steps++
	if w.steps%batch == 0 {
		w.meter.Tick(batch)
	}
}

// then takes a match that is not false. It returns false to stop.
type then func(suspicion) bool

// matcher finds the matches of one rule that are not false. The join package is far quicker, and knows only true ones.
//
// A variable takes a value that one of its places holds exactly, and the others may hold a lookalike of it.
// A blank binds nothing, and a goal that needs what nothing has bound is not false. So no result depends on the order of goals.
type matcher struct {
	*world
	rule   *rule
	values []intern.Term
	// holders has, by slot, the places that hold its value. guessed are the slots that need one.
	holders []holders
	guessed []join.Slot
	// rows has, by rank, what each literal has matched.
	rows [][]intern.Term
	// trueOnly passes over unsure matches, and bound is the best label that does not match. Neither holds within a guard.
	trueOnly bool
	bound    table.Label
	reduced  map[group]reduction
}

// holders counts the places that hold a slot's very value or a lookalike. What a backward rule is asked is counted apart.
type holders struct{ exact, alike, asked int }

// fix reports whether the value is one that the rule would conclude. Asked about a lookalike of its fact, it concludes as the fact spells it.
func (h holders) fix() bool { return h.exact > 0 || h.asked > 0 && h.alike == 0 }

func (w *world) matcher(r *rule) *matcher {
	m := &matcher{
		world: w, rule: r, values: slices.Clone(r.Constants), holders: make([]holders, len(r.Constants)),
		rows: make([][]intern.Term, len(r.goals)), bound: w.bound,
	}
	if r.MonotonicOnly {
		m.bound = table.Default
	}
	return m
}

// body matches goals, and holds the slots that were guessed from place since on to their values.
func (m *matcher) body(goals []*join.Goal, since int, s suspicion, emit then) bool {
	return m.solve(slices.Clone(goals), s, func(s suspicion) bool {
		return slices.ContainsFunc(m.guessed[since:], func(slot join.Slot) bool { return !m.holders[slot].fix() }) || emit(s)
	})
}

// solve leaves goals in the order that it found them in.
func (m *matcher) solve(goals []*join.Goal, s suspicion, emit then) bool {
	if m.trueOnly && s.unsure() {
		return true
	}
	i := m.choose(goals)
	if i < 0 { // whatever is left needs a blank
		return emit(s)
	}
	goals[0], goals[i] = goals[i], goals[0]
	more := m.try(goals[0], s, func(s suspicion) bool { return m.solve(goals[1:], s, emit) })
	goals[0], goals[i] = goals[i], goals[0]
	return more
}

// choose returns the place of the goal that should run next, or -1 if none can.
func (m *matcher) choose(goals []*join.Goal) int {
	const aggregateCost = 512 // as the rows of a literal
	best, least := -1, math.MaxInt
	for i, goal := range goals {
		cost := 0
		switch {
		case goal.Kind == join.Match && len(goals) > 1:
			cost = m.estimate(goal)
		case slices.ContainsFunc(goal.Needs(), func(slot join.Slot) bool { return m.values[slot] == blank }):
			continue
		case goal.Kind == join.Aggregate:
			cost = aggregateCost
		case goal.Kind == join.Unknown:
			cost = 2
		}
		if cost < least {
			best, least = i, cost
		}
	}
	return best
}

func (m *matcher) estimate(goal *join.Goal) int {
	const unindexed = 64 // as a guess at a posting, which makes building an index the second choice
	var room [8]intern.Term
	key, columns := room[:0], table.Columns(0)
	for i, slot := range goal.Args {
		if m.values[slot] != blank && table.Column(i) != 0 {
			key, columns = append(key, m.values[slot]), columns|table.Column(i)
		}
	}
	if len(key) == len(goal.Args) {
		return 1
	}
	total := 3
	for _, relation := range m.rule.goals[goal].relations {
		if rows := m.tables.Get(relation); rows.Built(columns, table.AllSlices) != nil {
			total += rows.Index(columns).Estimate(key)
		} else {
			total += min(rows.Len(), unindexed)
		}
	}
	return total
}

// literal matches the believed rows, then those that may be.
func (m *matcher) literal(goal *join.Goal, s suspicion, next then) bool {
	for _, relation := range m.rule.goals[goal].relations {
		rows := m.tables.Get(relation)
		more := m.lookup(goal, rows, 0, func(tuple []intern.Term, label table.Label) bool {
			return label >= m.bound || m.row(goal, tuple, s.resting(m.taint.causeOf(relation, tuple)), next)
		})
		if !more || !m.trueOnly && !m.tainted(goal, relation, func(tuple []intern.Term, c cause) bool {
			return rows.Get(tuple) < m.bound || m.row(goal, tuple, s.resting(c), next)
		}) {
			return false
		}
	}
	c := m.taint.vague[goal]
	return c == 0 || m.row(goal, make([]intern.Term, len(goal.Args)), s.resting(c), next)
}

// tainted visits the tainted patterns of a relation that could match a goal.
func (m *matcher) tainted(goal *join.Goal, relation intern.Relation, visit func([]intern.Term, cause) bool) bool {
	for _, p := range m.taint.patterns[relation] {
		if !m.lookup(goal, p.rows, p.blanks, visit) {
			return false
		}
	}
	return true
}

// lookup visits at least the rows that agree with a goal's bound slots, or look like them, outside of some columns.
func (m *matcher) lookup(goal *join.Goal, rows *table.Table, ignored table.Columns, visit func([]intern.Term, table.Label) bool) bool {
	const mostVaried = 3 // each multiplies the probes, so the others are left to unify
	if rows.Len() == 0 {
		return true
	}
	var columns table.Columns
	var varied []int
	key := make([]intern.Term, len(goal.Args))
	for i, slot := range goal.Args {
		key[i] = m.values[slot]
		if key[i] == blank || ignored.Has(i) {
			continue
		}
		if len(m.lookalikes(key[i])) > 0 {
			if len(varied) == mostVaried {
				continue
			}
			varied = append(varied, i)
		}
		columns |= table.Column(i)
	}
	return m.probe(rows, columns, key, varied, visit)
}

func (m *matcher) probe(rows *table.Table, columns table.Columns, key []intern.Term, varied []int, visit func([]intern.Term, table.Label) bool) bool {
	m.step()
	if len(varied) == 0 {
		for tuple, label := range rows.Matching(columns, key) {
			m.step()
			if !visit(tuple, label) {
				return false
			}
		}
		return true
	}
	own := key[varied[0]]
	for _, term := range append(m.lookalikes(own), own) {
		key[varied[0]] = term
		if !m.probe(rows, columns, key, varied[1:], visit) {
			return false
		}
	}
	return true
}

func (m *matcher) lookalikes(term intern.Term) []intern.Term {
	if !m.rule.loose {
		return nil
	}
	return m.resembling(term)
}

// row matches a literal to one tuple.
func (m *matcher) row(goal *join.Goal, tuple []intern.Term, s suspicion, next then) bool {
	m.rows[m.rule.goals[goal].rank] = tuple
	return m.unify(goal, goal.Args, tuple, s, next)
}

func (m *matcher) unify(goal *join.Goal, slots []join.Slot, tuple []intern.Term, s suspicion, next then) bool {
	if len(slots) == 0 {
		return next(s)
	}
	slot, term := slots[0], tuple[0]
	count := &m.holders[slot].exact
	switch value := m.values[slot]; {
	case term == blank:
		return m.unify(goal, slots[1:], tuple[1:], s, next)
	case value == blank:
		return m.guess(goal, slots, tuple, s, next)
	case value == term:
	case !slices.Contains(m.lookalikes(value), term):
		return true
	case !m.terms.Expr(value).Equal(m.terms.Expr(term)):
		s, count = s.showing(m.sign(goal, nil, value, term)), &m.holders[slot].alike
	}
	if count == &m.holders[slot].exact && m.asks(goal) {
		count = &m.holders[slot].asked
	}
	*count++
	more := m.unify(goal, slots[1:], tuple[1:], s, next)
	*count--
	return more
}

// asks reports whether a goal matches what a backward rule is asked.
func (m *matcher) asks(goal *join.Goal) bool {
	return goal != nil && goal.Form == nil && len(goal.Sources) == 1 && m.dict.Shape(goal.Sources[0].Relation).Kind == intern.Demanded
}

// guess binds a slot to the term in its place and then, in case another place holds one, to each lookalike.
func (m *matcher) guess(goal *join.Goal, slots []join.Slot, tuple []intern.Term, s suspicion, next then) bool {
	slot := slots[0]
	m.guessed, m.values[slot] = append(m.guessed, slot), tuple[0]
	more := m.unify(goal, slots, tuple, s, next)
	if m.rule.binders[slot] > 1 && !m.trueOnly {
		for _, term := range m.lookalikes(tuple[0]) {
			if m.step(); more && (len(m.guessed) <= guessedFreely || m.heldElsewhere(goal, slots, tuple, term)) {
				m.values[slot] = term
				more = m.unify(goal, slots, tuple, s, next)
			}
		}
	}
	m.guessed, m.values[slot] = m.guessed[:len(m.guessed)-1], blank
	return more
}

// Each guess doubles the work on a row. Past this many, one is made only if it could come true, though that may take an index.
const guessedFreely = 4

// heldElsewhere reports whether some other place of a slot could hold a term. The slot is the first of those that a goal has left.
func (m *matcher) heldElsewhere(own *join.Goal, left []join.Slot, tuple []intern.Term, term intern.Term) bool {
	slot := left[0]
	for i := range left {
		if left[i] == slot && tuple[i] == term {
			return true
		}
	}
	for goal, info := range m.rule.goals {
		if goal == own || goal.Kind != join.Match {
			if goal != own && slices.Contains(goal.Binds(), slot) {
				return true
			}
			continue
		}
		for column := range goal.Args {
			if goal.Args[column] == slot && slices.ContainsFunc(info.relations, func(r intern.Relation) bool { return m.columnHolds(r, column, term) }) {
				return true
			}
		}
	}
	return false
}

func (w *world) columnHolds(relation intern.Relation, column int, term intern.Term) bool {
	holds := func(rows *table.Table) bool {
		for tuple := range rows.With(column, term) {
			if w.step(); tuple[column] == term {
				return true
			}
		}
		return false
	}
	return holds(w.tables.Get(relation)) || slices.ContainsFunc(w.taint.patterns[relation], func(p patternTable) bool { return holds(p.rows) })
}

func (m *matcher) tuple(slots []join.Slot) []intern.Term {
	tuple := make([]intern.Term, len(slots))
	for i, slot := range slots {
		tuple[i] = m.values[slot]
	}
	return tuple
}
