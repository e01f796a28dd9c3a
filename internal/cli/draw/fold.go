package draw

import (
	"fmt"
	"slices"
)

// shortestFolded is the fewest steps through one rule that are drawn as one.
const shortestFolded = 4

// link is the same for the steps of a chain: one rule or declaration, concluding one predicate on one shard.
type link struct{ rule, predicate, shard string }

// Fold redraws each long chain through one rule as a single step, over all that the chain rests on, in order.
// A step that is used twice ends a chain, so that nothing is spelled twice.
func Fold(roots []*Node) {
	uses := map[*Node]int{}
	walk(roots, func(_ int, n *Node) {
		for _, child := range n.Children {
			uses[child]++
		}
	}, func(int, int) {})
	walk(roots, func(_ int, n *Node) {
		if n.link != (link{}) {
			n.fold(uses)
		}
	}, func(int, int) {})
}

func (n *Node) fold(uses map[*Node]int) {
	var ends []*Node
	steps, listed := 0, map[*Node]bool{}
	for open := []*Node{n}; len(open) > 0; {
		next := open[len(open)-1]
		open = open[:len(open)-1]
		switch {
		case next == n || next.link == n.link && uses[next] == 1:
			steps++
			for _, child := range slices.Backward(next.Children) {
				open = append(open, child)
			}
		case !next.check && !listed[next]:
			ends, listed[next] = append(ends, next), true
		}
	}
	if steps >= shortestFolded {
		n.Children, n.Note = ends, fmt.Sprintf("%s in %d steps", n.Note, steps)
	}
}
