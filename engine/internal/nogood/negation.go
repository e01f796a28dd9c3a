package nogood

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// negation finds (p t…) with (not (q t…)), where p is at or below q.
func (j *Judge) negation(shape intern.Shape) []finder {
	var finders []finder
	for _, opposite := range j.opposites(shape) {
		route := Route{shape.Predicate, j.dict.Shape(opposite).Predicate}
		if shape.Denied {
			route = Route{route.Super, route.Sub}
		}
		grounds := Grounds{Routes: []Route{route}}
		var cursor tree.Cursor // candidates come in order, and most have no opposite
		finders = append(finders, func(f Fact) bool {
			if j.Looked == nil { // otherwise a lookup that finds nothing must be told of too
				if _, present := cursor.Find(j.facts.Get(opposite).Index(0), f.Tuple); !present {
					j.Steps++
					return true
				}
			}
			other, found := j.member(opposite, f.Tuple)
			return !found || j.report("negation", grounds, f, other)
		})
	}
	return finders
}

func (j *Judge) opposites(shape intern.Shape) []intern.Relation {
	return j.relations(j.Feeding(shape.Predicate, !shape.Denied), shape.Width, !shape.Denied)
}

// RivalsFromOpposites visits the members of all a relation's nogoods, and perhaps others, if its only
// nogoods are negations and its opposites have fewer than most rows. It reports whether it did.
// A load of millions of facts beside a few denials is then judged from the denials.
func (j *Judge) RivalsFromOpposites(relation intern.Relation, most int, visit func(Fact)) bool {
	if most < crowded {
		return false
	}
	opposites := j.opposites(j.dict.Shape(relation))
	for _, opposite := range opposites {
		most -= j.facts.Get(opposite).Len()
	}
	if most <= 0 || len(opposites) != len(j.findersOf(relation)) {
		return false
	}
	for _, opposite := range opposites {
		for tuple, label := range j.facts.Get(opposite).Prefixed() {
			if own := j.facts.Get(relation).Get(tuple); own != table.Absent {
				visit(Fact{Relation: opposite, Tuple: tuple, Label: label})
				visit(Fact{Relation: relation, Tuple: tuple, Label: own})
			}
			j.Steps++
		}
	}
	return true
}
