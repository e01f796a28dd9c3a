// Package program compiles a reader's rules and declarations into clauses, and puts them in strata.
//
// A program is compiled whole from tables, and a clause that has not changed
// keeps its identity, so a settle works only on those that came or went. A
// clause that a declaration brings about has that declaration as a goal, so it
// does no harm if it outlives it.
package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Program is immutable. The zero Program has no clause.
type Program struct {
	Clauses []*Clause
	Strata  []Stratum
	// Instances are the rules that run forward, with those that declarations and generators give.
	Instances []*Instance
	// Conclusions lists, by fact relation, every rule that names it as a head, run or not.
	Conclusions map[intern.Relation][]Conclusion
	// Generations describes each relation of generator matches.
	Generations map[intern.Relation]*Generation
	// MergeInputs are the relations that derived merges could rest on. It is nil
	// unless one merge could undo another, so that their order would matter.
	MergeInputs map[intern.Relation]bool

	nodes    map[intern.Relation]*Node
	byKey    map[string]*join.Clause
	shadowed map[intern.Relation]intern.Relation
	inputs
}

// Clause is a join.Clause in its place in one program.
type Clause struct {
	*join.Clause
	// Origin is nil for a clause that only keeps readings or inheritance.
	Origin  *Instance
	Stratum int
	// Computes says that it feeds itself through arithmetic, and so might never end.
	Computes bool
}

// Stratum is a set of relations that depend on each other.
type Stratum struct {
	Relations []intern.Relation
	// Loop says that they do so through a guard or a defeat.
	Loop bool
}

// Node is what a program does with one relation.
type Node struct {
	Stratum int
	// Clauses conclude its rows.
	Clauses []*Clause
	// Mirrors are other relations that its premises support too.
	Mirrors []intern.Relation
	// Mirroring is the fact relation whose premises support it, if it is such a mirror.
	Mirroring intern.Relation
	Fanout
}

// Node returns nil for a relation that no clause and no defeat reads, and no clause concludes.
// Such relations come last, in the stratum numbered len(Strata).
func (p *Program) Node(relation intern.Relation) *Node { return p.nodes[relation] }

func (p *Program) node(relation intern.Relation) *Node {
	n := p.nodes[relation]
	if n == nil {
		n = &Node{}
		p.nodes[relation] = n
	}
	return n
}

// Changes lists the clauses that p has and old lacks, and those that old has and p lacks.
func (p *Program) Changes(old *Program) (added, removed []*Clause) {
	if p == old {
		return nil, nil
	}
	return p.without(old), old.without(p)
}

func (p *Program) without(other *Program) []*Clause {
	shared := make(map[*join.Clause]bool, len(other.Clauses))
	for _, c := range other.Clauses {
		shared[c.Clause] = true
	}
	var only []*Clause
	for _, c := range p.Clauses {
		if !shared[c.Clause] {
			only = append(only, c)
		}
	}
	return only
}

// Mirrors yields each mirror that one program has and the other lacks, with the fact relation that it mirrors.
func (p *Program) Mirrors(old *Program, visit func(mirror, of intern.Relation)) {
	for _, pair := range [...][2]*Program{{p, old}, {old, p}} {
		for relation, n := range pair[0].nodes {
			if other := pair[1].Node(relation); n.Mirroring != 0 && (other == nil || other.Mirroring == 0) {
				visit(relation, n.Mirroring)
			}
		}
	}
}

// Trigger is a join.Trigger in its place in one program.
type Trigger struct {
	*join.Trigger
	Clause *Clause
}

// Fanout holds the triggers on one relation. Those whose goal has a constant
// are filed under it, so that a row meets only the rules that it can match.
type Fanout struct {
	// Inner and Outer say that some trigger's clause is in the relation's own stratum, or in a later one.
	Inner, Outer bool
	// Guarded says that some trigger's goal is within a guard.
	Guarded bool

	all, general []Trigger
	columns      []int
	keyed        map[[2]uint32][]Trigger
}

// Any reports whether some trigger passes the test.
func (f *Fanout) Any(test func(Trigger) bool) bool {
	return slices.ContainsFunc(f.all, test)
}

// Each visits the triggers, in an order that depends only on that of the clauses.
func (f *Fanout) Each(visit func(Trigger)) {
	for _, t := range f.all {
		visit(t)
	}
}

func (f *Fanout) add(t Trigger) {
	f.all = append(f.all, t)
	f.Guarded = f.Guarded || t.Scoped != nil
	for column := len(t.Goal.Args) - 1; column >= 0; column-- {
		term := t.Clause.Constants[t.Goal.Args[column]]
		if term == 0 {
			continue
		}
		if f.keyed == nil {
			f.keyed = map[[2]uint32][]Trigger{}
		}
		f.columns = appendNew(f.columns, column)
		key := [2]uint32{uint32(column), term}
		f.keyed[key] = append(f.keyed[key], t)
		return
	}
	f.general = append(f.general, t)
}

// Dispatch passes each trigger the rows that could match its goal, if there are any.
func (f *Fanout) Dispatch(rows *table.Rows, visit func(Trigger, *table.Rows)) {
	if rows.Words() == 0 {
		return
	}
	for _, t := range f.general {
		visit(t, rows)
	}
	if f.keyed == nil {
		return
	}
	var keys [][2]uint32
	parts := map[[2]uint32]*table.Rows{}
	for tuple, label := range rows.All() {
		for _, column := range f.columns {
			key := [2]uint32{uint32(column), tuple[column]}
			if f.keyed[key] == nil {
				continue
			}
			if parts[key] == nil {
				keys, parts[key] = append(keys, key), &table.Rows{Width: rows.Width}
			}
			parts[key].Add(tuple, label)
		}
	}
	for _, key := range keys {
		for _, t := range f.keyed[key] {
			visit(t, parts[key])
		}
	}
}

// wire files each clause under its head and under what triggers it. Strata must be set.
func (p *Program) wire() {
	for _, c := range p.Clauses {
		head := p.node(c.Head)
		head.Clauses, c.Stratum = append(head.Clauses, c), head.Stratum
		for _, t := range c.Triggers() {
			n := p.node(t.Relation)
			n.add(Trigger{t, c})
			if n.Stratum != c.Stratum {
				n.Outer = true
				continue
			}
			n.Inner = true
			c.Computes = c.Computes || c.Body.Has(join.Evaluate)
		}
	}
}

// Upstream returns these relations and those that their rows could be derived from.
func (p *Program) Upstream(relations []intern.Relation) map[intern.Relation]bool {
	return graph.Reach(relations, func(relation intern.Relation) (sources []intern.Relation) {
		if n := p.nodes[relation]; n != nil {
			for _, clause := range n.Clauses {
				for _, goal := range clause.Body.Goals {
					for _, source := range goal.Sources {
						sources = append(sources, source.Relation)
					}
				}
			}
		}
		return sources
	})
}
