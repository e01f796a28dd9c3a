package table

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// MaxColumns is how many columns of a row, from the first, can be indexed.
const MaxColumns = 64

// Columns is a set of the first MaxColumns columns, as bits.
type Columns uint64

// Column is the set of column i alone, or the empty set past those.
func Column(i int) Columns { return 1 << i }

// Has reports whether column i is in the set.
func (c Columns) Has(i int) bool { return c&Column(i) != 0 }

// Len counts the columns.
func (c Columns) Len() int { return bits.OnesCount64(uint64(c)) }

// Order lists the columns as the index on c stores them: those of c, then the rest.
func (c Columns) Order(width int) []int {
	order := make([]int, 0, width)
	for _, first := range [...]bool{true, false} {
		for i := range width {
			if c.Has(i) == first {
				order = append(order, i)
			}
		}
	}
	return order
}

func (c Columns) leading() bool { return c&(c+1) == 0 }

// index is a copy of the rows, labels included, with the columns in another order.
type index struct {
	columns Columns
	order   []int
	rows    tree.Tree
	// whole are the slices that it holds.
	whole Slices
}

// Slices is a set of the 64 parts into which an index is divided by its first column. A few lookups in a large table
// build only the parts that they read, so the first retraction after a load does not pay for a whole index.
type Slices uint64

// AllSlices is a whole index.
const AllSlices = ^Slices(0)

// SliceOf is the one that holds the rows that begin with a term. Neighbours share one, so that it fills whole pages.
func SliceOf(term uint32) Slices { return 1 << (term >> 4 * 0x9E3779B1 >> 26) }

// maxIndexes bounds what queries of ever new shapes can make the writer keep up.
const maxIndexes = 32

// wanted is shared by all versions of a table, so that the writer takes up an
// index that a reader of an older version needed.
type wanted struct {
	mu      sync.Mutex
	indexes atomic.Pointer[[]want]
}

type want struct {
	columns Columns
	slices  Slices
}

func (w *wanted) add(columns Columns, more Slices) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var all []want
	if known := w.indexes.Load(); known != nil {
		all = slices.Clone(*known)
	}
	if i := slices.IndexFunc(all, func(w want) bool { return w.columns == columns }); i >= 0 {
		all[i].slices |= more
	} else {
		all = append(all[max(len(all)+1-maxIndexes, 0):], want{columns, more})
	}
	w.indexes.Store(&all)
}

func (t *Table) built() []*index {
	if indexes := t.indexes.Load(); indexes != nil {
		return *indexes
	}
	return nil
}

func (t *Table) adoptIndexes(from *Table) {
	wanted := t.wanted.indexes.Load()
	if wanted == nil {
		return
	}
	indexes := make([]*index, len(*wanted))
	for i, w := range *wanted {
		shared := *from.index(w.columns, w.slices)
		indexes[i] = &shared
	}
	t.indexes.Store(&indexes)
}

// Index returns the rows with their columns in columns.Order.
func (t *Table) Index(columns Columns) *tree.Tree { return t.PartOfIndex(columns, AllSlices) }

// PartOfIndex is Index for a caller that reads only some slices.
func (t *Table) PartOfIndex(columns Columns, read Slices) *tree.Tree {
	if t == nil || columns.leading() {
		return t.primary()
	}
	return &t.index(columns, read).rows
}

// Built is PartOfIndex if that would return at once, and otherwise nil.
func (t *Table) Built(columns Columns, read Slices) *tree.Tree {
	if t == nil || columns.leading() {
		return t.primary()
	}
	if x := t.lookup(columns); x != nil && read&^x.whole == 0 {
		return &x.rows
	}
	return nil
}

func (t *Table) lookup(columns Columns) *index {
	for _, x := range t.built() {
		if x.columns == columns {
			return x
		}
	}
	return nil
}

func (t *Table) index(columns Columns, read Slices) *index {
	if x := t.lookup(columns); x != nil && read&^x.whole == 0 {
		return x
	}
	t.build.Lock()
	defer t.build.Unlock()
	earlier := t.lookup(columns)
	if earlier != nil && read&^earlier.whole == 0 {
		return earlier
	}
	x := t.buildIndex(columns, read, earlier)
	others := slices.DeleteFunc(slices.Clone(t.built()), func(other *index) bool { return other == earlier })
	t.indexes.Store(new(append(others[max(len(others)+1-2*maxIndexes, 0):], x)))
	t.wanted.add(columns, read)
	return x
}

