package solver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gophersat "github.com/crillab/gophersat/solver"

	"github.com/tenet-kb/tenet/engine/problem"
)

// turn admits one search at a time, since gophersat builds every learnt clause in one global buffer.
var turn = make(chan struct{}, 1)

// firstSlice is how long a search keeps the turn. One that needs longer begins again with
// twice as long, so that an easy problem need not wait for the whole of a hard one.
const firstSlice = 250 * time.Millisecond

// satisfy returns a model indexed by variable, or nil if there is none. It uses only plain clauses and a fresh
// solver each time: the library's assumptions forget unit clauses, and its optimiser cannot be stopped.
func satisfy(ctx context.Context, variables int, clauses [][]int) ([]bool, error) {
	if slices.ContainsFunc(clauses, func(clause []int) bool { return len(clause) == 0 }) {
		return nil, nil
	}
	for slice := firstSlice; ctx.Err() == nil; slice *= 2 {
		select {
		case turn <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		model, err := searchFor(ctx, slice, variables, clauses)
		<-turn
		if errors.Is(err, errInterrupted) {
			continue
		}
		if model != nil && slices.ContainsFunc(clauses, func(clause []int) bool { return problem.Count(clause, model) == 0 }) {
			return nil, errors.New("the SAT library gave a model that breaks a clause")
		}
		return model, err
	}
	return nil, ctx.Err()
}

var errInterrupted = errors.New("the search was interrupted")

// searchFor runs the library, which has no way to be told to stop. But it reports each clause that it
// learns on a channel, so it is handed a closed one, and the panic ends the search.
func searchFor(ctx context.Context, slice time.Duration, variables int, clauses [][]int) (model []bool, err error) {
	s := gophersat.New(gophersat.ParseSliceNb(clauses, variables))
	learnt := make(chan string, 64)
	s.Certified, s.CertChan = true, learnt
	ctx, cancel := context.WithTimeout(ctx, slice)
	defer cancel()
	go func() {
		defer close(learnt)
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the SAT library failed: %v", cause)
			}
		}()
		if s.Solve() == gophersat.Sat {
			model = append([]bool{false}, s.Model()...)
		}
	}()
	interrupted := false
	for range learnt {
		if !interrupted && ctx.Err() != nil {
			interrupted = true
			interrupt(s)
		}
	}
	if err != nil && interrupted {
		return nil, errInterrupted
	}
	return model, err
}

// interrupt writes one word that the search reads. It sees either channel, and the closed one
// once the open one has been read from again, so the race is harmless.
//
//go:norace
func interrupt(s *gophersat.Solver) { s.CertChan = closed }

var closed = func() chan string {
	c := make(chan string)
	close(c)
	return c
}()
