// Package program compiles a reader's rules and declarations into clauses, and puts them in strata.
//
// A program is compiled whole from tables, or amended by a few ordinary rules. A clause that
// has not changed keeps its identity, so a settle works only on those that came or went. A
// clause that a declaration brings about has that declaration as a goal, so it
// does no harm if it outlives it.
package program

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
)

// Program is immutable. The zero Program has no clause.
type Program struct {
	Clauses []*Clause
	// Strata counts them, and Loops has the relations of each that depends on itself through a guard or a defeat.
	Strata int
	Loops  map[int][]intern.Relation
	// Instances are the rules that run forward, with those that declarations and generators give.
	Instances []*Instance
	// Carriers are the declarations that carry claims.
	Carriers []Carrier
	// Generations describes each relation of generator matches.
	Generations map[intern.Relation]*Generation
	// MergeInputs are the relations that derived merges could rest on. MergesInterfere
	// says that one merge could undo another, so that their order would matter.
	MergeInputs     map[intern.Relation]bool
	MergesInterfere bool

	nodes       idmap.Map[intern.Relation, Node]
	conclusions idmap.Map[intern.Relation, list[Conclusion]]
	shadowed    map[intern.Relation]intern.Relation
	inputs
	lineage
}

// Conclusions lists every rule that names a fact relation as a head, run or not.
func (p *Program) Conclusions(relation intern.Relation) []Conclusion {
	return p.conclusions.Get(relation).all()
}

// AllConclusions yields them by relation.
func (p *Program) AllConclusions() iter.Seq2[intern.Relation, []Conclusion] {
	return func(yield func(intern.Relation, []Conclusion) bool) {
		for relation, conclusions := range p.conclusions.All() {
			if !yield(relation, conclusions.items) {
				return
			}
		}
	}
}

// IsLoop reports whether a stratum is one of the Loops.
func (p *Program) IsLoop(stratum int) bool { return p.Loops[stratum] != nil }

// StratumOf is that of the clause's head.
func (p *Program) StratumOf(clause *Clause) int { return p.Node(clause.Head).Stratum }

// Relations yields those that have a Node.
func (p *Program) Relations() iter.Seq2[intern.Relation, *Node] { return p.nodes.All() }

// Clause is a join.Clause in its place in one program.
type Clause struct {
	*join.Clause
	// Origin is nil for a clause that only keeps readings or inheritance.
	Origin *Instance
	// Gate is above 0 for a gate of backward rules, and gives its turn.
	Gate int
	// Computes says that it feeds itself through arithmetic, and so might never end.
	Computes bool

	key string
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

	owner   uint64 // the serial of the program that may still change it
	clauses claim
}

// Node returns nil for a relation that no clause and no defeat reads, and no clause concludes.
// Such relations come last, in the stratum numbered Strata.
func (p *Program) Node(relation intern.Relation) *Node { return p.nodes.Get(relation) }

// node returns the relation's Node to change.
func (p *Program) node(relation intern.Relation) *Node {
	n := p.nodes.Get(relation)
	if n != nil && n.owner == p.serial {
		return n
	}
	own := &Node{}
	if n != nil {
		*own = *n
	}
	own.owner, p.nodes = p.serial, p.nodes.With(relation, own)
	return own
}

// Changes lists the clauses that p has and old lacks, and those that old has and p lacks.
func (p *Program) Changes(old *Program) (added, removed []*Clause) {
	if p == old {
		return nil, nil
	}
	if p.Amends(old) {
		return p.added, p.removed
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
	if p.Amends(old) {
		return
	}
	for _, pair := range [...][2]*Program{{p, old}, {old, p}} {
		for relation, n := range pair[0].nodes.All() {
			if other := pair[1].Node(relation); n.Mirroring != 0 && (other == nil || other.Mirroring == 0) {
				visit(relation, n.Mirroring)
			}
		}
	}
}

// wire files each clause under its head and under what triggers it. Strata must be set.
func (p *Program) wire() {
	for _, c := range p.Clauses {
		p.file(c)
		c.Computes = p.mark(c) && c.Body.Has(join.Evaluate)
		p.computes = p.computes || c.Computes
	}
}

func (p *Program) file(c *Clause) {
	head := p.node(c.Head)
	head.Clauses = extend(head.Clauses, &head.clauses, c)
	for _, t := range c.Triggers() {
		p.node(t.Relation).add(Trigger{t, c})
	}
}

// mark tells what triggers a clause whether that is in its own stratum, and reports whether any is.
func (p *Program) mark(c *Clause) (recursive bool) {
	stratum := p.StratumOf(c)
	for _, t := range c.Triggers() {
		n := p.Node(t.Relation)
		if inner := n.Stratum == stratum; inner && !n.Inner {
			p.node(t.Relation).Inner = true
		} else if !inner && !n.Outer {
			p.node(t.Relation).Outer = true
		}
		recursive = recursive || n.Stratum == stratum
	}
	return recursive
}

// Upstream returns these relations and those that their rows could be derived from.
func (p *Program) Upstream(relations []intern.Relation) map[intern.Relation]bool {
	return graph.Reach(relations, func(relation intern.Relation) (sources []intern.Relation) {
		if n := p.Node(relation); n != nil {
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
