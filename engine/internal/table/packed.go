package table

import (
	"math/bits"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/pair"
)

const (
	worthPacking = 256 // rows
	// A key of up to 48 bits takes four passes or fewer.
	maxPackedPasses    = 4
	maxPackedDigitBits = 12
)

// field is where one column goes in a row that is packed into 64 bits. The label is the lowest.
type field struct {
	least, mask uint32
	shift       uint
}

// packing is how the rows of one batch fit in 64 bits.
type packing struct {
	room              [8]field
	stride            int
	labelBits         uint
	passes, digitBits int
}

// plan reports whether the columns of a batch span so little that a row packs into one word.
func (p *packing) plan(r *Rows) bool {
	if p.stride = r.Width + 1; p.stride > len(p.room) {
		return false
	}
	var ranges [len(p.room)][2]uint32
	measure(r.words, ranges[:p.stride])
	size := 0
	for column := r.Width; column >= 0; column-- {
		least, most := ranges[column][0], ranges[column][1]
		span := bits.Len32(most - least)
		p.room[column], size = field{least, uint32(1<<span - 1), uint(size)}, size+span
	}
	p.labelBits = p.room[r.Width-1].shift
	keyBits, most := max(size-int(p.labelBits), 1), min(bits.Len(uint(r.Len())), maxPackedDigitBits)
	p.passes = (keyBits + most - 1) / most
	p.digitBits = (keyBits + p.passes - 1) / p.passes
	return size < 64 && p.passes <= maxPackedPasses
}

func (p *packing) fields() []field { return p.room[:p.stride] }

// distinct sorts some packed rows, with other as scratch of their length, and keeps each tuple once.
func (p *packing) distinct(packed, other []uint64) []uint64 {
	if len(packed) == 0 {
		return nil
	}
	var counts [2]histogram
	counts[0].count(packed, p.labelBits, p.digitBits)
	for pass := range p.passes {
		distributePacked(packed, other, p.labelBits+uint(pass*p.digitBits), p.digitBits, &counts[pass&1], &counts[pass&1^1])
		packed, other = other, packed
	}
	return leastOfEach(packed, p.labelBits)
}

// distinctPacked is Distinct for a batch whose rows pack into one word each, which is sorted in fewer and much quicker passes.
// For any other it does nothing, and returns false.
func (r *Rows) distinctPacked(scratch *Scratch) bool {
	var p packing
	if !p.plan(r) {
		return false
	}
	n := r.Len()
	if len(scratch.packed) < 2*(n+2) {
		scratch.packed = make([]uint64, 2*min(cap(r.words)/p.stride, n+n/2)+4)
	}
	packed, other := scratch.packed[:n+2], scratch.packed[n+2:2*(n+2)]
	if n >= 2*worthHalving {
		r.distinctHalves(p, packed, other)
		return true
	}
	pack(r.words, p.fields(), packed[:n])
	r.words = unpack(p.distinct(packed[:n], other[:n]), p.fields(), r.words)
	return true
}

// distinctHalves has two goroutines each take the rows on one side of a pivot. The slices have room for two more rows than the batch.
func (r *Rows) distinctHalves(p packing, packed, other []uint64) {
	fields, n := p.fields(), r.Len()
	var samples [63]uint64
	for i := range samples {
		pack(r.words[i*n/len(samples)*p.stride:][:p.stride], fields, samples[i:i+1])
	}
	slices.Sort(samples[:])
	pivot := samples[len(samples)/2] >> p.labelBits << p.labelBits
	var low, high []uint64
	pair.Do(func() {
		end := p.packSide(r.words, packed, pivot, 0, 1)
		low = p.distinct(packed[:end], other[:end])
	}, func() {
		start := p.packSide(r.words, packed, pivot, len(packed)-1, -1) + 1
		high = p.distinct(packed[start:], other[start:])
	})
	r.words = r.words[:(len(low)+len(high))*p.stride]
	pair.Do(func() { unpack(low, fields, r.words) }, func() { unpack(high, fields, r.words[len(low)*p.stride:]) })
}

// packSide packs the rows below a pivot from a place upward or, if step is -1, the others from it downward. It returns the next place.
func (p *packing) packSide(words []uint32, packed []uint64, pivot uint64, at, step int) int {
	var room [256]uint64
	for some := range slices.Chunk(words, len(room)*p.stride) {
		rows := room[:len(some)/p.stride]
		pack(some, p.fields(), rows)
		for _, row := range rows {
			packed[at] = row // whichever side it is of, since a branch here could not be predicted
			at += int(int64(row-pivot)>>63^int64(step)>>63) & step
		}
	}
	return at
}

