package premise

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Draft is a Store being changed.
type Draft struct {
	// Linked says that a rule or a genl edge has been added, which could close a cycle through a guard.
	Linked bool

	store    Store
	contexts map[intern.Term]*table.Draft
	overall  table.Draft
	row      []intern.Term
	run      run
	journal  journal
}

// Edit begins a change. It leaves s as it is.
func (s *Store) Edit() *Draft {
	return &Draft{store: *s, contexts: map[intern.Term]*table.Draft{}, overall: table.Draft{Set: s.overall}}
}

// Store returns the premises as they stand. The draft can go on.
func (d *Draft) Store() *Store {
	d.endRun()
	for name, context := range d.contexts {
		d.store.contexts = d.store.contexts.With(name, new(context.Freeze()))
	}
	clear(d.contexts)
	d.store.overall = d.overall.Freeze()
	return new(d.store)
}

func (d *Draft) rows(context intern.Term, relation intern.Relation) *table.Table {
	if draft := d.contexts[context]; draft != nil {
		return draft.Get(relation)
	}
	if tables := d.store.contexts.Get(context); tables != nil {
		return tables.Get(relation)
	}
	return nil
}

func (d *Draft) context(name intern.Term) *table.Draft {
	draft := d.contexts[name]
	if draft == nil {
		draft = &table.Draft{}
		if tables := d.store.contexts.Get(name); tables != nil {
			draft.Set = *tables
		}
		d.contexts[name] = draft
	}
	return draft
}

// Respell gives a rule the spelling that its source already states it in, if any.
// But a spelling that mends a stored slip, as [?x] does for ?x, takes the old one's place.
func (d *Draft) Respell(p Premise) {
	if len(p.Tuple) != 2 || d.store.Dict.Shape(p.Relation).Kind != intern.Rule {
		return
	}
	var stated Premise
	for row, label := range d.rows(p.Context, p.Relation).Prefixed(p.Tuple[0]) {
		if row[2] == p.Source {
			stated = premiseOf(p.Context, p.Relation, slices.Clone(row), label)
		}
	}
	switch dict := d.store.Dict; {
	case stated.Tuple == nil:
	case dict.Spelled(stated.Tuple[1]).Slip != nil && dict.Spelled(p.Tuple[1]).Slip == nil:
		p.Label, stated.Label = stated.Label, table.Absent
		d.Set(stated)
		d.Set(p)
	default:
		p.Tuple[1] = stated.Tuple[1]
	}
}

// State adds a premise, or keeps the stronger of two strengths.
func (d *Draft) State(p Premise) {
	if !d.journal.open && d.extendRun(p, false) {
		return
	}
	d.Respell(p)
	d.row = append(append(d.row[:0], p.Tuple...), p.Source)
	if p.Label == table.Monotonic || d.rows(p.Context, p.Relation).Get(d.row) == table.Absent {
		d.Set(p)
	}
}

// Retract removes the premises that begin with p's tuple, from p's source or,
// if all, from every source. It reports whether there were any.
func (d *Draft) Retract(p Premise, all bool) bool {
	d.endRun()
	var found []Premise
	for row := range d.rows(p.Context, p.Relation).Prefixed(p.Tuple...) {
		if all || row[len(row)-1] == p.Source {
			found = append(found, premiseOf(p.Context, p.Relation, slices.Clone(row), table.Absent))
		}
	}
	for _, gone := range found {
		d.Set(gone)
	}
	return len(found) > 0
}

// Set gives one row exactly p's label. Absent removes it.
func (d *Draft) Set(p Premise) {
	if !d.journal.open && d.extendRun(p, true) {
		return
	}
	d.row = append(append(d.row[:0], p.Tuple...), p.Source)
	was := d.context(p.Context).Put(p.Relation, d.row, p.Label)
	if d.journal.open {
		d.journal.note(p, was)
	}
	switch {
	case was == table.Absent && p.Label != table.Absent:
		d.count(p, 1)
	case was != table.Absent && p.Label == table.Absent:
		d.count(p, -1)
	}
}

// count keeps the totals and the tables that span contexts in step with a row that came or went, or with a run.
func (d *Draft) count(p Premise, change int) {
	dict := d.store.Dict
	d.store.Size += change
	d.store.Words += change * (len(p.Tuple) + 3)
	if p.Source != 0 {
		d.tally(bySources, change, p.Source, p.Context, uint32(p.Relation))
	}
	shape := dict.Shape(p.Relation)
	d.countUses(p, shape, change)
	if p.Relation == dict.Genl {
		d.overall.Put(allEdges, []intern.Term{p.Tuple[0], p.Tuple[1], p.Context, p.Source}, p.Label)
		d.Linked = d.Linked || change > 0
	}
	if shape != ruleShape {
		return
	}
	rule := dict.Spelled(p.Tuple[1])
	if rule.Name != "" {
		d.overall.Put(allNames, []intern.Term{dict.Symbol(rule.Name), p.Tuple[0], p.Context, p.Source}, p.Label)
	}
	if rule.Table != nil {
		d.overall.Put(allTables, []intern.Term{dict.Symbol(rule.Table.Predicate), p.Tuple[1], p.Context, p.Source}, p.Label)
	}
	d.fileMentions(p, rule)
	if rule.Mode == form.Backward {
		d.store.backward += change
	}
	if rule.Mode <= form.Backward && rule.Inner == nil {
		d.overall.Put(allRules, []intern.Term{p.Tuple[1], p.Context, p.Source}, p.Label)
		d.Linked = d.Linked || change > 0
		graph.Literals(&rule.Body, false, func(_ *form.Literal, guarded bool) {
			if guarded {
				d.store.guarded += change
			}
		})
	}
}

// tally adds to a count. Counts are stored less one, so that a count of none is Absent.
func (d *Draft) tally(counts intern.Relation, change int, a, b, c uint32) {
	key := []uint32{a, b, c}
	d.overall.Put(counts, key, d.overall.Get(counts).Get(key)+uint32(change))
}
