package premise

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Role is a way in which premises use a predicate.
type Role = uint32

// The roles.
const (
	Stated    Role = iota
	Read           // as the goal of a rule
	Concluded      // as the head of one
	Declared       // as a table, or as what a declaration can make hold, at any length
)

// Use says that some premise uses a predicate in one way.
// Predicate is 0 for a generator's variable, and Relation is 0 for that and for Declared.
type Use struct {
	Predicate intern.Term
	Relation  intern.Relation
	Role      Role
}

// Uses yields the uses of one predicate or, with none given, of all.
func (s *Store) Uses(predicate ...intern.Term) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for row := range s.overall.Get(allUses).Prefixed(predicate...) {
			if !yield(Use{row[0], intern.Relation(row[1]), row[2]}) {
				return
			}
		}
	}
}

func (d *Draft) countUses(p Premise, shape intern.Shape, change int) {
	dict := d.store.Dict
	if shape.Extra > 0 {
		return
	}
	if shape.Kind == intern.Fact {
		// Counting tables, not rows, spares most writes a page.
		if left := d.rows(p.Context, p.Relation).Len(); left == max(change, 0) {
			d.tally(allUses, min(change, 1), shape.Predicate, uint32(p.Relation), Stated)
		}
		if first, supplies := vocab.Supplied(dict.Text(shape.Predicate)); supplies && !shape.Denied {
			for _, term := range p.Tuple[first:] {
				d.tally(allUses, change, term, 0, Declared)
			}
		}
		return
	}
	use := func(l *form.Literal, role Role) {
		if l.Predicate.Kind() == sentence.KindVariable {
			d.tally(allUses, change, 0, 0, role)
			return
		}
		used := intern.Shape{Predicate: dict.Term(l.Predicate), Denied: l.Denied, Width: len(l.Args)}
		d.tally(allUses, change, used.Predicate, uint32(dict.Relation(used)), role)
	}
	if declared := dict.Spelled(p.Tuple[1]).Table; declared != nil {
		d.tally(allUses, change, dict.Symbol(declared.Predicate), 0, Declared)
	}
	for rule := dict.Spelled(p.Tuple[1]); rule != nil; rule = rule.Inner {
		graph.Literals(&rule.Body, false, func(l *form.Literal, _ bool) { use(l, Read) })
		for i := range rule.Heads {
			use(&rule.Heads[i], Concluded)
		}
	}
}

func (d *Draft) fileMentions(p Premise, rule *form.Rule) {
	file := func(l *form.Literal, role Role) {
		if l.Predicate.Kind() != sentence.KindVariable {
			d.overall.Put(allMentions, []intern.Term{d.store.Dict.Term(l.Predicate), role, p.Tuple[1], p.Context, p.Source}, p.Label)
		}
	}
	graph.Literals(&rule.Body, false, func(l *form.Literal, _ bool) { file(l, Read) })
	for i := range rule.Heads {
		file(&rule.Heads[i], Concluded)
	}
}

// RulesWith yields the rules that have a predicate in that role, Read or Concluded, each with its context.
func (s *Store) RulesWith(predicate string, role Role) iter.Seq2[intern.Term, *form.Rule] {
	return func(yield func(intern.Term, *form.Rule) bool) {
		for row := range s.overall.Get(allMentions).Prefixed(s.Dict.FindSymbol(predicate), role) {
			if !yield(row[3], s.Dict.Spelled(row[2])) {
				return
			}
		}
	}
}
