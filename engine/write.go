package engine

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Universe is the default context, which every other context sees.
const Universe = "CxUniverse"

// Write is one atomic change to the premises. Retractions come before assertions.
type Write struct {
	Assert  []sentence.Expr
	Retract []sentence.Expr
	// More are asserted after Assert, and need not all be in memory. They may be read more than once. An error refuses the write.
	More iter.Seq2[sentence.Expr, error] `json:"-"`
	// RetractNamed takes back the rules that set/named gave these names, in whichever context.
	RetractNamed []string
	// RetractWhere takes back the stated facts that match these literals, in which variables match any term.
	RetractWhere []sentence.Expr
	// Context is where sentences without an ist are stated. Empty means Universe.
	Context string
	// Strength is the least strength of the asserted sentences.
	Strength Class
	// Source names who states them. A retraction with no source takes a premise from every source.
	Source string
	// Replace makes Assert all that Source states, in every context, at exactly the strengths given.
	Replace bool
}

// sentences yields all that w asserts.
func (w *Write) sentences(yield func(sentence.Expr, error) bool) {
	for _, e := range w.Assert {
		if !yield(e, nil) {
			return
		}
	}
	if w.More != nil {
		w.More(yield)
	}
}

// Outcome counts what one Write found.
type Outcome struct {
	Absent  int // retractions of what was not stated
	Removed int // premises that Replace or RetractWhere took
}

// Premise is a sentence as one source states it in one context.
type Premise struct {
	// Sentence is spelled as it was stated, without ist and set/monotonic.
	Sentence sentence.Expr `json:"sentence"`
	Context  string        `json:"context"`
	Strength Class         `json:"strength"`
	Source   string        `json:"source,omitempty"`
}

// Edit is the net change to one premise. Context, Source and Key identify it.
type Edit struct {
	Premise
	// Key is the same for every spelling of the sentence. For a fact it is the printed sentence.
	Key     string
	Removed bool
}
