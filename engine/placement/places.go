package placement

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Place is where a predicate is computed.
type Place string

// The places.
const (
	// Common rests on no keyed fact, so every shard computes it for itself.
	Common Place = "common"
	// Local is computed by the owner of each key.
	Local Place = "local"
	// Global can rest on several keys at once, and is computed from what the members send.
	Global Place = "global"
)

// Places gives each local predicate the position of its key, and each global one 0. Any other is common.
type Places map[string]int

// Of gives a predicate's place.
func (p Places) Of(predicate string) Place {
	switch position, found := p[predicate]; {
	case !found:
		return Common
	case position == 0:
		return Global
	}
	return Local
}

// Fact gives the place of a believed fact or denial and, if that is Local, its slot.
func (p Places) Fact(s sentence.Expr) (place Place, slot int) {
	literal := Bare(s)
	place = p.Of(literal.Head())
	// A fact that is too short to have a key can only be a common premise, which every member holds.
	if position := p[literal.Head()]; place == Local && position < len(literal.Items()) {
		slot = Slot(literal.Items()[position])
	}
	return place, slot
}

// Route says who can answer a query.
type Route struct {
	Place Place
	// Key is set for Local. A term names one owner. With a variable, each member has the answers for its own keys.
	Key sentence.Expr
}

// Keyed reports whether one member has all the answers.
func (r Route) Keyed() bool { return r.Place == Local && r.Key.Kind() != sentence.KindVariable }

// Route places a query, whose params have been filled in. Selected are the variables that it keeps, if not all.
func (p Places) Route(query sentence.Expr, selected []string) (Route, error) {
	if position := p[query.Head()]; position > 0 && position < len(query.Items()) && isTerm(query.Items()[position]) && query.Head() != vocab.Test {
		return Route{Local, query.Items()[position]}, nil // Its owner checks the rest.
	}
	asked, err := form.Ask(query)
	if err != nil {
		return Route{}, err
	}
	if solves(&asked.Body) {
		return Route{Place: Global}, nil
	}
	key, why := p.sharedKey(literalsOf(&asked.Body))
	columns := asked.Variables
	if len(selected) > 0 {
		columns = selected
	}
	switch {
	case why != "":
		return Route{Place: Global}, nil
	case key.IsZero():
		return Route{Place: Common}, nil
	case key.Kind() == sentence.KindVariable && (form.Anonymous(key.Text()) || !slices.Contains(columns, key.Text()) && !slices.Contains(columns, "?"+key.Text()) || !slices.Contains(asked.Variables, key.Text())):
		return Route{Place: Global}, nil // Two members could give the same answer.
	}
	return Route{Local, key}, nil
}

// RouteSentence places what why is asked about: a query, or a stated rule or except.
func (p Places) RouteSentence(s sentence.Expr) Route {
	if route, err := p.Route(s, nil); err == nil {
		return route
	}
	return Route{Place: Common}
}

func isTerm(e sentence.Expr) bool {
	return e.Kind() == sentence.KindSymbol || e.Kind() == sentence.KindString || e.Kind() == sentence.KindNumber
}

func solves(g *form.Goal) bool {
	return g.Kind == form.Cautiously || g.Kind == form.Bravely || slices.ContainsFunc(g.Goals, func(inner form.Goal) bool { return solves(&inner) })
}

func literalsOf(g *form.Goal) (all []form.Literal) {
	graph.Literals(g, false, func(l *form.Literal, _ bool) { all = append(all, *l) })
	return all
}

// sharedKey returns the key of all the goals that are not common, which is zero if there is none, or else why they have no one key.
func (p Places) sharedKey(goals []form.Literal) (key sentence.Expr, why string) {
	var first string
	for _, goal := range goals {
		name := goal.Predicate.Text()
		position, placed := p[name]
		switch {
		case goal.Predicate.Kind() == sentence.KindVariable:
			return key, "reads a predicate that a variable names"
		case !placed:
		case position == 0:
			return key, "reads " + name + ", which is global"
		case position > len(goal.Args):
			return key, "reads " + name + " without its key"
		case key.IsZero():
			key, first = goal.Args[position-1], name
		case !key.Equal(goal.Args[position-1]):
			return key, "reads " + first + " and " + name + " at keys that can differ"
		}
	}
	return key, ""
}

// OnMembers reports whether a common premise is copied to the members. They leave out the rules that they could only get wrong.
func (p Places) OnMembers(s sentence.Expr) bool {
	rule := ruleOf(s)
	if rule == nil {
		return true
	}
	goals, heads := flatten(rule)
	return rule.Mode <= form.Inert && (rule.Mode == form.Inert || p.ruleRoute(goals, heads).Place != Global)
}

func (p Places) ruleRoute(goals, heads []form.Literal) Route {
	if _, why := p.sharedKey(goals); why != "" {
		return Route{Place: Global}
	}
	route := Route{Place: Common}
	for _, head := range heads {
		switch position := p[head.Predicate.Text()]; p.Of(head.Predicate.Text()) {
		case Global:
			return Route{Place: Global}
		case Local:
			route = Route{Local, head.Args[position-1]}
		case Common:
		}
	}
	return route
}

// match places a match of a rule, given the facts that it matched.
func (p Places) match(r *form.Rule, facts []sentence.Expr) (place Place, slot int, known bool) {
	goals, heads := flatten(r)
	route := p.ruleRoute(goals, heads)
	if route.Place != Local || route.Keyed() {
		return route.Place, Slot(route.Key), route.Keyed()
	}
	for _, fact := range facts {
		if place, slot := p.Fact(fact); place == Local {
			return Local, slot, true
		}
	}
	// Only common facts are given, so the key is whichever term stands in its place in them, if they agree.
	var keys []sentence.Expr
	for _, fact := range facts {
		terms := Bare(fact).Items()
		for _, goal := range goals {
			if at := slices.IndexFunc(goal.Args, route.Key.Equal); at >= 0 && len(terms) == len(goal.Args)+1 && terms[0].Equal(goal.Predicate) {
				keys = append(keys, terms[at+1])
			}
		}
	}
	if keys = slices.CompactFunc(keys, sentence.Expr.Equal); len(keys) != 1 {
		return Local, 0, false
	}
	return Local, Slot(keys[0]), true
}

// IsRule reports whether a premise is a rule, and not a fact or an except.
func IsRule(s sentence.Expr) bool {
	head := s.Head()
	return head != vocab.Not && head != vocab.Except && vocab.Reserved(head)
}

// ruleOf is nil unless s is a rule.
func ruleOf(s sentence.Expr) *form.Rule {
	if !IsRule(s) {
		return nil
	}
	stated, err := form.Sentence(s)
	if err != nil || stated.Excepts > 0 {
		return nil
	}
	return stated.Rule
}

// flatten reads a generator and the rules inside it as one rule.
func flatten(rule *form.Rule) (goals, heads []form.Literal) {
	for ; rule != nil; rule = rule.Inner {
		goals, heads = append(goals, literalsOf(&rule.Body)...), rule.Heads
	}
	return goals, heads
}

// Reported places a clash or a violation, by the sentences that it names. A local one has a slot if those show its key.
func (p Places) Reported(rule sentence.Expr, facts []sentence.Expr) (place Place, slot int, known bool) {
	if r := ruleOf(rule); r != nil { // The doubt of a declaration or an except lies where its facts do.
		return p.match(r, facts)
	}
	place = Common
	for _, fact := range facts {
		switch where, at := p.Fact(fact); where {
		case Global:
			return Global, 0, false
		case Local:
			place, slot = Local, at
		case Common:
		}
	}
	return place, slot, place == Local
}
