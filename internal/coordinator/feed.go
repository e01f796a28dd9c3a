package coordinator

import (
	"context"
	"errors"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// maxJournal bounds the states that wait for the feed. One that falls further behind gets a reset.
const maxJournal = 4096

// journal is the states that readers have seen and the feed has yet to pass, oldest first.
type journal struct {
	lock    sync.Mutex
	entries []journalEntry
	// given is the entry that the feed was last given, unless it has since lost its place.
	given *journalEntry
	grown chan struct{} // closed by the next add
}

type journalEntry struct {
	position transport.Position
	origin   string
	// stalled is why the view has stalled. Then the entry before has the same position.
	stalled string
	reader  *engine.Reader
	trace   trace.SpanContext
}

func (j *journal) add(e journalEntry) {
	j.lock.Lock()
	defer j.lock.Unlock()
	if len(j.entries) > 0 && j.entries[0].origin != e.origin {
		j.entries = nil
	}
	if n := len(j.entries); n > 0 && j.entries[n-1].position.Equal(e.position) && j.entries[n-1].stalled == e.stalled {
		// The same beliefs, perhaps built again. Later states will be nearer to this one.
		j.entries[n-1].reader = e.reader
		return
	}
	if j.entries = append(j.entries, e); len(j.entries) > maxJournal {
		j.entries = slices.Delete(j.entries, 0, maxJournal/2)
	}
	if j.grown != nil {
		close(j.grown)
		j.grown = nil
	}
}

// after returns the next step for the feed, or a channel that closes when there may be one.
// A from with no reader asks for a reset.
func (j *journal) after(origin string, want feed.Want) (from, to journalEntry, wait <-chan struct{}) {
	j.lock.Lock()
	defer j.lock.Unlock()
	at := slices.IndexFunc(j.entries, func(e journalEntry) bool { return !want.Empty && e.origin == origin && e.position.Equal(want.From) })
	for at >= 0 && at+1 < len(j.entries) && j.given != nil && j.entries[at].stalled != j.given.stalled && j.entries[at+1].position.Equal(want.From) {
		at++
	}
	if at >= 0 {
		clear(j.entries[:at])
		j.entries = j.entries[at:]
	}
	switch n := len(j.entries); {
	case n > 1 && at >= 0 && (want.To == nil || want.To.Equal(j.entries[1].position)):
		return j.entries[0], j.entries[1], nil
	case n > 0 && want.Empty:
		return from, j.entries[0], nil
	case n > 0 && (at < 0 || want.To != nil):
		return from, j.entries[n-1], nil
	}
	if j.grown == nil {
		j.grown = make(chan struct{})
	}
	return from, to, j.grown
}

func (j *journal) give(e *journalEntry) {
	j.lock.Lock()
	defer j.lock.Unlock()
	j.given = e
}

var errOtherOrigin = errors.New("a shard of the view was founded anew")

func (j *journal) next(ctx context.Context, origin string, want feed.Want) (feed.Change, error) {
	for {
		from, to, wait := j.after(origin, want)
		if wait == nil && to.origin != origin {
			return feed.Change{}, errOtherOrigin
		} else if wait == nil {
			j.give(&to)
			return feed.Change{To: to.position, Reset: from.reader == nil, Since: from.reader, Beliefs: to.reader, Trace: to.trace}, nil
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return feed.Change{}, ctx.Err()
		}
	}
}

func (j *journal) keepLast() {
	j.lock.Lock()
	defer j.lock.Unlock()
	j.entries = slices.Delete(j.entries, 0, max(len(j.entries)-1, 0))
}

// runFeed publishes the view's changes for as long as it runs here, and stops meanwhile for a purge.
func (v *view) runFeed() {
	for v.ctx.Err() == nil {
		ctx, stop := context.WithCancel(v.ctx)
		var publishing sync.WaitGroup
		publishing.Go(func() {
			for ctx.Err() == nil {
				if err := v.publishFeed(ctx); wait.For(ctx, v.c.beat()/4) {
					v.c.Logger.Debug("starting a view's feed again", "view", v.name, "error", err)
				}
			}
		})
		var purged chan error
		select {
		case purged = <-v.purges:
		case <-ctx.Done():
		}
		stop()
		publishing.Wait()
		if purged != nil {
			purged <- v.purge()
		}
	}
}

func (v *view) publishFeed(ctx context.Context) error {
	_ = insistOn(ctx, func(ctx context.Context) error { // The feed runs with the copies that it has.
		_, err := v.feed.Tend(ctx)
		return err
	})
	at, err := v.snapshot(ctx, reads.Want{ReadOptions: transport.ReadOptions{Stale: true}}, nil)
	if err != nil {
		return err
	}
	return feed.Run(ctx, v.c.js, feed.Config{
		Log: v.feed, Subject: v.c.Subjects.ViewFeed(v.name), Origin: at.origin, Logger: v.c.Logger,
		Next: func(ctx context.Context, want feed.Want) (feed.Change, error) {
			return v.journal.next(ctx, at.origin, want)
		},
		Confirm: func(ctx context.Context) error {
			v.journal.give(nil)
			// Not under ctx: a renewal that is given up halfway could lose the lease.
			if err := v.renew(v.ctx); err != nil {
				return err
			}
			_, err := v.fresh(ctx)
			return err
		},
	})
}
