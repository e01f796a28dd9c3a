package intern

import (
	"runtime"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// BatchTerms is how many terms Number looks for at once.
const BatchTerms = 128

// Number is Term for each of some terms. In a large dictionary that is three cache misses
// in a row, so it makes each kind for all of them in turn, and they overlap.
func (t *Terms) Number(terms []sentence.Expr, numbers []Term) {
	if t.parent != nil {
		for i := range terms {
			numbers[i] = t.Term(terms[i])
		}
		return
	}
	for at := 0; at < len(terms); at += BatchTerms {
		t.numberBatch(terms[at:min(at+BatchTerms, len(terms))], numbers[at:])
	}
}

func (t *Terms) numberBatch(terms []sentence.Expr, numbers []Term) {
	var room [BatchTerms]uint32
	hashes := room[:len(terms)]
	for i := range terms {
		hashes[i] = hashOf(likeness(terms[i].Kind(), terms[i].Text()))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fetch(hashes, numbers)
	for i, hash := range hashes {
		numbers[i] = t.ownOrNew(hash, terms[i].Kind(), terms[i].Text())
	}
}

// fetch reads what finding some hashes will.
func (t *Terms) fetch(hashes, places []uint32) {
	if t.numbers.count == 0 {
		return
	}
	for i, hash := range hashes {
		places[i] = t.numbers.slots[t.numbers.start(hash)].place
	}
	var spans [BatchTerms]span
	for i := range hashes {
		spans[i] = t.texts.spans[max(places[i], 1)-1]
	}
	var sum byte
	for _, s := range spans[:len(hashes)] {
		if s.length > 0 {
			sum += t.texts.blocks[s.block][s.start]
		}
	}
	runtime.KeepAlive(sum)
}
