package table

import (
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// Set is an immutable map from relations to their tables.
type Set = idmap.Map[intern.Relation, Table]

// Draft is a Set being written. It forks each table before its first change.
type Draft struct {
	Set
	writer tree.Owner // marks the tables that it has forked since it last froze them; 0 until there is one
}

// forked returns the relation's table if the draft may write it, or else nil.
func (d *Draft) forked(relation intern.Relation) *Table {
	if t := d.Get(relation); t != nil && d.writer != 0 && t.writer == d.writer {
		return t
	}
	return nil
}

// Write returns the relation's table to write, making it if need be.
func (d *Draft) Write(relation intern.Relation, width int) *Table {
	if t := d.forked(relation); t != nil {
		return t
	}
	return d.keep(relation, d.fork(relation, width))
}

func (d *Draft) fork(relation intern.Relation, width int) *Table {
	if t := d.Get(relation); t != nil {
		return t.Fork()
	}
	return New(width)
}

func (d *Draft) keep(relation intern.Relation, t *Table) *Table {
	if d.writer == 0 {
		d.writer = t.owner
	}
	t.writer, d.Set = d.writer, d.With(relation, t)
	return t
}

// Put sets one label, and returns the one that the tuple had. It forks nothing if they are the same.
func (d *Draft) Put(relation intern.Relation, tuple []uint32, label Label) Label {
	was := d.Get(relation).Get(tuple)
	if was != label {
		d.Write(relation, len(tuple)).replace(tuple, was, label)
	}
	return was
}

// Merge is Table.Merge on the relation's table. If no row changes, the table stays the one that it was.
func (d *Draft) Merge(relation intern.Relation, batch *Rows, choose func(tuple []uint32, offered, was Label) Label) {
	if batch.Words() == 0 {
		return
	}
	if t := d.forked(relation); t != nil {
		t.Merge(batch, choose)
		return
	}
	t := d.fork(relation, batch.Width)
	if t.Merge(batch, choose); batch.Words() > 0 {
		d.keep(relation, t)
	}
}

// Freeze returns the tables as they stand. Later writes will not change them.
func (d *Draft) Freeze() Set {
	d.writer = 0
	return d.Set
}

// FreezeOne does that for one table.
func (d *Draft) FreezeOne(relation intern.Relation) *Table {
	if t := d.forked(relation); t != nil {
		t.writer = 0
	}
	return d.Get(relation)
}

// Restore puts a frozen table, or nil, in place of the relation's own.
func (d *Draft) Restore(relation intern.Relation, t *Table) {
	d.Set = d.With(relation, t)
}

// Batches holds rows by relation.
type Batches map[intern.Relation]*Rows

// For returns the relation's batch, making it if need be.
func (b *Batches) For(relation intern.Relation, width int) *Rows {
	rows := (*b)[relation]
	if rows == nil {
		if *b == nil {
			*b = Batches{}
		}
		rows = &Rows{Width: width}
		(*b)[relation] = rows
	}
	return rows
}

// Take adds rows to the relation's batch. It may keep them, and so must be their last user.
func (b *Batches) Take(relation intern.Relation, rows *Rows) {
	switch earlier := (*b)[relation]; {
	case rows.Words() == 0:
	case earlier != nil:
		earlier.words = append(earlier.words, rows.words...)
	case *b == nil:
		*b = Batches{relation: rows}
	default:
		(*b)[relation] = rows
	}
}

// Add appends a copy of tuple to the relation's batch.
func (b *Batches) Add(relation intern.Relation, tuple []uint32, label Label) {
	b.For(relation, len(tuple)).Add(tuple, label)
}

// InOrder yields the batches by ascending relation.
func (b Batches) InOrder() iter.Seq2[intern.Relation, *Rows] {
	return func(yield func(intern.Relation, *Rows) bool) {
		if len(b) < 2 {
			maps.All(b)(yield)
			return
		}
		relations := make([]intern.Relation, 0, len(b))
		for relation := range b {
			relations = append(relations, relation)
		}
		slices.Sort(relations)
		for _, relation := range relations {
			if !yield(relation, b[relation]) {
				return
			}
		}
	}
}
