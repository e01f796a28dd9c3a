package ground

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// matcher finds the firings of a clause that some decisions might allow. Unlike a join.Runner, it seeks
// the rows that a goal could match before it reads them, and it keeps what each firing rests on.
type matcher struct {
	*Grounder
	*clause
	values []intern.Term // 0 where unbound
	rows   []row         // those matched so far that vary
	guards []literal
}

func (g *Grounder) matcher(c *clause) *matcher {
	return &matcher{Grounder: g, clause: c, values: slices.Clone(c.Constants)}
}

func (m *matcher) tuple(slots []join.Slot) []intern.Term {
	tuple := make([]intern.Term, len(slots))
	for i, slot := range slots {
		tuple[i] = m.values[slot]
	}
	return tuple
}

// with calls then while slots have the terms of pattern, unless they disagree. It returns false to stop.
func (m *matcher) with(slots []join.Slot, pattern []intern.Term, then func() bool) bool {
	var bound []join.Slot
	agrees := true
	for i, slot := range slots {
		if m.values[slot] == 0 {
			m.values[slot], bound = pattern[i], append(bound, slot)
		}
		agrees = agrees && (pattern[i] == 0 || m.values[slot] == pattern[i])
	}
	more := !agrees || then()
	for _, slot := range bound {
		m.values[slot] = 0
	}
	return more
}

// firings emits those whose conclusion fits a pattern.
func (m *matcher) firings(pattern []intern.Term, emit func() bool) bool {
	return m.with(m.HeadArgs, pattern, func() bool { return m.match(m.Body.Goals, emit) })
}

func (m *matcher) conclusion() row { return row{m.head, m.tuple(m.HeadArgs)} }

// body is what the firing at hand rests on.
func (m *matcher) body() []literal {
	body := slices.Clone(m.guards)
	for _, r := range m.rows {
		body = append(body, literal{atom: m.atom(r)})
	}
	return body
}

func (m *matcher) match(goals []*join.Goal, emit func() bool) bool {
	if !m.step() {
		return false
	}
	if len(goals) == 0 {
		return emit()
	}
	next, least := 0, math.MaxInt
	for i := 0; i < len(goals) && len(goals) > 1 && least > 0; i++ {
		if cost := m.cost(goals[i]); cost < least {
			next, least = i, cost
		}
	}
	goal, rest := goals[next], slices.Concat(goals[:next], goals[next+1:])
	then := func() bool { return m.match(rest, emit) }
	switch {
	case goal.Kind == join.Match:
		return m.matchRows(goal, then)
	case goal.IsGuard() && m.clause.guards != nil:
		return m.matchGuard(goal, then)
	}
	return m.test(goal, then)
}

// cost orders goals: tests, then literals by their rows, then guards, which are the dearest to work out.
func (m *matcher) cost(goal *join.Goal) int {
	const many, unbound, guard = 16, 1 << 10, math.MaxInt - 1
	if goal.Kind != join.Match {
		if slices.Contains(m.tuple(goal.Needs()), 0) {
			return math.MaxInt
		} else if goal.IsGuard() {
			return guard
		}
		return 0
	}
	pattern, cost := m.tuple(goal.Args), 0
	for _, source := range goal.Sources {
		rows := m.possible.Get(source.Relation)
		if m.relation(source.Relation).grows {
			cost += many
		}
		if known(pattern) == 0 && len(pattern) > 0 {
			cost = unbound * (1 + min(cost+rows.Len(), math.MaxInt32))
			continue
		}
		for range rows.Matching(known(pattern), pattern) {
			if cost++; cost > many {
				break
			}
		}
	}
	return cost
}

func known(pattern []intern.Term) (columns table.Columns) {
	for i, term := range pattern {
		if term != 0 {
			columns |= table.Column(i)
		}
	}
	return columns
}

func (m *matcher) matchRows(goal *join.Goal, then func() bool) bool {
	depth := len(m.rows)
	for _, source := range goal.Sources {
		for _, found := range m.matching(row{m.relation(source.Relation), m.tuple(goal.Args)}) {
			if found.varies {
				m.rows = append(m.rows, found)
			}
			more := m.with(goal.Args, found.tuple, then)
			if m.rows = m.rows[:depth]; !more {
				return false
			}
		}
	}
	return true
}

