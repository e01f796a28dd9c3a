package premise

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
)

// GuardCycle returns a cycle through a guard that the stated rules and genl edges of all contexts close, or nil.
// It passes over those that are not new, since a store can hold one among backward rules from before that was refused.
// If only some rules are new, and no genl edge, it costs what those feed.
func (s *Store) GuardCycle(onlyNew []*form.Rule, isNew func(cycle []graph.Edge) bool) []graph.Edge {
	if s.guarded == 0 {
		return nil
	}
	// Such a cycle lies within what the guarded rules feed, so the rest of a large taxonomy is never read.
	var starts []graph.Node
	for _, rule := range onlyNew {
		for _, e := range RuleEdges(rule) {
			starts = append(starts, e.To)
		}
	}
	if onlyNew == nil {
		starts = s.guardedHeads()
	}
	var edges []graph.Edge
	graph.Reach(starts, func(from graph.Node) (next []graph.Node) {
		for _, e := range append(s.genlEdges(from), s.ruleEdges(from)...) {
			edges, next = append(edges, e), append(next, e.To)
		}
		return next
	})
	for {
		cycle := graph.GuardCycle(edges)
		if cycle == nil || isNew(cycle) {
			return cycle
		}
		edges = slices.DeleteFunc(edges, func(e graph.Edge) bool { return e == cycle[0] })
	}
}

func (s *Store) guardedHeads() (heads []graph.Node) {
	for row := range s.overall.Get(allRules).Prefixed() {
		for _, e := range RuleEdges(s.Dict.Spelled(row[0])) {
			if e.Guarded {
				heads = append(heads, e.To)
			}
		}
	}
	return heads
}

func (s *Store) ruleEdges(from graph.Node) (edges []graph.Edge) {
	for _, rule := range s.RulesWith(from.Predicate, Read) {
		if rule.Mode <= form.Backward && rule.Inner == nil {
			edges = append(edges, slices.DeleteFunc(RuleEdges(rule), func(e graph.Edge) bool { return e.From != from })...)
		}
	}
	return edges
}

// RuleEdges lists the dependencies of a rule's conclusions on its goals.
func RuleEdges(rule *form.Rule) []graph.Edge {
	node := func(l *form.Literal) graph.Node { return graph.Node{Predicate: l.Predicate.Text(), Denied: l.Denied} }
	var edges []graph.Edge
	graph.Literals(&rule.Body, false, func(goal *form.Literal, guarded bool) {
		for i := range rule.Heads {
			edges = append(edges, graph.Edge{From: node(goal), To: node(&rule.Heads[i]), Guarded: guarded})
		}
	})
	return edges
}

// genlEdges lead up from a predicate, and down from a denial.
func (s *Store) genlEdges(from graph.Node) []graph.Edge {
	column := 0
	if from.Denied {
		column = 1
	}
	var edges []graph.Edge
	for row := range s.overall.Get(allEdges).With(column, s.Dict.FindSymbol(from.Predicate)) {
		edges = append(edges, graph.Edge{From: from, To: graph.Node{Predicate: s.Dict.Text(row[1-column]), Denied: from.Denied}})
	}
	return edges
}
