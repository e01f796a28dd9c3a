package nogood

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

const (
	first  = table.Columns(1)
	second = table.Columns(2)
	both   = first | second
)

// order finds the breaches of asymmetric, anti_symmetric, irreflexive and anti_transitive.
func (j *Judge) order(shape intern.Shape) []finder {
	if shape.Denied || shape.Width != 2 {
		return nil
	}
	var finders []finder
	for _, kind := range [...]string{vocab.Asymmetric, vocab.AntiSymmetric} {
		for _, mark := range j.marks(kind, 1, shape.Predicate) {
			finders = append(finders, j.converses(kind, mark))
		}
	}
	for _, mark := range j.marks(vocab.Irreflexive, 1, shape.Predicate) {
		finders = append(finders, func(f Fact) bool {
			return f.Tuple[0] != f.Tuple[1] || j.report("irreflexive", j.under(mark, f), f)
		})
	}
	for _, mark := range j.marks(vocab.AntiTransitive, 1, shape.Predicate) {
		finders = append(finders, j.triangles(mark))
	}
	return finders
}

func (j *Judge) converses(kind string, mark Fact) finder {
	relations := j.relations(j.Below(mark.Tuple[0]), 2, false)
	return func(f Fact) bool {
		a, b := f.Tuple[0], f.Tuple[1]
		if same(a, b) {
			return true
		}
		for _, relation := range relations {
			other, found := j.member(relation, []intern.Term{b, a})
			if !found {
				continue
			}
			if kind == vocab.AntiSymmetric {
				j.found.Differ = [2]intern.Term{a, b}
			}
			if !j.report(kind, j.under(mark, f, other), f, other) {
				return false
			}
		}
		return true
	}
}

// same reports whether two terms are known to be one. A search that tells where it looks may give 0 for any term.
func same(a, b intern.Term) bool { return a == b && a != 0 }

// triangles finds (p a b), (p b c), (p a c), with the fact asked about as each side in turn.
func (j *Judge) triangles(mark Fact) finder {
	relations := j.relations(j.Below(mark.Tuple[0]), 2, false)
	return func(f Fact) bool {
		x, y := f.Tuple[0], f.Tuple[1]
		closes := func(side Fact, z intern.Term, last ...intern.Term) bool {
			if x == y && y == z {
				return true
			}
			for third := range j.members(f, relations, both, last) {
				if !j.report("anti_transitive", j.under(mark, f, side, third), f, side, third) {
					return false
				}
			}
			return true
		}
		for side := range j.members(f, relations, first, []intern.Term{y}) {
			if c := side.Tuple[1]; !closes(side, c, x, c) {
				return false
			}
		}
		for side := range j.members(f, relations, second, []intern.Term{0, x}) {
			if a := side.Tuple[0]; !closes(side, a, a, y) {
				return false
			}
		}
		for side := range j.members(f, relations, first, []intern.Term{x}) {
			if b := side.Tuple[1]; !closes(side, b, b, y) {
				return false
			}
		}
		return true
	}
}
