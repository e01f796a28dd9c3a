package engine

import (
	"encoding/json"
	"math"
	"slices"
)

// Cut returns the explanation with each proof cut that many steps below its first. A depth of 0 cuts nothing.
func (e Explanation) Cut(depth int) Explanation {
	if depth <= 0 {
		return e
	}
	return e.withProofs(func(proof []Step) []Step { return cutProof(proof, depth, math.MaxInt) })
}

// Fit returns the explanation with its proofs cut as little as will make its JSON take at most that many bytes, if any cut will.
func (e Explanation) Fit(bytes int) Explanation {
	fits := func(e Explanation) bool {
		text, err := json.Marshal(e)
		return err == nil && len(text) <= bytes
	}
	longest := 0
	e.withProofs(func(proof []Step) []Step {
		longest = max(longest, len(proof))
		return proof
	})
	const leastStep = 32 // bytes, which saves spelling a proof that cannot fit
	if longest <= bytes/leastStep && fits(e) {
		return e
	}
	within := func(steps int) Explanation {
		return e.withProofs(func(proof []Step) []Step { return cutProof(proof, math.MaxInt, steps) })
	}
	low, high := 1, min(longest, bytes/leastStep)
	for low < high {
		if middle := (low + high + 1) / 2; fits(within(middle)) {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return within(low)
}

// Proofs lists the places of all the proofs in an explanation.
func (e *Explanation) Proofs() []*[]Step {
	all := []*[]Step{&e.Proof}
	add := func(proofs [][]Step) {
		for i := range proofs {
			all = append(all, &proofs[i])
		}
	}
	add(e.Supports)
	for _, clash := range e.Clashes {
		add(clash.Proofs)
	}
	if e.Cause != nil {
		add(e.Cause.Proofs)
	}
	if e.Cause != nil && e.Cause.Nogood != nil {
		add(e.Cause.Nogood.Proofs)
	}
	for i := range e.Others {
		all = append(all, e.Others[i].Proofs()...)
	}
	return all
}

// withProofs returns a copy in which each proof is what change makes of it.
func (e Explanation) withProofs(change func([]Step) []Step) Explanation {
	e = e.clone()
	for _, proof := range e.Proofs() {
		*proof = change(*proof)
	}
	return e
}

// clone copies the lists that hold proofs.
func (e Explanation) clone() Explanation {
	e.Supports, e.Clashes, e.Others = slices.Clone(e.Supports), slices.Clone(e.Clashes), slices.Clone(e.Others)
	for i := range e.Clashes {
		e.Clashes[i].Proofs = slices.Clone(e.Clashes[i].Proofs)
	}
	for i := range e.Others {
		e.Others[i] = e.Others[i].clone()
	}
	if e.Cause != nil {
		e.Cause = new(*e.Cause)
		e.Cause.Proofs = slices.Clone(e.Cause.Proofs)
	}
	if e.Cause != nil && e.Cause.Nogood != nil {
		e.Cause.Nogood = &ExplainedClash{e.Cause.Nogood.Clash, slices.Clone(e.Cause.Nogood.Proofs)}
	}
	return e
}

// cutProof keeps the steps nearest to the first: none deeper than depth, and no more than most.
func cutProof(proof []Step, depth, most int) []Step {
	if len(proof) == 0 || len(proof) <= min(depth, most) {
		return proof
	}
	kept, depths, places := []Step{proof[0]}, []int{0}, map[int]int{0: 0}
	for i := 0; i < len(kept); i++ { // The list grows meanwhile.
		from := kept[i].From
		kept[i].From = nil
		if len(from) > 0 && (depths[i] == depth || len(kept)+len(from) > most) {
			kept[i].Cut = true
			continue
		}
		for _, old := range from {
			if _, placed := places[old]; !placed {
				places[old] = len(kept)
				kept, depths = append(kept, proof[old]), append(depths, depths[i]+1)
			}
			kept[i].From = append(kept[i].From, places[old])
		}
	}
	return kept
}
