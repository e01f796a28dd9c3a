package premise

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Tables is the tables that set/table declares, which hold in every context.
type Tables struct {
	dict *intern.Dictionary
	rows *table.Table
}

// Declared returns the store's tables.
func (s *Store) Declared() Tables { return Tables{s.Dict, s.overall.Get(allTables)} }

// Declared returns the tables as they stand. Unlike Store, it lets a run of facts go on.
func (d *Draft) Declared() Tables { return Tables{d.store.Dict, d.overall.FreezeOne(allTables)} }

// Any reports whether there is a table at all.
func (d Tables) Any() bool { return d.rows.Len() > 0 }

// Of lists the distinct declarations of one predicate or, with none given, of all, in content order.
// Writes admit only one for a predicate.
func (d Tables) Of(predicate ...intern.Term) []*form.Rule {
	var rules []*form.Rule
	for row := range d.rows.Prefixed(predicate...) {
		rules = append(rules, d.dict.Spelled(row[1]))
	}
	slices.SortFunc(rules, func(a, b *form.Rule) int { return sentence.Compare(a.Written, b.Written) })
	return slices.Compact(rules)
}

// Named yields the premises that state a rule of that name. A tuple is only the rule's identity.
func (s *Store) Named(name string) iter.Seq[Premise] {
	return func(yield func(Premise) bool) {
		for row, label := range s.overall.Get(allNames).Prefixed(s.Dict.FindSymbol(name)) {
			if !yield(Premise{Context: row[2], Relation: s.Dict.Lookup(ruleShape), Tuple: []intern.Term{row[1]}, Source: row[3], Label: label}) {
				return
			}
		}
	}
}

// ruleShape is that of the rules that no except wraps.
var ruleShape = intern.Shape{Kind: intern.Rule, Width: 2}

// Rules yields each stated rule with its context, once for each source.
func (s *Store) Rules() iter.Seq2[intern.Term, *form.Rule] {
	return func(yield func(intern.Term, *form.Rule) bool) {
		relation := s.Dict.Lookup(ruleShape)
		for context, tables := range s.contexts.All() {
			for row := range tables.Get(relation).Prefixed() {
				if !yield(context, s.Dict.Spelled(row[1])) {
					return
				}
			}
		}
	}
}

// HasBackward reports whether any backward rule is stated.
func (s *Store) HasBackward() bool { return s.backward > 0 }

// Facts yields the stated facts of one context and relation that begin with these terms. A tuple is valid until the next.
func (s *Store) Facts(context intern.Term, relation intern.Relation, prefix []intern.Term) iter.Seq[Premise] {
	return func(yield func(Premise) bool) {
		tables := s.contexts.Get(context)
		if tables == nil {
			return
		}
		for row, label := range tables.Get(relation).Prefixed(prefix...) {
			if !yield(premiseOf(context, relation, row, label)) {
				return
			}
		}
	}
}
