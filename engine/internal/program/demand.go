package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Backward rules are rewritten so that, run forward, they conclude only what is asked for. This is
// the magic-sets transformation.
//
// A guard may read their conclusions only once those are complete. So it stands behind a gate: one
// relation holds the bindings for which the guard is wanted, and asks for what it reads, and a second
// holds those for which it may run. The gate is the clause that copies the first to the second. It
// has a Gate above 0 and no triggers, and is run only when all else has come to rest, lowest first.

// asking is one way of calling on backward rules: a relation, and the columns that the caller knows.
type asking struct {
	relation intern.Relation
	known    table.Columns
}

type demander struct {
	Vocabulary
	rules, out *Program
	costs      estimator
	demands    map[asking]intern.Relation
	relations  uint32
	gates      []gate
	edges      []graph.Edge
}

// gate is that of a guard in a rule that concludes head, or in the query if head is 0.
type gate struct {
	clause *join.Clause
	head   intern.Relation
}

// Asking is the Router of queries and backward rules, whose guards too see backward conclusions.
func (v Vocabulary) Asking(shape intern.Shape, _ bool) []join.Source { return v.Sources(shape, false) }

// BackwardRules lists those whose conclusions make a literal of that shape hold, by themselves or along a genl route.
func (p *Program) BackwardRules(v Vocabulary, shape intern.Shape) (rules []Conclusion) {
	for _, shape.Predicate = range v.Taxonomy().Feeding(shape.Predicate, shape.Denied) {
		for _, c := range p.Conclusions(v.Dict.Lookup(shape)) {
			if c.Mode == form.Backward {
				rules = append(rules, c)
			}
		}
	}
	return rules
}

// OnDemand returns the program that draws the conclusions of backward rules that these sealed
// clauses could match. It has no clause if they need none. It refuses a cycle through a guard.
func (p *Program) OnDemand(v Vocabulary, clauses []*join.Clause) (*Program, error) {
	d := &demander{Vocabulary: v, rules: p, out: &Program{}}
	d.costs = estimator{tables: v.Tables, dict: v.Dict, rules: d.clausesOf}
	for _, clause := range clauses {
		if readsBackward(d.Dict, clause.Body.Goals...) {
			d.pass(clause, nil)
		}
	}
	if len(d.out.Clauses) == 0 {
		return d.out, nil
	}
	d.out.Strata = 1
	d.out.wire()
	if len(d.gates) == 0 {
		return d.out, nil
	}
	if cycle := graph.GuardCycle(d.edges); cycle != nil {
		return &Program{}, graph.NotStratified(cycle, sentence.Expr{})
	}
	d.addGates()
	return d.out, nil
}

func isConcluded(dict *intern.Dictionary, source join.Source) bool {
	return source.Relation != 0 && dict.Shape(source.Relation).Kind == intern.Concluded
}

func readsBackward(dict *intern.Dictionary, goals ...*join.Goal) (found bool) {
	(&join.Body{Goals: goals}).Walk(func(goal *join.Goal, _ bool) {
		found = found || slices.ContainsFunc(goal.Sources, func(source join.Source) bool { return isConcluded(dict, source) })
	})
	return found
}

// pass walks a sealed clause's goals from what is known, asking for what each needs. asked is the goal that
// says what the clause itself is asked for. It returns the goals that hold its guards behind their gates.
func (d *demander) pass(clause *join.Clause, asked *join.Goal) (gated []*join.Goal) {
	var before []*join.Goal
	if asked != nil {
		before = append(before, asked)
	}
	for _, goal := range d.costs.order(clause, clause.Body.Goals, before) {
		if goal.IsGuard() && readsBackward(d.Dict, goal) {
			wanted := d.project(clause, before, goal.Needs(), d.relation(len(goal.Needs())))
			d.passWithin(clause, goal, []*join.Goal{wanted})
			opened := join.Matching(d.relation(len(wanted.Args)), wanted.Args...)
			d.gates = append(d.gates, gate{projection(clause, []*join.Goal{wanted}, wanted.Args, opened.Sources[0].Relation), clause.Head})
			before, gated = append(before, opened), append(gated, opened)
		}
		d.askFor(clause, before, goal)
		before = append(before, goal)
	}
	return gated
}

// passWithin asks for all that a guard could read. A guard inside it narrows nothing, and so needs no gate of its own.
func (d *demander) passWithin(clause *join.Clause, guard *join.Goal, outer []*join.Goal) {
	for _, alternative := range guard.Within {
		before := slices.Clone(outer)
		for _, goal := range d.costs.order(clause, alternative.Goals, before) {
			switch {
			case goal.IsGuard() && readsBackward(d.Dict, goal):
				d.passWithin(clause, goal, before)
			case !slices.ContainsFunc(goal.Needs(), func(slot join.Slot) bool { return !boundIn(before, slot) }):
				d.askFor(clause, before, goal)
				before = append(before, goal)
			}
		}
	}
}

