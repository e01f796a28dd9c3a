package versions

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"runtime/debug"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/raftfsm"
)

// Packed lists the engine's edits as a write holds them. If they would take much memory, they are read again whenever
// they are wanted, so reading them must have no side effect.
func Packed(edits iter.Seq[engine.Edit]) raftfsm.Edits {
	return raftfsm.PackWithin(int(memory.Allowance()/32), func(yield func(raftfsm.Edit) bool) {
		for e := range edits {
			if !yield(Stored(e)) {
				return
			}
		}
	})
}

// SizeChange is by how many the number of premises has grown or shrunk.
func SizeChange(before, after *engine.Value) int {
	return max(after.Size()-before.Size(), before.Size()-after.Size())
}

// Stored turns an edit of the engine's into one of the store's.
func Stored(e engine.Edit) raftfsm.Edit {
	edit := raftfsm.Edit{Context: e.Context, Source: e.Source, Key: e.Key, Monotonic: e.Strength == engine.Monotonic, Removed: e.Removed}
	if !strings.HasPrefix(e.Key, "(") { // A fact's key is its spelling, and a rule's is no sentence.
		edit.Spelling = e.Sentence.String()
	}
	return edit
}

// Replay applies the store's edits to a value, without settling it.
func Replay(value *engine.Value, edits iter.Seq[raftfsm.Edit]) (*engine.Value, error) {
	var unread error
	next, err := value.Replay(func(yield func(engine.Edit) bool) {
		for e := range edits {
			edit := engine.Edit{Premise: engine.Premise{Context: e.Context, Source: e.Source}, Key: e.Key, Removed: e.Removed}
			if e.Monotonic {
				edit.Strength = engine.Monotonic
			}
			if edit.Sentence, unread = sentence.Parse(cmp.Or(e.Spelling, e.Key)); unread != nil || !yield(edit) {
				return
			}
		}
	})
	if err = cmp.Or(unread, err); err != nil {
		return nil, fmt.Errorf("a stored premise cannot be read: %w", err)
	}
	return next, nil
}

// Move takes a value that stands at one revision of the store to another, without settling it.
// If wanted is given, it makes only the edits that pass.
func Move(ctx context.Context, value *engine.Value, store *raftfsm.View, from, to uint64, wanted func(raftfsm.Edit) bool) (*engine.Value, error) {
	const lookEvery = 1 << 10
	var unread error
	next, err := Replay(value, func(yield func(raftfsm.Edit) bool) {
		seen := 0
		unread = store.Between(from, to, func(e raftfsm.Edit) bool {
			seen++
			return (seen%lookEvery != 0 || ctx.Err() == nil) && (wanted != nil && !wanted(e) || yield(e))
		})
	})
	if err = cmp.Or(unread, err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	return next, nil
}

// Removals are the edits that take premises away.
func Removals(premises iter.Seq[engine.Premise]) iter.Seq[engine.Edit] {
	return func(yield func(engine.Edit) bool) {
		for p := range premises {
			if !yield(engine.Edit{Premise: p, Removed: true}) {
				return
			}
		}
	}
}

// Contained turns a panic in reasoning into an error. Values are immutable, so
// nothing is left half changed, and the shard lives to take a retraction.
func Contained(reason func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in reasoning: %v\n%s", cause, debug.Stack())
		}
	}()
	return reason()
}

// Warm settles a context ahead of its readers.
func Warm(value *engine.Value, context string) error {
	return Contained(func() error {
		_, err := value.Reader(context)
		return err
	})
}
