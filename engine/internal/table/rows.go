package table

import (
	"iter"
	"slices"
)

// Rows is a flat batch of labelled tuples. A nil *Rows reads as empty.
type Rows struct {
	Width int
	words []uint32
}

// Add appends a copy of tuple.
func (r *Rows) Add(tuple []uint32, label Label) {
	r.reserve(r.Width + 1)
	r.words = append(append(r.words, tuple...), label)
}

// AddAll appends tuples that lie end to end, and all lack the same last term.
func (r *Rows) AddAll(tuples []uint32, last uint32, label Label) {
	given, end := r.Width-1, len(r.words)
	more := len(tuples) / given * (r.Width + 1)
	r.reserve(more)
	r.words = r.words[:end+more]
	for row := r.words[end:]; len(row) > 0; row, tuples = row[given+2:], tuples[given:] {
		for i, term := range tuples[:given] { //nolint:staticcheck // For so few words a call of copy costs more.
			row[i] = term
		}
		row[given], row[given+1] = last, label
	}
}

// Gather appends the tuple made of those places in values.
func (r *Rows) Gather(values []uint32, places []int, label Label) {
	end := len(r.words)
	if cap(r.words)-end <= len(places) {
		r.reserve(len(places) + 1)
	}
	r.words = r.words[:end+len(places)+1]
	row := r.words[end:]
	for i, place := range places {
		row[i] = values[place]
	}
	row[len(places)] = label
}

// reserve doubles where append would add a quarter, which copies a large batch five times over.
func (r *Rows) reserve(words int) {
	if cap(r.words)-len(r.words) < words {
		r.move(max(len(r.words), words, 4*(r.Width+1)))
	}
}

// move gives the batch room for more words. slices.Grow would touch all that room, and the collector would spin until it had.
func (r *Rows) move(words int) { r.words = append(make([]uint32, 0, len(r.words)+words), r.words...) }

// Len counts rows.
func (r *Rows) Len() int { return r.Words() / (r.width() + 1) }

// Words is the size of the batch in uint32s.
func (r *Rows) Words() int {
	if r == nil {
		return 0
	}
	return len(r.words)
}

// Room is the memory of the batch in uint32s.
func (r *Rows) Room() int { return cap(r.words) }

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

// AllAre reports whether every row has that standing.
func (r *Rows) AllAre(standing Label) bool {
	var others Label
	for at := r.Width; at < len(r.words); at += r.Width + 1 {
		others |= r.words[at] ^ standing
	}
	return Standing(others) == 0
}

// Clear empties the batch, and keeps its memory.
func (r *Rows) Clear() { r.words = r.words[:0] }

// Relabel gives each row the label that f returns, and drops those for which that is Absent.
func (r *Rows) Relabel(f func(tuple []uint32, label Label) Label) {
	words, width, kept := r.words, r.Width, 0
	for at := 0; at < len(words); at += width + 1 {
		label := f(words[at:at+width:at+width], words[at+width])
		if label == Absent {
			continue
		}
		if kept < at {
			copy(words[kept:], words[at:at+width])
		}
		words[kept+width] = label
		kept += width + 1
	}
	r.words = words[:kept]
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

// Clone returns a copy.
func (r *Rows) Clone() *Rows { return &Rows{Width: r.Width, words: slices.Clone(r.words)} }

// Grow makes room for that many more rows.
func (r *Rows) Grow(rows int) {
	if words := rows * (r.Width + 1); cap(r.words)-len(r.words) < words {
		r.move(max(words, cap(r.words)/4*5-len(r.words)))
	}
}

// Append adds copies of other's rows.
func (r *Rows) Append(other *Rows) {
	r.Grow(other.Len())
	r.words = append(r.words, other.words...)
}

// Between returns the rows from one place up to another, or up to the end. They are part of the batch.
func (r *Rows) Between(from, to int) Rows {
	stride := r.Width + 1
	return Rows{r.Width, r.words[from*stride : min(to*stride, len(r.words))]}
}
