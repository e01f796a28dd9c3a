// Package pvec is a persistent array of words, used as bits or as counters.
//
// A changed Vector shares every page that it did not write with the one it came from.
package pvec

const (
	pageShift  = 4
	groupShift = 5
	pageWords  = 1 << pageShift
	groupPages = 1 << groupShift
)

type (
	page  [pageWords]uint64
	group [groupPages]*page
)

// Vector is an immutable array.
type Vector []*group

// zeros is never written, so that a read needs no test for nil.
var zeros = func() *group {
	var g group
	blank := new(page)
	for i := range g {
		g[i] = blank
	}
	return &g
}()

// Bits returns n bits, all clear.
func Bits(n int) Vector { return words((n + 63) / 64) }

// Counters returns n counters at zero.
func Counters(n int) Vector { return words((n + 1) / 2) }

func words(n int) Vector {
	v := make(Vector, (n+pageWords*groupPages-1)/(pageWords*groupPages))
	for i := range v {
		v[i] = zeros
	}
	return v
}

// Bit reports whether bit i is set.
func (v Vector) Bit(i uint32) bool {
	return v[i>>(6+pageShift+groupShift)][i>>(6+pageShift)%groupPages][i>>6%pageWords]>>(i%64)&1 != 0
}

// Draft is a Vector being changed. What it does not share with its base it owns, and writes in place.
type Draft struct {
	Vector
	base Vector
}

// Edit starts a draft from v.
func (v Vector) Edit() Draft { return Draft{v, v} }

// SetBit sets bit i.
func (d *Draft) SetBit(i uint32) { *d.word(i >> 6) |= 1 << (i % 64) }

// Increment adds one to counter i and returns it.
func (d *Draft) Increment(i uint32) uint32 {
	word, shift := d.word(i/2), i%2*32
	*word += 1 << shift
	return uint32(*word >> shift) //nolint:gosec // A counter is one half of the word.
}

func (d *Draft) word(i uint32) *uint64 {
	g, p := i>>(pageShift+groupShift), i>>pageShift%groupPages
	owned := d.Vector[g][p]
	if owned == d.base[g][p] {
		owned = d.own(g, p)
	}
	return &owned[i%pageWords]
}

func (d *Draft) own(g, p uint32) *page {
	if d.Vector[g] == d.base[g] {
		if &d.Vector[0] == &d.base[0] {
			d.Vector = make(Vector, len(d.base))
			copy(d.Vector, d.base)
		}
		d.Vector[g] = new(*d.base[g])
	}
	owned := new(*d.base[g][p])
	d.Vector[g][p] = owned
	return owned
}
