package solver_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/solver"
)

// randomProblem has atoms in layers of four. Cycles stay within a layer, and negations and counts look below it.
func randomProblem(r *rand.Rand) *problem.Problem {
	free := 1 + r.IntN(10)
	p := &problem.Problem{Atoms: free + 4*(1+r.IntN(8)), BreakTies: true}
	for _, i := range r.Perm(free) {
		p.Free = append(p.Free, i+1)
	}
	for head := free + 1; head <= p.Atoms; head++ {
		below := free + (head-free-1)/4*4
		for range r.IntN(4) {
			rule := problem.Rule{Head: head}
			if r.IntN(5) == 0 {
				rule.AtLeast = 1 + r.IntN(4)
			}
			for range rule.AtLeast + r.IntN(3) + min(1, r.IntN(10)) {
				a := (1 + r.IntN(below)) * (1 - 2*r.IntN(2))
				if rule.AtLeast == 0 && r.IntN(3) == 0 {
					a = below + 1 + r.IntN(4)
				}
				rule.Body = append(rule.Body, a)
			}
			p.Rules = append(p.Rules, rule)
		}
	}
	some := func() (atoms []problem.Atom) {
		for _, i := range r.Perm(p.Atoms)[:1+r.IntN(p.Atoms)] {
			atoms = append(atoms, i+1)
		}
		return atoms
	}
	for range r.IntN(5) {
		level := some()
		p.Costs = append(p.Costs, level[:min(len(level), 1<<r.IntN(6))])
	}
	p.Asked = some()
	return p
}

// tryEverything evaluates each choice of free atoms, layer by layer, in the order that breaks ties.
func tryEverything(p *problem.Problem) (solution problem.Solution) {
	var least []int
	for choice := range 1 << len(p.Free) {
		model := make([]bool, p.Atoms+1)
		for i, a := range p.Free {
			model[a] = choice>>(len(p.Free)-1-i)&1 == 1
		}
		for layer := range (p.Atoms - len(p.Free)) / 4 {
			for range 4 {
				for _, rule := range p.Rules {
					met := problem.Count(rule.Body, model)
					if (rule.Head-len(p.Free)-1)/4 == layer && (rule.AtLeast == 0 && met == len(rule.Body) || rule.AtLeast > 0 && met >= rule.AtLeast) {
						model[rule.Head] = true
					}
				}
			}
		}
		var costs []int
		for _, level := range p.Costs {
			costs = append(costs, problem.Count(level, model))
		}
		if choice == 0 || slices.Compare(costs, least) < 0 {
			least, solution = costs, problem.Solution{Model: model, Holds: make([]bool, len(p.Asked)), Fails: make([]bool, len(p.Asked))}
		}
		for i, a := range p.Asked {
			if slices.Equal(costs, least) {
				solution.Holds[i], solution.Fails[i] = solution.Holds[i] || model[a], solution.Fails[i] || !model[a]
			}
		}
	}
	return solution
}

func TestSolversAgreeWithTryingEverything(t *testing.T) {
	eachSolver(t, 300, func(t *testing.T, s problem.Solver, seeds int) {
		for seed := range uint64(seeds) {
			p := randomProblem(rand.New(rand.NewPCG(seed, 0)))
			got, err := s.Solve(t.Context(), p)
			if diff := cmp.Diff(tryEverything(p), got); err != nil || diff != "" {
				t.Fatalf("seed %d: %v\n%+v\n(-want +got):\n%s", seed, err, *p, diff)
			}
		}
	})
}

// pigeons asks for the fewest pigeons to leave out of one hole too few, which takes a SAT solver exponentially long.
func pigeons(holes int) *problem.Problem {
	p := &problem.Problem{Atoms: holes * (holes + 1), Costs: make([][]problem.Atom, 1)}
	broken := func(body ...problem.Atom) {
		p.Atoms++
		p.Rules, p.Costs[0] = append(p.Rules, problem.Rule{Head: p.Atoms, Body: body}), append(p.Costs[0], p.Atoms)
	}
	for pigeon := range holes + 1 {
		var nowhere []problem.Atom
		for hole := 1; hole <= holes; hole++ {
			p.Free, nowhere = append(p.Free, pigeon*holes+hole), append(nowhere, -(pigeon*holes+hole))
			for other := range pigeon {
				broken(pigeon*holes+hole, other*holes+hole)
			}
		}
		broken(nowhere...)
	}
	return p
}

func TestAHardSearchStopsWhenItsTimeRunsOut(t *testing.T) {
	eachSolver(t, 0, func(t *testing.T, s problem.Solver, _ int) {
		ctx, cancel := context.WithTimeout(t.Context(), 400*time.Millisecond)
		defer cancel()
		if _, err := s.Solve(ctx, pigeons(20)); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v", err)
		}
	})
}

func TestEasySearchesFinishBesideAHardOne(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var hard, easy sync.WaitGroup
	hard.Go(func() {
		if _, err := (solver.SAT{}).Solve(ctx, pigeons(20)); !errors.Is(err, context.Canceled) {
			t.Errorf("the hard one ended with %v", err)
		}
	})
	for range 4 {
		easy.Go(func() {
			p := pigeons(3)
			if got, err := (solver.SAT{}).Solve(t.Context(), p); err != nil || problem.Count(p.Costs[0], got.Model) != 1 {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	easy.Wait()
	cancel()
	hard.Wait()
}

func TestAProgramThatIsNotClingoIsAnError(t *testing.T) {
	if _, err := (solver.Clingo{Path: t.TempDir() + "/missing"}).Solve(t.Context(), pigeons(2)); err == nil {
		t.Fatal("no error")
	}
}
