package form

import (
	"maps"
	"slices"
)

// Numbering a rule's variables canonically is graph labelling, done here by
// individualisation and refinement (McKay and Piperno, "Practical graph
// isomorphism, II"). A variable's colour is a hash of how it is used. Where
// colours tie, the search singles out each tied variable in turn and keeps the
// least outcome, skipping those that a known symmetry makes the same.
//
// Hashes only choose the numbering. The key is the printed rule, so two
// different rules never share one.

// maxNumberingWork bounds the search, in nodes visited.
const maxNumberingWork = 1 << 26

type numbering struct {
	root       *node
	size, work int
	outcomes   map[uint64]outcome // by the hash of the rule with every colour distinct
	symmetries [][]int            // permutations of the variables that leave the rule as it is
}

type outcome struct {
	order []int // the variables, by colour
	path  []int // those that were singled out
}

// number returns each variable's canonical number.
func number(root *node, variables, size int) ([]int, bool) {
	s := numbering{root: root, size: size, outcomes: map[uint64]outcome{}}
	colours := make([]uint64, variables)
	s.search(colours, s.refine(colours), nil)
	if s.work > maxNumberingWork {
		return nil, false
	}
	numbers := make([]int, variables)
	for n, v := range s.outcomes[slices.Min(slices.Collect(maps.Keys(s.outcomes)))].order {
		numbers[v] = n
	}
	return numbers, true
}

// search returns the depth at which to go on: after a symmetry is found, the rest of that branch repeats another.
func (s *numbering) search(colours []uint64, hash uint64, path []int) int {
	sorted := slices.Sorted(slices.Values(colours))
	tie := 1
	for tie < len(sorted) && sorted[tie] != sorted[tie-1] {
		tie++
	}
	if tie >= len(sorted) {
		order := make([]int, len(colours))
		for i, colour := range sorted {
			order[i] = slices.Index(colours, colour)
		}
		return s.record(hash, outcome{order, slices.Clone(path)})
	}
	branches, least := s.branches(colours, sorted[tie], path)
	var tried variableSet
	for _, b := range branches {
		if s.work > maxNumberingWork {
			return -1
		}
		if s.orbit(tried, path)&(1<<b.variable) != 0 {
			continue
		}
		tried |= 1 << b.variable
		if depth := s.search(b.colours, least, append(path, b.variable)); depth < len(path) {
			return depth
		}
	}
	return len(path)
}

type branch struct {
	variable int
	colours  []uint64
}

// branches singles out each variable of one colour, and keeps those that give the least hash.
func (s *numbering) branches(colours []uint64, tied uint64, path []int) (kept []branch, least uint64) {
	last := -1
	for v, colour := range colours {
		if colour != tied || (last >= 0 && s.twins(last, v, len(colours))) {
			continue
		}
		last = v
		next := slices.Clone(colours)
		next[v] = mix(colour, uint64(len(path))+1)
		hash := s.refine(next)
		if len(kept) == 0 || hash < least {
			kept, least = kept[:0], hash
		}
		if hash == least {
			kept = append(kept, branch{v, next})
		}
	}
	return kept, least
}

// twins reports whether swapping two variables leaves the rule as it is, so that trying one does for both.
func (s *numbering) twins(a, b, variables int) bool {
	s.work += s.size
	colours := make([]uint64, variables)
	for v := range colours {
		colours[v] = uint64(v)
	}
	before := s.root.rehash(colours)
	colours[a], colours[b] = colours[b], colours[a]
	return s.root.rehash(colours) == before
}

func (s *numbering) record(hash uint64, found outcome) int {
	earlier, seen := s.outcomes[hash]
	if !seen {
		s.outcomes[hash] = found
		return len(found.path)
	}
	symmetry := make([]int, len(found.order))
	for i, v := range earlier.order {
		symmetry[v] = found.order[i]
	}
	s.symmetries = append(s.symmetries, symmetry)
	depth := 0
	for depth < min(len(found.path), len(earlier.path)) && found.path[depth] == earlier.path[depth] {
		depth++
	}
	return depth
}

// orbit is where the symmetries that keep fixed in place can take these variables.
func (s *numbering) orbit(variables variableSet, fixed []int) variableSet {
	for before := variableSet(0); before != variables; {
		before = variables
		s.work += len(s.symmetries)
		for _, symmetry := range s.symmetries {
			if slices.ContainsFunc(fixed, func(v int) bool { return symmetry[v] != v }) {
				continue
			}
			for from, to := range symmetry {
				variables |= variables >> from & 1 << to
			}
		}
	}
	return variables
}

// refine recolours until no tie is broken, and returns the hash of the coloured rule.
func (s *numbering) refine(colours []uint64) uint64 {
	for distinct := 0; ; {
		s.work += s.size
		hash := s.root.rehash(colours)
		sorted := slices.Clone(colours)
		slices.Sort(sorted)
		now := len(slices.Compact(sorted))
		if now <= distinct || now == len(colours) {
			return hash
		}
		distinct = now
		s.root.spread(0, colours)
	}
}

func (n *node) rehash(colours []uint64) uint64 {
	n.hash = n.labelHash
	if n.label == "" {
		n.hash = mix(n.hash, colours[n.variable])
	}
	for _, child := range n.children {
		if n.unordered {
			n.hash += mix(n.labelHash, child.rehash(colours))
		} else {
			n.hash = mix(n.hash, child.rehash(colours))
		}
	}
	return n.hash
}

// spread adds to each variable's colour the hash of every place that it stands in.
func (n *node) spread(place uint64, colours []uint64) {
	place = mix(place, n.hash)
	if n.label == "" {
		colours[n.variable] += place
	}
	for _, child := range n.children {
		child.spread(place, colours)
		if !n.unordered {
			place++
		}
	}
}

// mix combines two hashes with the finaliser of SplitMix64.
func mix(a, b uint64) uint64 {
	x := (a+1)*0x9e3779b97f4a7c15 + b
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
