package engine

import (
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Leaf is a reader under facts imported across a boundary. It is immutable, and changes nothing in its Value.
// A leaf of an empty Value, extended with all the names of a composition, answers boundary queries.
type Leaf struct {
	value        *Value
	context      string
	boundary     Boundary
	imports      *table.Set
	importWords  int
	model        *model.Model
	work         Work
	dependencies func() dependencies
}

// Leaf opens a context as a leaf. It refuses one that derives a declaration from boundary facts.
func (v *Value) Leaf(context string, b Boundary) (*Leaf, error) {
	reader, err := v.Reader(context)
	if err != nil {
		return nil, err
	}
	start := &Leaf{value: v, context: context, boundary: b, imports: &table.Set{}, model: reader.model}
	return start.settle(*start)
}

// settle completes next, whose value or imports differ from l's.
func (l *Leaf) settle(next Leaf) (*Leaf, error) {
	v, boundary := next.value, l.model.Boundary
	if boundary == nil {
		for _, name := range l.boundary.Predicates() {
			boundary = append(boundary, v.dict.Symbol(name))
		}
	}
	seen := slices.Insert(v.store.Seen(v.context(l.context)), 0, premise.Context{Name: model.Imports, Tables: next.imports})
	m, work, err := l.model.Settle(seen, boundary)
	if err != nil {
		return nil, err
	}
	next.model, next.work = m, Work{}
	next.work.add(work)
	v.noteSize(m.Rows + next.importWords)
	if l.dependencies == nil || m.Program != l.model.Program || m.Tables.Get(v.dict.GenlPath) != l.model.Tables.Get(v.dict.GenlPath) {
		b := l.boundary
		next.dependencies = sync.OnceValue(func() dependencies { return findDependencies(m, b) })
	}
	if err := next.dependencies().refusal; err != nil {
		return nil, err
	}
	return &next, nil
}

// Extend imports each name at its label, in place of any earlier import of it, or withdraws it if it is Gone.
func (l *Leaf) Extend(names []Name) (*Leaf, error) {
	const slack = 1 << 16
	if l.value.Size() == 0 && l.value.dict.Entries() > 2*l.importWords+slack { // nobody else compacts the empty value under a root
		compact, err := l.Advance(New(l.value.options))
		if err != nil {
			return nil, err
		}
		l = compact
	}
	return l.extend(names)
}

func (l *Leaf) extend(names []Name) (*Leaf, error) {
	next, imports := *l, table.Draft{Set: *l.imports}
	var row []intern.Term
	var locator premise.Locator
	for _, name := range names {
		st, err := l.boundary.statement(name.Literal)
		if err != nil {
			return nil, err
		}
		label := table.Label(name.Label)
		if name.Gone {
			label = table.Absent
		} else if label >= table.Defeated || table.Depth(label) > 1<<29 {
			return nil, name.Literal.Errorf(sentence.Malformed, "%d is no label of a believed fact", label)
		}
		var relation intern.Relation
		if relation, row = locator.Locate(l.value.dict, &st, row[:0], !name.Gone); relation == 0 {
			continue
		}
		row = append(row, 0) // no source
		if was := imports.Put(relation, row, label); was == table.Absent && !name.Gone {
			next.importWords += len(row)
		} else if was != table.Absent && name.Gone {
			next.importWords -= len(row)
		}
	}
	next.imports = new(imports.Freeze())
	return l.settle(next)
}

// Advance moves the leaf to other premises, and keeps its imports.
func (l *Leaf) Advance(v *Value) (*Leaf, error) {
	if v.family == l.value.family {
		next := *l
		next.value = v
		return l.settle(next)
	}
	var names []Name
	for relation, rows := range l.imports.All() {
		for row, label := range rows.Prefixed() {
			names = append(names, Name{Literal: l.value.dict.Sentence(relation, row[:len(row)-1]), Label: Label(label)})
		}
	}
	fresh, err := v.Leaf(l.context, l.boundary)
	if err != nil {
		return nil, err
	}
	return fresh.extend(names)
}

// Reader reads the leaf, its private facts included. In its proofs an import is a step ByImport.
func (l *Leaf) Reader() *Reader { return &Reader{model: l.model} }

// Work is what the step that made the leaf did.
func (l *Leaf) Work() Work { return l.work }

// Changes lists every change in the names that the leaf holds, imported ones and changes of
// label included, from since or, if since is nil, from nothing. It costs the difference.
// Labels depend on history: a leaf opened afresh can hold the same names at other depths.
func (l *Leaf) Changes(since *Leaf) []Name {
	if since != nil && since.model.Dict != l.model.Dict {
		return changesAcross(since.Changes(nil), l.Changes(nil))
	}
	var before table.Set
	if since != nil {
		before = since.model.Tables
	}
	dict, after := l.model.Dict, l.model.Tables
	var names []Name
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
		// A name is held as a fact, or as a reading that crosses as one, at the better label.
		twin := dict.Lookup(shape.As(intern.Fact + intern.Offered - shape.Kind))
		table.Diff(was, now, func(tuple []intern.Term, old, label table.Label) {
			twinOld, twinLabel := before.Get(twin).Get(tuple), after.Get(twin).Get(tuple)
			old, label = min(old, twinOld, table.Defeated), min(label, twinLabel, table.Defeated)
			if old == label || shape.Kind == intern.Offered && twinOld != twinLabel { // then the fact's own change lists it
				return
			}
			if public || l.boundary.holds(predicate, dict.Literal(shape.Predicate, false, tuple).Items()[1:]) {
				names = append(names, nameOf(dict.Sentence(relation, tuple), label))
			}
		})
	})
	return names
}

func nameOf(literal sentence.Expr, label table.Label) Name {
	if label >= table.Defeated {
		return Name{Literal: literal, Gone: true}
	}
	return Name{Literal: literal, Label: Label(label)}
}

func changesAcross(before, after []Name) []Name {
	was := make(map[string]Label, len(before))
	for _, name := range before {
		was[name.Literal.String()] = name.Label
	}
	changes := slices.DeleteFunc(after, func(name Name) bool {
		text := name.Literal.String()
		label, held := was[text]
		delete(was, text)
		return held && label == name.Label
	})
	for _, name := range before {
		if _, gone := was[name.Literal.String()]; gone {
			changes = append(changes, Name{Literal: name.Literal, Gone: true})
		}
	}
	return changes
}
