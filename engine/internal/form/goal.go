package form

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Ask checks a query. It fails with a *sentence.Error.
func Ask(e sentence.Expr) (Query, error) {
	if err := checkSize(e); err != nil {
		return Query{}, err
	}
	p := parser{query: true}
	body, err := p.goal(e)
	if err != nil {
		return Query{}, err
	}
	if slip := cmp.Or(misspelling(e), p.slip); slip != nil {
		return Query{}, slip
	}
	if body.Kind == Match && !isVariable(body.Literal.Predicate) && !slices.ContainsFunc(body.Literal.Args, anonymous.Equal) {
		// Most queries are one literal, which binds all that it names.
		q := Query{Body: body}
		for _, arg := range body.Literal.Args {
			if isVariable(arg) && !slices.Contains(q.Variables, arg.Text()) {
				q.Variables = append(q.Variables, arg.Text())
			}
		}
		return q, nil
	}
	rule := Rule{Body: body, Written: e}
	if err = nameAnonymous(&rule); err != nil {
		return Query{}, err
	}
	variables, err := bind(&rule)
	if err != nil {
		return Query{}, err
	}
	if rule.Slip != nil {
		return Query{}, rule.Slip
	}
	rule.Body.widenSieves(nil)
	return Query{Body: rule.Body, Variables: variables}, nil
}

// parser reads the shape of one rule or query.
type parser struct {
	query bool
	goals int
	slip  *sentence.Error // the first
}

// conjuncts are the members of (and …) or […].
func conjuncts(e sentence.Expr) ([]sentence.Expr, bool) {
	if e.Head() == vocab.And {
		return e.Items()[1:], true
	}
	return e.Items(), e.Kind() == sentence.KindVector
}

func (p *parser) goal(e sentence.Expr) (Goal, error) {
	if inner, denied := stripNots(e); !denied {
		e = inner
	}
	if members, ok := conjuncts(e); ok {
		return p.junction(And, e, members)
	}
	word := e.Head()
	if word == vocab.Or {
		return p.junction(Or, e, e.Items()[1:])
	}
	if p.goals++; p.goals > MaxGoals {
		return Goal{}, e.Errorf(sentence.Limit, "there are more than %d goals here: conclude a predicate from some of them in a rule of its own", MaxGoals)
	}
	g := Goal{Written: e}
	var args []sentence.Expr
	if word != "" {
		args = e.Items()[1:]
	}
	var err error
	switch {
	case word == vocab.Unknown || word == vocab.ThereExists || vocab.IsAggregate(word):
		return p.enclosing(e, word, args)
	case word == vocab.Different:
		g.Kind, g.Terms, err = Different, args, checkTest(e, args)
	case vocab.IsComparison(word):
		if len(args) < 2 || len(args) > MaxTerms {
			return g, checkTest(e, args)
		}
		g.Kind, g.Operator, g.Terms, err = Compare, word, args, p.expression(e, expr.Hopeless)
	case IsTest(e):
		g.Kind, g.Terms, err = Test, args, p.expression(args[0], expr.HopelessTest)
	case word == vocab.Evaluate:
		if len(args) != 2 || checkTerms(e, args[:1]) != nil {
			return g, usage(e, "(evaluate ?result EXPRESSION)")
		}
		g.Kind, g.Result, g.Terms, err = Evaluate, args[0], args[1:], p.expression(args[1], expr.Hopeless)
	case p.query && (word == vocab.Cautiously || word == vocab.Bravely):
		if len(args) != 1 {
			return g, usage(e, "("+word+" LITERAL)")
		}
		if g.Kind = Cautiously; word == vocab.Bravely {
			g.Kind = Bravely
		}
		g.Literal, err = literal(args[0])
	default:
		g.Literal, err = literal(e)
	}
	return g, err
}

func (p *parser) junction(kind GoalKind, e sentence.Expr, members []sentence.Expr) (Goal, error) {
	if len(members) == 0 {
		return Goal{}, malformed(e, "%s has no goals: give it at least one", e.Brief())
	}
	goals := make([]Goal, 0, min(len(members), MaxGoals))
	for _, member := range members {
		g, err := p.goal(member)
		if err != nil {
			return Goal{}, err
		}
		goals = append(goals, g)
	}
	return join(kind, e, goals), nil
}

// join flattens, so that no And holds an And, no Or an Or, and neither has one member.
func join(kind GoalKind, written sentence.Expr, goals []Goal) Goal {
	if len(goals) == 1 {
		return goals[0]
	}
	joined := Goal{Kind: kind, Written: written}
	for _, g := range goals {
		if g.Kind == kind {
			joined.Goals = append(joined.Goals, g.Goals...)
		} else {
			joined.Goals = append(joined.Goals, g)
		}
	}
	return joined
}

// enclosing reads a goal whose last argument is another goal.
func (p *parser) enclosing(e sentence.Expr, word string, args []sentence.Expr) (Goal, error) {
	g := Goal{Written: e}
	switch word {
	case vocab.Unknown:
		if g.Kind = Unknown; len(args) != 1 || len(args[0].Items()) == 0 {
			return g, usage(e, "(unknown GOAL), joining several goals with (and …)")
		}
	case vocab.ThereExists:
		if g.Kind = Exists; len(args) != 2 || variableList(args[0]) == nil {
			return g, usage(e, "(thereExists ?v GOAL) or (thereExists [?v ?w] GOAL)")
		}
		g.Terms = variableList(args[0])
	default:
		// The least or greatest value can be a symbol or a string, such as a date.
		anyTerm := word == vocab.Min || word == vocab.Max
		if len(args) != 3 || (!anyTerm && !isQuantity(args[0])) || len(reduced(word, args[1])) == 0 {
			return g, usage(e, "("+word+" ?result ?value GOAL) or ("+word+" ?result [?value ?key…] GOAL)")
		}
		g.Kind, g.Operator, g.Result, g.Terms = Aggregate, word, args[0], reduced(word, args[1])
		if err := checkTerms(e, args[:1]); err != nil {
			return g, err
		}
		if err := p.expression(g.Terms[0], expr.Hopeless); err != nil {
			return g, err
		}
	}
	if err := checkTerms(e, appendVariables(nil, g.Terms...)); err != nil {
		return g, err
	}
	inner, err := p.goal(args[len(args)-1])
	g.Goals = []Goal{inner}
	return g, err
}

// variableList reads ?v or [?v ?w…], and is nil for anything else.
func variableList(e sentence.Expr) []sentence.Expr {
	if isVariable(e) {
		return []sentence.Expr{e}
	}
	if e.Kind() != sentence.KindVector || len(e.Items()) == 0 || slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return !isVariable(item) }) {
		return nil
	}
	return e.Items()
}

func isVariable(e sentence.Expr) bool { return e.Kind() == sentence.KindVariable }
func isQuantity(e sentence.Expr) bool { return isVariable(e) || e.Kind() == sentence.KindNumber }

func checkTest(e sentence.Expr, terms []sentence.Expr) error {
	if len(terms) < 2 {
		return usage(e, "("+e.Head()+" A B…), with two terms or more")
	}
	return checkTerms(e, terms)
}
