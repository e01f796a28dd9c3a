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
	cheapest := make([]bool, p.Atoms+1)
	for _, part := range split(p) {
		s := newSearch(&part.Problem, make([]bool, part.Atoms+1))
		for _, level := range part.Costs {
			if err := s.minimise(ctx, level); err != nil {
				return problem.Solution{}, err
			}
		}
		for i, a := range part.atoms {
			cheapest[a] = s.best[i+1]
		}
	}
	s := newSearch(p, cheapest)
	for _, level := range p.Costs {
		s.hold(level)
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
	oracle *oracle
	best   []bool
	place  []int // see nearby
}

func newSearch(p *problem.Problem, guess []bool) *search {
	return &search{Problem: p, formula: complete(p), oracle: newOracle(), best: p.Model(guess)}
}

// try looks for a model in which some literals hold, for this once. If there is one, it becomes the best.
func (s *search) try(ctx context.Context, assumed ...int) (bool, error) {
	for {
		if s.tooLarge() {
			return false, problem.ErrTooLarge
		}
		model, err := s.oracle.satisfy(ctx, s.formula, assumed)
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
	// Most levels can cost nothing, which takes no counting to find.
	if problem.Count(level, s.best) > 0 {
		if _, err := s.try(ctx, slices.Concat(noneOf(level)...)...); err != nil {
			return err
		}
	}
	exceeds := s.hold(level)
	for least, cost := 1, problem.Count(level, s.best); least < cost; cost = problem.Count(level, s.best) {
		middle := (least + cost) / 2
		found, err := s.try(ctx, -exceeds[middle])
		if err != nil {
			return err
		}
		if found {
			s.add([]int{-exceeds[problem.Count(level, s.best)]})
		} else {
			least = middle + 1
		}
	}
	return nil
}

// hold allows a level no more than it costs in the best model. Unless that is nothing, it returns the level's count.
func (s *search) hold(level []problem.Atom) (exceeds []int) {
	cost := problem.Count(level, s.best)
	if cost == 0 {
		s.add(noneOf(level)...)
		return nil
	}
	if exceeds = s.count(s.nearby(level), cost+1); cost < len(exceeds) {
		s.add([]int{-exceeds[cost]})
	}
	return exceeds
}

func noneOf(atoms []problem.Atom) [][]int {
	units := make([][]int, len(atoms))
	for i, a := range atoms {
		units[i] = []int{-a}
	}
	return units
}

// nearby orders atoms so that those which share rules lie together. Counts of neighbours are
// what a proof of the least cost is made of, and without them it can be exponentially long.
func (s *search) nearby(atoms []problem.Atom) []problem.Atom {
	if s.place == nil {
		s.place = s.walk(atoms)
	}
	return slices.SortedStableFunc(slices.Values(atoms), func(a, b problem.Atom) int { return s.place[a] - s.place[b] })
}

// walk numbers all the atoms depth first, from some of them.
func (s *search) walk(from []problem.Atom) []int {
	neighbours := make([][]problem.Atom, s.Atoms+1)
	for _, rule := range s.Rules {
		for _, a := range rule.Body {
			a = max(a, -a)
			neighbours[a], neighbours[rule.Head] = append(neighbours[a], rule.Head), append(neighbours[rule.Head], a)
		}
	}
	place, placed := make([]int, s.Atoms+1), 0
	for stack := slices.Concat(s.Free, from); len(stack) > 0; {
		a := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; place[a] == 0 {
			placed++
			place[a], stack = placed, append(stack, neighbours[a]...)
		}
	}
	return place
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
		// The clause binds only while news is assumed.
		news := s.variable()
		s.add(append(unseen, -news))
		found, err = s.try(ctx, news)
		s.add([]int{-news})
	}
	return holds, fails, err
}

func (s *search) breakTies(ctx context.Context) error {
	for _, a := range s.Free {
		if s.best[a] {
			if _, err := s.try(ctx, -a); err != nil {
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
