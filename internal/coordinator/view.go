package coordinator

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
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
	// purges asks that the feed be emptied, and hears how that went.
	purges chan chan error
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
	halted        atomic.Bool
	workers       sync.WaitGroup
	stopped       chan struct{}
}

func newView(c *Coordinator, name string) *view {
	return &view{
		c: c, name: name, feed: feed.ViewLog(c.js, c.Subjects, name, c.Replicas),
		notices: make(chan struct{}, 1), turn: make(chan struct{}, 1), stopped: make(chan struct{}), purges: make(chan chan error),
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

// halt ends the view's work and waits for that, but keeps its lease. It reports whether it was the first to.
func (v *view) halt() (first bool) {
	first = !v.halted.Swap(true)
	v.cancel()
	v.workers.Wait()
	// A reader's refresh must end too: it could write the view's record.
	v.turn <- struct{}{}
	<-v.turn
	return first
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
		// refresh logs its failures, and the next beat tries again.
		if at, err := v.fresh(v.ctx); err == nil {
			ctx, cancel := v.c.bound(v.ctx)
			_, _ = at.judged(true).Read(ctx) // so that a stale read needs no shard
			cancel()
		}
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
	return v.inTurn(ctx, func(ctx context.Context) error {
		if v.begun.Load() == seen {
			v.begun.Add(1)
			v.outcome = v.refresh(ctx)
		}
		return v.outcome
	})
}

// inTurn changes the view, and returns it as that leaves it. Others gain by the change too, so it
// takes the asker's trace but goes on if the asker leaves. Halt waits for it.
func (v *view) inTurn(asker context.Context, change func(context.Context) error) (*snapshot, error) {
	select {
	case v.turn <- struct{}{}:
	case <-asker.Done():
		return nil, context.Cause(asker)
	}
	var at *snapshot
	done := make(chan error, 1)
	go func() {
		defer func() { <-v.turn }()
		ctx, cancel := v.c.bound(trace.ContextWithSpan(v.ctx, trace.SpanFromContext(asker)))
		defer cancel()
		var err error
		if v.ctx.Err() == nil {
			err = change(ctx)
		}
		if at = v.current.Load(); v.ctx.Err() != nil {
			err = errMoved
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		return at, nil
	case <-asker.Done():
		return nil, context.Cause(asker)
	}
}

func (v *view) snapshot(ctx context.Context, want reads.Want, lost *snapshot) (*snapshot, error) {
	at := v.current.Load()
	if lost != nil {
		v.lost.Store(lost)
	} else if want.Stale && at != nil && at.allAtLeast(want.After) {
		return at, nil
	}
	return v.fresh(ctx)
}

func (v *view) tell(ctx context.Context, want reads.Want, _ *snapshot) (*snapshot, error) {
	return v.inTurn(ctx, func(ctx context.Context) error {
		told, err := v.c.told(ctx, want, *v.current.Load())
		if err != nil {
			return err
		}
		return v.publish(ctx, told)
	})
}

func (v *view) secret(reads.Want) (string, bool) { return v.c.id + v.name, false }

// allAtLeast is how a view honours after, which does not say whose revision it is.
func (s snapshot) allAtLeast(after uint64) bool {
	for _, revision := range s.revisions {
		if revision < after {
			return false
		}
	}
	return true
}
