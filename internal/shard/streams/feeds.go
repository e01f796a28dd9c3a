package streams

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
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

// A change of more than LargeChange facts waits up to audienceWait for somebody to want it.
const (
	LargeChange  = 100_000
	audienceWait = time.Minute
)

// feeds runs a publisher for each watched context, off the commit path.
type feeds struct {
	config  *Config
	workers sync.WaitGroup

	mu      sync.Mutex
	running map[string]*follower
	stopped bool
}

func newFeeds(c *Config) *feeds { return &feeds{config: c, running: map[string]*follower{}} }

// update starts and stops publishers to match the store. With founding set, what
// a stream already holds is from an earlier shard of this name.
func (f *feeds) update(founding bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	watched, err := Watched(f.config.Store)
	if err != nil || f.stopped {
		return
	}
	for name, follower := range f.running {
		if !slices.Contains(watched, name) {
			follower.stop()
			delete(f.running, name)
		}
	}
	for _, name := range watched {
		if f.running[name] == nil {
			ctx, stop := context.WithCancel(f.config.Term.Context())
			started := &follower{config: f.config, context: name, stop: stop, founding: founding}
			f.running[name] = started
			f.workers.Go(func() { started.run(ctx) })
		}
	}
}

// wait returns when the publishers have ended, which they do with the term.
func (f *feeds) wait() {
	f.mu.Lock()
	f.stopped = true
	f.mu.Unlock()
	f.workers.Wait()
}

func (f *feeds) has(context string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running[context] != nil
}

// want notes that a feed has an audience, and reports whether it is flowing.
func (f *feeds) want(context string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	follower := f.running[context]
	if follower == nil {
		return false
	}
	follower.wanted.Store(true)
	return follower.flowing.Load()
}

// slowest is the oldest revision that a feed may yet go on from.
func (f *feeds) slowest() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	slowest := uint64(math.MaxUint64)
	for _, follower := range f.running {
		slowest = min(slowest, follower.published.Load())
	}
	return slowest
}

// follower gives one context's publisher a change for each commit, so that a client
// can follow on from any revision that it has read.
type follower struct {
	config  *Config
	context string
	stop    context.CancelFunc
	// flowing says that no reset is pending. published is the revision of the last whole event.
	flowing   atomic.Bool
	published atomic.Uint64
	// wanted says that somebody has asked to watch it.
	wanted atomic.Bool

	// last is the version of the change given last, and backlog the commits read from the store after it.
	last    *versions.Version
	backlog []raftfsm.Commit
	// founding says that the shard is new.
	founding bool
	// broken says that the stream cannot be continued, whatever it holds.
	broken bool
	// overdue says that it has waited for an audience, and will not again before it has caught up.
	overdue bool
}

func (f *follower) run(ctx context.Context) {
	subjects, name := f.config.Subjects, f.config.Shard
	config := feed.Config{
		Stream: subjects.ShardFeedStream(name), Subject: subjects.ShardFeed(name, f.context),
		Ensure: f.config.ensureFeedStream, Confirm: f.config.Term.Confirm, Next: f.next, Logger: f.config.Logger,
	}
	retry := wait.Retry{First: time.Second, Longest: time.Minute}
	for {
		err := versions.Contained(func() error { return feed.Run(ctx, f.config.JetStream, config) })
		f.flowing.Store(false)
		if ctx.Err() != nil || errors.Is(err, replica.ErrNotLeading) {
			return
		}
		f.config.Logger.Error("a feed has stalled, and will start again with a reset", "context", f.context, "error", err)
		f.broken = true
		retry.Pause(ctx)
	}
}

func (f *follower) next(ctx context.Context, want feed.Want) (feed.Change, error) {
	from := want.From.Revision
	if f.founding {
		f.founding, f.broken = false, !want.Empty
	}
	// A feed that has been due since the shard was empty starts there, and not with a summary.
	fromNothing := want.Empty && want.From.IsZero() && f.config.Store.State().Floor == 0 &&
		(f.context == engine.Universe || f.config.Versions.Newest().Revision == 0)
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
	var since *engine.Reader
	if from > 0 {
		if since, err = before.Value.Reader(f.context); err != nil {
			return feed.Change{}, err
		}
	}
	change, err := f.change(ctx, since, after)
	change.Reset = fromNothing
	return change, err
}

// step waits for the commit after a revision. It gives no version for revision 0, which is empty.
func (f *follower) step(ctx context.Context, from uint64) (before, after *versions.Version, err error) {
	if before = f.last; before == nil || before.Revision != from {
		before, f.backlog = nil, nil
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
		f.backlog = nil
		return at, next, nil
	}
	return f.stepInStore(ctx, before, from)
}

// stepInStore is for a feed that is further behind than the versions in memory.
func (f *follower) stepInStore(ctx context.Context, before *versions.Version, from uint64) (_, after *versions.Version, err error) {
	if len(f.backlog) == 0 {
		err = f.config.inStore(func(store *raftfsm.View) (err error) {
			f.backlog, err = store.Since(from)
			return err
		})
		if err == nil && slices.ContainsFunc(f.backlog, func(c raftfsm.Commit) bool { return len(c.Edits) > LargeChange }) {
			err = f.awaitAudience(ctx)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	commit := f.backlog[0]
	f.backlog[0], f.backlog = raftfsm.Commit{}, f.backlog[1:]
	if from == 0 {
		after, err = f.config.Versions.At(commit.Revision)
		return nil, after, err
	}
	if before == nil {
		if before, err = f.config.Versions.At(from); err != nil {
			return nil, nil, err
		}
	}
	if after, _ = f.config.Versions.InMemory(commit.Revision); after != nil {
		return before, after, nil
	}
	if _, err := before.Value.Reader(f.context); err != nil { // The next value settles from this model.
		return nil, nil, err
	}
	value, err := versions.Replay(before.Value, slices.Values(commit.Edits))
	return before, &versions.Version{Value: value, Revision: commit.Revision}, err
}

func (f *follower) reset(ctx context.Context) (feed.Change, error) {
	f.flowing.Store(false)
	f.backlog = nil
	change, err := f.change(ctx, nil, f.config.Versions.Newest())
	change.Reset = true
	return change, err
}

func (f *follower) change(ctx context.Context, since *engine.Reader, to *versions.Version) (feed.Change, error) {
	beliefs, err := to.Value.Reader(f.context)
	if err != nil {
		return feed.Change{}, err
	}
	delta, err := beliefs.Difference(since, LargeChange)
	if transport.HasCode(err, transport.CodeLimit) {
		if err = f.awaitAudience(ctx); err == nil {
			delta, err = beliefs.Difference(since, 0)
		}
	}
	f.last, f.broken = to, false
	return feed.Change{To: transport.Position{Revision: to.Revision}, Delta: delta, Trace: to.Trace}, err
}

// awaitAudience puts off a large change while nobody follows the feed. Listing it is
// more work than the load that made it, and would slow the requests that come next.
func (f *follower) awaitAudience(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, audienceWait)
	defer cancel()
	for !f.wanted.Load() && !f.overdue {
		stream, err := f.config.JetStream.Stream(waiting, f.config.Subjects.ShardFeedStream(f.config.Shard))
		if err != nil || stream.CachedInfo().State.Consumers > 0 || !wait.For(waiting, 200*time.Millisecond) {
			break
		}
	}
	f.overdue = true
	return ctx.Err()
}

func (c *Config) ensureFeedStream(ctx context.Context) error {
	return feed.EnsureShardStream(ctx, c.JetStream, c.Subjects, c.Shard, feed.Retention{Replicas: c.Replicas})
}
