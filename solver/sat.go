// Package solver finds the cheapest models of the problems that the engine states. SAT needs nothing
// installed; Clingo runs that program. Both are exact, and so give the same answers.
package solver

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine/problem"
)

// SAT solves by a series of questions to a SAT library. The zero value is ready to use.
type SAT struct{}

// Solve implements problem.Solver.
func (SAT) Solve(ctx context.Context, p *problem.Problem) (problem.Solution, error) {
	s := &search{Problem: p, formula: complete(p), best: p.Model(make([]bool, p.Atoms+1))}
	for _, level := range p.Costs {
		if err := s.minimise(ctx, level); err != nil {
			return problem.Solution{}, err
		}
	}
	holds, fails, err := s.consequences(ctx)
	if err == nil && p.BreakTies {
		err = s.breakTies(ctx)
	}
	return problem.Solution{Model: s.best, Holds: holds, Fails: fails}, err
}

// search narrows a formula step by step. best is always a model of it.
type search struct {
	*problem.Problem
	*formula
	best []bool
}

// try looks for a model that meets more clauses, for this once. If there is one, it becomes the best.
func (s *search) try(ctx context.Context, more ...[]int) (bool, error) {
	for {
		if s.tooLarge() {
			return false, problem.ErrTooLarge
		}
		model, err := satisfy(ctx, s.variables, slices.Concat(more, s.clauses))
		if model == nil || err != nil {
			return false, err
		}
		model = model[:s.Atoms+1]
		founded := s.Founded(model)
		if slices.Equal(founded, model) {
			s.best = model
			return true, nil
		}
		s.forbidLoop(s.Problem, model, founded)
	}
}

// minimise finds the least cost of a level by bisection, and holds the formula to it.
func (s *search) minimise(ctx context.Context, level []problem.Atom) error {
	none := make([][]int, len(level))
	for i, a := range level {
		none[i] = []int{-a}
	}
	// Most levels can cost nothing, which takes no counting to find.
	if problem.Count(level, s.best) > 0 {
		if _, err := s.try(ctx, none...); err != nil {
			return err
		}
	}
	cost := problem.Count(level, s.best)
	if cost == 0 {
		s.add(none...)
		return nil
	}
	exceeds := s.count(s.nearby(level), cost+1)
	for least := 1; least < cost; cost = problem.Count(level, s.best) {
		if s.tooLarge() {
			return problem.ErrTooLarge
		}
		middle := (least + cost) / 2
		if found, err := s.try(ctx, []int{-exceeds[middle]}); err != nil {
			return err
		} else if !found {
			least = middle + 1
		}
	}
	if cost < len(exceeds) {
		s.add([]int{-exceeds[cost]})
	}
	if s.tooLarge() {
		return problem.ErrTooLarge
	}
	return nil
}

// nearby orders atoms so that those which share rules lie together. Counts of neighbours are
// what a proof of the least cost is made of, and without them it can be exponentially long.
func (s *search) nearby(atoms []problem.Atom) []problem.Atom {
	neighbours := make([][]problem.Atom, s.Atoms+1)
	for _, rule := range s.Rules {
		for _, a := range rule.Body {
			a = max(a, -a)
			neighbours[a], neighbours[rule.Head] = append(neighbours[a], rule.Head), append(neighbours[rule.Head], a)
		}
	}
	place, placed := make([]int, s.Atoms+1), 0
	for stack := slices.Clone(atoms); len(stack) > 0; {
		a := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; place[a] == 0 {
			placed++
			place[a], stack = placed, append(stack, neighbours[a]...)
		}
	}
	return slices.SortedFunc(slices.Values(atoms), func(a, b problem.Atom) int { return place[a] - place[b] })
}

// consequences asks for a model that shows something new about the asked atoms, until there is none.
func (s *search) consequences(ctx context.Context) (holds, fails []bool, err error) {
	holds, fails = make([]bool, len(s.Asked)), make([]bool, len(s.Asked))
	for found := true; found && err == nil; {
		var unseen []int
		for i, a := range s.Asked {
			holds[i], fails[i] = holds[i] || s.best[a], fails[i] || !s.best[a]
			if !holds[i] {
				unseen = append(unseen, a)
			} else if !fails[i] {
				unseen = append(unseen, -a)
			}
		}
		found, err = s.try(ctx, unseen)
	}
	return holds, fails, err
}

func (s *search) breakTies(ctx context.Context) error {
	for _, a := range s.Free {
		if s.best[a] {
			if _, err := s.try(ctx, []int{-a}); err != nil {
				return err
			}
		}
		if s.best[a] {
			s.add([]int{a})
		} else {
			s.add([]int{-a})
		}
	}
	return nil
}
