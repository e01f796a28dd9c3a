package shard

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
)

// standbyPace lets commits gather, so that a follower settles many at once.
const standbyPace = 50 * time.Millisecond

// standby keeps a follower's value warm, off the commit path. It is the only
// publisher of versions, but for the time that it lends that right to a leader.
type standby struct {
	shard *Shard
	// arrived says that there may be work, and urgent that somebody is waiting for it.
	arrived, urgent chan struct{}
	// turn is held by whoever may publish.
	turn chan struct{}

	mu sync.Mutex
	// backlog are the committed entries after the newest version, unless reload is set.
	backlog []*raftfsm.Entry
	weight  int
	// reload says that only the store can bring the value up to date.
	reload bool
}

func newStandby(s *Shard) *standby {
	return &standby{
		shard: s, reload: true,
		arrived: make(chan struct{}, 1), urgent: make(chan struct{}, 1), turn: make(chan struct{}, 1),
	}
}

// backlogWeight counts an entry as some edits more, for what it costs when it has few.
func backlogWeight(e *raftfsm.Entry) int { return len(e.Edits) + 16 }

// Applied queues an entry.
func (b *standby) Applied(e *raftfsm.Entry) {
	if e.Revision == e.Base {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.weight > maxBacklog {
		b.backlog, b.weight, b.reload = nil, 0, true
	}
	b.backlog = append(b.backlog, &raftfsm.Entry{Base: e.Base, Revision: e.Revision, Edits: e.Edits})
	b.weight += backlogWeight(e)
	nudge(b.arrived)
}

// Restored drops the backlog, which no longer leads to what the store holds.
func (b *standby) Restored() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.backlog, b.weight, b.reload = nil, 0, true
	nudge(b.arrived)
}

// passed drops the entries that a published revision covers.
func (b *standby) passed(revision uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.backlog) > 0 && b.backlog[0].Revision <= revision {
		b.weight -= backlogWeight(b.backlog[0])
		b.shard.checkpoints.edits.Add(int64(len(b.backlog[0].Edits)))
		b.backlog[0], b.backlog = nil, b.backlog[1:]
	}
}

func (b *standby) run(ctx context.Context) error {
	for {
		if _, err := b.lend(ctx); err != nil {
			return err
		}
		b.resume()
		select {
		case <-ctx.Done():
			return nil
		case <-b.arrived:
		}
		select {
		case <-b.urgent:
		case <-time.After(standbyPace):
		}
	}
}

// lend brings the newest version up to the store, and leaves it to the caller to publish until resume.
func (b *standby) lend(ctx context.Context) (*version, error) {
	select {
	case b.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	probe(b.shard.config.probes.beforeStandby)
	if err := b.catchUp(); err != nil {
		b.resume()
		return nil, err
	}
	return b.shard.history.newest.Load(), nil
}

func (b *standby) resume() { <-b.turn }

func (b *standby) catchUp() error {
	history := b.shard.history
	newest := history.newest.Load()
	if newest != nil {
		b.passed(newest.revision)
	}
	b.mu.Lock()
	backlog, reload := slices.Clone(b.backlog), b.reload
	b.reload = false
	b.mu.Unlock()

	var next *version
	var err error
	switch {
	case reload:
		next, err = b.load()
	case len(backlog) == 0:
		return nil
	default:
		next = &version{revision: backlog[len(backlog)-1].Revision}
		next.value, err = replay(newest.value, allEdits(backlog))
	}
	if err != nil {
		return err
	}
	next.value = next.value.Compact()
	if err := warm(next.value, engine.Universe); err != nil {
		b.shard.log.Warn("the default context cannot be settled", "revision", next.revision, "error", err)
	}
	history.publish(next, false)
	b.passed(next.revision)
	return nil
}

func (b *standby) load() (*version, error) {
	store, err := b.shard.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	revision := store.State().Revision
	load := func(start *engine.Value) (*engine.Value, error) { return replayBetween(start, store, 0, revision) }
	value := b.shard.checkpoints.resume(load)
	if value == nil {
		value, err = load(engine.New(b.shard.config.engineOptions()))
	}
	return &version{value: value, revision: revision}, err
}
