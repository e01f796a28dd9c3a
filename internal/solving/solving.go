// Package solving runs solves as the operator has chosen: with which solver, and for how long.
package solving

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"time"

	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/solver"
	"github.com/tenet-kb/tenet/transport"
)

// DefaultBudget is how long one solve may take, unless Options say otherwise.
const DefaultBudget = 10 * time.Second

// running bounds the solves of one process, and so their memory.
var running = make(chan struct{}, 4)

// Options say how to solve. The zero value uses the built-in solver and DefaultBudget.
type Options struct {
	Solver problem.Solver
	Budget time.Duration
}

// AddFlags adds --solver and --solve-budget.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.Func("solver", "`name` of what resolves dilemmas: builtin (the default), clingo, or the path of a clingo", func(name string) error {
		if o.Solver = (solver.SAT{}); name == "builtin" {
			return nil
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return errors.New("there is no such program: install clingo, or use builtin")
		}
		o.Solver = solver.Clingo{Path: path}
		return nil
	})
	flags.Func("solve-budget", "`duration` after which a solve stops and says so (default "+DefaultBudget.String()+")", func(text string) (err error) {
		if o.Budget, err = time.ParseDuration(text); err != nil || o.Budget <= 0 {
			return errors.New("give a time above zero, such as 30s")
		}
		return nil
	})
}

// Query answers any query, with the solver if it needs one.
func (o Options) Query(ctx context.Context, reader *engine.Reader, body sentence.Expr) (*engine.Answers, error) {
	if !engine.NeedsSolver(body) {
		return reader.Query(body)
	}
	return within(ctx, o, func(ctx context.Context, s problem.Solver) (*engine.Answers, error) {
		return reader.Solve(ctx, s, body)
	})
}

// Count counts the answers to any query.
func (o Options) Count(ctx context.Context, reader *engine.Reader, body sentence.Expr) (int, error) {
	if !engine.NeedsSolver(body) {
		return reader.Count(body)
	}
	answers, err := o.Query(ctx, reader, body)
	if err != nil {
		return 0, err
	}
	return answers.Len(), nil
}

// Resolve solves all of a reader's dilemmas.
func (o Options) Resolve(ctx context.Context, reader *engine.Reader) (engine.Resolution, error) {
	return within(ctx, o, reader.Resolve)
}

// within waits for a turn, for no longer than a budget, and then solves within another.
func within[T any](ctx context.Context, o Options, solve func(context.Context, problem.Solver) (T, error)) (none T, err error) {
	budget := cmp.Or(o.Budget, DefaultBudget)
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return none, ctx.Err()
	case <-time.After(max(budget, time.Second)):
		return none, transport.Errorf(transport.CodeOverloaded, "%d other solves are running: try again", cap(running))
	}
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	return solve(ctx, cmp.Or[problem.Solver](o.Solver, solver.SAT{}))
}
