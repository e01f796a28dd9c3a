// Package placement decides where each predicate of a partitioned view is computed.
//
// The facts of a keyed predicate are spread over members by the slot of one term, and all else is common.
// What must stay true: the owner of a key believes, of every local fact with that key, just what one knowledge
// base holding everything would. Of other keys it may believe anything, so a read keeps only those it owns.
package placement

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Slots is how many parts the keys fall into.
const Slots = 4096

// Slot gives a key's part. Stored facts are placed by it, so it can never change.
// Lookalikes such as 3.1, |3.10| and "3.1" share a slot, so that one member sees both and raises the doubt.
func Slot(key sentence.Expr) int {
	text := key.Text()
	if number, ok := sentence.Number(text); ok {
		text = number.Text()
	} else if key.Kind() == sentence.KindString {
		text = norm.NFC.String(text)
	}
	sum := sha256.Sum256([]byte(text))
	return int(binary.BigEndian.Uint16(sum[:])) % Slots
}

// Keys gives each keyed predicate the position of its key, from 1.
type Keys map[string]int

// Check refuses keys that could place no fact.
func (k Keys) Check() error {
	for _, name := range slices.Sorted(maps.Keys(k)) {
		p := sentence.Symbol(name)
		switch {
		case name == "" || p.Text() != name || vocab.Builtin(name) || vocab.Reserved(name):
			return p.Errorf(sentence.Malformed, "%s cannot be keyed: name a predicate of your own", p.Brief())
		case k[name] < 1 || k[name] > form.MaxTerms:
			return p.Errorf(sentence.Malformed, "the key of %s is at position %d: count from 1, up to %d", p.Brief(), k[name], form.MaxTerms)
		}
	}
	return nil
}

// Home says where a stated sentence lives: in a slot if it is a fact or a denial of a keyed predicate, and
// otherwise on the common shard. It does not check the sentence, except that a keyed fact has its key.
func (k Keys) Home(s sentence.Expr) (slot int, keyed bool, err error) {
	key, keyed, err := k.Of(s)
	if !keyed || err != nil {
		return 0, keyed, err
	}
	return Slot(key), true, nil
}

// Of is Home that gives the key itself.
func (k Keys) Of(s sentence.Expr) (key sentence.Expr, keyed bool, err error) {
	literal := Bare(s)
	position, keyed := k[literal.Head()]
	if !keyed {
		return key, false, nil
	}
	if position >= len(literal.Items()) {
		return key, true, s.Errorf(sentence.Malformed, "%s has no term in position %d, which is the key of %s: add it", s.Brief(), position, literal.Head())
	}
	return literal.Items()[position], true, nil
}

// Bare takes the wrappers and denials off a stated fact.
func Bare(s sentence.Expr) sentence.Expr {
	for s = unwrapped(s); s.Head() == vocab.Not && len(s.Items()) == 2; {
		s = unwrapped(s.Items()[1])
	}
	return s
}

// ContextOf gives the context that an ist puts a stated fact in, or else the one that it was written in.
func ContextOf(s sentence.Expr, written string) string {
	for items := s.Items(); len(items) > 1; items = s.Items() {
		if s.Head() == vocab.Ist {
			written = items[1].Text()
		}
		s = items[len(items)-1]
	}
	return written
}

// unwrapped takes off what says where, how firmly and for how long a sentence is stated, and any double denial.
func unwrapped(s sentence.Expr) sentence.Expr {
	for {
		switch head, items := s.Head(), s.Items(); {
		case len(items) < 2:
			return s
		case head == vocab.Ist || head == vocab.Monotonic || head == vocab.Until:
			s = items[len(items)-1]
		case head == vocab.Not && items[1].Head() == vocab.Not && len(items[1].Items()) == 2:
			s = items[1].Items()[1]
		default:
			return s
		}
	}
}

// Check refuses a sentence that no shard would state, so that a write can be refused before any part of it is sent.
func Check(s sentence.Expr) error {
	rest, _, err := form.Until(s)
	if err == nil {
		_, err = form.Admit(rest)
	}
	return err
}

// CheckRetraction is Check for a sentence that is taken back.
func CheckRetraction(s sentence.Expr) error {
	rest, _, err := form.Until(s)
	if err == nil {
		_, err = form.Sentence(rest)
	}
	return err
}
