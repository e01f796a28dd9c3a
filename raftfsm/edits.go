package raftfsm

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
)

const (
	// chunkSize is about the most bytes of edits that are stored, or applied, in one piece.
	chunkSize = 64 << 10
	// sortWindow is how many edits are sorted together. Pebble takes runs of ordered keys much faster.
	sortWindow      = 1 << 15
	sortWindowBytes = 4 << 20
)

// Edit sets or removes the premise that Context, Source and Key identify.
type Edit struct {
	Context, Source, Key string
	// Spelling is the sentence as it was stated, where that differs from Key.
	Spelling string
	// Expires is when the premise is due to go, in Unix nanoseconds. Only Write.Expiries sets that time.
	Expires   int64
	Monotonic bool
	Removed   bool
}

// Text is the sentence.
func (e Edit) Text() string { return cmp.Or(e.Spelling, e.Key) }

// ID identifies a premise.
type ID struct{ Context, Source, Key string }

// ID identifies the premise that e is about.
func (e Edit) ID() ID { return ID{e.Context, e.Source, e.Key} }

// Edits is an immutable list of edits, packed so that each takes little more than its sentence.
type Edits struct {
	chunks [][]byte
	count  int
	// source stands for the chunks of a list that is too long to keep. See PackWithin.
	source iter.Seq[Edit]
	// squeezed says that the chunks are compressed, as those that were read from a backup are.
	squeezed bool
}

// Pack lists edits, in an order of its own. No premise may have two.
func Pack(edits iter.Seq[Edit]) Edits { return PackWithin(math.MaxInt, edits) }

// PackWithin is Pack, but keeps no more than that many bytes. Past them, it reads edits
// again whenever the list is read, so they must be the same each time.
func PackWithin(bytes int, edits iter.Seq[Edit]) Edits {
	var packed Edits
	packEach(edits, func(chunk []byte, count int) bool {
		packed.chunks, packed.count = append(packed.chunks, slices.Clone(chunk)), count
		bytes -= len(chunk)
		return bytes >= 0
	})
	if bytes < 0 {
		return Edits{source: edits, count: packed.count}
	}
	return packed
}

// packEach gives each chunk to emit, with the number of edits so far, until that returns false.
func packEach(edits iter.Seq[Edit], emit func(chunk []byte, count int) bool) {
	var window []Edit
	count, size, more := 0, 0, true
	p := packer{emit: func(chunk []byte) { more = more && emit(chunk, count) }}
	drain := func() {
		slices.SortFunc(window, compareEdits)
		for i := range window {
			count++
			p.add(window[i])
		}
		window, size = window[:0], 0
	}
	for e := range edits {
		window, size = append(window, e), size+len(e.Key)+len(e.Spelling)
		if len(window) == sortWindow || size > sortWindowBytes {
			drain()
		}
		if !more {
			return
		}
	}
	drain()
	p.flush()
}

// eachChunk yields chunks that are valid until the next.
func (l Edits) eachChunk(yield func([]byte) bool) {
	if l.source != nil {
		packEach(l.source, func(chunk []byte, _ int) bool { return yield(chunk) })
		return
	}
	var plain []byte
	for _, chunk := range l.chunks {
		if l.squeezed {
			plain, _ = s2.Decode(plain, chunk) // extend encoded it.
			chunk = plain
		}
		if !yield(chunk) {
			return
		}
	}
}

func compareEdits(a, b Edit) int {
	if a.Context != b.Context || a.Source != b.Source {
		return cmp.Or(strings.Compare(a.Context, b.Context), strings.Compare(a.Source, b.Source))
	}
	return strings.Compare(a.Key, b.Key)
}

// Len counts the edits or, if they are too many to keep, some of them.
func (l Edits) Len() int { return l.count }

// All yields the edits.
func (l Edits) All() iter.Seq[Edit] {
	if l.source != nil {
		return l.source
	}
	return func(yield func(Edit) bool) {
		for chunk := range l.eachChunk {
			if eachEdit(chunk, yield) != nil { // A chunk is checked as it joins the list, so the caller has stopped.
				return
			}
		}
	}
}

// Size is about the bytes that they take.
func (l Edits) Size() (size int) {
	if l.source != nil || l.squeezed {
		return pieceSize
	}
	for _, chunk := range l.chunks {
		size += frameOverhead + len(chunk)
	}
	return size
}

// extend checks a chunk that was read from outside, and keeps a copy.
func (l *Edits) extend(chunk []byte) error {
	l.chunks, l.squeezed = append(l.chunks, slices.Clone(s2.Encode(nil, chunk))), true
	return eachEdit(chunk, func(Edit) bool {
		l.count++
		return true
	})
}

// packer cuts a run of edits into chunks, each of which can be read by itself.
type packer struct {
	// emit must copy what it keeps.
	emit  func(chunk []byte)
	chunk []byte
	last  Edit
}

func (p *packer) add(e Edit) {
	p.chunk, p.last = appendEdit(p.chunk, e, p.last), e
	if len(p.chunk) >= chunkSize {
		p.flush()
	}
}

func (p *packer) flush() {
	if len(p.chunk) > 0 {
		p.emit(p.chunk)
	}
	p.chunk, p.last = p.chunk[:0], Edit{}
}

const (
	flagRemoved = 1 << iota
	flagMonotonic
	flagSpelled
	flagSamePlace // the context and source are those of the edit before
	flagExpires
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func appendEdit(b []byte, e, last Edit) []byte {
	samePlace := e.Context == last.Context && e.Source == last.Source
	b = append(b, flagIf(e.Removed, flagRemoved)|flagIf(e.Monotonic, flagMonotonic)|flagIf(e.Spelling != "", flagSpelled)|
		flagIf(samePlace, flagSamePlace)|flagIf(e.Expires != 0, flagExpires))
	if !samePlace {
		b = appendText(appendText(b, e.Context), e.Source)
	}
	b = appendText(b, e.Key)
	if e.Spelling != "" {
		b = appendText(b, e.Spelling)
	}
	if e.Expires != 0 {
		b = appendNumbers(b, uint64(e.Expires))
	}
	return b
}

func (d *decoder) edit(last Edit) Edit {
	flags := d.byte()
	e := Edit{Context: last.Context, Source: last.Source, Removed: flags&flagRemoved != 0, Monotonic: flags&flagMonotonic != 0}
	if flags&flagSamePlace == 0 {
		e.Context, e.Source = d.text(), d.text()
	}
	e.Key = d.text()
	if flags&flagSpelled != 0 {
		e.Spelling = d.text()
	}
	if flags&flagExpires != 0 {
		e.Expires = int64(d.number())
	}
	return e
}

// eachEdit returns errStop if visit returns false.
func eachEdit(chunk []byte, visit func(Edit) bool) error {
	d := &decoder{rest: chunk}
	for e := (Edit{}); len(d.rest) > 0; {
		e = d.edit(e)
		if !d.damaged && !visit(e) {
			return errStop
		}
	}
	return d.end("a list of edits")
}
