package engine

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MergedByMarks reports whether some of the reader's merges come of a mark, such as functional, and are not stated.
func (r *Reader) MergedByMarks() bool { return r.model.Tables.Get(r.model.Dict.Witnesses).Len() > 0 }

// StatedWith returns a fact or a denial of a predicate, stated in any context, that has one of these terms in a position from 1.
// It passes over those that are not wanted.
func (v *Value) StatedWith(predicate string, position int, terms []sentence.Expr, wanted func(Premise) bool) (_ Premise, found bool) {
	name := v.dict.FindSymbol(predicate)
	var known []intern.Term
	for _, e := range terms {
		if term := v.dict.Find(e); term != 0 {
			known = append(known, term)
		}
	}
	for p := range v.store.With(position-1, known, func(relation intern.Relation) bool {
		shape := v.dict.Shape(relation)
		return shape.Kind == intern.Fact && shape.Predicate == name && shape.Extra == 0 && shape.Width >= position
	}) {
		if stated := spell(v.dict, p); wanted(stated) {
			return stated, true
		}
	}
	return Premise{}, false
}
