// Package table holds a relation's labelled tuples, with indexes built on first use.
package table

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// Table is written only by whoever made or forked it, and only until it is shared.
// After that it is safe for any number of readers. A nil Table reads as empty.
type Table struct {
	owner   tree.Owner
	writer  tree.Owner // of the Draft that forked it
	rows    tree.Tree
	counts  [4]int // by standing
	changes uint64
	indexes atomic.Pointer[[]*index]
	wanted  *wanted
	build   sync.Mutex
}

// New returns an empty table of tuples of that width.
func New(width int) *Table {
	return &Table{owner: tree.NewOwner(), rows: tree.New(width), wanted: &wanted{}}
}

// Fork returns a table to write, which shares its pages with t.
func (t *Table) Fork() *Table {
	fork := &Table{owner: tree.NewOwner(), rows: t.rows, counts: t.counts, wanted: t.wanted}
	fork.adoptIndexes(t)
	return fork
}

// Width is the length of a tuple.
func (t *Table) Width() int { return t.rows.Width() }

// Len counts rows, defeated ones included.
func (t *Table) Len() int {
	if t == nil {
		return 0
	}
	return t.rows.Len()
}

// Count counts the rows of one standing.
func (t *Table) Count(standing Label) int {
	if t == nil {
		return 0
	}
	return t.counts[standing>>standingShift]
}

// Believed counts the rows that are not defeated.
func (t *Table) Believed() int { return t.Count(Monotonic) + t.Count(Default) }

// Get returns a tuple's label, or Absent.
func (t *Table) Get(tuple []uint32) Label {
	if t != nil {
		if label, ok := t.rows.Get(tuple); ok {
			return label
		}
	}
	return Absent
}

// Set gives a tuple a label, and returns the one that it had. Absent removes it.
func (t *Table) Set(tuple []uint32, label Label) Label {
	was := t.Get(tuple)
	if was != label {
		t.replace(tuple, was, label)
	}
	return was
}

// Changes differs after each change to this very table.
func (t *Table) Changes() uint64 {
	if t == nil {
		return 0
	}
	return t.changes
}

func (t *Table) count(was, now Label) {
	t.changes++
	t.counts[was>>standingShift]--
	t.counts[now>>standingShift]++
}

func (t *Table) replace(tuple []uint32, was, now Label) {
	t.count(was, now)
	if now == Absent {
		t.rows.Delete(t.owner, tuple)
	} else {
		t.rows.Put(t.owner, tuple, now)
	}
	for _, x := range t.built() {
		x.set(t.owner, tuple, now)
	}
}

// worthSorting is the number of rows from which an index takes them as a batch.
const worthSorting = 16

// Merge offers a batch that is in order and distinct. choose is given each row and the label that its tuple
// has, and returns the label to give it. It may read the table, though not yet all that it has chosen, and cannot
// remove a tuple. The batch is left with the rows that changed, at their new labels.
func (t *Table) Merge(batch *Rows, choose func(tuple []uint32, offered, was Label) Label) {
	if t.Len() == 0 && batch.Len() >= worthSorting {
		t.fill(batch, choose)
	} else {
		batch.words = t.rows.Merge(t.owner, batch.words, t.chooser(choose, &t.counts))
	}
	t.merged(batch)
}

// worthHalving is the number of rows from which two goroutines share the work on a batch.
const worthHalving = 1 << 13

// MergeApart is Merge for a choice that reads nothing that changes meanwhile, and so can be made for two rows at once.
func (t *Table) MergeApart(batch *Rows, choose func(tuple []uint32, offered, was Label) Label) {
	if t.Len() == 0 || batch.Len() < worthHalving {
		t.Merge(batch, choose)
		return
	}
	var halves [2]struct {
		counts [4]int
		_      [128]byte // keeps them on different cache lines
	}
	batch.words = t.rows.MergeHalves(t.owner, batch.words, [...]func([]uint32, Label) Label{t.chooser(choose, &halves[0].counts), t.chooser(choose, &halves[1].counts)})
	for i := range t.counts {
		t.counts[i] += halves[0].counts[i] + halves[1].counts[i]
	}
	t.merged(batch)
}

