package coordinator

import (
	"context"
	"maps"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

// stalledHold is how long a stalled view's last answer outlives every coordinator.
const stalledHold = 7 * 24 * time.Hour

// limitRetry is how often a view that met a limit tries the same revisions again: there may be more room by then.
const limitRetry = time.Minute

// stall is what a view remembers while its shards state something that cannot be composed.
type stall struct {
	cause *transport.Error
	// tried are revisions that have the cause, and so need no second try.
	tried   map[string]uint64
	triedAt time.Time
	// restedAt is in the view's record, which is at version. Its holds were placed at heldAt.
	restedAt map[string]uint64
	version  uint64
	heldAt   time.Time
}

func stalls(err error) bool {
	return transport.HasCode(err, transport.CodeNotStratified) || transport.HasCode(err, transport.CodeLimit)
}

// refresh brings the view to its shards' current revisions. The caller has the turn.
func (v *view) refresh(ctx context.Context) error {
	_, err := rebuilding(ctx, v.c, func(anew bool) (struct{}, error) {
		from := v.current.Load()
		if lost := v.lost.Swap(nil); anew || from != nil && lost != nil && lost.state == from.state {
			from = nil
		}
		return struct{}{}, v.moveOn(ctx, from)
	})
	if failed := err != nil && !stalls(err); v.unreachable.Swap(failed) != failed && failed && ctx.Err() == nil {
		v.c.Logger.WarnContext(ctx, "a view cannot advance", "view", v.name, "error", err)
	}
	return err
}

// moveOn advances from a snapshot or, with none, builds the view whole.
func (v *view) moveOn(ctx context.Context, from *snapshot) error {
	var revisions map[string]uint64
	if v.stall.cause != nil {
		var err error
		if revisions, err = v.revisions(ctx); err != nil {
			return err
		}
		if maps.Equal(revisions, v.stall.tried) && (v.stall.cause.Code != transport.CodeLimit || time.Since(v.stall.triedAt) < limitRetry) {
			return v.keepLastAnswer(ctx, from)
		}
	}
	began := time.Now()
	var next *snapshot
	var err error
	if from == nil {
		next, err = v.c.openView(ctx, v.record, false)
	} else {
		// For a view that is current, this is one round trip to all the shards at once.
		next, err = v.c.move(ctx, from, v.record.shardNames(), leafhost.Advance)
	}
	switch {
	case stalls(err):
		if v.stall.cause == nil {
			v.c.Logger.WarnContext(ctx, "a view is stalled", "view", v.name, "code", transport.AsError(err).Code)
		}
		v.stall.cause, v.stall.tried, v.stall.triedAt = transport.AsError(err), revisions, time.Now()
		if next != nil {
			v.stall.tried = next.revisions
		}
		return v.keepLastAnswer(ctx, from)
	case err != nil:
		return err
	case next != from:
		if err := v.publish(ctx, next); err != nil {
			return err
		}
		v.c.metrics.advance.Record(ctx, time.Since(began).Seconds())
	}
	v.stall.cause = nil
	v.restAt(ctx, nil)
	return nil
}

func (v *view) revisions(ctx context.Context) (map[string]uint64, error) {
	shards := v.record.shardNames()
	current, err := gather(ctx, shards, v.c.shards.Current)
	revisions := map[string]uint64{}
	for i, shard := range shards {
		revisions[shard] = current[i]
	}
	return revisions, err
}

// move moves the leaves of some shards, and brings the composition to rest.
// If that is refused, the snapshot that it returns still names the revisions.
func (c *Coordinator) move(ctx context.Context, from *snapshot, shards []string,
	mover func(context.Context, []*leafhost.Remote) (leafhost.Moved, error),
) (*snapshot, error) {
	byShard := map[string][]*leafhost.Remote{}
	for _, leaf := range remotes(from.state) {
		byShard[leaf.Shard] = append(byShard[leaf.Shard], leaf)
	}
	moves, err := gather(ctx, shards, func(ctx context.Context, shard string) (leafhost.Moved, error) { return mover(ctx, byShard[shard]) })
	if err != nil {
		return nil, err
	}
	next, steps := &snapshot{revisions: maps.Clone(from.revisions), origin: from.origin, private: from.private}, map[string]composite.Step{}
	for i, moved := range moves {
		next.revisions[shards[i]] = moved.Revision
		for j, step := range moved.Steps {
			steps[byShard[shards[i]][j].Key()] = step
		}
	}
	if len(steps) == 0 {
		return from, nil
	}
	next.state, err = c.compose(ctx, "advance", func(ctx context.Context) (*composite.State, error) { return from.state.Advance(ctx, steps) })
	return next, err
}

// publish shows readers and the feed a new state at rest.
func (v *view) publish(ctx context.Context, at *snapshot) error {
	reader, err := at.judged(false).Outline(ctx)
	if err != nil {
		return err
	}
	entry := journalEntry{position: transport.Position{Revisions: at.revisions}, origin: at.origin, reader: reader, trace: trace.SpanContextFromContext(ctx)}
	if at.stalled != nil {
		entry.stalled = at.stalled.Message
	}
	v.journal.add(entry)
	v.current.Store(at)
	return nil
}

// keepLastAnswer marks the last state at rest as stalled, building it again if it is not to hand.
func (v *view) keepLastAnswer(ctx context.Context, last *snapshot) error {
	if last == nil {
		revisions := v.stall.restedAt
		if shown := v.current.Load(); shown != nil {
			revisions = shown.revisions
		}
		if revisions == nil {
			return v.stall.cause
		}
		var err error
		last, err = v.rebuildAt(ctx, revisions)
		if transport.HasCode(err, transport.CodeNotFound) {
			// The shards have let those revisions go. What was shown still answers on the boundary.
			if last = v.current.Load(); last == nil {
				return v.stall.cause
			}
		} else if err != nil {
			return err
		}
	}
	v.restAt(ctx, last.revisions)
	stalled := *last
	stalled.stalled = v.stall.cause
	return v.publish(ctx, &stalled)
}

// rebuildAt builds the view at the revisions that it holds.
func (v *view) rebuildAt(ctx context.Context, revisions map[string]uint64) (*snapshot, error) {
	contexts := v.record.contexts()
	return v.c.assemble(ctx, v.record, func(ctx context.Context, shard string) (leafhost.Moved, error) {
		return v.c.shards.Open(ctx, shard, contexts[shard], v.record.Boundary, &leafhost.Kept{Holder: v.holder(), Revision: revisions[shard]})
	})
}

func (v *view) holder() string { return "view-" + v.name }

// restAt holds and records the revisions of a stalled view's last answer, so that another
// coordinator can give it too. With nil it lets them go. On failure the next refresh tries again.
func (v *view) restAt(ctx context.Context, revisions map[string]uint64) {
	s := &v.stall
	var err error
	if revisions != nil && (time.Since(s.heldAt) > stalledHold/7 || !maps.Equal(revisions, s.restedAt)) {
		if _, err = v.c.place(ctx, holdsOf(v.holder(), v.record.at(revisions)), stalledHold); err == nil {
			s.heldAt = time.Now()
		}
	}
	if err == nil && !maps.Equal(revisions, s.restedAt) {
		var version uint64
		if version, err = put(ctx, v.c.store.views, v.name, viewRecord{v.record.ViewCreateRequest, revisions}, s.version, 0); err == nil {
			if revisions == nil {
				v.c.release(ctx, holdsOf(v.holder(), v.record.at(s.restedAt)))
			}
			s.restedAt, s.version = revisions, version
		}
	}
	if err != nil {
		v.c.Logger.DebugContext(ctx, "could not record where a view rests", "view", v.name, "error", err)
	}
}
