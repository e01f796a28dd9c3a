// Package tree is a persistent B+tree of fixed-width rows of uint32.
//
// Pages are flat and free of pointers. A page belongs to the Owner that made
// it, who writes it in place; anyone else copies it first. So copying a Tree
// value is a snapshot, provided that its Owner is not used again.
package tree

import (
	"slices"
	"sync/atomic"
)

const (
	// A page of 64 pairs is 768 bytes: cheap to copy for one write, long enough to scan fast.
	maxRows     = 64
	maxChildren = 64
	maxHeight   = 6 // above the leaves; enough for 2^35 rows
)

// Owner marks the pages that one writer may change in place.
type Owner uint64

var owners atomic.Uint64

// NewOwner returns an Owner of no page.
func NewOwner() Owner { return Owner(owners.Add(1)) }

// Tree maps keys of one width to a uint32. A row is a key followed by its value.
type Tree struct {
	root    *page
	width   int
	height  int // 0 when the root is a leaf
	size    int
	version uint64 // tells a Cursor that its place is out of date
}

// page is a leaf of rows, or, with children, the least key of every child but the first.
type page struct {
	owner    Owner
	words    []uint32
	children []*page
}

// New returns an empty tree of keys of that width.
func New(width int) Tree { return Tree{width: width} }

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

// own returns p, or the owner's copy of it. The copy of a leaf has room for more rows.
func (t *Tree) own(p *page, owner Owner, more int) *page {
	if p.owner == owner {
		return p
	}
	if p.children != nil { // keys change only with a split or a merge, so they are shared until then
		return &page{owner: owner, words: slices.Clip(p.words), children: slices.Clone(p.children)}
	}
	stride := t.width + 1
	return &page{owner: owner, words: append(slices.Grow([]uint32(nil), min(len(p.words)+more*stride, maxRows*stride)), p.words...)}
}

// Bytes is the memory that the pages hold, shared ones included.
func (t *Tree) Bytes() int64 { return t.root.bytes() }

func (p *page) bytes() int64 {
	if p == nil {
		return 0
	}
	const header = 64
	total := int64(header + 4*cap(p.words) + 8*cap(p.children))
	for _, child := range p.children {
		total += child.bytes()
	}
	return total
}
