package solver

import "github.com/tenet-kb/tenet/engine/problem"

// piece is some levels of a problem's costs with all that they rest on, numbered afresh.
type piece struct {
	problem.Problem
	// atoms has the whole problem's number for each of its own, less one.
	atoms []problem.Atom
}

// split divides the costs into pieces that share no atom. A question about a thousand separate
// dilemmas is one problem, yet the least cost of each can be found without looking at the rest.
func split(p *problem.Problem) []*piece {
	rules := make([][]problem.Rule, p.Atoms+1)
	for _, rule := range p.Rules {
		rules[rule.Head] = append(rules[rule.Head], rule)
	}
	linked := link(p, rules)
	free := make([]bool, p.Atoms+1)
	for _, a := range p.Free {
		free[a] = true
	}
	var pieces []*piece
	owner, number := make([]*piece, p.Atoms+1), make([]problem.Atom, p.Atoms+1)
	renumber := func(atoms []problem.Atom) []problem.Atom {
		own := make([]problem.Atom, len(atoms))
		for i, a := range atoms {
			own[i] = number[max(a, 0)] - number[max(-a, 0)]
		}
		return own
	}
	for _, level := range p.Costs {
		if len(level) == 0 {
			continue
		}
		if first := level[0]; owner[first] == nil {
			part := &piece{atoms: []problem.Atom{first}}
			owner[first], number[first], pieces = part, 1, append(pieces, part)
			for ; part.Atoms < len(part.atoms); part.Atoms++ {
				for _, next := range linked[part.atoms[part.Atoms]] {
					if owner[next] == nil {
						part.atoms = append(part.atoms, next)
						owner[next], number[next] = part, len(part.atoms)
					}
				}
			}
		}
		owner[level[0]].Costs = append(owner[level[0]].Costs, renumber(level))
	}
	for a, part := range owner {
		if part != nil && free[a] {
			part.Free = append(part.Free, number[a])
		}
		for i := 0; part != nil && i < len(rules[a]); i++ {
			part.Rules = append(part.Rules, problem.Rule{Head: number[a], Body: renumber(rules[a][i].Body), AtLeast: rules[a][i].AtLeast})
		}
	}
	return pieces
}

// link joins, both ways, the atoms of each level, and each atom that a cost rests on with those in its rules.
func link(p *problem.Problem, rules [][]problem.Rule) [][]problem.Atom {
	linked := make([][]problem.Atom, p.Atoms+1)
	var open []problem.Atom
	join := func(from problem.Atom, atoms []problem.Atom) {
		for _, a := range atoms {
			if a = max(a, -a); linked[a] == nil {
				open = append(open, a)
			}
			linked[a] = append(linked[a], from)
			linked[from] = append(linked[from], a)
		}
	}
	for _, level := range p.Costs {
		if len(level) > 0 {
			join(level[0], level)
		}
	}
	for ; len(open) > 0; open = open[1:] {
		for _, rule := range rules[open[0]] {
			join(open[0], rule.Body)
		}
	}
	return linked
}
