package solver

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/problem"
)

// MaxClauses bounds the formula that SAT makes of one problem.
const MaxClauses = 2_000_000

// formula is in conjunctive normal form. Its first variables are a problem's atoms.
type formula struct {
	variables int
	clauses   [][]int
	bodies    []int // for each rule, the literal that says that its body holds
}

func (f *formula) add(clauses ...[]int) { f.clauses = append(f.clauses, clauses...) }

func (f *formula) tooLarge() bool { return len(f.clauses) > MaxClauses }

func (f *formula) variable() int {
	f.variables++
	return f.variables
}

// complete says that each atom that is not free holds exactly when one of its bodies does. That still
// lets a cycle of atoms hold itself up, which forbidLoop deals with when it happens.
func complete(p *problem.Problem) *formula {
	f := &formula{variables: p.Atoms, bodies: make([]int, len(p.Rules))}
	most := map[string]int{}
	for _, rule := range p.Rules {
		if rule.AtLeast > 0 {
			most[fmt.Sprint(rule.Body)] = max(most[fmt.Sprint(rule.Body)], rule.AtLeast)
		}
	}
	counts := map[string][]int{}
	supports := make([][]int, p.Atoms+1)
	for i, rule := range p.Rules {
		if rule.AtLeast == 0 {
			f.bodies[i] = f.conjunction(rule.Body)
		} else {
			body := fmt.Sprint(rule.Body)
			if counts[body] == nil {
				counts[body] = f.count(rule.Body, most[body])
			}
			if rule.AtLeast > len(counts[body]) {
				continue
			}
			f.bodies[i] = counts[body][rule.AtLeast-1]
		}
		f.add([]int{-f.bodies[i], rule.Head})
		supports[rule.Head] = append(supports[rule.Head], f.bodies[i])
	}
	for _, a := range p.Free {
		supports[a] = []int{a}
	}
	for a := 1; a <= p.Atoms; a++ {
		f.add(append(supports[a], -a))
	}
	return f
}

func (f *formula) conjunction(literals []int) int {
	if len(literals) == 1 {
		return literals[0]
	}
	all := f.variable()
	enough := []int{all}
	for _, l := range literals {
		f.add([]int{-all, l})
		enough = append(enough, -l)
	}
	f.add(enough)
	return all
}

// count returns up to most literals, of which number i says that more than i of the inputs hold.
// This is the totalizer of Bailleux and Boufkhad (2003), cut off at most.
func (f *formula) count(inputs []int, most int) []int {
	if len(inputs) <= 1 {
		return inputs
	}
	left, right := f.count(inputs[:len(inputs)/2], most), f.count(inputs[len(inputs)/2:], most)
	sum := make([]int, min(most, len(left)+len(right)))
	for i := range sum {
		sum[i] = f.variable()
	}
	for i := 0; i <= len(left) && !f.tooLarge(); i++ {
		for j := 0; j <= len(right) && i+j <= len(sum); j++ {
			if i+j > 0 {
				f.add(slices.Concat(output(left, i-1, -1), output(right, j-1, -1), output(sum, i+j-1, 1)))
			}
			if i+j < len(sum) {
				f.add(slices.Concat(output(left, i, 1), output(right, j, 1), output(sum, i+j, -1)))
			}
		}
	}
	return sum
}

// output is one literal of a count, or none where that would be false.
func output(count []int, i, sign int) []int {
	if i < 0 || i == len(count) {
		return nil
	}
	return []int{sign * count[i]}
}

// forbidLoop says that the atoms which a model holds without foundation need a support from outside them.
func (f *formula) forbidLoop(p *problem.Problem, model, founded []bool) {
	unfounded := func(a problem.Atom) bool { return a > 0 && model[a] && !founded[a] }
	held := f.variable()
	outside := []int{-held}
	for i, rule := range p.Rules {
		if unfounded(rule.Head) && f.bodies[i] != 0 && (rule.AtLeast > 0 || !slices.ContainsFunc(rule.Body, unfounded)) {
			outside = append(outside, f.bodies[i])
		}
	}
	f.add(outside)
	for a := range model {
		if unfounded(a) {
			f.add([]int{-a, held})
		}
	}
}
