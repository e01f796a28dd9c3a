package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// asking is one way of calling on backward rules: a relation, and the columns that the caller knows.
type asking struct {
	relation intern.Relation
	known    table.Columns
}

// demander rewrites backward rules so that, run forward, they conclude only what is asked for.
// This is the magic-sets transformation.
type demander struct {
	Vocabulary
	rules, out *Program
	demands    map[asking]intern.Relation
}

// OnDemand returns the one-stratum program that draws the conclusions of backward
// rules that these sealed clauses could match. It has no clause if they need none.
func (p *Program) OnDemand(v Vocabulary, clauses []*join.Clause) *Program {
	d := demander{Vocabulary: v, rules: p, out: &Program{}}
	for _, clause := range clauses {
		d.pass(clause, nil)
	}
	if len(d.out.Clauses) > 0 {
		d.out.nodes, d.out.Strata = map[intern.Relation]*Node{}, make([]Stratum, 1)
		d.out.wire()
	}
	return d.out
}

// pass walks a clause's goals from what is known, asking for what each backward goal needs.
// asked is the goal that says what the clause itself is asked for.
func (d *demander) pass(clause *join.Clause, asked *join.Goal) {
	for order, i := InOrder(clause, asked), 0; i < len(order); i++ {
		for _, source := range order[i].Sources {
			if source.Relation == 0 || d.Dict.Shape(source.Relation).Kind != intern.Concluded {
				continue
			}
			before := &join.Clause{Body: join.Body{Goals: order[:i]}, Constants: clause.Constants, Names: clause.Names, Unweighted: true}
			demand := before.Copy()
			var known table.Columns
			for column, slot := range order[i].Args {
				if clause.Constants[slot] != 0 || boundIn(order[:i], slot) {
					known, demand.HeadArgs = known|table.Column(column), append(demand.HeadArgs, slot)
				}
			}
			demand.Head = d.demand(asking{source.Relation, known})
			d.out.Clauses = append(d.out.Clauses, &Clause{Clause: demand.Seal()})
		}
	}
}

func (d *demander) demand(a asking) intern.Relation {
	if relation := d.demands[a]; relation != 0 {
		return relation
	}
	if d.demands == nil {
		d.demands = map[asking]intern.Relation{}
	}
	relation := d.Dict.Relation(intern.Shape{Kind: intern.Demanded, Width: a.known.Len(), Extra: uint32(len(d.demands))})
	d.demands[a] = relation
	for _, rule := range d.rules.Conclusions[d.Dict.Twin(a.relation, intern.Fact)] {
		if rule.Mode != form.Backward {
			continue
		}
		for _, goals := range Alternatives(&rule.Rule.Body) {
			route := d.Sources
			if restricted, void := rule.OnRoster(d.Vocabulary, goals); void {
				continue
			} else if restricted {
				route = d.Direct
			}
			clause := rule.Clause(d.Vocabulary, route, goals, rule.Head.Args)
			asked := join.Matching(relation)
			for column, slot := range clause.HeadArgs {
				if a.known.Has(column) {
					asked.Args = append(asked.Args, slot)
				}
			}
			clause.Head, clause.Body.Goals = a.relation, append(clause.Body.Goals, asked)
			d.out.Clauses = append(d.out.Clauses, &Clause{Clause: clause.Seal(), Origin: rule.Instance})
			d.pass(clause, asked)
		}
	}
	return relation
}

// InOrder lists a sealed clause's goals as a person would try them: from first,
// if any, each test as soon as it can run, then the literal that is best known, and guards last.
func InOrder(clause *join.Clause, first *join.Goal) []*join.Goal {
	var order []*join.Goal
	if first != nil {
		order = append(order, first)
	}
	known := func(slot join.Slot) bool { return clause.Constants[slot] != 0 || boundIn(order, slot) }
	urgency := func(g *join.Goal) int {
		switch {
		case g.Kind == join.Match && slices.ContainsFunc(g.Args, known):
			return 3
		case g.Kind == join.Match:
			return 2
		case slices.ContainsFunc(g.Needs(), func(slot join.Slot) bool { return !known(slot) }):
			return 0
		case g.IsGuard():
			return 1
		}
		return 4
	}
	rest := slices.DeleteFunc(slices.Clone(clause.Body.Goals), func(g *join.Goal) bool { return g == first })
	for len(rest) > 0 {
		next := slices.MaxFunc(rest, func(a, b *join.Goal) int { return urgency(a) - urgency(b) })
		order, rest = append(order, next), slices.DeleteFunc(rest, func(g *join.Goal) bool { return g == next })
	}
	return order
}

func boundIn(goals []*join.Goal, slot join.Slot) bool {
	return slices.ContainsFunc(goals, func(g *join.Goal) bool { return slices.Contains(g.Binds(), slot) })
}
