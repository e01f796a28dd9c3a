package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Opposer is a relation whose facts oppose a predicate's tuples: as denials or, with a Mark, as converses.
type Opposer struct {
	Relation intern.Relation
	Mark     Fact
}

// Turn maps a tuple to the row that opposes it, and that row back to the tuple.
func (o Opposer) Turn(tuple []intern.Term) ([]intern.Term, bool) {
	if o.Mark.Relation == 0 {
		return tuple, true
	}
	return []intern.Term{tuple[1], tuple[0]}, !same(tuple[0], tuple[1])
}

// Opposers lists the relations whose facts oppose the tuples of p.
func (j *Judge) Opposers(p intern.Term, width int) []Opposer {
	var found []Opposer
	for _, denial := range j.relations(j.Above(p), width, true) {
		found = append(found, Opposer{Relation: denial})
	}
	if width == 2 {
		for _, mark := range j.marks(vocab.Asymmetric, 1, p) {
			for _, converse := range j.relations(j.Below(mark.Tuple[0]), 2, false) {
				found = append(found, Opposer{Relation: converse, Mark: mark})
			}
		}
	}
	return found
}

// inheritance is what the inherited nogoods of one predicate are found from.
type inheritance struct {
	predicate intern.Term
	carried   intern.Relation
	claims    []intern.Relation
	opposers  []Opposer
	grounds   Grounds
}

// inherited finds the claim of a monotonic inherited reading, with a fact that opposes the reading.
func (j *Judge) inherited(shape intern.Shape) []finder {
	var finders []finder
	for _, in := range j.inheritances(shape) {
		if !shape.Denied && j.Route(shape.Predicate, in.predicate) < table.Default {
			finders = append(finders, func(f Fact) bool { return j.opposing(in, f) })
		}
		for _, opposer := range in.opposers {
			if j.dict.Shape(opposer.Relation) == shape {
				finders = append(finders, func(f Fact) bool { return j.claiming(in, opposer, f) })
			}
		}
	}
	return finders
}

// inheritances lists those that the relation's facts could be claims of, or oppose.
func (j *Judge) inheritances(shape intern.Shape) []*inheritance {
	var found []*inheritance
	for _, mark := range append(j.declared(vocab.TransitiveInArg, 3), j.declared(vocab.TransitiveInArgInverse, 3)...) {
		p := mark.Tuple[0]
		at := slices.IndexFunc(found, func(in *inheritance) bool { return in.predicate == p })
		if at >= 0 {
			found[at].grounds.Declarations = append(found[at].grounds.Declarations, mark)
			continue
		}
		carried := j.dict.Lookup(intern.Shape{Kind: intern.Carried, Predicate: p, Width: 2 * shape.Width})
		if j.facts.Get(carried) == nil || !j.Related(shape.Predicate, p) && len(j.marks(vocab.Asymmetric, 1, p)) == 0 {
			continue
		}
		known := slices.DeleteFunc(j.Below(p), func(q intern.Term) bool { return j.Route(q, p) >= table.Default })
		found = append(found, &inheritance{
			predicate: p, carried: carried, claims: j.relations(known, shape.Width, false),
			opposers: j.Opposers(p, shape.Width), grounds: Grounds{Declarations: []Fact{mark}},
		})
	}
	return found
}

func (j *Judge) opposing(in *inheritance, claim Fact) bool {
	if claim.Label >= table.Default {
		return true
	}
	for row, label := range j.facts.Get(in.carried).Prefixed(claim.Tuple...) {
		place := row[len(claim.Tuple):]
		if label >= table.Default || slices.Equal(place, claim.Tuple) {
			continue
		}
		for _, opposer := range in.opposers {
			tuple, opposes := opposer.Turn(place)
			if other, found := j.member(opposer.Relation, tuple); opposes && found &&
				!j.report("inherited", j.carrying(in, opposer, claim, other), claim, other) {
				return false
			}
		}
	}
	return true
}

func (j *Judge) claiming(in *inheritance, opposer Opposer, f Fact) bool {
	place, opposes := opposer.Turn(f.Tuple)
	if !opposes {
		return true
	}
	width := len(place)
	for row, label := range j.facts.Get(in.carried).Ending(place) {
		if label >= table.Default || slices.Equal(row[:width], place) {
			continue
		}
		for _, relation := range in.claims {
			if claim, found := j.member(relation, row[:width]); found && claim.Label < table.Default &&
				!j.report("inherited", j.carrying(in, opposer, claim, f), f, claim) {
				return false
			}
		}
	}
	return true
}

func (j *Judge) carrying(in *inheritance, opposer Opposer, claim, other Fact) Grounds {
	grounds := in.grounds.via(Route{j.predicate(claim), in.predicate})
	if opposer.Mark.Relation == 0 {
		return grounds.via(Route{in.predicate, j.predicate(other)})
	}
	marked := opposer.Mark.Tuple[0]
	grounds.Declarations = append(slices.Clone(grounds.Declarations), opposer.Mark)
	return grounds.via(Route{in.predicate, marked}, Route{j.predicate(other), marked})
}
