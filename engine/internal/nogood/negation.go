package nogood

import "github.com/tenet-kb/tenet/engine/internal/intern"

// negation finds (p t…) with (not (q t…)), where p is at or below q.
func (j *Judge) negation(shape intern.Shape) []finder {
	var finders []finder
	for _, opposite := range j.relations(j.Feeding(shape.Predicate, !shape.Denied), shape.Width, !shape.Denied) {
		route := Route{shape.Predicate, j.dict.Shape(opposite).Predicate}
		if shape.Denied {
			route = Route{route.Super, route.Sub}
		}
		grounds := Grounds{Routes: []Route{route}}
		finders = append(finders, func(f Fact) bool {
			other, found := j.member(opposite, f.Tuple)
			return !found || j.report("negation", grounds, f, other)
		})
	}
	return finders
}
