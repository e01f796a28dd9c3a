package tree

import (
	"math/bits"
	"sync"
)

// directory is a flat copy of one version of a tree, in which a row's first word says where to look.
type directory struct {
	tree    *Tree
	version uint64
	rows    []uint32
	// starts has an offset in rows for each bucket, and then their end. A bucket is 1<<shift first words, from least on.
	starts []uint32
	least  uint32
	shift  int
}

// Directories speeds up the cursors of one piece of work. One that has searched an unchanged tree about as often
// as that has rows gets a directory, which answers without a descent. It is safe for concurrent use.
type Directories struct {
	mu    sync.Mutex
	of    map[*Tree]*directory
	words int
}

const (
	leastSearches = 1024
	// A directory costs about as much as one search for so many rows.
	rowsPerSearch = 4
	// The rows of all the directories take at most 8 MiB, and their buckets as much again.
	mostDirectoryWords = 2 << 20
)

// get returns nil if there is no room.
func (all *Directories) get(t *Tree) *directory {
	all.mu.Lock()
	defer all.mu.Unlock()
	earlier, words := all.of[t], all.words+t.size*(t.width+1)
	if earlier != nil && earlier.version == t.version {
		return earlier
	}
	if earlier != nil {
		words -= len(earlier.rows)
	}
	if words > mostDirectoryWords {
		return nil
	}
	if all.of == nil {
		all.of = map[*Tree]*directory{}
	}
	all.of[t], all.words = newDirectory(t), words
	return all.of[t]
}

func newDirectory(t *Tree) *directory {
	stride := t.width + 1
	d := &directory{tree: t, version: t.version, rows: make([]uint32, 0, t.size*stride)}
	for leaf := range t.Leaves {
		d.rows = append(d.rows, leaf...)
	}
	d.least = d.rows[0]
	span := d.rows[len(d.rows)-stride] - d.least
	d.shift = bits.Len32(span / uint32(2*t.size))
	d.starts = make([]uint32, span>>d.shift+2)
	for at := 0; at < len(d.rows); at += stride {
		d.starts[(d.rows[at]-d.least)>>d.shift+1] = uint32(at + stride)
	}
	for i := 1; i < len(d.starts); i++ {
		d.starts[i] = max(d.starts[i], d.starts[i-1])
	}
	return d
}

func (d *directory) isOf(t *Tree) bool { return d != nil && d.tree == t && d.version == t.version }

// bucket returns some rows, among which are all that start with word.
func (d *directory) bucket(word uint32) []uint32 {
	i := uint64(word-d.least) >> (d.shift & 63)
	if word < d.least || i >= uint64(len(d.starts)-1) {
		return nil
	}
	return d.rows[d.starts[i]:d.starts[i+1]]
}

// seek returns all the rows that start with a prefix, which is not empty.
func (d *directory) seek(prefix []uint32) []uint32 {
	rows, stride := d.bucket(prefix[0]), d.tree.width+1
	if len(rows) == 0 || d.shift == 0 && len(prefix) == 1 {
		return rows
	}
	rows = From(rows, stride, prefix)
	if len(rows) == 0 || !hasPrefix(rows, prefix) {
		return nil
	}
	if len(rows) > 2*leafWords {
		return rows[:searchMany(rows, countRows(rows, stride), stride, prefix, 1)*stride]
	}
	return rows[:rowsAtMost(rows, countRows(rows, stride), stride, prefix)*stride]
}

func (d *directory) find(key []uint32) (uint32, bool) {
	const fewWords = 48
	rows := d.bucket(key[0])
	if len(key) == 2 && len(rows) <= fewWords {
		if at, found := walkPairs(rows, 0, twoWords(key)); found {
			return rows[at+2], true
		}
		return 0, false
	}
	if rows = From(rows, len(key)+1, key); len(rows) == 0 || !hasPrefix(rows, key) {
		return 0, false
	}
	return rows[len(key)], true
}

// From drops, of some rows in order, those that come before key.
func From(rows []uint32, stride int, key []uint32) []uint32 {
	if len(rows) > 2*leafWords { // only a bisection suits so many
		return rows[searchMany(rows, countRows(rows, stride), stride, key, 0)*stride:]
	}
	return rows[rowsBelow(rows, countRows(rows, stride), stride, key)*stride:]
}

// searched counts a search of t, and takes up a directory once that is worth it.
// Each cursor counts for itself, so that what it returns does not depend on how others are timed.
func (c *Cursor) searched(t *Tree) {
	if !c.isOn(t) {
		c.searches, c.directory = 0, nil
	}
	c.searches++
	if c.searches == max(leastSearches, t.size/rowsPerSearch) && t.width > 0 {
		c.directory = c.Directories.get(t)
	}
}
