package solver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-air/gini"
	"github.com/go-air/gini/z"

	"github.com/tenet-kb/tenet/engine/problem"
)

// stint is how long the library searches before the context is looked at again. It keeps what it has learnt.
const stint = 50 * time.Millisecond

// The library's verdicts.
const (
	undecided   = 0
	satisfiable = 1
)

// oracle answers a series of questions about one growing formula.
type oracle struct {
	library *gini.Gini
	// told counts the formula's clauses that the library has.
	told int
}

func newOracle() *oracle { return &oracle{library: gini.New()} }

// satisfy returns a model, indexed by variable, in which the assumed literals hold, or nil if there is none.
// The formula itself must have a model.
func (o *oracle) satisfy(ctx context.Context, f *formula, assumed []int) ([]bool, error) {
	for ; o.told < len(f.clauses); o.told++ {
		for _, l := range f.clauses[o.told] {
			o.library.Add(z.Dimacs2Lit(l))
		}
		o.library.Add(z.LitNull)
	}
	verdict := undecided
	for verdict == undecided {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, l := range assumed {
			o.library.Assume(z.Dimacs2Lit(l))
		}
		verdict = o.library.Try(stint)
	}
	if verdict != satisfiable {
		return nil, nil
	}
	model := make([]bool, f.variables+1)
	for v := z.Var(1); v <= o.library.MaxVar(); v++ {
		model[v] = o.library.Value(v.Pos())
	}
	broken := func(clause []int) bool { return problem.Count(clause, model) == 0 }
	if slices.ContainsFunc(f.clauses, broken) || problem.Count(assumed, model) < len(assumed) {
		return nil, errors.New("the SAT library gave a model that breaks a clause")
	}
	return model, nil
}