// test runs a goal that no decision changes, as the model would.
func (m *matcher) test(goal *join.Goal, then func() bool) bool {
	run := m.run()
	if m.tests[goal] == nil {
		m.tests[goal] = m.Entry(goal.Needs(), []*join.Goal{goal})
	}
	var result []intern.Term
	holds := false
	run.Emit = func(table.Label) bool {
		holds, result = true, run.Tuple(goal.Binds())
		return false
	}
	run.Steps, run.Budget = 0, MaxSteps
	run.Run(m.tests[goal], m.tuple(goal.Needs()), table.Monotonic)
	if run.Steps > MaxSteps {
		m.refuse("one guard takes more than %d steps", MaxSteps)
	}
	return !holds || m.with(goal.Binds(), result, then)
}

func (m *matcher) run() *join.Runner {
	if m.runner == nil {
		m.runner, m.tests = join.NewRunner(m.Clause, &m.model.Tables, m.Terms), map[*join.Goal]*join.Entry{}
	}
	return m.runner
}

func (g *Grounder) all(r *relation) []row {
	return g.matching(row{r, make([]intern.Term, r.shape.Width)})
}

// matching lists the rows that fit a pattern and might hold.
func (g *Grounder) matching(pattern row) (found []row) {
	g.seek(pattern)
	for tuple, label := range g.possible.Get(pattern.id).Matching(known(pattern.tuple), pattern.tuple) {
		if !g.step() {
			return nil
		}
		if label < table.Defeated {
			found = append(found, row{pattern.relation, slices.Clone(tuple)})
		}
	}
	return found
}

// seek adds the rows that fit a pattern and that a decision might bring in. It reports whether the pattern was new.
// Within a recursive stratum it only notes the pattern, and the outermost call goes round until nothing is added.
func (g *Grounder) seek(pattern row) bool {
	if !pattern.grows || !g.checkDecided(pattern.relation) || !first(g.sought, pattern.key()) {
		return false
	}
	s := pattern.stratum
	if s.patterns = append(s.patterns, pattern); len(s.patterns) > 1 {
		return true
	}
	for again := true; again && g.err == nil; again = s.grew && s.recursive {
		s.grew = false
		for i := 0; i < len(s.patterns); i++ { //nolint:intrange // the list grows
			for _, c := range s.patterns[i].clauses {
				m := g.matcher(c)
				m.firings(s.patterns[i].tuple, func() bool {
					g.admit(m.conclusion())
					return true
				})
			}
		}
	}
	s.patterns = nil
	return true
}

// admit files a conclusion, and reports whether it might hold.
func (g *Grounder) admit(r row) bool {
	if label := g.possible.Get(r.id).Get(r.tuple); label != table.Absent {
		return label < table.Defeated
	}
	if g.barred(r) {
		return false
	}
	g.possible.Put(r.id, r.tuple, table.Default)
	if r.shape.Kind == intern.Fact && !r.shape.Denied && len(r.tuple) == 1 {
		g.possible.Put(g.Dict.Members, []intern.Term{r.tuple[0], r.shape.Predicate}, 0)
	}
	r.stratum.grew = true
	return true
}

// barred reports whether a row that the model lacks would be hidden, inert or defeated.
func (g *Grounder) barred(r row) bool {
	if r.shape.Kind != intern.Fact && r.shape.Kind != intern.Concluded {
		return false
	}
	if g.model.Table(r.id, intern.Hidden).Get(r.tuple) != table.Absent || r.shape.Denied && nogood.OnRoster(g.Dict, g.model.Tables, r.shape.Predicate) {
		return true
	}
	fact := g.Dict.Twin(r.id, intern.Fact)
	if g.defeats.OnRoster(fact) || !g.defeats.Defeats(nogood.Fact{Relation: fact, Tuple: r.tuple, Label: table.Default}) {
		return false
	}
	return r.shape.Kind == intern.Fact || !g.provedBackward(r)
}
