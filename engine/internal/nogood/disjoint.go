package nogood

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// disjoint finds (a x) with (b x), where a and b are held apart.
func (j *Judge) disjoint(shape intern.Shape) []finder {
	if shape.Denied || shape.Width != 1 || !slices.ContainsFunc(j.Above(shape.Predicate), j.separated) {
		return nil
	}
	return []finder{func(f Fact) bool {
		for membership := range j.facts.Get(j.dict.Members).Prefixed(f.Tuple[0]) {
			if membership[1] == shape.Predicate {
				continue
			}
			grounds := j.heldApart(shape.Predicate, membership[1])
			if grounds == nil {
				continue
			}
			other, found := j.member(j.dict.Lookup(intern.Shape{Predicate: membership[1], Width: 1}), f.Tuple)
			if found && !j.report("disjoint", *grounds, f, other) {
				return false
			}
		}
		return true
	}}
}

// separated reports whether some mark could hold a type, or those below it, apart from another.
func (j *Judge) separated(t intern.Term) bool {
	for column := range 2 {
		for range j.grounds.Get(j.dict.Named(vocab.Disjoint, 2)).With(column, t) {
			return true
		}
	}
	return len(j.declared(vocab.SiblingDisjoint, 1, t)) > 0 || len(j.wholes(t, vocab.Separating, vocab.Partition)) > 0 || len(j.metatypes(t)) > 0
}

// Apart reports whether nothing can be of both types.
func (j *Judge) Apart(a, b intern.Term) bool { return j.heldApart(a, b) != nil }

// heldApart returns the grounds on which a type at or above a is apart from one at or above b, or nil.
func (j *Judge) heldApart(a, b intern.Term) *Grounds {
	if grounds, known := j.apart[[2]intern.Term{a, b}]; known {
		return grounds
	}
	var found *Grounds
	aboveB := j.byName(j.Above(b))
search:
	for _, x := range j.byName(j.Above(a)) {
		for _, y := range aboveB {
			if grounds, apart := j.areApart(x, y); apart {
				found = new(grounds.via(Route{a, x}, Route{b, y}))
				break search
			}
		}
	}
	if j.apart == nil {
		j.apart = map[[2]intern.Term]*Grounds{}
	}
	j.apart[[2]intern.Term{a, b}] = found
	return found
}

func (j *Judge) areApart(a, b intern.Term) (Grounds, bool) {
	if stated := j.either(vocab.Disjoint, a, b); stated != nil {
		return Grounds{Declarations: stated[:1]}, true
	}
	if a == b {
		return Grounds{}, false
	}
	grounds, apart := j.siblings(a, b)
	return grounds, apart && !j.lifted(a, b)
}

// siblings finds the three ways of being apart that an exception lifts.
func (j *Judge) siblings(a, b intern.Term) (Grounds, bool) {
	for _, whole := range j.byContent(j.wholes(a, vocab.Separating, vocab.Partition)) {
		if slices.Contains(whole.Tuple[1:], b) {
			return Grounds{Declarations: []Fact{whole}}, true
		}
	}
	for _, ofA := range j.metatypes(a) {
		for _, ofB := range j.metatypes(b) {
			if ofA.Declarations[0].Is(ofB.Declarations[0]) {
				return Grounds{Declarations: append(ofA.Declarations, ofB.Declarations[1]), Routes: append(ofA.Routes, ofB.Routes...)}, true
			}
		}
	}
	for _, mark := range j.byContent(j.marks(vocab.SiblingDisjoint, 1, a)) {
		if parent := mark.Tuple[0]; j.Under(b, parent) && !j.Related(a, b) {
			return Grounds{Declarations: []Fact{mark}, Routes: []Route{{a, parent}, {b, parent}}}, true
		}
	}
	return Grounds{}, false
}

func (j *Judge) lifted(a, b intern.Term) bool {
	if j.grounds.Get(j.dict.Named(vocab.SiblingDisjointException, 2)).Len() == 0 {
		return false
	}
	aboveB := j.Above(b)
	for _, x := range j.Above(a) {
		for _, y := range aboveB {
			if j.either(vocab.SiblingDisjointException, x, y) != nil {
				return true
			}
		}
	}
	return false
}

// either lists the believed (name a b) and (name b a).
func (j *Judge) either(name string, a, b intern.Term) []Fact {
	return append(j.declared(name, 2, a, b), j.declared(name, 2, b, a)...)
}

// IsMetatype reports whether the facts of a shape hold the types that they name apart.
func (j *Judge) IsMetatype(shape intern.Shape) bool {
	return shape.Width == 1 && !shape.Denied && len(j.marks(vocab.DisjointMetatype, 1, shape.Predicate)) > 0
}

// metatypes lists, for each disjoint metatype that t belongs to, its mark and then the membership.
func (j *Judge) metatypes(t intern.Term) []Grounds {
	var found []Grounds
	for _, mark := range j.byContent(j.declared(vocab.DisjointMetatype, 1)) {
		for _, m := range j.byName(j.Below(mark.Tuple[0])) {
			membership := Fact{Relation: j.dict.Lookup(intern.Shape{Predicate: m, Width: 1}), Tuple: []intern.Term{t}}
			if membership.Label = j.grounds.Get(membership.Relation).Get(membership.Tuple); membership.Label < table.Defeated {
				found = append(found, Grounds{Declarations: []Fact{mark, membership}, Routes: []Route{{m, mark.Tuple[0]}}})
			}
		}
	}
	return found
}

// wholes lists the believed declarations with these names that have t as a part.
func (j *Judge) wholes(t intern.Term, names ...string) []Fact {
	var found []Fact
	for _, name := range names {
		for _, relation := range j.dict.FactsOf(j.dict.FindSymbol(name)) {
			shape := j.dict.Shape(relation).As(intern.Part)
			shape.Width++
			for row, label := range j.grounds.Get(j.dict.Lookup(shape)).Prefixed(t) {
				found = append(found, Fact{Relation: relation, Tuple: slices.Clone(row[1:]), Label: label})
			}
		}
	}
	return found
}

// byContent orders declarations of which only the first that fits is reported.
func (j *Judge) byContent(facts []Fact) []Fact {
	slices.SortFunc(facts, func(a, b Fact) int {
		return cmp.Or(j.dict.Compare(j.predicate(a), j.predicate(b)), slices.CompareFunc(a.Tuple, b.Tuple, j.dict.Compare))
	})
	return facts
}

// byName orders all but the first, so that the grounds reported do not depend on arrival order.
func (j *Judge) byName(terms []intern.Term) []intern.Term {
	slices.SortFunc(terms[1:], j.dict.Compare)
	return terms
}
