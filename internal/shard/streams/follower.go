package streams

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// audienceWait is how long a large change waits for somebody to want it.
const audienceWait = time.Minute

// follower gives one context's publisher a change for each commit, so that a client
// can follow on from any revision that it has read.
type follower struct {
	feeds   *feeds
	config  *Config
	context string
	stop    context.CancelFunc
	// flowing says that no reset is pending. published is the revision of the last whole event.
	flowing   atomic.Bool
	published atomic.Uint64
	// wanted says that somebody has asked to watch it.
	wanted atomic.Bool

	// last is the version of the change given last, and beliefs is what the context believed then.
	last    *versions.Version
	beliefs *engine.Reader
	// broken says that the stream cannot be continued, whatever it holds.
	broken bool
	// overdue says that it has waited for an audience, and will not again before it has caught up.
	overdue bool
}

func (f *follower) run(ctx context.Context) {
	c, task := f.config, "the feed of "+f.context
	defer f.feeds.problems.set(task, nil)
	config := feed.Config{
		Log: f.feeds.log, Subject: c.Subjects.ShardFeed(c.Shard, f.context), Origin: replica.Identity(c.Store),
		Confirm: c.Term.Confirm, Next: f.next, BeforeLarge: f.awaitAudience, Logger: c.Logger,
		Trouble: func(err error) {
			if err != nil || !f.broken {
				f.feeds.problems.set(task, err)
			}
		},
	}
	retry := wait.Retry{First: time.Second, Longest: time.Minute}
	for {
		err := versions.Contained(func() error { return feed.Run(ctx, c.JetStream, config) })
		f.flowing.Store(false)
		if ctx.Err() != nil || errors.Is(err, replica.ErrNotLeading) {
			return
		}
		c.Logger.Error("a feed has stalled, and will start again with a reset", "context", f.context, "error", err)
		f.feeds.problems.set(task, err)
		f.broken, f.last, f.beliefs = true, nil, nil
		retry.Pause(ctx)
	}
}

func (f *follower) next(ctx context.Context, want feed.Want) (feed.Change, error) {
	from := want.From.Revision
	// A feed that has been due since the shard was empty starts there, and not with a summary.
	// One whose stream has been lost or erased does not go through all that history again.
	newest := f.config.Versions.Newest().Revision
	first, _ := f.config.Versions.InMemory(0)
	fromNothing := want.Empty && want.From.IsZero() && f.last == nil && f.config.Store.State().Floor == 0 &&
		(f.context == engine.Universe && first != nil || newest == 0)
	if f.broken || want.Empty && !fromNothing {
		return f.reset(ctx)
	}
	before, after, err := f.step(ctx, from)
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return f.reset(ctx)
	}
	if err != nil {
		return feed.Change{}, err
	}
	if f.config.BeforeFeed != nil {
		f.config.BeforeFeed()
	}
	if from > 0 && (f.last == nil || f.last.Revision != from) {
		if _, err := f.moveTo(ctx, before); err != nil {
			return feed.Change{}, err
		}
	}
	since := f.beliefs
	change, err := f.moveTo(ctx, after)
	if change.Reset = fromNothing; from > 0 {
		change.Since = since
	}
	return change, err
}

// step waits for the commit after a revision. It gives no version for revision 0, which is empty.
func (f *follower) step(ctx context.Context, from uint64) (before, after *versions.Version, err error) {
	if before = f.last; before == nil || before.Revision != from {
		before = nil
		if err := f.config.inStore(func(store *raftfsm.View) error { return store.Retains(from) }); err != nil {
			return nil, nil, err
		}
	}
	f.published.Store(from)
	f.flowing.Store(true)
	f.overdue = f.overdue && from < f.config.Versions.Newest().Revision
	if _, err := f.config.Versions.Reach(ctx, from+1); err != nil {
		return nil, nil, err
	}
	if at, next := f.config.Versions.InMemory(from); next != nil {
		return at, next, nil
	}
	return f.stepInStore(ctx, before, from)
}

// stepInStore is for a feed that is further behind than the versions in memory.
func (f *follower) stepInStore(ctx context.Context, before *versions.Version, from uint64) (_, after *versions.Version, err error) {
	var next raftfsm.Logged
	err = f.config.inStore(func(store *raftfsm.View) error {
		revision, err := store.Next(from)
		if err == nil {
			next, _, err = store.Write(revision)
		}
		if err == nil && next.Revision == 0 {
			err = raftfsm.ErrNotRetained
		}
		return err
	})
	if err == nil && next.Added+next.Removed > feed.LargeChange {
		err = f.awaitAudience(ctx)
	}
	if err == nil && before == nil && from > 0 {
		before, err = f.config.Versions.At(from)
	}
	if err != nil {
		return nil, nil, err
	}
	if after, _ = f.config.Versions.InMemory(next.Revision); after != nil || from == 0 {
		after, err = f.config.Versions.At(next.Revision)
		return before, after, err
	}
	if _, err := f.read(ctx, before); err != nil { // The next value settles from this model.
		return nil, nil, err
	}
	after = &versions.Version{Revision: next.Revision}
	err = f.config.inStore(func(store *raftfsm.View) (err error) {
		after.Value, err = versions.Move(ctx, before.Value, store, from, next.Revision, nil)
		return err
	})
	return before, after, err
}

func (f *follower) reset(ctx context.Context) (feed.Change, error) {
	f.flowing.Store(false)
	change, err := f.moveTo(ctx, f.config.Versions.Newest())
	change.Reset = true
	return change, err
}

// moveTo returns the change to a version from nothing.
func (f *follower) moveTo(ctx context.Context, to *versions.Version) (feed.Change, error) {
	beliefs, err := f.read(ctx, to)
	if err != nil {
		return feed.Change{}, err
	}
	if f.broken {
		f.feeds.problems.set("the feed of "+f.context, nil)
	}
	f.last, f.beliefs, f.broken = to, beliefs, false
	return feed.Change{To: transport.Position{Revision: to.Revision}, Beliefs: beliefs, Trace: to.Trace}, nil
}

// read settles from the feed's own last model, since a shard keeps fewer models than it may have feeds.
func (f *follower) read(ctx context.Context, at *versions.Version) (*engine.Reader, error) {
	select {
	case f.feeds.settling <- struct{}{}:
		defer func() { <-f.feeds.settling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	beliefs, err := at.Value.Within(ctx, engine.Limits{}).ReaderAfter(f.context, f.beliefs)
	if err != nil {
		return nil, err
	}
	return beliefs.Within(f.config.Term.Context(), engine.Limits{Patience: engine.Forever}), nil // It outlives ctx.
}

// awaitAudience puts off a large change while nobody follows the feed. Listing it is
// more work than the load that made it, and would slow the requests that come next.
func (f *follower) awaitAudience(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, audienceWait)
	defer cancel()
	for !f.wanted.Load() && !f.overdue {
		stream, err := f.feeds.log.Find(waiting)
		if err != nil || stream.CachedInfo().State.Consumers > 0 || !wait.For(waiting, 200*time.Millisecond) {
			break
		}
	}
	f.overdue = true
	return ctx.Err()
}
