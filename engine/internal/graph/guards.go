package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Node is a predicate at one polarity.
type Node struct {
	Predicate string
	Denied    bool
}

func (n Node) String() string {
	if n.Denied {
		return sentence.Not(sentence.Symbol(n.Predicate)).String()
	}
	return sentence.Symbol(n.Predicate).String()
}

// Edge says that To is derived from From, which a guard may read.
type Edge struct {
	From, To Node
	Guarded  bool
}

// Compare orders edges by content.
func (e Edge) Compare(other Edge) int {
	return cmp.Or(e.From.compare(other.From), e.To.compare(other.To), compareBools(e.Guarded, other.Guarded))
}

func (n Node) compare(other Node) int {
	return cmp.Or(cmp.Compare(n.Predicate, other.Predicate), compareBools(n.Denied, other.Denied))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Literals visits the literals of a body, saying which lie within a guard.
func Literals(goal *form.Goal, guarded bool, visit func(literal *form.Literal, guarded bool)) {
	if goal.Kind == form.Match || goal.Kind == form.Cautiously || goal.Kind == form.Bravely {
		visit(&goal.Literal, guarded)
	}
	for i := range goal.Goals {
		Literals(&goal.Goals[i], guarded || goal.Kind == form.Unknown || goal.Kind == form.Aggregate, visit)
	}
}

// GuardCycle returns the edges of a shortest cycle through the first guard that lies on one, or nil.
// It puts edges in order, so that the cycle named does not depend on arrival order.
func GuardCycle(edges []Edge) []Edge {
	numbers := map[Node]int{}
	var successors [][]int
	number := func(n Node) int {
		if _, known := numbers[n]; !known {
			numbers[n], successors = len(successors), append(successors, nil)
		}
		return numbers[n]
	}
	for _, e := range edges {
		from, to := number(e.From), number(e.To)
		successors[from] = append(successors[from], to)
	}
	component, _ := Components(successors)
	closes := func(e Edge) bool { return e.Guarded && component[numbers[e.From]] == component[numbers[e.To]] }
	if !slices.ContainsFunc(edges, closes) {
		return nil
	}
	slices.SortFunc(edges, Edge.Compare)
	return cycleThrough(edges[slices.IndexFunc(edges, closes)], edges)
}

func cycleThrough(guard Edge, edges []Edge) []Edge {
	leaving := map[Node][]Edge{}
	for _, e := range edges {
		leaving[e.From] = append(leaving[e.From], e)
	}
	arrival := map[Node]Edge{guard.To: guard}
	for open := []Node{guard.To}; len(open) > 0; open = open[1:] {
		for _, e := range leaving[open[0]] {
			if _, seen := arrival[e.To]; !seen {
				arrival[e.To], open = e, append(open, e.To)
			}
		}
	}
	var cycle []Edge
	for at := guard.From; at != guard.To; at = arrival[at].From {
		cycle = append(cycle, arrival[at])
	}
	cycle = append(cycle, guard)
	slices.Reverse(cycle)
	return cycle
}

// NotStratified is the refusal of a cycle that GuardCycle found, placed at a sentence.
func NotStratified(cycle []Edge, at sentence.Expr) *sentence.Error {
	const shown = 20
	var path strings.Builder
	fmt.Fprintf(&path, "%s is read by a guard of %s", cycle[0].From, cycle[0].To)
	for i, e := range cycle[1:] {
		if i < shown || i == len(cycle)-2 {
			fmt.Fprintf(&path, ", which feeds %s", e.To)
		} else if i == shown {
			path.WriteString(", …")
		}
	}
	return at.Errorf(sentence.NotStratified,
		"a conclusion would depend on its own absence: %s; break the cycle, for instance by giving the guard a predicate of its own", &path)
}
