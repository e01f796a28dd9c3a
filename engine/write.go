package engine

import (
	"cmp"
	"iter"
	"slices"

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
	// Table is asserted after More, and is like it, but quicker for many facts of one predicate. No block is kept after the next is asked for.
	Table iter.Seq2[Facts, error] `json:"-"`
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

// Facts is a block of facts of one predicate. Each takes the next Width of the terms as its arguments.
type Facts struct {
	Predicate sentence.Expr
	Width     int
	Terms     []sentence.Expr
}

func (f *Facts) check() error {
	if f.Width <= 0 || len(f.Terms)%f.Width != 0 {
		return f.Predicate.Errorf(sentence.Malformed, "%d terms make no whole number of facts of width %d: give each fact of %s the same number, and at least one",
			len(f.Terms), f.Width, f.Predicate.Brief())
	}
	return nil
}

func (f *Facts) sentence(args []sentence.Expr) sentence.Expr {
	return sentence.List(append([]sentence.Expr{f.Predicate}, args...)...)
}

// sentences yields all that w asserts.
func (w *Write) sentences(yield func(sentence.Expr, error) bool) {
	for _, e := range w.Assert {
		if !yield(e, nil) {
			return
		}
	}
	for e, err := range w.more {
		if !yield(e, err) {
			return
		}
	}
	for block, err := range w.blocks {
		if err != nil {
			yield(sentence.Expr{}, err)
			return
		}
		for args := range slices.Chunk(block.Terms, block.Width) {
			if !yield(block.sentence(args), nil) {
				return
			}
		}
	}
}

// blocks yields those of Table, checked.
func (w *Write) blocks(yield func(Facts, error) bool) {
	if w.Table != nil {
		w.Table(func(block Facts, err error) bool { return yield(block, cmp.Or(err, block.check())) })
	}
}

func (w *Write) more(yield func(sentence.Expr, error) bool) {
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
