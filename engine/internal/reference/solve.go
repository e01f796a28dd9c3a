package reference

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// match is one way in which some goals hold.
type match struct {
	bindings  map[string]sentence.Expr
	offRoster bool // it passed a guard, or matched something other than a roster fact
	forward   bool // it is of a forward rule
	// outer is not nil within a guard, and has the bindings that the guard was given.
	outer map[string]sentence.Expr
	// facts are those that it matched, and goals the others that it passed, printed.
	facts, goals []string
}

// inside is the match as a guard begins with it.
func (m match) inside() match {
	m.outer = map[string]sentence.Expr{}
	maps.Copy(m.outer, m.bindings)
	return m
}

func (m match) fill(terms tuple) tuple { return sentence.List(terms...).Substitute(m.bindings).Items() }

func (m match) only(variables []string) map[string]sentence.Expr {
	kept := maps.Clone(m.bindings)
	maps.DeleteFunc(kept, func(name string, _ sentence.Expr) bool { return !slices.Contains(variables, name) })
	return kept
}

// unify gives one match or none.
func (m match) unify(pattern, terms tuple) []match {
	if len(pattern) != len(terms) {
		return nil
	}
	for i, want := range pattern {
		if want = want.Substitute(m.bindings); want.Kind() == sentence.KindVariable {
			next := map[string]sentence.Expr{want.Text(): terms[i]}
			maps.Copy(next, m.bindings)
			m.bindings = next
		} else if !want.Equal(terms[i]) {
			return nil
		}
	}
	return []match{m}
}

func isGuard(g form.Goal) bool { return g.Kind == form.Unknown || g.Kind == form.Aggregate }

func (w *world) solve(g form.Goal, m match) []match { return w.solveAll([]form.Goal{g}, m) }

func (w *world) solveAll(goals []form.Goal, m match) []match {
	if len(goals) == 0 {
		return []match{m}
	}
	i := slices.IndexFunc(goals, func(g form.Goal) bool {
		return slices.Contains([]form.GoalKind{form.Match, form.And, form.Or, form.Exists}, g.Kind)
	})
	if i < 0 {
		i = slices.IndexFunc(goals, func(g form.Goal) bool { return ready(g, goals, m) })
	}
	g, rest := goals[i], slices.Concat(goals[:i], goals[i+1:])
	var all []match
	switch g.Kind {
	case form.And, form.Exists:
		return w.solveAll(slices.Concat(g.Goals, rest), m)
	case form.Or:
		for _, branch := range g.Goals {
			all = append(all, w.solveAll(append([]form.Goal{branch}, rest...), m)...)
		}
	default:
		for _, next := range w.step(g, m) {
			all = append(all, w.solveAll(rest, next)...)
		}
	}
	return all
}

// ready reports whether g reads no result that is still to come.
func ready(g form.Goal, pending []form.Goal, m match) bool {
	return !slices.ContainsFunc(pending, func(p form.Goal) bool {
		return p.Result.Substitute(m.bindings).Kind() == sentence.KindVariable && reads(g, p.Result)
	})
}

func reads(g form.Goal, variable sentence.Expr) bool {
	return mentions(sentence.List(slices.Concat(g.Terms, g.Literal.Args)...), variable) ||
		slices.ContainsFunc(g.Goals, func(inner form.Goal) bool { return inner.Result.Equal(variable) || reads(inner, variable) })
}

func mentions(e, variable sentence.Expr) bool {
	return e.Equal(variable) || slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return mentions(item, variable) })
}

func (w *world) step(g form.Goal, m match) []match {
	var all []match
	m.offRoster = m.offRoster || isGuard(g)
	if w.outlook != lenient {
		m.goals = append(slices.Clip(m.goals), g.Written.String())
	}
	if w.outlook == hopeful && (!isGuard(g) || w.other != nil) {
		if ways, unsure := w.unsureStep(g, m); unsure {
			return ways
		}
	}
	switch terms := m.fill(g.Terms); {
	case g.Kind == form.Match:
		return w.matches(g.Literal, m)
	case g.Kind == form.Evaluate:
		if value, ok := w.judged(expr.Eval(terms[0])).Term(); ok {
			return w.unify(m, tuple{g.Result}, tuple{w.equality.rewrite(value)})
		}
	case isGuard(g) && w.other == nil:
	case g.Kind == form.Aggregate:
		for _, value := range w.aggregate(g, m.inside()) {
			all = append(all, w.unify(m, tuple{g.Result}, tuple{w.equality.rewrite(value)})...)
		}
	case g.Kind == form.Unknown && len(w.other.solve(g.Goals[0], m.inside())) == 0,
		g.Kind == form.Different && len(distinct(terms)) == len(terms) && (w.outlook != wary || !w.anyAlike(terms)),
		g.Kind == form.Compare && w.judged(expr.Eval(sentence.Literal(g.Operator, terms...))).True(),
		g.Kind == form.Test && w.judged(expr.Eval(terms[0])).True():
		return []match{m}
	}
	return all
}

func (w *world) matches(l form.Literal, m match) []match {
	var all []match
	for _, a := range w.holds.byNode[nodeOf(l)] {
		next := m
		next.offRoster = m.offRoster || !w.onRoster(a) || !cmp.Or(w.stored, w.facts).has(a)
		if w.outlook != lenient {
			next.facts = append(slices.Clip(m.facts), a.key)
		}
		all = append(all, w.unify(next, l.Args, a.args)...)
	}
	if w.outlook == hopeful && w.actual != nil && w.actual.misreads(l, m.outer != nil, m.forward) {
		all = append(all, w.unify(m, l.Args, slices.Repeat(tuple{blank}, len(l.Args)))...)
	}
	return all
}

func (w *world) judged(v expr.Value) expr.Value {
	if w.outlook == lenient {
		return v.Lenient()
	}
	return v
}

func distinct(terms tuple) tuple {
	return slices.CompactFunc(slices.SortedFunc(slices.Values(terms), sentence.Compare), sentence.Expr.Equal)
}
