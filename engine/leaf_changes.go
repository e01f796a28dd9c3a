package engine

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Changes lists every change in the names that the leaf holds, imported ones and changes of
// label included, from since or, if since is nil, from nothing. It costs the difference.
// Labels depend on history: a leaf opened afresh can hold the same names at other depths.
func (l *Leaf) Changes(since *Leaf) []Name { return slices.Collect(l.Changed(since)) }

// Changed yields the Changes one at a time.
func (l *Leaf) Changed(since *Leaf) iter.Seq[Name] {
	return func(yield func(Name) bool) {
		more := true
		visit := func(n Name) { more = more && yield(n) }
		switch {
		case since == nil:
			l.changes(table.Set{}, visit)
		case since.model.Dict == l.model.Dict:
			l.changes(since.model.Tables, visit)
		default:
			l.changes(table.Set{}, func(n Name) {
				if since.label(n.Literal) != table.Label(n.Label) {
					visit(n)
				}
			})
			since.changes(table.Set{}, func(n Name) {
				if l.label(n.Literal) >= table.Defeated {
					visit(Name{Literal: n.Literal, Gone: true})
				}
			})
		}
	}
}

// twinOf is the other kind of relation that can hold a name: it is held as a fact, or as a reading that crosses as one.
func twinOf(shape intern.Shape) intern.Shape {
	if shape.Kind == intern.Fact {
		return shape.As(intern.Offered)
	}
	return shape.As(intern.Fact)
}

func (l *Leaf) changes(before table.Set, visit func(Name)) {
	dict, after := l.model.Dict, l.model.Tables
	idmap.Diff(before, after, func(relation intern.Relation, was, now *table.Table) {
		shape := dict.Shape(relation)
		if shape.Kind != intern.Fact && shape.Kind != intern.Offered {
			return
		}
		predicate := dict.Text(shape.Predicate)
		public := l.boundary.predicates[predicate]
		if !public && !vocab.Declarations.Has(predicate) {
			return
		}
		twin := dict.Lookup(twinOf(shape))
		table.Diff(was, now, func(tuple []intern.Term, old, label table.Label) {
			twinOld, twinLabel := before.Get(twin).Get(tuple), after.Get(twin).Get(tuple)
			old, label = min(old, twinOld, table.Defeated), min(label, twinLabel, table.Defeated)
			if old == label || shape.Kind == intern.Offered && twinOld != twinLabel { // then the fact's own change lists it
				return
			}
			if public || l.boundary.holds(predicate, dict.Literal(shape.Predicate, false, tuple).Items()[1:]) {
				visit(nameOf(dict.Sentence(relation, tuple), label))
			}
		})
	})
}

// label is the best at which the leaf holds a name.
func (l *Leaf) label(name sentence.Expr) table.Label {
	dict, shape := l.model.Dict, intern.Shape{Denied: name.Head() == vocab.Not}
	if shape.Denied {
		name = name.Items()[1]
	}
	row := make([]intern.Term, len(name.Items()))
	for i, item := range name.Items() {
		row[i] = dict.Find(item)
	}
	shape.Predicate, shape.Width = row[0], len(row)-1
	return min(l.model.Tables.Get(dict.Lookup(shape)).Get(row[1:]), l.model.Tables.Get(dict.Lookup(twinOf(shape))).Get(row[1:]))
}

func nameOf(literal sentence.Expr, label table.Label) Name {
	if label >= table.Defeated {
		return Name{Literal: literal, Gone: true}
	}
	return Name{Literal: literal, Label: Label(label)}
}
