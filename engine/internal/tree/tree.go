// Package tree is a persistent B+tree of fixed-width rows of uint32.
//
// Rows lie flat in their pages. A page belongs to the Owner that made
// it, who writes it in place; anyone else copies it first. So copying a Tree
// value is a snapshot, provided that its Owner is not used again.
package tree

import "sync/atomic"

// Owner marks the pages that one writer may change in place.
type Owner uint64

var owners atomic.Uint64

// NewOwner returns an Owner of no page.
func NewOwner() Owner { return Owner(owners.Add(1)) }

// Tree maps keys of one width to a uint32. A row is a key followed by its value.
type Tree struct {
	root    *page
	width   int
	full    int // the words of a full leaf
	height  int // 0 when the root is a leaf
	size    int
	version uint64 // tells a Cursor that its place is out of date
}

// New returns an empty tree of keys of that width.
func New(width int) Tree {
	stride := width + 1
	return Tree{width: width, full: max(leafWords/stride, leastRows) * stride}
}

// Len counts rows.
func (t *Tree) Len() int { return t.size }

// Width is the length of a key.
func (t *Tree) Width() int { return t.width }

// Get returns the value at key.
func (t *Tree) Get(key []uint32) (uint32, bool) {
	p := t.root
	if p == nil {
		return 0, false
	}
	for p.children != nil {
		p = p.children[t.childOf(p, key)]
	}
	at, found := t.place(p, key)
	if !found {
		return 0, false
	}
	return p.words[at+t.width], true
}

func (t *Tree) childOf(p *page, key []uint32) int {
	return rowsAtMost(p.words, len(p.children)-1, t.width, key)
}

// place returns the offset in leaf p at which key is, or belongs.
func (t *Tree) place(p *page, key []uint32) (int, bool) {
	stride := t.width + 1
	at := rowsBelow(p.words, countRows(p.words, stride), stride, key) * stride
	return at, at < len(p.words) && hasPrefix(p.words[at:], key)
}

// Bytes is the memory that the pages hold, shared ones included.
func (t *Tree) Bytes() int64 { return t.root.bytes() }

// Leaves yields the rows in order, a page at a time.
func (t *Tree) Leaves(yield func(rows []uint32) bool) {
	if t.root != nil {
		t.root.leaves(yield)
	}
}

func (p *page) leaves(yield func([]uint32) bool) bool {
	if p.children == nil {
		return yield(p.words)
	}
	for i, child := range p.children {
		if i%lookahead == 0 {
			fetchPages(p.children[i:min(i+lookahead, len(p.children))])
		}
		if !child.leaves(yield) {
			return false
		}
	}
	return true
}
