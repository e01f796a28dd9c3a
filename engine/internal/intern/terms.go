// Package intern numbers terms, relations and rules, so that tables hold only integers.
//
// A Dictionary only grows, and all the values of one knowledge base share it.
// Numbers follow arrival order, so they must never decide what a user sees.
package intern

import (
	"sync"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Term is the number of a symbol, string or number. No term is 0.
type Term = uint32

// firstScratch is the least number that a Scratch gives to a term of its own.
const firstScratch Term = 1 << 31

// Terms numbers terms. It is safe for concurrent use.
type Terms struct {
	mu      sync.RWMutex
	numbers numbers
	texts   texts
	first   Term
	parent  *Terms
	bytes   atomic.Int64
	paired  atomic.Bool
}

// Scratch returns a layer over t for one read, so that asking about new terms leaves nothing behind.
func (t *Terms) Scratch() *Terms { return &Terms{first: firstScratch, parent: t} }

// Len counts the terms.
func (t *Terms) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return int(t.first&^firstScratch) + len(t.texts.spans)
}

// termOverhead is about what a term takes beside its text: a span and some slots, with their room to grow.
const termOverhead = 40

// Bytes is about the memory of the layer's own terms.
func (t *Terms) Bytes() int64 { return t.bytes.Load() }

// Find returns the number of a term, or 0 if it has none.
func (t *Terms) Find(e sentence.Expr) Term {
	return t.find(hashOf(likeness(e.Kind(), e.Text())), e.Kind(), e.Text())
}

func (t *Terms) find(hash uint32, kind sentence.Kind, text string) Term {
	t.mu.RLock()
	term := t.own(hash, kind, text)
	t.mu.RUnlock()
	if term == 0 && t.parent != nil {
		if inherited := t.parent.find(hash, kind, text); inherited <= t.first { // a fork's parent goes on numbering
			return inherited
		}
	}
	return term
}

func (t *Terms) own(hash uint32, kind sentence.Kind, text string) Term {
	for place := range t.numbers.candidates(hash) {
		if has, is := t.texts.at(place - 1); has == text && is == kind {
			return t.first + place
		}
	}
	return 0
}

// Term returns the number of a term, giving it one if need be.
func (t *Terms) Term(e sentence.Expr) Term { return t.number(e.Kind(), e.Text()) }

func (t *Terms) number(kind sentence.Kind, text string) Term {
	hash := hashOf(likeness(kind, text))
	if term := t.find(hash, kind, text); term != 0 {
		return term
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ownOrNew(hash, kind, text)
}

func (t *Terms) ownOrNew(hash uint32, kind sentence.Kind, text string) Term {
	if term := t.own(hash, kind, text); term != 0 {
		return term
	}
	t.notePair(hash, kind, text)
	t.texts.add(text, kind)
	t.bytes.Add(int64(len(text)) + termOverhead)
	place := uint32(len(t.texts.spans))
	t.numbers.add(hash, place)
	return t.first + place
}

// Symbol is Term for a symbol.
func (t *Terms) Symbol(name string) Term { return t.Term(sentence.Symbol(name)) }

// FindSymbol is Find for a symbol.
func (t *Terms) FindSymbol(name string) Term { return t.Find(sentence.Symbol(name)) }

func (t *Terms) entry(term Term) (string, sentence.Kind) {
	if term == 0 {
		return "", sentence.None
	}
	if term <= t.first {
		return t.parent.entry(term)
	}
	t.mu.RLock()
	text, kind := t.texts.at(term - t.first - 1)
	t.mu.RUnlock()
	return text, kind
}

// Text is a term's text, or "" for 0.
func (t *Terms) Text(term Term) string {
	text, _ := t.entry(term)
	return text
}

// IsSymbol reports whether term is a symbol.
func (t *Terms) IsSymbol(term Term) bool {
	_, kind := t.entry(term)
	return kind == sentence.KindSymbol
}

// Expr is the inverse of Term.
func (t *Terms) Expr(term Term) sentence.Expr {
	switch text, kind := t.entry(term); kind {
	case sentence.KindNumber:
		number, _ := sentence.Number(text)
		return number
	case sentence.KindString:
		return sentence.String(text)
	default:
		return sentence.Symbol(text)
	}
}

// Literal spells (predicate tuple…), or its denial.
func (t *Terms) Literal(predicate Term, denied bool, tuple []Term) sentence.Expr {
	items := make([]sentence.Expr, len(tuple)+1)
	items[0] = t.Expr(predicate)
	for i, term := range tuple {
		items[i+1] = t.Expr(term)
	}
	if denied {
		return sentence.Not(sentence.List(items...))
	}
	return sentence.List(items...)
}

// Compare orders terms by content.
func (t *Terms) Compare(a, b Term) int { return sentence.Compare(t.Expr(a), t.Expr(b)) }
