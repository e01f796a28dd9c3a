package table

import (
	"math/bits"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/pair"
)

// Scratch is memory for sorting, which a caller can keep for its next sort. A sort may swap it with the batch's own.
type Scratch struct {
	words  []uint32
	packed []uint64
	// upper is the second half of a large batch, and its own scratch.
	upper *half
}

type half struct {
	rows    Rows
	scratch Scratch
}

// Distinct sorts the batch and keeps each tuple once, at its best label.
func (r *Rows) Distinct(scratch *Scratch) {
	if len(r.words) <= r.Width+1 || r.Len() >= worthPacking && r.Width > 0 && (r.increasing() || r.distinctPacked(scratch)) {
		return
	}
	if r.Len() < 2*worthHalving || r.Width == 0 {
		r.distinct(scratch)
		return
	}
	if scratch.upper == nil {
		scratch.upper = &half{}
	}
	upper := scratch.upper
	r.moveUpper(&upper.rows)
	pair.Do(func() { r.distinct(scratch) }, func() { upper.rows.distinct(&upper.scratch) })
	r.Append(&upper.rows)
}

// moveUpper takes out the rows whose first term is above that of about half of them.
func (r *Rows) moveUpper(upper *Rows) {
	words, stride, count := r.words, r.Width+1, r.Len()
	var samples [63]uint32
	for i := range samples {
		samples[i] = words[i*count/len(samples)*stride]
	}
	slices.Sort(samples[:])
	pivot, high := samples[len(samples)/2], slices.Grow(upper.words[:0], len(words)*5/8)
	high = high[:cap(high)]
	lows, highs := 0, 0
	for at := 0; at < len(words); at += stride {
		if highs+stride > len(high) {
			high = slices.Grow(high[:highs], len(words)-at)
			high = high[:cap(high)]
		}
		// The row is written to both, since a branch here could not be predicted.
		above := int((uint64(pivot) - uint64(words[at])) >> 63)
		for i, word := range words[at:][:stride] {
			words[lows+i], high[highs+i] = word, word
		}
		lows, highs = lows+(1-above)*stride, highs+above*stride
	}
	r.words, *upper = words[:lows], Rows{r.Width, high[:highs]}
}

func (r *Rows) distinct(scratch *Scratch) {
	width, stride := r.Width, r.Width+1
	if len(r.words) <= stride {
		return
	}
	r.sortBy(width, scratch)
	words, last := r.words, 0
rows:
	for at := stride; at < len(words); at += stride {
		for i := range width {
			if words[at+i] != words[last+i] {
				last += stride
				for j := range stride {
					words[last+j] = words[at+j]
				}
				continue rows
			}
		}
		words[last+width] = min(words[last+width], words[at+width])
	}
	r.words = words[:last+stride]
}

// SortedApartFrom returns the rows in the order of all their columns but some. It leaves r as it is.
func (r *Rows) SortedApartFrom(ignored Columns) *Rows {
	if all := Column(r.Width) - 1; (all &^ ignored).leading() { // batches come in order, or nearly
		return r
	}
	sorted := r.Clone()
	sorted.radixSort(r.Width, ignored, new(Scratch))
	return sorted
}

// sortBy sorts stably by the first columns.
func (r *Rows) sortBy(columns int, scratch *Scratch) {
	if r.Len() <= 24 {
		r.insertionSort(columns)
	} else {
		r.radixSort(columns, 0, scratch)
	}
}

func (r *Rows) radixSort(columns int, ignored Columns, scratch *Scratch) {
	n, stride := r.Len(), r.Width+1
	if cap(scratch.words) < len(r.words) {
		scratch.words = make([]uint32, min(cap(r.words), len(r.words)+len(r.words)/4))
	}
	digitBits := min(bits.Len(uint(n)), maxDigitBits)
	for column := columns - 1; column >= 0; column-- {
		if ignored.Has(column) {
			continue
		}
		least, most, ordered := survey(r.words, column, stride)
		if ordered {
			continue
		}
		passes := (bits.Len32(most-least) + digitBits - 1) / digitBits
		size := (bits.Len32(most-least) + passes - 1) / passes
		for pass := range passes {
			sorted := scratch.words[:len(r.words)]
			distribute(r.words, sorted, column, stride, least, pass*size, size)
			r.words, scratch.words = sorted, r.words
		}
	}
}

const maxDigitBits = 11

// survey returns the range of a column, and whether it is in order already.
func survey(words []uint32, column, stride int) (least, most uint32, ordered bool) {
	previous := words[column]
	least, most = previous, previous
	var descents uint64
	for at := column; at < len(words); at += stride {
		word := words[at]
		least, most = min(least, word), max(most, word)
		descents |= uint64(word) - uint64(previous)
		previous = word
	}
	return least, most, descents>>63 == 0
}

func distribute(from, to []uint32, column, stride int, least uint32, shift, size int) {
	var starts [1 << maxDigitBits]int32
	const last = len(starts) - 1
	mask := uint32(1)<<size - 1
	step := int32(stride)
	shift &= 31
	for at := column; at < len(from); at += stride {
		starts[int((from[at]-least)>>shift&mask)&last] += step
	}
	var total int32
	for digit, count := range starts[:mask+1] {
		starts[digit] = total
		total += count
	}
	for ; len(from) >= stride; from = from[stride:] {
		start := &starts[int((from[column]-least)>>shift&mask)&last]
		switch stride {
		case 2:
			*(*[2]uint32)(to[*start:]) = [2]uint32(from)
		case 3:
			row := to[*start:][:3]
			row[0], row[1], row[2] = from[0], from[1], from[2]
		default:
			copy(to[*start:], from[:stride])
		}
		*start += step
	}
}

func (r *Rows) insertionSort(columns int) {
	words, stride := r.words, r.Width+1
	for at := stride; at < len(words); at += stride {
		for i := at; i > 0 && slices.Compare(words[i-stride:][:columns], words[i:][:columns]) > 0; i -= stride {
			for j := range stride {
				words[i-stride+j], words[i+j] = words[i+j], words[i-stride+j]
			}
		}
	}
}

// Without returns the distinct rows that are left when some columns are made 0. It leaves r as it is.
func (r *Rows) Without(columns Columns, scratch *Scratch) *Rows {
	rest := r.Clone()
	for tuple := range rest.All() {
		for i := range tuple {
			if columns.Has(i) {
				tuple[i] = 0
			}
		}
	}
	rest.Distinct(scratch)
	return rest
}
