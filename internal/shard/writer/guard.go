package writer

import (
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Guard keeps a shard that is part of a partitioned view to its share.
type Guard interface {
	// Vet judges a write that has led from one value to another, perhaps with others. If the write Sweeps,
	// it may put back what that should have left alone, and counts those premises as spared.
	Vet(before, after *engine.Value, w *Write) (kept *engine.Value, spared int, err error)
	// Warnings drops those that come of seeing only a share.
	Warnings(value *engine.Value, all []engine.Warning) []engine.Warning
}

// Sweeps reports whether the write can change premises that it does not spell out.
func (wr *Write) Sweeps() bool {
	return wr.Replace || len(wr.RetractWhere)+len(wr.RetractNamed) > 0 || wr.exact != nil
}

// Spelled yields the sentences that the write retracts, and then those that it asserts.
func (wr *Write) Spelled(yield func(sentence.Expr) bool) {
	if !slices.ContainsFunc(wr.Retract, func(s sentence.Expr) bool { return !yield(s) }) {
		wr.written(yield)
	}
}

// Asserts reports whether the write can state anything.
func (wr *Write) Asserts() bool { return wr.asserted > 0 || wr.exact != nil }

// Follows reports whether Vet has seen the same two values already, for another write that was settled with this one.
func (wr *Write) Follows() bool { return wr.follows }

// vet is the guard's Vet, within a write's limits.
func (wr *Write) vet(before, after *engine.Value, bound func(*engine.Value) *engine.Value) (kept *engine.Value, spared int, err error) {
	if wr.Guard == nil {
		return after, 0, nil
	}
	limited := bound(after)
	if kept, spared, err = wr.Guard.Vet(bound(before), limited, wr); kept == limited {
		kept = after
	}
	return kept, spared, err
}

// Try applies the write to a fork, and returns the result and its reply.
func (wr *Write) Try(ctx context.Context, limits engine.Limits, fork *engine.Value, revision uint64) (*engine.Value, transport.WriteReply, error) {
	b := bounds{ctx, limits, stopper(ctx, memory.Crowded)}
	bound := b.start(fork)
	next, reply, err := wr.try(attempt{value: fork, revision: revision, write: wr.at(time.Now(), b.stop), bound: bound, apply: bound(fork).Apply})
	if err == nil {
		reply.Warnings = wr.warnings(bound(next))
	}
	return next, reply, err
}

// Value is the shard with all that the entry holds so far.
func (d *Draft) Value() *engine.Value { return d.state.value }

// Replayed is a revision that makes some edits, and then sets some expiries.
type Replayed struct {
	Author, Note string
	Edits        []engine.Edit
	// An expiry of 0 makes its premise last. Renews keeps the change of one time for another out of history.
	Expiries []raftfsm.Edit
	Renews   bool
}

// Replay makes all these revisions, or none. It settles nothing, and refuses only many more premises than there is room for.
func (d *Draft) Replay(source string, revisions ...Replayed) error {
	const few = 64
	value, writes := d.state.value, make([]raftfsm.Write, len(revisions))
	for i, r := range revisions {
		next, err := value.Replay(slices.Values(r.Edits))
		if err != nil {
			return err
		}
		writes[i] = raftfsm.Write{
			Source: source, Author: r.Author, Note: r.Note, Renews: r.Renews,
			Edits: versions.Packed(next.Edits(value)), Expiries: raftfsm.Pack(slices.Values(r.Expiries)),
		}
		value = next
	}
	all := d.state.expiries
	if value.Size() > d.state.value.Size()+few {
		if err := value.Fits(int64(all.bytes)); err != nil {
			return err
		}
	}
	for i, w := range writes {
		for e := range w.Edits.All() {
			if e.Removed {
				all.remove(e.ID())
			}
		}
		for _, e := range revisions[i].Expiries {
			if e.Expires == 0 {
				all.remove(e.ID())
			} else {
				all.set(e.ID(), e.Spelling, e.Expires)
			}
		}
		d.log(w)
	}
	d.state.value = value
	return nil
}

// Scope sets the write's id apart from those of every other scope.
func (wr *Write) Scope(scope string) {
	if wr.id != "" {
		wr.id = scope + wr.id
	}
}

// Answered returns the reply that the store holds for the write's id, or nil if none with that id was applied. Same says
// that it was this write, with further sentences that add up to sum.
func (wr *Write) Answered(store Records, sum uint64) (reply *transport.WriteReply, same bool, err error) {
	record, found, err := store.Record(raftfsm.Replies, wr.id)
	if !found {
		return nil, false, err
	}
	first, err := transport.DecodeReply[transport.WriteReply](record.Value)
	if err != nil { // It was refused.
		return nil, false, nil
	}
	whole := *wr
	whole.sum += sum
	return &first, whole.matches(record.Fingerprint), nil
}

// Guard is the shard's own.
func (w *Writer) Guard() Guard { return w.config.Guard }

// Gate is the write's refuse_if, which may be zero.
func (wr *Write) Gate() sentence.Expr { return wr.request.RefuseIf }
