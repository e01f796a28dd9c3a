package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// length is a declaration of one.
type length struct {
	Fact
	n int
}

// arity finds a tuple that breaks its predicate's length, and lengths that disagree.
func (j *Judge) arity(shape intern.Shape) []finder {
	if shape.Denied {
		return nil
	}
	var finders []finder
	if mark, broken := j.brokenLength(shape); broken {
		finders = append(finders, func(f Fact) bool { return j.report("arity", j.under(mark, f), f) })
	}
	if name := j.dict.Text(shape.Predicate); name == vocab.Arity && shape.Width == 2 || vocab.LengthOf(name) != 0 && shape.Width == 1 {
		finders = append(finders, j.rivalLengths)
	}
	return finders
}

func (j *Judge) brokenLength(shape intern.Shape) (Fact, bool) {
	p := shape.Predicate
	for _, floor := range j.byContent(j.marks(vocab.ArityMin, 2, p)) {
		if n, ok := Count(&j.dict.Terms, floor.Tuple[1]); ok && shape.Width < n {
			return floor, true
		}
	}
	lengths := j.lengths(p)
	if len(lengths) == 0 {
		for _, above := range j.byName(j.Above(p))[1:] {
			lengths = append(lengths, j.lengths(above)...)
		}
	}
	variable := j.marks(vocab.VariableArity, 1, p)
	lengths = slices.DeleteFunc(lengths, func(l length) bool {
		return slices.ContainsFunc(variable, func(v Fact) bool { return j.Under(v.Tuple[0], l.Tuple[0]) })
	})
	if len(lengths) == 0 || slices.ContainsFunc(lengths, func(l length) bool { return l.n != lengths[0].n }) {
		return Fact{}, false
	}
	return lengths[0].Fact, lengths[0].n != shape.Width
}

// lengths lists those declared on p itself.
func (j *Judge) lengths(p intern.Term) []length {
	var found []length
	for _, declared := range j.declared(vocab.Arity, 2, p) {
		if n, ok := Count(&j.dict.Terms, declared.Tuple[1]); ok {
			found = append(found, length{declared, n})
		}
	}
	for _, name := range vocab.Lengths {
		for _, declared := range j.declared(name, 1, p) {
			found = append(found, length{declared, vocab.LengthOf(name)})
		}
	}
	return found
}

func (j *Judge) rivalLengths(f Fact) bool {
	p := f.Tuple[0]
	n, ok := vocab.LengthOf(j.dict.Text(j.predicate(f))), true
	if len(f.Tuple) == 2 {
		n, ok = Count(&j.dict.Terms, f.Tuple[1])
	}
	if !ok {
		return true
	}
	for _, q := range append(j.Above(p), j.Below(p)[1:]...) {
		route := Route{p, q}
		if !j.Under(p, q) {
			route = Route{q, p}
		}
		for _, rival := range j.lengths(q) {
			if rival.n != n && !j.report("arity", Grounds{Routes: []Route{route}}, f, rival.Fact) {
				return false
			}
		}
	}
	return true
}
