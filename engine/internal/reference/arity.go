package reference

import (
	"slices"
	"strings"
)

type length struct {
	atom
	terms int
}

func (w *world) lengths() []length {
	var all []length
	for _, d := range w.facts.declared("arity") {
		all = append(all, length{d, d.number(1)})
	}
	for i, word := range strings.Fields("unary binary ternary") {
		for _, d := range w.facts.declared(word, word+"_predicate", word+"_function") {
			all = append(all, length{d, i + 1})
		}
	}
	return all
}

func (j *judge) arity() {
	lengths, rivals := j.lengths(), j.absent.lengths()
	for _, a := range j.candidates.list {
		short := func(d atom) bool { return j.under(a.predicate, d.name(0)) && len(a.args) < d.number(1) }
		broken := func(l length) bool { return len(a.args) != l.terms && j.binds(l, a.predicate, rivals) }
		if !a.denied && (slices.ContainsFunc(j.facts.declared("arityMin"), short) || slices.ContainsFunc(lengths, broken)) {
			j.convict("arity", a)
		}
	}
	for _, sub := range lengths {
		for _, super := range lengths {
			if sub.terms != super.terms && j.under(sub.name(0), super.name(0)) {
				j.convict("arity", sub.atom, super.atom)
			}
		}
	}
}

// binds reports whether l is p's length: p's own lengths agree on it or, if p has none, those that reach it.
func (j *judge) binds(l length, p string, rivals []length) bool {
	own := l.name(0) == p
	return j.reaches(l, p, j.absent) && !slices.ContainsFunc(rivals, func(rival length) bool {
		return rival.terms != l.terms && (rival.name(0) == p || rival.name(0) == l.name(0) || (!own && j.absent.reaches(rival, p, j.world)))
	})
}

// reaches reports whether l is declared at or above p, with no variable_arity on the way.
func (w *world) reaches(l length, p string, absent *world) bool {
	return w.under(p, l.name(0)) && !slices.ContainsFunc(absent.facts.declared("variable_arity"), func(d atom) bool {
		atAnEnd := d.name(0) == p || d.name(0) == l.name(0) // then the path that brings l passes it
		return atAnEnd || absent.under(p, d.name(0)) && absent.under(d.name(0), l.name(0))
	})
}
