package engine

import (
	"iter"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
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
	touched      []string
	mentions     ruleMentions
	usage        *Usage
	withheld     withheld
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
	if len(next.withheld.facts) > 0 {
		seen = append(seen, next.withheld.context(v, l.model))
	}
	m, work, err := v.binding.metered(l.model).Settle(seen, boundary)
	if err != nil {
		return nil, err
	}
	next.value, next.model, next.work = v.boundBy(binding{}), m, Work{}
	next.work.add(work)
	v.noteSize(m.Rows + next.importWords)
	if l.dependencies == nil {
		next.touch(nil, true)
	} else {
		next.touch(l.model, v.state != l.value.state)
	}
	rewired := l.dependencies == nil || m.Program != l.model.Program || m.Tables.Get(v.dict.GenlPath) != l.model.Tables.Get(v.dict.GenlPath)
	if rewired {
		b := l.boundary
		next.mentions = findMentions(m, b)
		next.dependencies = sync.OnceValue(func() dependencies { return findDependencies(m, b) })
	}
	if rewired || v.state != l.value.state {
		next.survey()
	}
	if err := next.dependencies().refusal; err != nil {
		return nil, err
	}
	return &next, nil
}

// Extend imports each name at its label, in place of any earlier import of it, or withdraws it if it is Gone.
func (l *Leaf) Extend(names []Name) (*Leaf, error) { return l.Import(slices.Values(names)) }

// Import is Extend for names that come one at a time.
func (l *Leaf) Import(names iter.Seq[Name]) (*Leaf, error) {
	compact, err := l.Compact()
	if err != nil {
		return nil, err
	}
	next := *compact
	next.value = compact.value.boundBy(l.value.binding)
	return next.extend(names)
}

// Compact returns l itself, at once, unless most of the terms that it has ever met are no longer in use. Imports leave
// their terms in the Value's dictionary, and nobody else compacts a Value that takes no writes. It waits for longer
// than Value.Compact does, so that a Value which does take them is compacted first, and once for all its leaves.
func (l *Leaf) Compact() (*Leaf, error) {
	const slack = 1 << 14
	v := l.value
	cluttered := v.wasteful(v.store.Words + (v.store.Words+int(v.largest.Load()))/2 + slack)
	if v.Size() == 0 {
		cluttered = v.dict.Entries() > 2*l.importWords+4*slack
	}
	if !cluttered {
		return l, nil
	}
	compact, err := New(v.options).Replay(v.Edits(nil))
	if err != nil {
		return nil, err
	}
	return l.Advance(compact)
}

func (l *Leaf) extend(names iter.Seq[Name]) (*Leaf, error) {
	next, imports := *l, table.Draft{Set: *l.imports}
	var row []intern.Term
	var locator premise.Locator
	for name := range names {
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
	if l.value.binding.ctx != nil {
		v = v.boundBy(l.value.binding)
	}
	if v.family == l.value.family {
		next := *l
		next.value = v
		return l.settle(next)
	}
	fresh, err := v.Leaf(l.context, l.boundary)
	if err != nil {
		return nil, err
	}
	fresh.withheld = withheld{facts: l.withheld.facts}
	fresh.value, fresh.touched = v, withAll(l.touched, fresh.touched)
	return fresh.extend(func(yield func(Name) bool) {
		for relation, rows := range l.imports.All() {
			for row, label := range rows.Prefixed() {
				if !yield(Name{Literal: l.value.dict.Sentence(relation, row[:len(row)-1]), Label: Label(label)}) {
					return
				}
			}
		}
	})
}

// Reader reads the leaf, its private facts included. In its proofs an import is a step ByImport.
func (l *Leaf) Reader() *Reader { return &Reader{model: l.model, binding: l.value.binding} }

// Work is what the step that made the leaf did.
func (l *Leaf) Work() Work { return l.work }
