// Package problem is what the engine asks of a solver: a ground logic program with costs.
// Package solver has the implementations.
package problem

import (
	"context"
	"errors"
	"slices"
)

// Atom is a proposition, numbered from 1. In a body, its negative says that it does not hold.
type Atom = int

// Rule makes Head hold when all of Body does or, if AtLeast is set, when that many of Body do.
type Rule struct {
	Head    Atom
	Body    []Atom
	AtLeast int
}

// Problem has no cycle through a negation or a count, so each choice among its Free atoms has one model:
// the least that the rules allow.
type Problem struct {
	Atoms int
	// Free atoms head no rule.
	Free  []Atom
	Rules []Rule
	// Costs are levels, the most important first. A model pays one at a level for each of its atoms that holds.
	Costs [][]Atom
	// Asked are the atoms whose values over all the cheapest models are wanted.
	Asked []Atom
	// BreakTies asks for the one cheapest model that leaves the first Free atom false if any does, then the second, and so on.
	BreakTies bool
}

// Solution describes the cheapest models.
type Solution struct {
	// Model is one of them, indexed by atom.
	Model []bool
	// Holds and Fails say, for each of Asked, whether it holds in some of them, and whether it fails in some.
	Holds, Fails []bool
}

// Solver finds exact solutions, and is safe for concurrent use. It never guesses: if it cannot finish,
// it fails with the context's error or with ErrTooLarge.
type Solver interface {
	Solve(ctx context.Context, p *Problem) (Solution, error)
}

// ErrTooLarge says that a problem is past what a Solver will hold in memory.
var ErrTooLarge = errors.New("the problem is too large for the solver")

// Founded returns what the rules derive when free atoms, negations and counts are read from guess.
// A guess is a model exactly if that is the guess itself.
func (p *Problem) Founded(guess []bool) []bool {
	holds := make([]bool, p.Atoms+1)
	waiting, users := make([]int, len(p.Rules)), make([][]int, p.Atoms+1)
	ready := slices.DeleteFunc(slices.Clone(p.Free), func(a Atom) bool { return !guess[a] })
	for i, rule := range p.Rules {
		if rule.AtLeast > 0 {
			waiting[i] = max(0, rule.AtLeast-Count(rule.Body, guess))
		} else {
			waiting[i] = rule.await(i, guess, users)
		}
		if waiting[i] == 0 {
			ready = append(ready, rule.Head)
		}
	}
	for ; len(ready) > 0; ready = ready[1:] {
		if holds[ready[0]] {
			continue
		}
		holds[ready[0]] = true
		for _, i := range users[ready[0]] {
			if waiting[i]--; waiting[i] == 0 {
				ready = append(ready, p.Rules[i].Head)
			}
		}
	}
	return holds
}

// await files rule i under its positive atoms, and counts its unmet conditions.
func (r Rule) await(i int, guess []bool, users [][]int) (unmet int) {
	for _, a := range r.Body {
		if a > 0 {
			users[a] = append(users[a], i)
		}
		if a > 0 || guess[-a] {
			unmet++
		}
	}
	return unmet
}

// Model returns the one model that agrees with guess on the Free atoms.
func (p *Problem) Model(guess []bool) []bool {
	for range p.Atoms + 1 { // each round settles one more layer of negation
		next := p.Founded(guess)
		if slices.Equal(next, guess) {
			break
		}
		guess = next
	}
	return guess
}

// Count counts the atoms, and negatives of atoms, that are true of a model.
func Count(atoms []Atom, model []bool) (n int) {
	for _, a := range atoms {
		if model[max(a, -a)] == (a > 0) {
			n++
		}
	}
	return n
}
