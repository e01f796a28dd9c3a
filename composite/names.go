package composite

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Packed is a list of names as their texts, in a tenth of the memory of a []engine.Name.
// It can be sent as it is. Each record is the length of a text, the text, and a holding.
type Packed []byte

// holding is how someone holds a name: at a label or, at notHeld, not at all.
type holding = engine.Label

const notHeld holding = math.MaxUint32

// Pack packs some names.
func Pack(names iter.Seq[engine.Name]) (p Packed) {
	var text []byte
	for n := range names {
		text = n.Literal.Append(text[:0])
		p = p.with(text, holdingOf(n))
	}
	return p
}

func holdingOf(n engine.Name) holding {
	if n.Gone {
		return notHeld
	}
	return n.Label
}

func (p Packed) with(text []byte, held holding) Packed {
	p = append(binary.AppendUvarint(p, uint64(len(text))), text...)
	return binary.LittleEndian.AppendUint32(p, uint32(held))
}

const holdingBytes = 4

// cut returns the first record and the others. A record that is cut short has no text, and so is no name.
func (p Packed) cut() (text []byte, held holding, rest Packed) {
	length, n := binary.Uvarint(p)
	if n <= 0 || len(p)-n < holdingBytes || length > uint64(len(p)-n-holdingBytes) { //nolint:gosec // Not negative.
		return nil, notHeld, nil
	}
	text, p = p[n:][:length], p[n:][length:]
	return text, holding(binary.LittleEndian.Uint32(p)), p[holdingBytes:]
}

func (p Packed) texts() iter.Seq2[[]byte, holding] {
	return func(yield func([]byte, holding) bool) {
		for rest := p; len(rest) > 0; {
			var text []byte
			var held holding
			if text, held, rest = rest.cut(); !yield(text, held) {
				return
			}
		}
	}
}

// Split returns the first names, in about so many bytes, and the others.
func (p Packed) Split(bytes int) (first, rest Packed) {
	if len(p) <= bytes {
		return p, nil
	}
	for rest = p; len(rest) > 0 && len(p)-len(rest) < bytes; {
		_, _, rest = rest.cut()
	}
	return p[:len(p)-len(rest)], rest
}

// heldBytes is about what the names take while they enter a ledger: their entries, and their places in its queues.
func (p Packed) heldBytes() int64 { return 3 * int64(len(p)) }

// Len counts the names, by going through them.
func (p Packed) Len() (n int) {
	for range p.texts() {
		n++
	}
	return n
}

// All yields the names. One whose text is damaged has no literal, so whatever is given it refuses it.
func (p Packed) All() iter.Seq[engine.Name] {
	return func(yield func(engine.Name) bool) {
		for text, held := range p.texts() {
			if !yield(nameOf(text, held)) {
				return
			}
		}
	}
}

func nameOf(text []byte, held holding) engine.Name {
	literal, _ := sentence.Parse(string(text))
	if held == notHeld {
		return engine.Name{Literal: literal, Gone: true}
	}
	return engine.Name{Literal: literal, Label: held}
}
