package engine

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Touched lists, in order, the boundary predicates that the leaf's own rules, declarations, facts and denials have
// ever mentioned. No name of another can change what it holds, unless a declaration [Boundary.Ties] the two.
func (l *Leaf) Touched() []string { return l.touched }

// Ties lists the predicates whose facts bear on each other under a declaration that is one of the boundary's names.
func (b Boundary) Ties(declaration sentence.Expr) (predicates []string) {
	if declaration.Head() == vocab.Not {
		declaration = declaration.Items()[1]
	}
	switch declaration.Head() {
	case "":
		return nil
	case vocab.DisjointMetatype: // the metatype's facts can name any predicate
		return b.Predicates()
	}
	for _, arg := range declaration.Items()[1:] {
		if b.predicates[arg.Text()] {
			predicates = append(predicates, arg.Text())
		}
	}
	return predicates
}

// touching gathers the boundary predicates that a leaf touches.
type touching struct {
	Boundary
	model *model.Model
	found map[string]bool
}

func (t touching) note(predicate intern.Term) {
	if name := t.model.Dict.Text(predicate); t.predicates[name] {
		t.found[name] = true
	}
}

// noteFacts notes the predicates of the facts that differ from before, and those that such declarations are about.
func (t touching) noteFacts(before table.Set) {
	dict := t.model.Dict
	idmap.Diff(before, t.model.Tables, func(relation intern.Relation, was, now *table.Table) {
		shape := dict.Shape(relation)
		if shape.Kind != intern.Fact || now.Len() == 0 {
			return
		}
		switch name := dict.Text(shape.Predicate); {
		case name == vocab.DisjointMetatype:
			maps.Copy(t.found, t.predicates)
		case vocab.Declarations.Has(name):
			table.Diff(was, now, func(tuple []intern.Term, _, _ table.Label) {
				for _, term := range tuple {
					t.note(term)
				}
			})
		default:
			t.note(shape.Predicate)
		}
	})
}

// noteRules leaves out the rules of declarations, since those may have been imported.
func (t touching) noteRules() {
	vocabulary := t.model.Vocabulary(&t.model.Dict.Terms)
	note := func(in *program.Instance) {
		if in.Spelling == 0 {
			return
		}
		graph.Literals(&in.Rule.Body, false, func(l *form.Literal, _ bool) { t.note(in.Shape(vocabulary, l).Predicate) })
		for i := range in.Rule.Heads {
			t.note(in.Shape(vocabulary, &in.Rule.Heads[i]).Predicate)
		}
	}
	for _, in := range t.model.Program.Instances {
		note(in)
	}
	for _, conclusions := range t.model.Program.AllConclusions() {
		for _, c := range conclusions {
			note(c.Instance)
		}
	}
}

// touch adds to l.touched what its model has that the earlier one did not. An opened leaf has no earlier one.
func (l *Leaf) touch(earlier *model.Model, premisesChanged bool) {
	if len(l.touched) == len(l.boundary.predicates) {
		return
	}
	t := touching{l.boundary, l.model, map[string]bool{}}
	if earlier == nil {
		t.noteFacts(table.Set{})
	} else if premisesChanged {
		t.noteFacts(earlier.Tables)
	}
	if earlier == nil || earlier.Program != l.model.Program {
		t.noteRules()
	}
	if l.Reader().Merged() { // it offers every name that it hears again, under its own representatives
		maps.Copy(t.found, t.predicates)
	}
	l.touched = withAll(l.touched, slices.Collect(maps.Keys(t.found)))
}

// withAll returns the sorted list itself if more adds nothing.
func withAll(sorted, more []string) []string {
	if !slices.ContainsFunc(more, func(name string) bool { _, has := slices.BinarySearch(sorted, name); return !has }) {
		return sorted
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sorted, more))))
}
