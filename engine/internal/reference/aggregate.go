package reference

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxOpenTuples bounds the undecided matches of an aggregate, since every subset of them is tried.
const maxOpenTuples = 8

// aggregate lists the values that g has in this bound. A lower bound has one
// only once every match is decided; an upper bound has each that could come about.
func (w *world) aggregate(g form.Goal, m match) tuple {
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
		if value, ok := reduce(g.Operator, subset); ok {
			values = append(values, value)
		}
	}
	return distinct(values)
}

// tuples lists the distinct values of g's value and keys, each as a list.
func (w *world) tuples(g form.Goal, m match) tuple {
	var all tuple
	for _, found := range w.solve(g.Goals[0], m) {
		all = append(all, sentence.List(found.fill(g.Terms)...))
	}
	return distinct(all)
}

func reduce(operator string, tuples tuple) (sentence.Expr, bool) {
	count := sentence.Int(int64(len(tuples)))
	values := make(tuple, 0, len(tuples)+1)
	for _, t := range tuples {
		values = append(values, t.Items()[0])
	}
	switch operator {
	case "agg/count":
		return count, true
	case "agg/sum":
		return arith.Apply("+", append(values, sentence.Int(0)))
	case "agg/avg":
		sum, _ := arith.Apply("+", values)
		return arith.Apply("/", tuple{sum, count})
	}
	test := map[string]string{"agg/min": "lessThanOrEqualTo", "agg/max": "greaterThanOrEqualTo"}[operator]
	for _, best := range distinct(values) {
		if !slices.ContainsFunc(values, func(v sentence.Expr) bool { return !inOrder(test, tuple{best, v}) }) {
			return best, true
		}
	}
	return sentence.Expr{}, false
}
