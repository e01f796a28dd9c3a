package ground

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

type state uint8

const (
	pending state = iota // its stratum is still being explored
	sure                 // holds whatever is decided
	never
	open
)

// decision says what a free atom does to its row.
type decision uint8

const (
	derived decision = iota
	removal
	choice
)

type atom struct {
	row      // zero for one that only joins others
	state    state
	decision decision
	// It holds when one of its rules does or, if atLeast is set, when that many literals of its one rule do.
	rules   [][]literal
	atLeast int
	// removal and choice are the decisions about its row, if there are any.
	removal, choice *atom

	included bool
	parent   *atom // towards the root of its part
	core     *atom // that root, before what was asked joined parts together
}

// These two are shared, and never written.
var always, impossible = &atom{state: sure}, &atom{state: never}

type literal struct {
	atom    *atom
	negated bool
}

func (l literal) holds() bool {
	return l.atom.state == sure && !l.negated || l.atom.state == never && l.negated
}
func (l literal) fails() bool { return literal{l.atom, !l.negated}.holds() }

// simplified drops the bodies that fail and the literals that hold.
func simplified(bodies [][]literal) (rules [][]literal) {
	for _, body := range bodies {
		if !slices.ContainsFunc(body, literal.fails) {
			rules = append(rules, slices.DeleteFunc(body, literal.holds))
		}
	}
	return rules
}

// either returns an atom that holds when one of the bodies does. None of their atoms may be pending.
func either(bodies ...[]literal) *atom {
	rules := simplified(bodies)
	switch {
	case len(rules) == 0:
		return impossible
	case slices.ContainsFunc(rules, func(body []literal) bool { return len(body) == 0 }):
		return always
	}
	return &atom{state: open, rules: rules}
}

// tally counts atoms.
type tally struct {
	sure int
	open []literal
}

func tallyOf(atoms []*atom) (t tally) {
	for _, a := range atoms {
		switch a.state {
		case sure:
			t.sure++
		case open:
			t.open = append(t.open, literal{atom: a})
		default:
		}
	}
	return t
}

func (t tally) atLeast(n int) *atom {
	switch {
	case n <= t.sure:
		return always
	case n > t.sure+len(t.open):
		return impossible
	}
	return &atom{state: open, rules: [][]literal{t.open}, atLeast: n - t.sure}
}

// removable reports whether a row is a member of a dilemma, and not firm.
func (g *Grounder) removable(r row) bool {
	return r.shape.Kind == intern.Fact && g.model.Table(r.id, intern.Contested).Get(r.tuple) != table.Absent &&
		!g.defeats.Firm(nogood.Fact{Relation: r.id, Tuple: r.tuple, Label: g.model.Tables.Get(r.id).Get(r.tuple)})
}

func (g *Grounder) stated(r row) bool {
	return (r.shape.Kind == intern.Fact || r.shape.Kind == intern.Edge) && g.model.Table(r.id, intern.Stated).Get(r.tuple) != table.Absent
}

// steady reports whether a row that might hold is seen at a glance to be sure.
func (g *Grounder) steady(r row) bool {
	return !r.varies || g.model.Tables.Get(r.id).Get(r.tuple) < table.Default || g.stated(r) && !g.removable(r)
}

// atom returns that of a row that might hold. It is pending only to a caller in the row's own stratum.
func (g *Grounder) atom(r row) *atom {
	if g.steady(r) {
		return always
	}
	a := g.atoms[r.key()]
	if a != nil {
		return a
	}
	if !g.checkDecided(r.relation) {
		return impossible
	}
	a = &atom{row: r}
	g.atoms[r.key()] = a
	s := r.stratum
	if s.pending = append(s.pending, a); len(s.pending) == 1 {
		for i := 0; i < len(s.pending); i++ { //nolint:intrange // the list grows
			g.explore(s.pending[i])
		}
		decide(s.pending)
		s.pending = nil
	}
	return a
}

// explore finds an atom's rules, stopping at one that always holds.
func (g *Grounder) explore(a *atom) {
	given := g.stated(a.row)
	for i := 0; i < len(a.clauses) && !given; i++ {
		m := g.matcher(a.clauses[i])
		m.firings(a.tuple, func() bool {
			body := m.body()
			if m.choice && !slices.ContainsFunc(body, literal.fails) {
				if a.choice == nil {
					a.choice = &atom{row: a.row, state: open, decision: choice}
				}
				body = append(body, literal{atom: a.choice})
			}
			a.rules = append(a.rules, body)
			given = !slices.ContainsFunc(body, func(l literal) bool { return !l.holds() })
			return !given
		})
	}
	if given {
		a.rules, a.choice = [][]literal{nil}, nil
	}
	if g.removable(a.row) {
		a.removal = &atom{row: a.row, state: open, decision: removal}
	} else if a.shape.Kind == intern.Concluded { // a removal hides the fact however it is supported
		if fact := (row{g.relation(g.Dict.Twin(a.id, intern.Fact)), a.tuple}); g.removable(fact) {
			a.removal = g.atom(fact).removal
		}
	}
	for i := 0; i < len(a.rules) && a.removal != nil; i++ {
		a.rules[i] = append(a.rules[i], literal{a.removal, true})
	}
}

// decide gives a state to each pending atom of a stratum. A cycle holds nothing up.
func decide(atoms []*atom) {
	certain := closure(atoms, literal.holds)
	possible := closure(atoms, func(l literal) bool { return !l.fails() })
	for _, a := range atoms {
		switch {
		case certain[a]:
			a.state, a.rules = sure, nil
		case possible[a]:
			a.state = open
		default:
			a.state, a.rules = never, nil
		}
	}
	for _, a := range atoms {
		a.rules = simplified(a.rules)
	}
}

// closure returns the pending atoms that follow from the other literals that are granted.
func closure(atoms []*atom, granted func(literal) bool) map[*atom]bool {
	type firing struct {
		head    *atom
		waiting int
	}
	users, derived := map[*atom][]*firing{}, map[*atom]bool{}
	var ready []*atom
	for _, a := range atoms {
		for _, body := range a.rules {
			f := &firing{head: a}
			for _, l := range body {
				if l.atom.state == pending {
					users[l.atom] = append(users[l.atom], f)
				}
				if l.atom.state == pending || !granted(l) {
					f.waiting++
				}
			}
			if f.waiting == 0 {
				ready = append(ready, a)
			}
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		if derived[ready[0]] {
			continue
		}
		derived[ready[0]] = true
		for _, f := range users[ready[0]] {
			if f.waiting--; f.waiting == 0 {
				ready = append(ready, f.head)
			}
		}
	}
	return derived
}