func (t *Table) chooser(choose func(tuple []uint32, offered, was Label) Label, counts *[4]int) func([]uint32, Label) Label {
	width := t.Width()
	return func(row []uint32, was Label) Label {
		now := choose(row[:width:width], row[width], was)
		if now != was {
			counts[was>>standingShift]--
			counts[now>>standingShift]++
		}
		return now
	}
}

func (t *Table) fill(batch *Rows, choose func(tuple []uint32, offered, was Label) Label) {
	var counts [4]int
	batch.Relabel(func(tuple []uint32, offered Label) Label {
		now := choose(tuple, offered, Absent)
		counts[now>>standingShift]++
		return now
	})
	t.rows.Append(t.owner, batch.words)
	t.counts = counts
}

// merged brings the indexes up to the rows that a batch has changed.
func (t *Table) merged(batch *Rows) {
	t.changes += uint64(batch.Words())
	for _, x := range t.built() {
		if batch.Len() >= worthSorting {
			x.add(t.owner, batch.All(), batch.Len())
			continue
		}
		for tuple, label := range batch.All() {
			x.set(t.owner, tuple, label)
		}
	}
}

// Offered is the choice, for Merge, that takes every label that is offered.
func Offered(_ []uint32, offered, _ Label) Label { return offered }

// Prefixed yields, in order, the tuples that start with prefix. They are valid until t changes.
func (t *Table) Prefixed(prefix ...uint32) iter.Seq2[[]uint32, Label] {
	return func(yield func([]uint32, Label) bool) {
		if t != nil {
			scan(&t.rows, prefix, yield)
		}
	}
}

func scan(rows *tree.Tree, prefix []uint32, yield func([]uint32, Label) bool) {
	var cursor tree.Cursor
	width := rows.Width()
	for run := cursor.Seek(rows, prefix); len(run) > 0; run = cursor.More(prefix) {
		for ; len(run) > 0; run = run[width+1:] {
			if !yield(run[:width:width], run[width]) {
				return
			}
		}
	}
}

// Diff visits, in order, each tuple whose label differs between two versions of a table.
func Diff(before, after *Table, visit func(tuple []uint32, was, now Label)) {
	if before != after {
		tree.Diff(before.primary(), after.primary(), visit)
	}
}

var noRows tree.Tree

func (t *Table) primary() *tree.Tree {
	if t == nil {
		return &noRows
	}
	return &t.rows
}

// Bytes is the memory of the rows and their indexes.
func (t *Table) Bytes() int64 {
	total := t.rows.Bytes()
	for _, x := range t.built() {
		total += x.rows.Bytes()
	}
	return total
}

// AllRows returns a copy of the rows.
func (t *Table) AllRows() *Rows {
	rows := &Rows{Width: t.Width()}
	rows.Grow(t.Len())
	for leaf := range t.rows.Leaves {
		rows.words = append(rows.words, leaf...)
	}
	return rows
}

// BestOfPrefixes fills a batch with the tuples cut to its width, each once and at its best label.
func (t *Table) BestOfPrefixes(batch *Rows) {
	batch.Clear()
	batch.Grow(t.Len())
	words, width, stride := batch.words, batch.Width, t.Width()+1
	for rows := range t.rows.Leaves {
		for ; len(rows) > 0; rows = rows[stride:] {
			end := len(words)
			if end > 0 && slices.Equal(words[end-1-width:end-1], rows[:width]) {
				words[end-1] = min(words[end-1], rows[stride-1])
				continue
			}
			words = words[:end+width+1]
			for i, term := range rows[:width] {
				words[end+i] = term
			}
			words[end+width] = rows[stride-1]
		}
	}
	batch.words = words
}

// Batches yields copies of the rows, about that many words at a time. Each is valid until the next.
func (t *Table) Batches(words int) iter.Seq[*Rows] {
	return func(yield func(*Rows) bool) {
		rows := &Rows{Width: t.Width()}
		rows.Grow(min(t.Len(), words/t.Width()))
		for leaf := range t.rows.Leaves {
			rows.words = append(rows.words, leaf...)
			if len(rows.words) < words {
				continue
			}
			if !yield(rows) {
				return
			}
			rows.Clear()
		}
		if len(rows.words) > 0 {
			yield(rows)
		}
	}
}
