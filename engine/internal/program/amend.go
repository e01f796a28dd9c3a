package program

import (
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// lineage is what a program needs to be amended, and what it knows of the one that it amends.
type lineage struct {
	serial uint64
	rules  *table.Table // those in force
	// delicate are the relations that declarations, defeats and derived merges rest on. It is nil if no rule is ordinary.
	delicate map[intern.Relation]bool
	computes bool // some clause does

	amended        uint64 // a serial, or 0
	added, removed []*Clause

	usedClauses, usedInstances claim
}

var serials atomic.Uint64

// mostAmended is how many rules may come and go in one amendment. It shortens a list for each that goes.
const mostAmended = 64

// Follows reports whether these are the very rules that the program has in force.
func (p *Program) Follows(rules *table.Table) bool { return p.rules == rules }

// Amends reports whether p came from old by Amend. Then they differ only in the clauses that Changes lists.
func (p *Program) Amends(old *Program) bool { return p.amended != 0 && p.amended == old.serial }

// Amend is Compile where nothing but the rules in force has changed, at the cost of the strata that those
// reach. It returns nil unless they are ordinary: forward rules on which no other clause depends for its form.
func (p *Program) Amend(v Vocabulary, host Host, rules *table.Table) *Program {
	if p.delicate == nil {
		return nil
	}
	next := *p
	next.serial, next.rules, next.amended, next.added, next.removed = serials.Add(1), rules, p.serial, nil, nil
	a := amender{compiler: &compiler{Vocabulary: v, Program: &next, host: host, old: p, routes: map[intern.Shape]intern.Relation{}, keys: map[string]bool{}}}
	a.taxonomy = nogood.Taxonomy{Paths: v.Tables.Get(p.paths)}
	var came, went []*Instance
	table.Diff(p.rules, rules, func(rule []intern.Term, was, now table.Label) {
		if was != table.Absent && len(went) <= mostAmended {
			went = append(went, stated(v.Dict, rule[0], was))
		}
		if now != table.Absent && len(came) <= mostAmended {
			came = append(came, stated(v.Dict, rule[0], now))
		}
	})
	if len(came)+len(went) > mostAmended || slices.ContainsFunc(slices.Concat(came, went), a.unusual) {
		return nil
	}
	for _, in := range went {
		if !a.remove(in) {
			return nil
		}
	}
	if !a.insert(came) || len(next.Clauses) > MaxClauses {
		return nil
	}
	return &next
}

type amender struct {
	*compiler
	// unplaced are the relations that need a later stratum than they have.
	unplaced []intern.Relation
}

func (a *amender) unusual(in *Instance) bool {
	unusual := in.Mode != form.Forward || in.Rule.Inner != nil || in.Rule.Slip != nil || in.Transitivity()
	if unusual {
		return true
	}
	builtin := func(l *form.Literal) bool { return vocab.Builtin(l.Predicate.Text()) }
	graph.Literals(&in.Rule.Body, false, func(l *form.Literal, _ bool) { unusual = unusual || builtin(l) })
	for i := range in.Rule.Heads {
		shape := in.Shape(a.Vocabulary, &in.Rule.Heads[i])
		unusual = unusual || builtin(&in.Rule.Heads[i]) || a.listed[shape.Predicate] || a.delicate[a.Dict.Lookup(shape)]
	}
	return unusual
}

// remove leaves the strata as they are, which may be coarser than need be.
func (a *amender) remove(in *Instance) bool {
	own := func(other *Instance) bool { return other != nil && other.Spelling == in.Spelling }
	ownClause := func(c *Clause) bool { return own(c.Origin) }
	for i := range in.Rule.Heads {
		head := a.Dict.Lookup(in.Shape(a.Vocabulary, &in.Rule.Heads[i]))
		a.conclusions = a.conclusions.With(head, a.conclusions.Get(head).without(func(c Conclusion) bool { return own(c.Instance) }))
		if a.Node(head) == nil {
			continue
		}
		n := a.node(head)
		for _, clause := range n.Clauses {
			if ownClause(clause) && !a.unfile(clause) {
				return false
			}
		}
		n.Clauses = shorten(n.Clauses, &n.clauses, ownClause)
	}
	a.Clauses, a.Instances = shorten(a.Clauses, &a.usedClauses, ownClause), shorten(a.Instances, &a.usedInstances, own)
	return true
}

// unfile fails if the clause may be all that keeps a table of readings, or that makes another clause Compute.
func (a *amender) unfile(clause *Clause) bool {
	for _, t := range clause.Triggers() {
		if a.Dict.Shape(t.Relation).Kind != intern.Fact || a.computes && a.Node(t.Relation).Stratum == a.StratumOf(clause) {
			return false
		}
		a.node(t.Relation).remove(Trigger{t, clause})
	}
	a.removed = append(a.removed, clause)
	return true
}

func (a *amender) insert(rules []*Instance) bool {
	for _, in := range rules {
		a.instantiate(in, 0)
	}
	first := len(a.Clauses)
	for _, in := range rules {
		a.compile(in)
	}
	a.added = slices.Clip(a.Clauses[first:])
	for _, clause := range a.added {
		a.admit(clause)
	}
	unmarked := a.added
	for _, relation := range a.restratify() {
		unmarked = append(unmarked, a.Node(relation).Clauses...)
	}
	return !slices.ContainsFunc(unmarked, func(clause *Clause) bool {
		recursive := a.mark(clause)
		return recursive && a.guardsItself(clause) || clause.Computes != (recursive && clause.Body.Has(join.Evaluate))
	})
}

func (a *amender) admit(clause *Clause) {
	head := a.Node(clause.Head)
	inOrder := head != nil
	for _, t := range clause.Triggers() {
		source := a.Node(t.Relation)
		if source == nil {
			a.unplaced = append(a.unplaced, t.Relation)
		}
		inOrder = inOrder && source != nil && source.Stratum < head.Stratum
	}
	if !inOrder {
		a.unplaced = append(a.unplaced, clause.Head)
	}
	a.file(clause)
}

// restratify gives new strata, after all the others, to the unplaced relations and all that they feed. It returns those.
func (a *amender) restratify() []intern.Relation {
	var relations []intern.Relation
	var successors [][]int
	numbers := map[intern.Relation]int{}
	number := func(relation intern.Relation) int {
		if _, known := numbers[relation]; !known {
			numbers[relation], relations = len(relations), append(relations, relation)
		}
		return numbers[relation]
	}
	for _, relation := range a.unplaced {
		number(relation)
	}
	for len(successors) < len(relations) {
		var fed []int
		for t := range a.Node(relations[len(successors)]).Triggers {
			fed = append(fed, number(t.Clause.Head))
		}
		successors = append(successors, fed)
	}
	component, count := graph.Components(successors)
	for i, relation := range relations {
		a.node(relation).Stratum = a.Strata + component[i]
	}
	a.Strata += count
	return relations
}

func (a *amender) guardsItself(clause *Clause) bool {
	return slices.ContainsFunc(clause.Triggers(), func(t *join.Trigger) bool {
		return t.Scoped != nil && a.Node(t.Relation).Stratum == a.StratumOf(clause)
	})
}

// findDelicate is the last step of a whole compilation.
func (c *compiler) findDelicate(all []dependency, merging []intern.Relation) {
	if len(c.Loops) == 0 && len(c.shadowed) == 0 && !c.Unsettled {
		c.delicate = ancestors(all, slices.Concat(sortedKeys(c.shapers), merging, []intern.Relation{verdict})...)
		delete(c.delicate, verdict)
	}
}
