package writer

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// lookEvery is how many sentences are read between two looks at the context and at memory.
const lookEvery = 1 << 12

// packedSamples are kept of a part that is packed.
const packedSamples = 64

// part is what one message of an upload asserts: as it was parsed or, in far less memory, as packed text.
type part struct {
	parsed []sentence.Expr
	packed []byte
}

// tally is what is known of a write's sentences without reading them again.
type tally struct {
	// asserted counts them, and timed those with a set/until.
	asserted, timed int
	// terms and text count the terms in them, and the bytes of those.
	terms, text int64
	// rules says that some are rules, and computes that one of those can make terms.
	rules, computes bool
	// sum is sumOf them, if the write may need a fingerprint.
	sum uint64
}

func (t *tally) add(other tally) {
	t.asserted += other.asserted
	t.timed += other.timed
	t.terms += other.terms
	t.text += other.text
	t.rules, t.computes = t.rules || other.rules, t.computes || other.computes
	t.sum += other.sum
}

// Stage returns what to keep of a part of an upload. If packed, that is slower to apply.
func (wr *Write) Stage(packed bool) *Write {
	staged := &Write{tally: wr.tally, Weight: wr.Weight, samples: wr.samples, parts: []part{{parsed: wr.Assert}}}
	staged.Retract = wr.Retract
	if !packed || len(wr.Retract) > 0 {
		return staged
	}
	text := []byte(wr.request.Text)
	if len(wr.request.Assert) > 0 {
		text = nil
		for _, s := range wr.Assert {
			text = append(s.Append(text), '\n')
		}
	}
	staged.parts[0] = part{packed: slices.Clone(s2.Encode(nil, text))}
	staged.Weight, staged.samples = int64(len(staged.parts[0].packed)), nil
	for _, s := range first(wr.samples, packedSamples) { // Each would keep the whole text, and all that was parsed with it.
		if copied, err := sentence.Parse(s.String()); err == nil {
			staged.samples = append(staged.samples, copied)
		}
	}
	return staged
}

// Join makes one write of the staged parts of an upload and its last, which has the options.
func Join(parts []*Write) *Write {
	last := parts[len(parts)-1]
	whole := *last
	whole.Retract, whole.samples = nil, nil
	for _, staged := range parts[:len(parts)-1] {
		whole.parts, whole.Retract = append(whole.parts, staged.parts...), append(whole.Retract, staged.Retract...)
		whole.Weight += staged.Weight
		whole.samples = append(whole.samples, staged.samples...)
		whole.add(staged.tally)
	}
	whole.Retract, whole.samples = append(whole.Retract, last.Retract...), sample(append(whole.samples, last.samples...))
	return &whole
}

// written yields what the write asserts, as it was sent.
func (wr *Write) written(yield func(sentence.Expr) bool) {
	for _, p := range append(slices.Clip(wr.parts), part{parsed: wr.Assert}) {
		if p.packed != nil { // It was parsed before it was packed.
			text, _ := s2.Decode(nil, p.packed)
			p.parsed, _ = sentence.ParseAll(string(text))
		}
		for _, s := range p.parsed {
			if !yield(s) {
				return
			}
		}
	}
}

// lastInstant is the latest that an expiry can hold. A later one, such as 9999-12-31, means never.
var lastInstant = time.Unix(0, math.MaxInt64)

// stated yields each sentence without its set/until, and when it is due in Unix nanoseconds, or 0 if it lasts.
// It leaves out those whose time has passed.
func (wr *Write) stated(now time.Time) iter.Seq2[sentence.Expr, int64] {
	var ttlDue int64
	if wr.request.TTL > 0 {
		ttlDue = now.UnixNano() + int64(wr.request.TTL)
	}
	return func(yield func(sentence.Expr, int64) bool) {
		for s := range wr.written {
			s, until, _ := engine.Until(s) // Read has checked it.
			due := ttlDue
			switch {
			case until.IsZero(), !until.Before(lastInstant):
			case !until.After(now):
				continue
			case due == 0 || until.UnixNano() < due:
				due = until.UnixNano()
			}
			if !yield(s, due) {
				return
			}
		}
	}
}

// lapsed yields those that stated leaves out.
func (wr *Write) lapsed(now time.Time) iter.Seq[sentence.Expr] {
	return func(yield func(sentence.Expr) bool) {
		for s := range wr.written {
			if s, until, _ := engine.Until(s); !until.IsZero() && !until.After(now) && !yield(s) {
				return
			}
		}
	}
}

// at is the write as the engine takes it at that time. Reading a large one ends with the first error that stop gives.
func (wr *Write) at(now time.Time, stop func() error) engine.Write {
	w := wr.Write
	if wr.timed == 0 && len(wr.parts) == 0 {
		return w
	}
	w.Assert, w.More = nil, func(yield func(sentence.Expr, error) bool) {
		read := 0
		for s := range wr.stated(now) {
			var err error
			if read++; read%lookEvery == 0 {
				err = stop()
			}
			if !yield(s, err) || err != nil {
				return
			}
		}
	}
	return w
}

// stopper ends the reading of sentences when ctx does, or when the process is out of memory.
func stopper(ctx context.Context, crowded func() bool) func() error {
	return func() error {
		if crowded != nil && crowded() {
			return errCrowded
		}
		return context.Cause(ctx)
	}
}

// sample picks the sentences to seek warnings in. In a long list, one row of a table speaks for the rest.
func sample(sentences []sentence.Expr) []sentence.Expr {
	const few, most = 100, 10_000
	if len(sentences) <= few {
		return sentences
	}
	type shape struct {
		head   string
		length int
	}
	var samples []sentence.Expr
	seen := map[shape]bool{}
	for _, s := range sentences {
		fact, _, _ := engine.Until(s)
		for fact.Head() == "not" && len(fact.Items()) == 2 {
			fact = fact.Items()[1]
		}
		row := shape{fact.Head(), len(fact.Items())}
		if !seen[row] && len(samples) < most {
			samples, seen[row] = append(samples, s), flat(fact)
		}
	}
	return samples
}

func flat(s sentence.Expr) bool {
	return !slices.ContainsFunc(s.Items(), func(e sentence.Expr) bool { return len(e.Items()) > 0 })
}
