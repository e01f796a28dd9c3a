package composite

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/composite/internal/packed"
	"github.com/tenet-kb/tenet/engine"
)

// Reader answers queries and reports clashes over the boundary. The first call on a State
// loads its names into an engine; a State made from one that has a Reader loads only the difference.
func (s *State) Reader() (*engine.Reader, error) { return s.Judge(Terms{}).Read(context.Background()) }

func (s *State) loaded(ctx context.Context) (*Local, error) {
	return s.mirror.get(ctx, func() (*Local, error) {
		if err := checkRoom(ctx, s.Bytes()); err != nil {
			return nil, err
		}
		return s.boundary.load(ctx, s.names())
	})
}

func (b *Boundary) load(ctx context.Context, names iter.Seq[engine.Name]) (*Local, error) {
	empty, err := engine.New(engine.Options{}).Leaf(engine.Universe, b.predicates)
	if err != nil {
		return nil, err
	}
	return mirrorOf(within(ctx, empty).Import(names))
}

func mirrorOf(leaf *engine.Leaf, err error) (*Local, error) {
	if err != nil {
		return nil, err
	}
	return newLocal(bareKey, OnBoundary, leaf), nil
}

// mirrorAfter gives s a mirror if the State that it was made from has one.
func (s *State) mirrorAfter(ctx context.Context, base *State) error {
	mirror := base.mirror.Load()
	if mirror == nil {
		return nil
	}
	var changes Packed
	for t, names := range s.net.ledger {
		var was, now entry
		packed.Diff(base.net.ledger[t], names, func(text, before, after []byte) {
			switch was, now = decodeEntry(before, was.offers), decodeEntry(after, now.offers); {
			case now.from == nobody:
				changes = changes.with(text, notHeld)
			case was.from == nobody || was.label.Class() != now.label.Class():
				changes = changes.with(text, now.label)
			}
		})
	}
	if len(changes) == 0 {
		s.mirror.Store(mirror)
		return nil
	}
	// The base keeps what is compacted, or every pin on it would compact it again.
	bound := within(ctx, mirror.leaf)
	compact, err := mirrorOf(bound.Compact())
	if err != nil {
		return err
	}
	if compact.leaf != bound {
		base.mirror.Store(compact)
	}
	mirror, err = mirrorOf(within(ctx, compact.leaf).Import(changes.All()))
	s.mirror.Store(mirror)
	return err
}

// names yields the true names, in no useful order. A later one may repeat an earlier at a better label.
func (s *State) names() iter.Seq[engine.Name] {
	return func(yield func(engine.Name) bool) {
		switch {
		case s.horn.failed:
		case s.net != nil:
			for text, e := range s.net.ledger.all() {
				if !yield(nameOf(text, e.label)) {
					return
				}
			}
		default:
			for m := range s.horn.concluded.since(nil) {
				if !yield(engine.Name{Literal: m.literal, Label: engine.Pinned + 1}) {
					return
				}
			}
			for _, in := range s.horn.given.All() {
				if !yield(engine.Name{Literal: in.literal, Label: in.label}) {
					return
				}
			}
		}
	}
}

// Names lists the true boundary names, in the order of their texts.
func (s *State) Names() []engine.Name {
	byText := map[string]engine.Name{}
	for n := range s.names() {
		byText[n.Literal.String()] = n
	}
	names := make([]engine.Name, 0, len(byText))
	for _, text := range slices.Sorted(maps.Keys(byText)) {
		names = append(names, byText[text])
	}
	return names
}

// Bytes is about the memory that s holds, with a Reader and without its leaves, if it shares none with another State.
func (s *State) Bytes() int64 {
	if s.net == nil {
		return bytesPerName * int64(s.horn.weight())
	}
	return s.net.ledger.bytes()
}

// bytesPerName is what a name takes in the ledger's buckets and the mirror's tables, besides its text.
const bytesPerName = 100

func (l ledger) bytes() (n int64) {
	for _, names := range l {
		n += 2*int64(names.Bytes()) + bytesPerName*int64(names.Len())
	}
	return n
}
