package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Instance is a rule with all its predicates known.
type Instance struct {
	Rule *form.Rule
	Mode form.Mode
	// Identity and Spelling number the stated rule that it is, or comes from.
	// They are 0 for the rule of a declaration, whose first goal is that declaration.
	Identity, Spelling uint32
	// Fixed has the values that a generator gave to variables in predicate position.
	Fixed map[string]intern.Term
	// Via is the generator that concludes it, and Generates what it concludes if it is one.
	Via, Generates *Generation

	symbols    []sentence.Expr // variables that match only symbols
	defeasible bool            // some generator round it is a default, or has a guard or a goal off the roster
}

// Generation is the relation that holds a generator's matches.
type Generation struct {
	Relation  intern.Relation
	Variables []string
	Inner     *form.Rule
	excepted  [][]intern.Term
}

// Conclusion is one head of an Instance.
type Conclusion struct {
	*Instance
	Head *form.Literal
}

// Router says which tables a goal reads.
type Router func(shape intern.Shape, guarded bool) []join.Source

// Shape is the fact relation of one of the instance's literals.
func (in *Instance) Shape(v Vocabulary, l *form.Literal) intern.Shape {
	if l.Predicate.Kind() != sentence.KindVariable {
		return v.Shape(l)
	}
	return intern.Shape{Predicate: v.Predicate(in.Fixed[l.Predicate.Text()]), Denied: l.Denied, Width: len(l.Args)}
}

// Alternatives distributes and over or. Each is a list of goals of the other kinds.
func Alternatives(goal *form.Goal) [][]*form.Goal {
	switch goal.Kind {
	case form.Or:
		var all [][]*form.Goal
		for i := range goal.Goals {
			all = append(all, Alternatives(&goal.Goals[i])...)
		}
		return all
	case form.And, form.Exists:
		all := [][]*form.Goal{nil}
		for i := range goal.Goals {
			var longer [][]*form.Goal
			for _, tail := range Alternatives(&goal.Goals[i]) {
				for _, head := range all {
					longer = append(longer, append(head[:len(head):len(head)], tail...))
				}
			}
			all = longer
		}
		return all
	default:
		return [][]*form.Goal{{goal}}
	}
}

// Clause compiles one alternative of the body. The clause is not sealed, and its Head is not set.
func (in *Instance) Clause(v Vocabulary, route Router, goals []*form.Goal, head []sentence.Expr) *join.Clause {
	b := builder{Vocabulary: v, instance: in, route: route, clause: &join.Clause{}}
	c := b.clause
	if via := in.Via; via != nil {
		args := b.slots(variables(via.Variables))
		c.Body.Goals = append(c.Body.Goals, join.Matching(via.Relation, args...))
		for _, match := range via.excepted {
			same := make([]*join.Goal, len(match))
			for i, term := range match {
				same[i] = &join.Goal{Kind: join.Same, Args: []join.Slot{args[i], c.Constant(term)}}
			}
			c.Body.Goals = append(c.Body.Goals, join.Unless(same...))
		}
	}
	c.Body.Goals = append(c.Body.Goals, b.goals(goals, false)...)
	for _, slot := range b.slots(in.symbols) {
		c.Body.Goals = append(c.Body.Goals, &join.Goal{Kind: join.Symbol, Args: []join.Slot{slot}})
	}
	c.HeadArgs = b.slots(head)
	if in.Rule.Default || hasGuard(goals) {
		c.Cap = table.Default
	}
	return c
}

func hasGuard(goals []*form.Goal) bool {
	for _, goal := range goals {
		if goal.Kind == form.Unknown || goal.Kind == form.Aggregate {
			return true
		}
	}
	return false
}

func variables(names []string) []sentence.Expr {
	exprs := make([]sentence.Expr, len(names))
	for i, name := range names {
		exprs[i] = sentence.Var(name)
	}
	return exprs
}

type builder struct {
	Vocabulary
	instance *Instance
	route    Router
	clause   *join.Clause
}

func (b *builder) slot(e sentence.Expr) join.Slot {
	if e.Kind() != sentence.KindVariable {
		return b.clause.Constant(b.Term(e))
	}
	if term, fixed := b.instance.Fixed[e.Text()]; fixed {
		return b.clause.Constant(term)
	}
	return b.clause.Variable(e.Text())
}

func (b *builder) slots(exprs []sentence.Expr) []join.Slot {
	slots := make([]join.Slot, len(exprs))
	for i, e := range exprs {
		slots[i] = b.slot(e)
	}
	return slots
}

func (b *builder) goals(written []*form.Goal, guarded bool) []*join.Goal {
	goals := make([]*join.Goal, len(written))
	for i, goal := range written {
		goals[i] = b.goal(goal, guarded)
		goals[i].Form, goals[i].Operator = goal, goal.Operator
		if goals[i].MakesSymbols() {
			goals[i].Formula.Merged = b.merged()
		}
	}
	return goals
}

// merged copies the representatives, since a settle goes on changing their table.
func (b *builder) merged() map[intern.Term]intern.Term {
	merged := map[intern.Term]intern.Term{}
	for row, representative := range b.Tables.Get(b.Dict.Representatives).Prefixed() {
		merged[row[0]] = representative
	}
	return merged
}

func (b *builder) goal(goal *form.Goal, guarded bool) *join.Goal {
	switch goal.Kind {
	case form.Unknown:
		return &join.Goal{Kind: join.Unknown, Within: b.within(goal)}
	case form.Aggregate:
		return b.aggregate(goal)
	case form.Different:
		return &join.Goal{Kind: join.Different, Args: b.slots(goal.Terms)}
	case form.Compare:
		return &join.Goal{Kind: join.Compare, Args: b.slots(slices.DeleteFunc(slices.Clone(goal.Terms), isCall)), Formula: b.formula(sentence.Literal(goal.Operator, goal.Terms...))}
	case form.Test:
		return &join.Goal{Kind: join.Compare, Formula: b.formula(goal.Terms[0])}
	case form.Evaluate:
		return &join.Goal{Kind: join.Evaluate, Formula: b.formula(goal.Terms[0]), Result: b.slot(goal.Result)}
	default:
		return &join.Goal{Sources: b.route(b.instance.Shape(b.Vocabulary, &goal.Literal), guarded), Args: b.slots(goal.Literal.Args)}
	}
}

func (b *builder) aggregate(goal *form.Goal) *join.Goal {
	g := &join.Goal{Kind: join.Aggregate, Within: b.within(goal), Args: b.slots(form.Variables(goal.Terms...)), Result: b.slot(goal.Result)}
	if isCall(goal.Terms[0]) {
		g.Formula = b.formula(goal.Terms[0])
	}
	return g
}

func (b *builder) within(guard *form.Goal) []*join.Body {
	var bodies []*join.Body
	for _, alternative := range Alternatives(&guard.Goals[0]) {
		bodies = append(bodies, &join.Body{Goals: b.goals(alternative, true)})
	}
	return bodies
}

func (b *builder) formula(e sentence.Expr) *join.Formula {
	if !isCall(e) {
		return &join.Formula{Slot: b.slot(e)}
	}
	f := &join.Formula{Operator: e.Head()}
	for _, operand := range e.Items()[1:] {
		if operand.Kind() == sentence.KindSymbol && !expr.TakesNames(f.Operator) {
			f.Operands = append(f.Operands, &join.Formula{Slot: b.clause.Constant(b.Terms.Term(operand))})
			continue
		}
		f.Operands = append(f.Operands, b.formula(operand))
	}
	return f
}

func isCall(e sentence.Expr) bool { return e.Kind() == sentence.KindList }