// increasing reports whether the rows are in order and distinct.
func (r *Rows) increasing() bool {
	for rest, stride := r.words, r.Width+1; len(rest) > stride; rest = rest[stride:] {
		if rest[0] >= rest[stride] && slices.Compare(rest[:r.Width], rest[stride:][:r.Width]) >= 0 {
			return false
		}
	}
	return true
}

// measure finds each column's least and greatest word. Here and in packing, pairs are common enough to take one sweep.
func measure(words []uint32, ranges [][2]uint32) {
	if len(ranges) != 3 {
		for column := range ranges {
			ranges[column][0], ranges[column][1], _ = survey(words, column, len(ranges))
		}
		return
	}
	lowA, lowB, lowC := words[0], words[1], words[2]
	highA, highB, highC := lowA, lowB, lowC
	for ; len(words) >= 3; words = words[3:] {
		lowA, lowB, lowC = min(lowA, words[0]), min(lowB, words[1]), min(lowC, words[2])
		highA, highB, highC = max(highA, words[0]), max(highB, words[1]), max(highC, words[2])
	}
	ranges[0], ranges[1], ranges[2] = [2]uint32{lowA, highA}, [2]uint32{lowB, highB}, [2]uint32{lowC, highC}
}

func pack(words []uint32, fields []field, packed []uint64) {
	if len(fields) == 3 {
		a, b, label := fields[0], fields[1], fields[2]
		for i := range packed {
			row := words[3*i:][:3]
			packed[i] = uint64(row[0]-a.least)<<(a.shift&63) | uint64(row[1]-b.least)<<(b.shift&63) | uint64(row[2]-label.least)
		}
		return
	}
	clear(packed)
	for column, f := range fields {
		for i, at := 0, column; i < len(packed); i, at = i+1, at+len(fields) {
			packed[i] |= uint64(words[at]-f.least) << (f.shift & 63)
		}
	}
}

func unpack(packed []uint64, fields []field, words []uint32) []uint32 {
	if len(fields) == 3 {
		a, b, label := fields[0], fields[1], fields[2]
		for i, all := range packed {
			row := words[3*i:][:3]
			row[0], row[1], row[2] = uint32(all>>(a.shift&63))&a.mask+a.least, uint32(all>>(b.shift&63))&b.mask+b.least, uint32(all)&label.mask+label.least
		}
		return words[:3*len(packed)]
	}
	for column, f := range fields {
		for i, at := 0, column; i < len(packed); i, at = i+1, at+len(fields) {
			words[at] = uint32(packed[i]>>(f.shift&63))&f.mask + f.least
		}
	}
	return words[:len(packed)*len(fields)]
}

// histogram counts the rows that have each digit.
type histogram [1 << maxPackedDigitBits]uint32

const lastDigit = uint64(len(histogram{}) - 1)

func (h *histogram) count(rows []uint64, shift uint, size int) {
	mask := (1<<size - 1) & lastDigit
	for _, row := range rows {
		h[row>>(shift&63)&mask]++
	}
}

// distributePacked orders rows by a digit that has been counted, and counts the next on the way.
func distributePacked(from, to []uint64, shift uint, size int, starts, next *histogram) {
	mask := (1<<size - 1) & lastDigit
	var total uint32
	for digit, count := range starts[:mask+1] {
		starts[digit] = total
		total += count
	}
	clear(next[:mask+1])
	nextShift := min(shift+uint(size), 63)
	for _, row := range from {
		start := &starts[row>>(shift&63)&mask]
		to[*start] = row
		*start++
		next[row>>(nextShift&63)&mask]++
	}
}

// leastOfEach keeps, of the rows that differ only in their labels, the one with the best.
func leastOfEach(packed []uint64, labelBits uint) []uint64 {
	kept, best := 0, packed[0]
	for _, row := range packed[1:] {
		packed[kept] = best
		least := min(best, row)
		if (row^best)>>(labelBits&63) != 0 {
			kept, least = kept+1, row
		}
		best = least
	}
	packed[kept] = best
	return packed[:kept+1]
}
