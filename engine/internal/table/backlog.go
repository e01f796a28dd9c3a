package table

import (
	"math/bits"
	"runtime"
)

// Backlog holds a table's new rows back, so that those of many rounds can be merged in one sweep. It tells which
// rows are new by a bitmap of all the tuples, which stays small only if those are dense.
type Backlog struct {
	// Rows are not in the table yet. Whoever merges them clears them.
	Rows
	strips       []strip // open addressing, at most half full
	used, tuples int
	shift        uint
}

// strip has a bit for each of 64 tuples that differ only in the low bits of their last terms.
type strip struct {
	first uint64 // the other terms
	last  uint32
	bits  uint64
}

const (
	widestBacklog   = 3
	fetchedTogether = 64
	// The strips may take 6 MiB, or more while they take less than the rows that they stand for.
	freeStrips, leastPerStrip = 1 << 17, 16
)

// NewBacklog returns nil if the table does not suit one.
func NewBacklog(t *Table) *Backlog {
	width, needed := t.Width(), 0
	if width == 0 || width > widestBacklog {
		return nil
	}
	for range t.strips {
		needed++
		if sparse(needed, t.Len()) {
			return nil
		}
	}
	size := bits.Len(uint(2*needed + 2))
	b := &Backlog{Rows: Rows{Width: width}, strips: make([]strip, 1<<size), used: needed, tuples: t.Len(), shift: uint(64 - size)}
	for s := range t.strips {
		*b.find(s.first, s.last) = s
	}
	return b
}

func (t *Table) strips(yield func(strip) bool) {
	var s strip
	for rows := range t.rows.Leaves {
		for width := t.Width(); len(rows) > 0; rows = rows[width+1:] {
			first, last := split(rows[:width])
			if first != s.first || last>>6 != s.last {
				if s.bits != 0 && !yield(s) {
					return
				}
				s = strip{first: first, last: last >> 6}
			}
			s.bits |= 1 << (last & 63)
		}
	}
	if s.bits != 0 {
		yield(s)
	}
}

func sparse(strips, tuples int) bool { return strips > max(freeStrips, tuples/leastPerStrip) }

// Sparse reports whether the bitmap has come to cost more than it saves.
func (b *Backlog) Sparse() bool { return sparse(b.used, b.tuples) }

// Admit leaves in a batch the rows whose tuples are new, and keeps copies of them.
func (b *Backlog) Admit(batch *Rows) {
	words, width, kept := batch.words, b.Width, 0
	for at, fetched := 0, 0; at < len(words); at += width + 1 {
		if at == fetched {
			fetched = min(at+fetchedTogether*(width+1), len(words))
			b.fetch(words[at:fetched])
		}
		if !b.add(words[at : at+width]) {
			continue
		}
		for i, word := range words[at:][:width+1] {
			words[kept+i] = word
		}
		kept += width + 1
	}
	batch.words = words[:kept]
	b.Append(batch)
}

// fetch reads the strips of some rows, so that their cache misses overlap.
func (b *Backlog) fetch(rows []uint32) {
	var sum uint64
	for ; len(rows) > 0; rows = rows[b.Width+1:] {
		first, last := split(rows[:b.Width])
		sum += b.strips[b.start(first, last>>6)].bits
	}
	runtime.KeepAlive(sum)
}

func split(tuple []uint32) (first uint64, last uint32) {
	for _, term := range tuple[:len(tuple)-1] {
		first = first<<32 | uint64(term)
	}
	return first, tuple[len(tuple)-1]
}

func (b *Backlog) start(first uint64, last uint32) uint64 {
	return (first*0xC2B2AE3D27D4EB4F + uint64(last)) * 0x9E3779B97F4A7C15 >> (b.shift & 63)
}

// add reports whether the tuple is new.
func (b *Backlog) add(tuple []uint32) bool {
	first, last := split(tuple)
	s, bit := b.find(first, last>>6), uint64(1)<<(last&63)
	switch {
	case s.bits&bit != 0:
		return false
	case s.bits != 0:
		s.bits |= bit
	default:
		*s = strip{first, last >> 6, bit}
		b.used++
		if 2*b.used > len(b.strips) {
			b.grow()
		}
	}
	b.tuples++
	return true
}

// find returns a strip, or the free place for it.
func (b *Backlog) find(first uint64, last uint32) *strip {
	for i := b.start(first, last); ; i = (i + 1) & uint64(len(b.strips)-1) {
		if s := &b.strips[i]; s.first == first && s.last == last || s.bits == 0 {
			return s
		}
	}
}

func (b *Backlog) grow() {
	old := b.strips
	b.strips, b.shift = make([]strip, 2*len(old)), b.shift-1
	for _, s := range old {
		if s.bits != 0 {
			*b.find(s.first, s.last) = s
		}
	}
}
