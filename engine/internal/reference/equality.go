package reference

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

type equality struct {
	edges              map[string][]string
	preferred, retired map[string]bool
	representatives    map[string]string // of the symbols that are not their own
}

// merge finds the merges in rounds: the stated ones, then those that the firm
// facts bring about under the merges so far.
func merge(seen []form.Statement) *reader {
	eq := &equality{map[string][]string{}, map[string]bool{}, map[string]bool{}, map[string]string{}}
	eq.state(newReader(seen, eq).premises)
	eq.choose()
	for {
		r := newReader(seen, eq)
		r.monotonic = r.grow(&world{level: monotonic})
		firm := r.grow(&world{level: firm})
		eq.state(firm.facts)
		for _, n := range r.markedPairs(r.monotonic.facts, firm.facts, r.monotonic) {
			if n.merges != nil && isSymbol(n.merges[0]) && isSymbol(n.merges[1]) {
				eq.join(n.merges[0].Text(), n.merges[1].Text())
			}
		}
		if !eq.choose() {
			return r
		}
	}
}

func (eq *equality) join(a, b string) {
	eq.edges[a], eq.edges[b] = append(eq.edges[a], b), append(eq.edges[b], a)
}

func (eq *equality) state(facts *set) {
	for _, a := range facts.declared("sameAs", "equals", "rewriteOf") {
		eq.join(a.name(0), a.name(1))
		if a.predicate == "rewriteOf" && a.name(0) != a.name(1) {
			eq.preferred[a.name(0)], eq.retired[a.name(1)] = true, true
		}
	}
}

// choose picks the representatives, and reports whether any changed.
func (eq *equality) choose() bool {
	before := eq.representatives
	eq.representatives = map[string]string{}
	for symbol := range eq.edges {
		class := slices.Sorted(slices.Values(reach(eq.edges, symbol)))
		chosen := class[max(0, slices.IndexFunc(class, func(s string) bool { return eq.preferred[s] && !eq.retired[s] }))]
		if chosen != symbol {
			eq.representatives[symbol] = chosen
		}
	}
	return !maps.Equal(before, eq.representatives)
}

func (eq *equality) rewrite(e sentence.Expr) sentence.Expr { return eq.rewriteIn(e, false) }

// rewriteIn leaves the names of functions alone, and their text. They head the lists that stand where a term could.
func (eq *equality) rewriteIn(e sentence.Expr, isExpression bool) sentence.Expr {
	if chosen, merged := eq.representatives[e.Text()]; merged && isSymbol(e) {
		return sentence.Symbol(chosen)
	}
	if len(e.Items()) == 0 || len(eq.representatives) == 0 {
		return e
	}
	head, items := e.Head(), slices.Clone(e.Items())
	isTest := head == "test" && len(items) == 2 && items[1].Kind() == sentence.KindList
	computes := isExpression || isTest || head == "evaluate" || strings.HasPrefix(head, "lessThan") || strings.HasPrefix(head, "greaterThan")
	for i, item := range items {
		if isExpression && e.Kind() == sentence.KindList && isSymbol(item) && !expr.TakesNames(head) {
			continue
		}
		if i > 0 || e.Kind() == sentence.KindVector || !computes && !vocab.Builtin(head) && !vocab.Reserved(head) {
			items[i] = eq.rewriteIn(item, computes || strings.HasPrefix(head, "agg/") && i == 2)
		}
	}
	if e.Kind() == sentence.KindVector {
		return sentence.Vector(items...)
	}
	return sentence.List(items...)
}
