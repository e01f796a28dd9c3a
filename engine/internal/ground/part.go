package ground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// part is some atoms that share no decision with the others, and so a problem of its own.
type part struct {
	asked        []*atom
	requirements []*requirement

	problem.Problem
	problem.Solution
	atoms   []*atom // by number, less one
	numbers map[*atom]problem.Atom
}

func (a *atom) root() *atom {
	for a.parent != a {
		a.parent = a.parent.parent
		a = a.parent
	}
	return a
}

// connect puts an atom in one part with all that it rests on, and returns the atoms that were in none.
func connect(start *atom) (added []*atom) {
	if start.parent == nil {
		start.parent, added = start, append(added, start)
	}
	for i := 0; i < len(added); i++ {
		for _, body := range added[i].rules {
			for _, l := range body {
				if l.atom.parent == nil {
					l.atom.parent, added = start, append(added, l.atom)
				}
				start.root().parent = l.atom.root()
			}
		}
	}
	return added
}

// parts divides open atoms that were included, and the requirements.
func (g *Grounder) parts(asked []*atom) (parts []*part) {
	var required []*atom
	for _, r := range g.requirements {
		required = append(required, connect(r.broken)...)
	}
	for _, a := range required {
		a.core = a.root()
	}
	for _, a := range asked {
		connect(a)
	}
	byRoot := map[*atom]*part{}
	of := func(a *atom) *part {
		if byRoot[a.root()] == nil {
			byRoot[a.root()] = &part{}
			parts = append(parts, byRoot[a.root()])
		}
		return byRoot[a.root()]
	}
	for _, a := range asked {
		of(a).asked = append(of(a).asked, a)
	}
	for _, r := range g.requirements {
		of(r.broken).requirements = append(of(r.broken).requirements, r)
	}
	return parts
}

func (p *part) number(a *atom) problem.Atom {
	if p.numbers[a] == 0 {
		p.atoms = append(p.atoms, a)
		p.numbers[a] = len(p.atoms)
	}
	return p.numbers[a]
}

// level is a place in the order of costs. Cores share no decision, so each is made cheapest by itself, which is far easier.
type level struct{ core, tier, priority int }

// The tiers. What must be met is a cost too, so that the cheapest model names what cannot be.
const (
	tierNogood = iota
	tierHard
	tierSoft
	tierRemoval
)

func (r *requirement) tier() (tier, priority int) {
	switch {
	case r.constraint == nil:
		return tierNogood, 0
	case r.constraint.Mode == form.SoftConstraint:
		return tierSoft, r.constraint.Bound
	}
	return tierHard, 0
}

// state fills in the part's Problem.
func (g *Grounder) state(p *part) {
	p.numbers = map[*atom]problem.Atom{}
	costs := map[level][]problem.Atom{}
	cores := map[*atom]int{}
	charge := func(a *atom, tier, priority int) {
		if cores[a.core] == 0 {
			cores[a.core] = len(cores) + 1
		}
		at := level{cores[a.core], tier, priority}
		costs[at] = append(costs[at], p.number(a))
	}
	for _, a := range p.asked {
		p.Asked = append(p.Asked, p.number(a))
	}
	for _, r := range p.requirements {
		tier, priority := r.tier()
		charge(r.broken, tier, priority)
	}
	var free []*atom
	for i := 0; i < len(p.atoms); i++ { //nolint:intrange // the list grows
		a := p.atoms[i]
		if a.decision != derived {
			free = append(free, a)
		}
		if a.decision == removal {
			charge(a, tierRemoval, 0)
		}
		for _, body := range a.rules {
			p.Rules = append(p.Rules, problem.Rule{Head: i + 1, Body: p.numbered(body), AtLeast: a.atLeast})
		}
	}
	p.Atoms = len(p.atoms)
	for _, at := range slices.SortedFunc(maps.Keys(costs), func(a, b level) int {
		return cmp.Or(cmp.Compare(a.core, b.core), cmp.Compare(a.tier, b.tier), cmp.Compare(b.priority, a.priority))
	}) {
		p.Costs = append(p.Costs, costs[at])
	}
	slices.SortFunc(free, g.compareDecisions)
	for _, a := range free {
		p.Free = append(p.Free, p.numbers[a])
	}
}

func (p *part) numbered(body []literal) []problem.Atom {
	numbers := make([]problem.Atom, len(body))
	for i, l := range body {
		if numbers[i] = p.number(l.atom); l.negated {
			numbers[i] = -numbers[i]
		}
	}
	return numbers
}

// compareDecisions breaks ties: keep the facts that come first in content order, then leave the choices that come last.
func (g *Grounder) compareDecisions(a, b *atom) int {
	if a.decision != b.decision {
		return cmp.Compare(a.decision, b.decision)
	}
	if a.decision == choice {
		a, b = b, a
	}
	return sentence.Compare(g.spell(a.row), g.spell(b.row))
}

// solve fills in the part's Solution. Most parts are alike, and those are solved once.
func (g *Grounder) solve(p *part) (err error) {
	if err = g.ctx.Err(); err != nil {
		return err
	}
	size := 0
	for _, rule := range p.Rules {
		size += len(rule.Body)
	}
	g.Steps += size
	shape := fmt.Sprint(p.Problem)
	solution, known := g.solved[shape]
	if !known {
		if solution, err = g.solver.Solve(g.ctx, &p.Problem); err != nil {
			return err
		}
		g.solved[shape] = solution
	}
	p.Solution = solution
	return nil
}

// pastBudget tells a solve that stopped early from a solver that failed.
func pastBudget(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || errors.Is(err, problem.ErrTooLarge)
}

func stoppedEarly(cause error) string {
	if errors.Is(cause, context.DeadlineExceeded) {
		return "the solve stopped early: its time ran out"
	}
	return "the solve stopped early: " + cause.Error()
}

// mustSolve is solve for a caller that has no use for a partial result.
func (g *Grounder) mustSolve(p *part) bool {
	if g.err == nil {
		if g.err = g.solve(p); pastBudget(g.err) {
			g.err = stopped(g.err)
		}
	}
	return g.err == nil
}

// achievable reports whether some decisions, required or not, make an atom hold.
func (g *Grounder) achievable(a *atom) bool {
	if a.state != open {
		return a.state == sure
	}
	p := &part{asked: []*atom{a}}
	g.state(p)
	p.Costs = nil
	return g.mustSolve(p) && p.Holds[0]
}

// broken lists the requirements, up to a tier, that a model of the part breaks.
func (p *part) broken(model []bool, upTo int) []*requirement {
	return slices.DeleteFunc(slices.Clone(p.requirements), func(r *requirement) bool {
		tier, _ := r.tier()
		return tier > upTo || !model[p.numbers[r.broken]]
	})
}

const anyTier = math.MaxInt
