package intern

import (
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// largestBlock is what a span's start can address. A longer text has a block to itself.
const largestBlock = 1 << 16

// texts lists the terms' texts and kinds. It holds a pointer only for each block, so the collector has little to mark.
type texts struct {
	spans  []span
	blocks []string
	last   strings.Builder
}

type span struct {
	block, length uint32
	start         uint16
	kind          sentence.Kind
}

func (t *texts) at(i uint32) (string, sentence.Kind) {
	s := t.spans[i]
	return t.blocks[s.block][s.start:][:s.length], s.kind
}

// add copies the text, since the original may be a slice of a whole file.
func (t *texts) add(text string, kind sentence.Kind) {
	if size := t.last.Cap(); t.last.Len()+len(text) >= min(size, largestBlock) {
		t.last.Reset()
		t.last.Grow(max(min(2*size, largestBlock), len(text), 64))
		t.blocks = append(t.blocks, "")
	}
	if len(t.spans) == cap(t.spans) { // append would add a quarter, and copy five times as much in all
		t.spans = slices.Grow(t.spans, len(t.spans))
	}
	block := len(t.blocks) - 1
	t.spans = append(t.spans, span{uint32(block), uint32(len(text)), uint16(t.last.Len()), kind})
	t.last.WriteString(text)
	t.blocks[block] = t.last.String()
}
