package coordinator

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

// noticeDelay lets a writer's own fresh read, which usually comes at once, do the work just one time.
const noticeDelay = 5 * time.Millisecond

// view is a view that runs on this coordinator.
type view struct {
	c    *Coordinator
	name string
	// record is as it was stored when the view started here.
	record        viewRecord
	lease         lease
	subscriptions []*nats.Subscription

	current     atomic.Pointer[snapshot]
	lost        atomic.Pointer[snapshot] // one that a read found to have lost a leaf's state
	unreachable atomic.Bool
	journal     journal
	feed        *jetstore.Log
	notices     chan struct{}
	// announced is, by shard, the revision in its last notice.
	announced map[string]*atomic.Uint64

	// turn is held during a refresh, and guards the fields below it.
	turn  chan struct{}
	begun atomic.Uint64
	// outcome is that of the latest refresh.
	outcome error
	stall   stall

	// ctx ends the view's work. Its lease can outlast that.
	ctx           context.Context
	cancel, leave context.CancelFunc
	workers       sync.WaitGroup
	stopped       chan struct{}
}

func newView(c *Coordinator, name string) *view {
	return &view{
		c: c, name: name, feed: feed.ViewLog(c.js, c.Subjects, name, c.Replicas),
		notices: make(chan struct{}, 1), turn: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
}

// start runs a view whose lease was just taken.
func (v *view) start(ctx context.Context, from *head) error {
	c := v.c
	// Read under the lease, since only its holder changes or deletes the record.
	record, version, err := c.viewRecord(ctx, v.name)
	if err != nil {
		return err
	}
	v.record, v.stall = record, stall{version: version, restedAt: record.RestedAt}
	v.announced = map[string]*atomic.Uint64{}
	for _, shard := range record.shardNames() {
		announced := new(atomic.Uint64)
		v.announced[shard] = announced
		sub, err := c.Conn.Subscribe(leafhost.NoticeSubject(c.Subjects, shard), func(msg *nats.Msg) {
			announced.Store(leafhost.NoticedRevision(msg))
			v.notice()
		})
		if err != nil {
			return err
		}
		v.subscriptions = append(v.subscriptions, sub)
	}
	if from != nil && from.version == version {
		if err := v.publish(ctx, from.at); err != nil {
			return err
		}
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if err := c.ctx.Err(); err != nil {
		return err
	}
	var leased context.Context
	leased, v.leave = context.WithCancel(c.ctx)
	v.ctx, v.cancel = context.WithCancel(leased)
	c.views[v.name] = v
	c.metrics.takeovers.Add(ctx, 1)
	v.notice()
	v.workers.Go(v.follow)
	v.workers.Go(v.runFeed)
	c.background.Go(func() {
		defer close(v.stopped)
		v.keepLease(leased)
		v.leave()
		v.halt()
		v.resign()
		c.lock.Lock()
		defer c.lock.Unlock()
		delete(c.views, v.name)
	})
	return nil
}

// halt ends the view's work and waits for that, but keeps its lease.
func (v *view) halt() {
	v.cancel()
	v.workers.Wait()
	// A reader's refresh must end too: it could write the view's record.
	v.turn <- struct{}{}
	<-v.turn
}

// stop ends the view here, and waits until another can take it.
func (v *view) stop() {
	v.leave()
	<-v.stopped
}

func (v *view) notice() {
	select {
	case v.notices <- struct{}{}:
	default:
	}
}

// follow keeps the view current while nobody reads it. Looking on every beat also keeps its leaves' states in use.
func (v *view) follow() {
	ticker := time.NewTicker(v.c.beat())
	defer ticker.Stop()
	for {
		select {
		case <-v.ctx.Done():
			return
		case <-ticker.C:
		case <-v.notices:
			if time.Sleep(noticeDelay); !v.behind() {
				continue
			}
		}
		_, _ = v.fresh(v.ctx) // refresh logs its failures, and the next beat tries again.
	}
}

// behind reports whether the view lacks a revision that was announced, once any refresh under way has ended.
func (v *view) behind() bool {
	v.turn <- struct{}{}
	defer func() { <-v.turn }()
	at := v.current.Load()
	for shard, announced := range v.announced {
		if at == nil || at.revisions[shard] < announced.Load() {
			return true
		}
	}
	return false
}

// fresh returns the view with every write that its shards acknowledged before the call.
// It shares the outcome of any refresh that begins after the call, and otherwise makes one.
func (v *view) fresh(ctx context.Context) (*snapshot, error) {
	seen := v.begun.Load()
	select {
	case v.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-v.turn }()
	if v.ctx.Err() == nil && v.begun.Load() == seen {
		v.begun.Add(1)
		v.outcome = v.refresh(ctx)
	}
	switch {
	case v.ctx.Err() != nil:
		return nil, errMoved
	case v.outcome != nil:
		return nil, v.outcome
	}
	return v.current.Load(), nil
}

func (v *view) snapshot(ctx context.Context, _ transport.Scope, options transport.ReadOptions, lost *snapshot) (*snapshot, error) {
	at := v.current.Load()
	if lost != nil {
		v.lost.Store(lost)
	} else if options.Stale && at != nil && at.allAtLeast(options.After) {
		return at, nil
	}
	return v.fresh(ctx)
}

func (*view) resumable() bool { return false }

// allAtLeast is how a view honours after, which does not say whose revision it is.
func (s snapshot) allAtLeast(after uint64) bool {
	for _, revision := range s.revisions {
		if revision < after {
			return false
		}
	}
	return true
}
