package reference

import (
	"maps"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

type tuple = []sentence.Expr

func same(a, b tuple) bool { return slices.EqualFunc(a, b, sentence.Expr.Equal) }

func isSymbol(e sentence.Expr) bool { return e.Kind() == sentence.KindSymbol }

// node is a predicate at one polarity.
type node struct {
	predicate string
	denied    bool
}

func nodeOf(l form.Literal) node { return node{l.Predicate.Text(), l.Denied} }

// atom is a ground literal.
type atom struct {
	node
	args tuple
	key  string
}

func (n node) of(args ...sentence.Expr) atom {
	return atom{n, args, form.Literal{Denied: n.denied, Predicate: sentence.Symbol(n.predicate), Args: args}.Expr().String()}
}

func positive(predicate string, args ...sentence.Expr) atom {
	return node{predicate: predicate}.of(args...)
}

func (a atom) name(i int) string { return a.args[i].Text() }

// number reads an argument that the shape of a built-in says is a whole number.
func (a atom) number(i int) int {
	n, _ := strconv.Atoi(a.name(i))
	return n
}

type set struct {
	list   []atom
	index  map[string]bool
	byNode map[node][]atom
}

func setOf(atoms ...atom) *set {
	s := &set{index: map[string]bool{}, byNode: map[node][]atom{}}
	s.add(atoms...)
	return s
}

func (s *set) has(a atom) bool { return s != nil && s.index[a.key] }
func (s *set) keys() []string  { return slices.Sorted(maps.Keys(s.index)) }

func (s *set) add(atoms ...atom) {
	for _, a := range atoms {
		if !s.has(a) {
			s.index[a.key] = true
			s.list = append(s.list, a)
			s.byNode[a.node] = append(s.byNode[a.node], a)
		}
	}
}

// declared lists the well-shaped facts of these built-in predicates.
func (s *set) declared(predicates ...string) []atom {
	var all []atom
	for _, predicate := range predicates {
		for _, a := range s.byNode[node{predicate: predicate}] {
			if form.WellShaped(predicate, a.args) {
				all = append(all, a)
			}
		}
	}
	return all
}

// reach is everything that one edge or more leads to from start.
func reach[T comparable](edges map[T][]T, start T) []T {
	var found []T
	for queue := slices.Clone(edges[start]); len(queue) > 0; queue = queue[1:] {
		if !slices.Contains(found, queue[0]) {
			found = append(found, queue[0])
			queue = append(queue, edges[queue[0]]...)
		}
	}
	return found
}