// buildIndex leaves earlier as it is, since others may be reading it.
func (t *Table) buildIndex(columns Columns, read Slices, earlier *index) *index {
	width := t.Width()
	x := &index{columns: columns, order: columns.Order(width), rows: tree.New(width), whole: read}
	if read == AllSlices {
		x.add(t.owner, t.Prefixed(), t.Len())
		return x
	}
	if earlier != nil {
		x.rows, x.whole, read = earlier.rows, earlier.whole|read, read&^earlier.whole
	}
	room := takeRoom(width)
	defer room.release()
	for run := range t.rows.Leaves {
		for at := nextIn(read, run, x.order[0], width+1); at < len(run); at = nextIn(read, run, at+width+1, width+1) {
			row := run[at-x.order[0]:]
			room.rows.Gather(row, x.order, row[width])
		}
	}
	x.merge(tree.NewOwner(), room)
	return x
}

// nextIn steps through a column to the next term of some slices, or past its end.
//
//go:noinline
func nextIn(read Slices, words []uint32, at, stride int) int {
	for uint(at) < uint(len(words)) && SliceOf(words[at])&read == 0 {
		at += stride
	}
	return at
}

// indexRoom is where rows are put in an index's order. Without a pool, that would be most of the garbage of a retraction.
type indexRoom struct {
	rows    Rows
	scratch Scratch
}

var indexRooms = sync.Pool{New: func() any { return new(indexRoom) }}

func takeRoom(width int) *indexRoom {
	room := indexRooms.Get().(*indexRoom)
	room.rows.Width = width
	return room
}

func (room *indexRoom) release() {
	const keptWords = 1 << 18
	if room.rows.Clear(); max(room.rows.Room(), cap(room.scratch.words)) <= keptWords {
		indexRooms.Put(room)
	}
}

// add sets the labels of some tuples, which come in order.
func (x *index) add(owner tree.Owner, tuples iter.Seq2[[]uint32, Label], count int) {
	room := takeRoom(len(x.order))
	defer room.release()
	room.rows.Grow(count)
	for tuple, label := range tuples {
		if x.holds(tuple) {
			room.rows.Gather(tuple, x.order, label)
		}
	}
	x.merge(owner, room)
}

func (x *index) merge(owner tree.Owner, room *indexRoom) {
	rows := &room.rows
	rows.sortBy(x.columns.Len(), &room.scratch) // the other columns are in order already
	if x.rows.Len() == 0 {
		x.rows.Append(owner, rows.words)
		return
	}
	offered := func(row []uint32, _ Label) Label { return row[len(row)-1] }
	if rows.Len() < worthHalving || x.whole != AllSlices {
		x.rows.Merge(owner, rows.words, offered)
	} else {
		x.rows.MergeHalves(owner, rows.words, [...]func([]uint32, Label) Label{offered, offered})
	}
}

func (x *index) holds(tuple []uint32) bool { return x.whole&SliceOf(tuple[x.order[0]]) != 0 }

func (x *index) set(owner tree.Owner, tuple []uint32, label Label) {
	if !x.holds(tuple) {
		return
	}
	var room [8]uint32
	key := room[:0]
	for _, column := range x.order {
		key = append(key, tuple[column])
	}
	if label == Absent {
		x.rows.Delete(owner, key)
	} else {
		x.rows.Put(owner, key, label)
	}
}

// Matching yields the tuples that agree with pattern in the given columns.
// Each is valid only until the next.
func (t *Table) Matching(columns Columns, pattern []uint32) iter.Seq2[[]uint32, Label] {
	return func(yield func([]uint32, Label) bool) {
		if t.Len() == 0 {
			return
		}
		if columns.leading() {
			scan(&t.rows, pattern[:columns.Len()], yield)
			return
		}
		x := t.index(columns, AllSlices)
		words := make([]uint32, columns.Len()+len(x.order))
		key, tuple := words[:columns.Len()], words[columns.Len():]
		for i := range key {
			key[i] = pattern[x.order[i]]
		}
		scan(&x.rows, key, func(row []uint32, label Label) bool {
			for i, column := range x.order {
				tuple[column] = row[i]
			}
			return yield(tuple, label)
		})
	}
}

// With yields the tuples that hold term in one column. Each is valid only until the next.
func (t *Table) With(column int, term uint32) iter.Seq2[[]uint32, Label] {
	pattern := make([]uint32, column+1)
	pattern[column] = term
	return t.Matching(Column(column), pattern)
}

// Ending yields the tuples whose last columns are tail, even past those that an index can have. Each is valid only until the next.
func (t *Table) Ending(tail []uint32) iter.Seq2[[]uint32, Label] {
	return func(yield func([]uint32, Label) bool) {
		if t.Len() == 0 {
			return
		}
		from := t.Width() - len(tail)
		for tuple, label := range t.Matching((Column(len(tail))-1)<<from, append(make([]uint32, from, t.Width()), tail...)) {
			if slices.Equal(tuple[from:], tail) && !yield(tuple, label) {
				return
			}
		}
	}
}
