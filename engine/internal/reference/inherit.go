package reference

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func (w *world) inheriting() []string {
	var predicates []string
	for _, d := range w.facts.declared("transitiveInArg", "transitiveInArgInverse") {
		predicates = append(predicates, d.name(0))
	}
	slices.Sort(predicates)
	return slices.Compact(predicates)
}

func (w *world) inherit() {
	for _, p := range w.inheriting() {
		for _, claim := range w.below(w.facts, p) {
			for _, place := range w.carried(p, claim.args) {
				if w.level == monotonic || !w.other.undercuts(p, claim.args, place) {
					w.holds.add(positive(p, place...))
				}
			}
		}
	}
}

// carried lists from, and every place that p's declarations carry it to.
func (w *world) carried(p string, from tuple) []tuple {
	places := []tuple{from}
	for i, term := range from {
		before := places
		for _, moved := range w.links(p, i+1, term) {
			for _, place := range before {
				place = slices.Clone(place)
				place[i] = moved
				places = append(places, place)
			}
		}
	}
	return places
}

func (w *world) links(p string, position int, term sentence.Expr) tuple {
	var ends tuple
	for _, d := range w.facts.declared("transitiveInArg", "transitiveInArgInverse") {
		if d.name(0) != p || d.number(1) != position || (d.name(2) != "genl" && !w.facts.has(positive("transitive", d.args[2]))) {
			continue
		}
		for _, link := range w.pairs(node{predicate: d.name(2)}) {
			from, to := link[0], link[1]
			if d.predicate == "transitiveInArgInverse" {
				from, to = to, from
			}
			if from.Equal(term) && !slices.ContainsFunc(ends, to.Equal) {
				ends = append(ends, to)
			}
		}
	}
	return ends
}

// carries is true of everything in the missing bound before the monotonic world.
func (w *world) carries(p string, from, to tuple) bool {
	return w == nil || slices.ContainsFunc(w.carried(p, from), func(place tuple) bool { return same(place, to) })
}

// opposed lists the tuples of p that the fact a opposes.
func (w *world) opposed(p string, a atom) []tuple {
	if a.denied && w.under(p, a.predicate) {
		return []tuple{a.args}
	}
	for _, d := range w.facts.declared("asymmetric") {
		if !a.denied && len(a.args) == 2 && !a.args[0].Equal(a.args[1]) && w.under(p, d.name(0)) && w.under(a.predicate, d.name(0)) {
			return []tuple{{a.args[1], a.args[0]}}
		}
	}
	return nil
}

func (w *world) undercuts(p string, claim, place tuple) bool {
	for _, a := range w.facts.list {
		for _, opposed := range w.opposed(p, a) {
			if w.carries(p, opposed, place) && (w.carries(p, claim, opposed) || !w.other.carries(p, opposed, claim)) {
				return true
			}
		}
	}
	return false
}

func (j *judge) inherited() {
	known := j.monotonic
	for _, p := range known.inheriting() {
		for _, claim := range known.below(known.facts, p) {
			for _, a := range j.candidates.list {
				for _, opposed := range j.opposed(p, a) {
					if !same(opposed, claim.args) && known.carries(p, claim.args, opposed) {
						j.convict("inherited", claim, a)
					}
				}
			}
		}
	}
}
