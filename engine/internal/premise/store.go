// Package premise keeps what is stated: by context, then by relation, then by source.
package premise

import (
	"iter"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Universe is the context that every other sees. It also holds the genlCx edges.
const Universe = "CxUniverse"

// Store is immutable. In its tables a row is a tuple and then a source, and its label is a strength.
type Store struct {
	Dict *intern.Dictionary
	// Size counts premises, and Words the terms in them.
	Size, Words int

	contexts idmap.Map[intern.Term, table.Set]
	overall  table.Set // the tables below
	backward int       // backward rules
	guarded  int       // literals within the guards of rules
}

// The tables that span contexts.
const (
	allEdges    intern.Relation = iota // (sub, super, context, source)
	allRules                           // (spelling, context, source) of rules that run and are no generators
	bySources                          // (source, context, relation), with the count less one as label
	allUses                            // (predicate, relation, role), counted likewise
	allNames                           // (name, identity, context, source) of named rules
	allTables                          // (predicate, spelling, context, source) of set/table declarations
	allMentions                        // (predicate, role, spelling, context, source) of the goals and heads of rules, but not of the rules inside them
)

// Premise is one row of a Store.
type Premise struct {
	Context  intern.Term
	Relation intern.Relation
	Tuple    []intern.Term
	Source   intern.Term // 0 if it has none
	Label    table.Label
}

func premiseOf(context intern.Term, relation intern.Relation, row []intern.Term, label table.Label) Premise {
	last := len(row) - 1
	return Premise{Context: context, Relation: relation, Tuple: row[:last:last], Source: row[last], Label: label}
}

// Context is the premises of one context.
type Context struct {
	Name   intern.Term
	Tables *table.Set
}

// Contexts yields those that have ever held a premise.
func (s *Store) Contexts() iter.Seq2[intern.Term, *table.Set] { return s.contexts.All() }

// Edges is the table of genlCx premises.
func (s *Store) Edges() *table.Table {
	if tables := s.contexts.Get(s.Dict.FindSymbol(Universe)); tables != nil {
		return tables.Get(s.Dict.GenlCx)
	}
	return nil
}

// Sees returns the names of the contexts that one sees, itself included.
func (s *Store) Sees(context intern.Term) map[intern.Term]bool {
	edges := s.Edges()
	return graph.Reach([]intern.Term{context, s.Dict.FindSymbol(Universe)}, func(name intern.Term) (above []intern.Term) {
		for row := range edges.Prefixed(name) {
			above = append(above, row[1])
		}
		return above
	})
}

// Seen lists the contexts that one sees and that hold premises, by ascending Name.
func (s *Store) Seen(context intern.Term) []Context {
	if universe := s.Dict.FindSymbol(Universe); context == universe && s.Edges().Len() == 0 {
		if tables := s.contexts.Get(universe); tables != nil {
			return []Context{{universe, tables}}
		}
	}
	var seen []Context
	for name := range s.Sees(context) {
		if tables := s.contexts.Get(name); tables != nil {
			seen = append(seen, Context{name, tables})
		}
	}
	slices.SortFunc(seen, func(a, b Context) int { return int(a.Name) - int(b.Name) })
	return seen
}

// All yields the premises of the relations and contexts that wanted accepts. A tuple is valid until the next.
func (s *Store) All(wanted func(context intern.Term, relation intern.Relation) bool) iter.Seq[Premise] {
	return func(yield func(Premise) bool) {
		for context, tables := range s.contexts.All() {
			for relation, rows := range tables.All() {
				if !wanted(context, relation) {
					continue
				}
				for row, label := range rows.Prefixed() {
					if !yield(premiseOf(context, relation, row, label)) {
						return
					}
				}
			}
		}
	}
}

// From yields what one source states. A tuple is valid until the next.
func (s *Store) From(source intern.Term) iter.Seq[Premise] {
	return func(yield func(Premise) bool) {
		for place, count := range s.overall.Get(bySources).Prefixed(source) {
			context, relation := place[1], intern.Relation(place[2])
			rows := s.contexts.Get(context).Get(relation)
			last, candidates := rows.Width()-1, rows.Prefixed()
			if int(count)+1 < rows.Len()/4 { // otherwise a scan is as good, and needs no index
				candidates = rows.With(last, source)
			}
			for row, label := range candidates {
				if row[last] == source && !yield(premiseOf(context, relation, row, label)) {
					return
				}
			}
		}
	}
}

// Diff visits each premise that differs between two stores of one dictionary, with its label now.
func Diff(before, after *Store, visit func(Premise)) {
	idmap.Diff(before.contexts, after.contexts, func(context intern.Term, was, now *table.Set) {
		DiffContext(was, now, func(relation intern.Relation, row []intern.Term, label table.Label) {
			visit(premiseOf(context, relation, row, label))
		})
	})
}

// DiffContext visits each row that differs between two versions of a context, either of which may be nil.
func DiffContext(before, after *table.Set, visit func(relation intern.Relation, row []intern.Term, now table.Label)) {
	var none table.Set
	if before == nil {
		before = &none
	}
	if after == nil {
		after = &none
	}
	idmap.Diff(*before, *after, func(relation intern.Relation, was, now *table.Table) {
		table.Diff(was, now, func(row []intern.Term, _, label table.Label) { visit(relation, row, label) })
	})
}

// Sentence spells a premise, with its excepts.
func Sentence(dict *intern.Dictionary, relation intern.Relation, tuple []intern.Term) sentence.Expr {
	shape := dict.Shape(relation)
	var e sentence.Expr
	if shape.Kind == intern.Rule {
		e = dict.Spelled(tuple[1]).Written
	} else {
		e = dict.Literal(shape.Predicate, shape.Denied, tuple)
	}
	for range shape.Extra {
		e = sentence.Literal(vocab.Except, e)
	}
	return e
}

// Key is the same for every spelling of a premise. It takes what Sentence returned.
func Key(dict *intern.Dictionary, p Premise, spelled sentence.Expr) string {
	if shape := dict.Shape(p.Relation); shape.Kind == intern.Rule {
		return KeyOf(dict.Spelled(p.Tuple[0]), int(shape.Extra), spelled)
	}
	return KeyOf(nil, 0, spelled)
}

// KeyOf is Key for a rule under some excepts or, if rule is nil, for a fact.
func KeyOf(rule *form.Rule, excepts int, spelled sentence.Expr) string {
	if rule == nil {
		return spelled.String()
	}
	return strings.Repeat("except ", excepts) + "rule " + rule.Key
}

// Respelled reports whether p is a rule that its source states in another spelling.
func (s *Store) Respelled(p Premise) bool {
	if len(p.Tuple) != 2 || s.Dict.Shape(p.Relation).Kind != intern.Rule || s.contexts.Get(p.Context) == nil {
		return false
	}
	for row := range s.contexts.Get(p.Context).Get(p.Relation).Prefixed(p.Tuple[0]) {
		if row[2] == p.Source && row[1] != p.Tuple[1] {
			return true
		}
	}
	return false
}

// Knows reports whether a context has held a premise, or a genlCx names it.
func (s *Store) Knows(context intern.Term) bool {
	for column := range 2 {
		for range s.Edges().With(column, context) {
			return true
		}
	}
	return s.contexts.Get(context) != nil
}
