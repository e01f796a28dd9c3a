// Package graph orders dependencies and finds the cycles among them.
package graph

// Components numbers the strongly connected components of a graph, given as
// each node's successors, so that no edge leads to a lower number.
func Components(successors [][]int) (component []int, count int) {
	t := tarjan{
		successors: successors,
		order:      make([]int, len(successors)),
		component:  make([]int, len(successors)),
	}
	for node := range successors {
		if t.order[node] == 0 {
			t.visit(node)
		}
	}
	for node, closed := range t.component {
		t.component[node] = t.closed - closed
	}
	return t.component, t.closed
}

type tarjan struct {
	successors       [][]int
	order, component []int // both count from 1
	stack            []int
	visited, closed  int
}

// visit returns the earliest open node that this one reaches.
func (t *tarjan) visit(node int) int {
	t.visited++
	t.order[node] = t.visited
	low, height := t.visited, len(t.stack)
	t.stack = append(t.stack, node)
	for _, next := range t.successors[node] {
		if t.order[next] == 0 {
			low = min(low, t.visit(next))
		} else if t.component[next] == 0 {
			low = min(low, t.order[next])
		}
	}
	if low == t.order[node] {
		t.closed++
		for _, member := range t.stack[height:] {
			t.component[member] = t.closed
		}
		t.stack = t.stack[:height]
	}
	return low
}

// Reach returns the nodes that can be reached from the starts, those included.
func Reach[N comparable](starts []N, successors func(N) []N) map[N]bool {
	reached := map[N]bool{}
	for open := append([]N(nil), starts...); len(open) > 0; {
		node := open[len(open)-1]
		if open = open[:len(open)-1]; !reached[node] {
			reached[node] = true
			open = append(open, successors(node)...)
		}
	}
	return reached
}
