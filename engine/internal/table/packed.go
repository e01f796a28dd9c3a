package table

import (
	"math/bits"
	"slices"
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

// distinctPacked is Distinct for a batch whose columns span so little that a row packs into one word,
// which is sorted in fewer and much quicker passes. For any other it does nothing, and returns false.
func (r *Rows) distinctPacked(scratch *Scratch) bool {
	var room [8]field
	n, stride, size := r.Len(), r.Width+1, 0
	if stride > len(room) || r.Width == 0 {
		return false
	}
	fields := room[:stride]
	if r.increasing() {
		return true
	}
	var ranges [len(room)][2]uint32
	measure(r.words, ranges[:stride])
	for column := r.Width; column >= 0; column-- {
		least, most := ranges[column][0], ranges[column][1]
		span := bits.Len32(most - least)
		fields[column], size = field{least, uint32(1<<span - 1), uint(size)}, size+span
	}
	labelBits := fields[r.Width-1].shift
	keyBits, digitBits := size-int(labelBits), min(bits.Len(uint(n)), maxPackedDigitBits)
	passes := (keyBits + digitBits - 1) / digitBits
	if size >= 64 || passes > maxPackedPasses {
		return false
	}
	if len(scratch.packed) < 2*n {
		scratch.packed = make([]uint64, 2*min(cap(r.words)/stride, n+n/2))
	}
	packed, other := scratch.packed[:n], scratch.packed[n:2*n]
	pack(r.words, fields, packed)
	for pass := range passes {
		digitBits = (keyBits + passes - 1) / passes
		distributePacked(packed, other, labelBits+uint(pass*digitBits), digitBits)
		packed, other = other, packed
	}
	r.words = unpack(leastOfEach(packed, labelBits), fields, r.words)
	return true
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

func distributePacked(from, to []uint64, shift uint, size int) {
	var starts [1 << maxPackedDigitBits]uint32
	const last = uint64(len(starts) - 1)
	mask := (1<<size - 1) & last
	shift &= 63
	for _, row := range from {
		starts[row>>shift&mask]++
	}
	var total uint32
	for digit, count := range starts[:mask+1] {
		starts[digit] = total
		total += count
	}
	for _, row := range from {
		start := &starts[row>>shift&mask]
		to[*start] = row
		*start++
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
