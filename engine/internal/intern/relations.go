package intern

import (
	"slices"
	"sync"
)

// Relation is the number of a Shape. No relation is 0, so 0 names a table that is always empty.
type Relation uint32

// Kind says what a relation's rows mean.
type Kind uint8

// The kinds of relation. Most are about the tuples of one predicate, polarity and length.
const (
	Fact      Kind = iota // supported facts; among premises, Extra counts the excepts around them
	Rule                  // premises (rule, spelling), under Extra excepts
	Stated                // the premises that a reader sees, under its representatives
	Hidden                // what an except in force names
	Respelled             // (tuple, relation, tuple as written) for the premises that a merge rewrites
	Contested             // members of a standing report: Monotonic in a conflict, else Default
	Reading               // everything that matches a goal, kept only for the goals of rules
	Path                  // the transitive closure of genl or genlCx
	Edge                  // the facts of a transitive predicate that do not rest on its transitivity
	Part                  // (part, whole, parts…) for each part of a covering, separating or partition
	Carried               // (claim, tuple) where inheritance carries one to the other
	Opposed               // the same, from a tuple that a fact opposes
	Inherited             // inherited readings that are not undercut
	Generated             // matches of the body Extra levels down in the generator spelled Predicate
	Possible              // relation Extra as it would be with no guard and no defeat
	Offered               // boundary literals that hold only through something private
	Concluded             // conclusions of backward rules, for one query
	Demanded              // what one query asks of backward rules; Extra tells the askers apart
	Member                // (x, type) for each unary fact
	Rules                 // the rules in force, each with its spelling as label
	Represent             // merged symbols, each with its representative as label
	Link                  // (a, b, cause): why two symbols are merged, both ways round
	Witness               // (hash, a, b, cause): a premise or symbol that a derived link rests on
)

// Shape identifies a relation.
type Shape struct {
	Kind      Kind
	Denied    bool
	Width     int
	Predicate Term
	Extra     uint32
}

// As returns the relation of another kind about the same tuples.
func (s Shape) As(kind Kind) Shape {
	s.Kind, s.Extra = kind, 0
	return s
}

// Relations numbers shapes. It is safe for concurrent use.
type Relations struct {
	mu      sync.RWMutex
	numbers map[Shape]Relation
	shapes  []Shape
	facts   map[Term][]Relation
}

// Lookup returns the number of a shape, or 0 if it has none.
func (r *Relations) Lookup(shape Shape) Relation {
	r.mu.RLock()
	relation := r.numbers[shape]
	r.mu.RUnlock()
	return relation
}

// Relation returns the number of a shape, giving it one if need be.
func (r *Relations) Relation(shape Shape) Relation {
	if relation := r.Lookup(shape); relation != 0 {
		return relation
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if relation := r.numbers[shape]; relation != 0 {
		return relation
	}
	if r.numbers == nil {
		r.numbers, r.facts = map[Shape]Relation{}, map[Term][]Relation{}
	}
	r.shapes = append(r.shapes, shape)
	relation := Relation(len(r.shapes))
	r.numbers[shape] = relation
	if shape.Kind == Fact && shape.Extra == 0 {
		r.facts[shape.Predicate] = append(r.facts[shape.Predicate], relation)
	}
	return relation
}

// Shape is the inverse of Relation.
func (r *Relations) Shape(relation Relation) Shape {
	r.mu.RLock()
	shape := r.shapes[relation-1]
	r.mu.RUnlock()
	return shape
}

// FactsOf lists the fact relations that any value has had for a predicate, at every length and polarity.
func (r *Relations) FactsOf(predicate Term) []Relation {
	r.mu.RLock()
	relations := slices.Clip(r.facts[predicate])
	r.mu.RUnlock()
	return relations
}
