package table

import "github.com/tenet-kb/tenet/engine/internal/meter"

// Footprint is the memory to allow for a tree of that many rows, whose pages are about three quarters full.
// Unlike the true figure it does not depend on the order of arrival, so replicas nearly agree on it.
func Footprint(rows, width int) int64 { return int64(rows) * int64(width+1) * 6 }

// Footprint is the memory to allow for the rows and their indexes.
func (t *Table) Footprint() int64 {
	if t == nil {
		return 0
	}
	return t.FootprintOf(t.Len())
}

// FootprintOf is that of so many of its rows.
func (t *Table) FootprintOf(rows int) int64 {
	return Footprint(rows, t.Width()) * int64(1+len(t.built()))
}

// Bytes is the memory of the rows.
func (r *Rows) Bytes() int64 { return 4 * int64(r.Words()) }

// Compactor keeps a batch free of most repeats while it grows, and books its memory. The zero Compactor is ready.
type Compactor struct {
	at   int // the words at which to look again
	held int64
}

const (
	firstCompaction = 1 << 18
	// A batch that is being sorted takes this many times its size: itself, its room to grow, and scratch.
	sortingFactor = 4
)

// Keep is called after each row is added. It reports whether it dropped the repeats.
func (c *Compactor) Keep(rows *Rows, scratch *Scratch, m *meter.Meter) bool {
	if len(rows.words) < max(c.at, firstCompaction) {
		return false
	}
	c.compact(rows, scratch, m)
	return true
}

func (c *Compactor) compact(rows *Rows, scratch *Scratch, m *meter.Meter) {
	if need := sortingFactor * rows.Bytes(); need > c.held {
		m.Hold(need - c.held)
		c.held = need
	}
	rows.Distinct(scratch)
	c.at = max(c.at, 2*len(rows.words))
}

// Finish makes the rows distinct, and gives back what was booked for them.
func (c *Compactor) Finish(rows *Rows, scratch *Scratch, m *meter.Meter) {
	c.compact(rows, scratch, m)
	m.Hold(-c.held)
	*c = Compactor{}
}
