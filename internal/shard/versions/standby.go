package versions

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	// standbyPace lets commits gather, so that a follower settles many at once.
	standbyPace = 50 * time.Millisecond
	// maxBacklog is the edits that may wait for the standby before it reloads from the store.
	maxBacklog = 16 << 20
)

// Config says how a replica's values are made.
type Config struct {
	Engine engine.Options
	// Dir, on FS, holds the checkpoint. Without it none is kept.
	Dir    string
	FS     vfs.FS
	Logger *slog.Logger
	// BeforeCatchUp, which tests set, holds the standby back.
	BeforeCatchUp func()
}

// Standby keeps a follower's value warm, off the commit path. It is the only
// publisher of versions, but for the time that it lends that right to a leader.
type Standby struct {
	config      Config
	versions    *Versions
	checkpoints *checkpoints
	// arrived says that there may be work, and urgent that somebody is waiting for it.
	arrived, urgent wait.Signal
	// turn is held by whoever may publish.
	turn chan struct{}

	mu sync.Mutex
	// backlog are the committed entries after the newest version, unless reload is set.
	backlog []*raftfsm.Entry
	weight  int
	// reload says that only the store can bring the value up to date.
	reload bool
}

func NewStandby(versions *Versions, c Config) *Standby {
	return &Standby{
		config: c, versions: versions, checkpoints: newCheckpoints(versions, c), reload: true,
		arrived: wait.NewSignal(), urgent: wait.NewSignal(), turn: make(chan struct{}, 1),
	}
}

// Tasks must all run for the life of the replica.
func (b *Standby) Tasks() []func(context.Context) error {
	return []func(context.Context) error{b.run, b.checkpoints.run}
}

// Hurry says that a reader is waiting.
func (b *Standby) Hurry() { b.urgent.Raise() }

// Committed publishes a version that the leader has settled, between Lend and Resume.
func (b *Standby) Committed(v *Version) {
	b.versions.Publish(v, true)
	b.passed(v.Revision)
}

// backlogWeight counts an entry as some edits more, for what it costs when it has few.
func backlogWeight(e *raftfsm.Entry) int { return len(e.Edits) + 16 }

// Applied queues an entry.
func (b *Standby) Applied(e *raftfsm.Entry) {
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
	b.arrived.Raise()
}

// Restored drops the backlog, which no longer leads to what the store holds.
func (b *Standby) Restored() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.backlog, b.weight, b.reload = nil, 0, true
	b.arrived.Raise()
}

// passed drops the entries that a published revision covers.
func (b *Standby) passed(revision uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.backlog) > 0 && b.backlog[0].Revision <= revision {
		b.weight -= backlogWeight(b.backlog[0])
		b.checkpoints.edits.Add(int64(len(b.backlog[0].Edits)))
		b.backlog[0], b.backlog = nil, b.backlog[1:]
	}
}

func (b *Standby) run(ctx context.Context) error {
	for {
		if _, err := b.Lend(ctx); err != nil {
			return err
		}
		b.Resume()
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

// Lend brings the newest version up to the store, and leaves it to the caller to publish until Resume.
func (b *Standby) Lend(ctx context.Context) (*Version, error) {
	select {
	case b.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if b.config.BeforeCatchUp != nil {
		b.config.BeforeCatchUp()
	}
	if err := b.catchUp(); err != nil {
		b.Resume()
		return nil, err
	}
	return b.versions.Newest(), nil
}

func (b *Standby) Resume() { <-b.turn }

func (b *Standby) catchUp() error {
	newest := b.versions.Newest()
	if newest != nil {
		b.passed(newest.Revision)
	}
	b.mu.Lock()
	backlog, reload := slices.Clone(b.backlog), b.reload
	b.reload = false
	b.mu.Unlock()

	var next *Version
	var err error
	switch {
	case reload:
		next, err = b.load()
	case len(backlog) == 0:
		return nil
	default:
		next = &Version{Revision: backlog[len(backlog)-1].Revision}
		next.Value, err = Replay(newest.Value, allEdits(backlog))
	}
	if err != nil {
		return err
	}
	next.Value = next.Value.Compact()
	if err := Warm(next.Value, engine.Universe); err != nil {
		b.config.Logger.Warn("the default context cannot be settled", "revision", next.Revision, "error", err)
	}
	b.versions.Publish(next, false)
	b.passed(next.Revision)
	return nil
}

func (b *Standby) load() (*Version, error) {
	store, err := b.versions.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	revision := store.State().Revision
	load := func(start *engine.Value) (*engine.Value, error) { return replayBetween(start, store, 0, revision) }
	value := b.checkpoints.resume(load)
	if value == nil {
		value, err = load(engine.New(b.config.Engine))
	}
	return &Version{Value: value, Revision: revision}, err
}
