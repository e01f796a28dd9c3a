package program

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// generate files a generator. Its matches go to a relation of their own, which
// the inner rule has as one more goal. So the inner rule is compiled once for
// each choice of its predicates, however many matches there are.
func (c *compiler) generate(outer *Instance, depth uint32) {
	inner := outer.Rule.Inner
	names := outer.passed()
	relation := c.Dict.Relation(intern.Shape{Kind: intern.Generated, Predicate: outer.Spelling, Extra: depth, Width: len(names)})
	g := c.Generations[relation]
	if g == nil {
		g = &Generation{Relation: relation, Variables: names, Inner: inner}
		c.Generations[relation] = g
		c.findExcepted(g)
	}
	outer.Generates = g
	c.Instances = extend(c.Instances, &c.usedInstances, outer)
	defeasible := slices.ContainsFunc(Alternatives(&outer.Rule.Body), func(goals []*form.Goal) bool { return !outer.firm(c.Vocabulary, goals) })
	for _, fixed := range c.predicateChoices(g, outer.Fixed) {
		if len(c.Instances) > MaxClauses {
			return
		}
		c.instantiate(&Instance{
			Rule: inner, Mode: max(outer.Mode, inner.Mode), Identity: outer.Identity, Spelling: outer.Spelling, Fixed: fixed, Via: g,
			defeasible: defeasible,
		}, depth+1)
	}
}

// passed lists the variables that a generator fills in: those that it binds and its inner rule mentions.
func (in *Instance) passed() []string {
	var mentioned []string
	eachVariable(in.Rule.Inner.Written, func(name string) { mentioned = appendNew(mentioned, name) })
	slices.Sort(mentioned)
	alternatives := Alternatives(&in.Rule.Body)
	return slices.DeleteFunc(mentioned, func(name string) bool {
		if in.Via != nil && slices.Contains(in.Via.Variables, name) {
			return false
		}
		return slices.ContainsFunc(alternatives, func(goals []*form.Goal) bool { return !binds(goals, name) })
	})
}

func binds(goals []*form.Goal, name string) bool {
	variable := sentence.Var(name)
	return slices.ContainsFunc(goals, func(g *form.Goal) bool {
		return g.Result.Equal(variable) || g.Kind == form.Match && slices.ContainsFunc(g.Literal.Args, variable.Equal)
	})
}

func eachVariable(e sentence.Expr, visit func(string)) {
	if e.Kind() == sentence.KindVariable {
		visit(e.Text())
	}
	for _, item := range e.Items() {
		eachVariable(item, visit)
	}
}

// predicateChoices lists the distinct values that the matches give to the inner rule's predicates.
func (c *compiler) predicateChoices(g *Generation, fixed map[string]intern.Term) []map[string]intern.Term {
	fixed = maps.Clone(fixed)
	maps.DeleteFunc(fixed, func(name string, _ intern.Term) bool { return !slices.Contains(g.Variables, name) })
	var columns []int
	note := func(l *form.Literal, _ bool) {
		if _, known := fixed[l.Predicate.Text()]; l.Predicate.Kind() == sentence.KindVariable && !known {
			columns = appendNew(columns, slices.Index(g.Variables, l.Predicate.Text()))
		}
	}
	graph.Literals(&g.Inner.Body, false, note)
	for i := range g.Inner.Heads {
		note(&g.Inner.Heads[i], false)
	}
	if len(columns) == 0 {
		return []map[string]intern.Term{fixed}
	}
	distinct := table.Rows{Width: len(columns)}
	for match := range c.shaping(g.Relation).Prefixed() {
		distinct.Gather(match, columns, 0)
	}
	distinct.Distinct(new(table.Scratch))
	var choices []map[string]intern.Term
	for values := range distinct.All() {
		if slices.ContainsFunc(values, func(t intern.Term) bool { return !c.Dict.IsSymbol(t) || vocab.Reserved(c.Dict.Text(t)) }) {
			continue
		}
		choice := map[string]intern.Term{}
		maps.Copy(choice, fixed)
		for i, column := range columns {
			choice[g.Variables[column]] = values[i]
		}
		choices = append(choices, choice)
	}
	return choices
}

// findExcepted notes the matches whose rule an except hides.
func (c *compiler) findExcepted(g *Generation) {
	if !c.host.HidesRules() {
		return
	}
	for match := range c.shaping(g.Relation).Prefixed() {
		if rule, err := g.Fill(c.Terms, match); err == nil && c.host.HidesRule(c.Dict.FindRule(rule.Key)) {
			g.excepted = append(g.excepted, slices.Clone(match))
		}
	}
}

// Fill returns the rule that one match generates.
func (g *Generation) Fill(terms *intern.Terms, match []intern.Term) (*form.Rule, error) {
	bindings := make(map[string]sentence.Expr, len(match))
	for i, name := range g.Variables {
		bindings[name] = terms.Expr(match[i])
	}
	return g.Inner.Fill(bindings)
}
