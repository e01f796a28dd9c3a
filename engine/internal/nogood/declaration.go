package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// declaration finds the declarations that the taxonomy, or another of them, belies.
func (j *Judge) declaration(shape intern.Shape) []finder {
	if shape.Denied {
		return nil
	}
	switch name := j.dict.Text(shape.Predicate); {
	case name == vocab.Disjoint && shape.Width == 2:
		return []finder{j.ofRelated, j.coversBelied}
	case name == vocab.Orthogonal && shape.Width == 2:
		return []finder{j.ofRelated, j.ofApart}
	case (name == vocab.Covering || name == vocab.Partition) && shape.Width > 1:
		return []finder{j.partsDisjoint}
	}
	return nil
}

func (j *Judge) ofRelated(f Fact) bool {
	for _, route := range [...]Route{{f.Tuple[0], f.Tuple[1]}, {f.Tuple[1], f.Tuple[0]}} {
		if j.Under(route.Sub, route.Super) {
			return j.report("declaration", Grounds{Routes: []Route{route}}, f)
		}
	}
	return true
}

func (j *Judge) ofApart(f Fact) bool {
	grounds := j.heldApart(f.Tuple[0], f.Tuple[1])
	return grounds == nil || j.report("declaration", *grounds, f)
}

func (j *Judge) coversBelied(disjoint Fact) bool {
	for i, part := range disjoint.Tuple {
		for _, cover := range j.wholes(part, vocab.Covering, vocab.Partition) {
			if cover.Tuple[0] == disjoint.Tuple[1-i] && !j.report("declaration", Grounds{}, disjoint, cover) {
				return false
			}
		}
	}
	return true
}

func (j *Judge) partsDisjoint(cover Fact) bool {
	return !slices.ContainsFunc(cover.Tuple[1:], func(part intern.Term) bool {
		return slices.ContainsFunc(j.either(vocab.Disjoint, cover.Tuple[0], part), func(disjoint Fact) bool {
			return !j.report("declaration", Grounds{}, cover, disjoint)
		})
	})
}