// askFor adds the clauses that ask for a literal's backward conclusions, wherever the goals before it match.
func (d *demander) askFor(clause *join.Clause, before []*join.Goal, goal *join.Goal) {
	for _, source := range goal.Sources {
		if !isConcluded(d.Dict, source) {
			continue
		}
		var known table.Columns
		var args []join.Slot
		for column, slot := range goal.Args {
			if table.Column(column) != 0 && (clause.Constants[slot] != 0 || boundIn(before, slot)) {
				known, args = known|table.Column(column), append(args, slot)
			}
		}
		d.project(clause, before, args, d.demand(asking{source.Relation, known}))
	}
}

// project adds the clause that concludes args in head, and returns the goal that matches them.
func (d *demander) project(clause *join.Clause, goals []*join.Goal, args []join.Slot, head intern.Relation) *join.Goal {
	d.out.Clauses = append(d.out.Clauses, &Clause{Clause: projection(clause, goals, args, head)})
	return join.Matching(head, args...)
}

func projection(clause *join.Clause, goals []*join.Goal, args []join.Slot, head intern.Relation) *join.Clause {
	part := &join.Clause{Head: head, HeadArgs: args, Body: join.Body{Goals: goals}, Constants: clause.Constants, Names: clause.Names, Unweighted: true}
	return part.Copy().Seal()
}

func (d *demander) relation(width int) intern.Relation {
	d.relations++
	return d.Dict.Relation(intern.Shape{Kind: intern.Demanded, Width: width, Extra: d.relations})
}

func (d *demander) demand(a asking) intern.Relation {
	if relation := d.demands[a]; relation != 0 {
		return relation
	}
	if d.demands == nil {
		d.demands = map[asking]intern.Relation{}
	}
	relation := d.relation(a.known.Len())
	d.demands[a] = relation
	for _, rule := range d.clausesOf(a.relation) {
		asked := join.Matching(relation, a.knownOf(rule.HeadArgs)...)
		rule.Body.Walk(func(goal *join.Goal, guarded bool) {
			for _, source := range goal.Sources {
				if isConcluded(d.Dict, source) {
					d.edges = append(d.edges, graph.Edge{From: d.node(source.Relation), To: d.node(a.relation), Guarded: guarded})
				}
			}
		})
		gated := d.pass(rule.Clause, asked)
		clause := rule.Copy()
		clause.Body.Goals = slices.Concat(clause.Body.Goals, []*join.Goal{asked}, gated)
		d.out.Clauses = append(d.out.Clauses, &Clause{Clause: clause.Copy().Seal(), Origin: rule.Origin})
	}
	return relation
}

func (a asking) knownOf(args []join.Slot) (known []join.Slot) {
	for column, slot := range args {
		if a.known.Has(column) {
			known = append(known, slot)
		}
	}
	return known
}

// clausesOf compiles the backward rules that conclude a relation, as they are written.
func (d *demander) clausesOf(concluded intern.Relation) (clauses []*Clause) {
	for _, rule := range d.rules.Conclusions(d.Dict.Twin(concluded, intern.Fact)) {
		if rule.Mode != form.Backward {
			continue
		}
		for _, goals := range Alternatives(&rule.Rule.Body) {
			route := d.Asking
			if restricted, void := rule.OnRoster(d.Vocabulary, goals); void {
				continue
			} else if restricted {
				route = d.Direct
			}
			clause := rule.Clause(d.Vocabulary, route, goals, rule.Head.Args)
			clause.Head = concluded
			clauses = append(clauses, &Clause{Clause: clause.Seal(), Origin: rule.Instance})
		}
	}
	return clauses
}

func (d *demander) node(relation intern.Relation) graph.Node {
	shape := d.Dict.Shape(relation)
	return graph.Node{Predicate: d.Terms.Text(shape.Predicate), Denied: shape.Denied}
}

// addGates puts the gates last in the program, each after those of the rules that its guard rests on.
func (d *demander) addGates() {
	numbers := map[graph.Node]int{}
	var successors [][]int
	number := func(n graph.Node) int {
		if _, known := numbers[n]; !known {
			numbers[n], successors = len(successors), append(successors, nil)
		}
		return numbers[n]
	}
	for _, edge := range d.edges {
		from, to := number(edge.From), number(edge.To)
		successors[from] = append(successors[from], to)
	}
	component, count := graph.Components(successors)
	first := len(d.out.Clauses)
	for _, g := range d.gates {
		level := count
		if g.head != 0 {
			level = component[numbers[d.node(g.head)]]
		}
		d.out.Clauses = append(d.out.Clauses, &Clause{Clause: g.clause, Gate: 1 + level})
	}
	slices.SortStableFunc(d.out.Clauses[first:], func(a, b *Clause) int { return a.Gate - b.Gate })
}
