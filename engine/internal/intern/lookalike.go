package intern

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Lookalikes, as expr.Alike has them, share a hash, so finding them costs a probe and takes no table of its own.

// likeness is the text that a term shares with its lookalikes.
func likeness(kind sentence.Kind, text string) string {
	if kind != sentence.KindNumber && strings.HasSuffix(text, "0") && text[0] <= '9' {
		if number, ok := sentence.Number(text); ok {
			return number.Text()
		}
	}
	if kind == sentence.KindString {
		return norm.NFC.String(text)
	}
	return text
}

// Paired reports whether any term has a lookalike.
func (t *Terms) Paired() bool { return t.paired.Load() || t.parent != nil && t.parent.Paired() }

// notePair is called, under the lock, for a term that is about to be added.
func (t *Terms) notePair(hash uint32, kind sentence.Kind, text string) {
	if !t.paired.Load() && len(t.inherited(t.ownResembling(nil, hash, kind, text), hash, kind, text)) > 0 {
		t.paired.Store(true)
	}
}

// Lookalikes lists those of a term. If a scratch layer numbered the term before its parent did, the parent's number is among them.
func (t *Terms) Lookalikes(term Term) []Term {
	if term < firstScratch && !t.Paired() {
		return nil
	}
	text, kind := t.entry(term)
	return slices.DeleteFunc(t.resembling(nil, hashOf(likeness(kind, text)), kind, text), func(other Term) bool { return other == term })
}

// HasLookalike reports whether some term looks like e, which need have no number itself.
func (t *Terms) HasLookalike(e sentence.Expr) bool {
	found := t.resembling(nil, hashOf(likeness(e.Kind(), e.Text())), e.Kind(), e.Text())
	return slices.ContainsFunc(found, func(other Term) bool { return !t.Expr(other).Equal(e) })
}

// resembling adds the terms of every layer that are this one, or look like it.
func (t *Terms) resembling(found []Term, hash uint32, kind sentence.Kind, text string) []Term {
	t.mu.RLock()
	found = t.ownResembling(found, hash, kind, text)
	t.mu.RUnlock()
	return t.inherited(found, hash, kind, text)
}

func (t *Terms) inherited(found []Term, hash uint32, kind sentence.Kind, text string) []Term {
	if t.parent == nil {
		return found
	}
	for _, term := range t.parent.resembling(nil, hash, kind, text) {
		if term <= t.first { // a fork's parent goes on numbering
			found = append(found, term)
		}
	}
	return found
}

func (t *Terms) ownResembling(found []Term, hash uint32, kind sentence.Kind, text string) []Term {
	for place := range t.numbers.candidates(hash) {
		if has, is := t.texts.at(place - 1); has == text || expr.Alike(is, has, kind, text) {
			found = append(found, t.first+place)
		}
	}
	return found
}
