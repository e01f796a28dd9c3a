package reference

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxOpenTuples bounds the undecided matches of an aggregate, since every subset of them is tried.
const maxOpenTuples = 8

// aggregate lists the values that g has in this bound. A lower bound has one
// only once every match is decided; an upper bound has each that could come about.
func (w *world) aggregate(g form.Goal, m match) tuple {
	if w.outlook != lenient {
		return w.unsureAggregate(g, m)
	}
	lower, upper := w.other.other, w.other
	if w.level == possible {
		if lower, upper = upper, lower; upper == nil {
			upper = w
		}
	}
	sure := lower.tuples(g, m)
	open := slices.DeleteFunc(upper.tuples(g, m), func(t sentence.Expr) bool { return slices.ContainsFunc(sure, t.Equal) })
	if len(open) > 0 && w.level != possible {
		return nil
	}
	if len(open) > maxOpenTuples {
		w.tooLarge = true
		return nil
	}
	subsets := []tuple{sure}
	for _, t := range open {
		for _, subset := range subsets {
			subsets = append(subsets, append(slices.Clone(subset), t))
		}
	}
	var values tuple
	for _, subset := range subsets {
		if value, ok := reduce(g.Operator, subset).Lenient().Term(); ok {
			values = append(values, value)
		}
	}
	return distinct(values)
}

// unsureAggregate has a value that is not known if any match is unsure, or any operand is bad.
func (w *world) unsureAggregate(g form.Goal, m match) tuple {
	lower, upper := w.other.other, w.other
	if w.outlook == hopeful {
		lower, upper = upper, cmp.Or(lower, w)
	}
	sure := lower.tuples(g, m)
	value := reduce(g.Operator, sure)
	if value.Fault() != nil || len(upper.tuples(g, m)) > len(sure) {
		return map[outlook]tuple{hopeful: {blank}}[w.outlook]
	}
	if term, ok := value.Term(); ok {
		return tuple{term}
	}
	return nil
}

// tuples lists the distinct values of g's value and keys, each as a list.
func (w *world) tuples(g form.Goal, m match) tuple {
	var all tuple
	for _, found := range w.solve(g.Goals[0], m) {
		all = append(all, sentence.List(found.fill(g.Terms)...))
	}
	return distinct(all)
}

func reduce(operator string, tuples tuple) expr.Value {
	var values []expr.Value
	for _, t := range tuples {
		values = append(values, expr.Eval(t.Items()[0]))
	}
	return expr.Reduce(operator, values)
}
