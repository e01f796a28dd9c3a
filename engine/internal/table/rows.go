package table

import (
	"iter"
	"math/bits"
	"slices"
)

// Rows is a flat batch of labelled tuples. A nil *Rows reads as empty.
type Rows struct {
	Width int
	words []uint32
}

// Add appends a copy of tuple.
func (r *Rows) Add(tuple []uint32, label Label) {
	r.reserve()
	r.words = append(append(r.words, tuple...), label)
}

// Gather appends the tuple made of those places in values.
func (r *Rows) Gather(values []uint32, places []int, label Label) {
	r.reserve()
	end := len(r.words)
	r.words = r.words[:end+len(places)+1]
	row := r.words[end:]
	for i, place := range places {
		row[i] = values[place]
	}
	row[len(places)] = label
}

// reserve doubles where append would add a quarter, which copies a large batch five times over.
func (r *Rows) reserve() {
	if cap(r.words)-len(r.words) <= r.Width {
		r.words = slices.Grow(r.words, max(len(r.words), 2*(r.Width+1)))
	}
}

// Len counts rows.
func (r *Rows) Len() int { return r.Words() / (r.width() + 1) }

// Words is the size of the batch in uint32s.
func (r *Rows) Words() int {
	if r == nil {
		return 0
	}
	return len(r.words)
}

func (r *Rows) width() int {
	if r == nil {
		return 0
	}
	return r.Width
}

// At returns row i. The tuple is part of the batch.
func (r *Rows) At(i int) ([]uint32, Label) {
	row := r.words[i*(r.Width+1):]
	return row[:r.Width:r.Width], row[r.Width]
}

// All yields the rows. Each tuple is part of the batch.
func (r *Rows) All() iter.Seq2[[]uint32, Label] {
	return func(yield func([]uint32, Label) bool) {
		if r == nil {
			return
		}
		width := r.Width
		for rest := r.words; len(rest) > 0; rest = rest[width+1:] {
			if !yield(rest[:width:width], rest[width]) {
				return
			}
		}
	}
}

// Clear empties the batch, and keeps its memory.
func (r *Rows) Clear() { r.words = r.words[:0] }

// Relabel gives each row the label that f returns, and drops those for which that is Absent.
func (r *Rows) Relabel(f func(tuple []uint32, label Label) Label) {
	kept := r.words[:0]
	for tuple, label := range r.All() {
		if label = f(tuple, label); label != Absent {
			kept = append(append(kept, tuple...), label)
		}
	}
	r.words = kept
}

// Distinct sorts the batch and keeps each tuple once, at its best label.
// It may swap the batch's memory with spare, which the caller can keep for the next call.
func (r *Rows) Distinct(spare *[]uint32) {
	width, stride := r.Width, r.Width+1
	if len(r.words) <= stride {
		return
	}
	r.sortBy(width, spare)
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
	if (^ignored & Leading(r.Width)).IsLeading() { // batches come in order, or nearly
		return r
	}
	sorted := r.Clone()
	sorted.radixSort(r.Width, ignored, new([]uint32))
	return sorted
}

// CutGroup parts the first rows, which are alike in all their columns but some, from the rest.
func (r *Rows) CutGroup(ignored Columns, most int) (group, rest Rows) {
	words, stride := r.words, r.Width+1
	end := stride
rows:
	for limit := min(len(words), most*stride); end < limit; end += stride {
		for i, word := range words[:r.Width] {
			if words[end+i] != word && !ignored.Has(i) {
				break rows
			}
		}
	}
	return Rows{r.Width, words[:end]}, Rows{r.Width, words[end:]}
}

// sortBy sorts stably by the first columns.
func (r *Rows) sortBy(columns int, spare *[]uint32) {
	if r.Len() <= 24 {
		r.insertionSort(columns)
	} else {
		r.radixSort(columns, 0, spare)
	}
}

func (r *Rows) radixSort(columns int, ignored Columns, spare *[]uint32) {
	n, stride := r.Len(), r.Width+1
	if cap(*spare) < len(r.words) {
		*spare = make([]uint32, cap(r.words))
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
			sorted := (*spare)[:len(r.words)]
			distribute(r.words, sorted, column, stride, least, pass*size, size)
			r.words, *spare = sorted, r.words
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

// Clone returns a copy.
func (r *Rows) Clone() *Rows { return &Rows{Width: r.Width, words: slices.Clone(r.words)} }
