package versions

import (
	"cmp"
	"fmt"
	"iter"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/raftfsm"
)

// EditsBetween lists the net changes to the premises, as an entry holds them.
func EditsBetween(before, after *engine.Value) []raftfsm.Edit {
	edits := Stored(after.Edits(before), SizeChange(before, after))
	raftfsm.SortEdits(edits)
	return edits
}

func SizeChange(before, after *engine.Value) int {
	return max(after.Size()-before.Size(), before.Size()-after.Size())
}

// Stored turns the engine's edits into the store's.
func Stored(edits iter.Seq[engine.Edit], expected int) []raftfsm.Edit {
	out := make([]raftfsm.Edit, 0, expected)
	for e := range edits {
		edit := raftfsm.Edit{Context: e.Context, Source: e.Source, Key: e.Key, Monotonic: e.Strength == engine.Monotonic, Removed: e.Removed}
		if !strings.HasPrefix(e.Key, "(") { // A fact's key is its spelling, and a rule's is no sentence.
			edit.Spelling = e.Sentence.String()
		}
		out = append(out, edit)
	}
	return out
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

// replayBetween takes a value that stands at one revision of the store to another.
func replayBetween(value *engine.Value, store *raftfsm.View, from, to uint64) (*engine.Value, error) {
	var unread error
	next, err := Replay(value, func(yield func(raftfsm.Edit) bool) { unread = store.Between(from, to, yield) })
	return next, cmp.Or(unread, err)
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

// allEdits runs through the edits of several entries.
func allEdits(entries []*raftfsm.Entry) iter.Seq[raftfsm.Edit] {
	return func(yield func(raftfsm.Edit) bool) {
		for _, entry := range entries {
			for e := range slices.Values(entry.Edits) {
				if !yield(e) {
					return
				}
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
