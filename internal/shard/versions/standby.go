package versions

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/wait"
)

// standbyPace lets commits gather, so that a follower settles many at once.
const standbyPace = 50 * time.Millisecond

// Config says how a replica's values are made.
type Config struct {
	Engine engine.Options
	// MaxBudget is the longest that a write may have taken on the leader.
	MaxBudget time.Duration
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
	// changes counts those that the store has made up to the revision applied, and that no version holds yet.
	applied uint64
	changes int
	// reload says that the value must be made afresh from the store.
	reload bool
}

func NewStandby(versions *Versions, c Config) *Standby {
	return &Standby{
		config: c, versions: versions, checkpoints: newCheckpoints(versions, c),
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

// Applied says that the store has moved on.
func (b *Standby) Applied(revision uint64, changes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.applied, b.changes = revision, b.changes+changes
	b.arrived.Raise()
}

// Restored says that a snapshot has replaced the store, which may now be far ahead.
func (b *Standby) Restored() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reload = true
	b.arrived.Raise()
}

// passed tells the checkpoints of the changes that a published revision holds.
func (b *Standby) passed(revision uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if revision >= b.applied {
		b.checkpoints.edits.Add(int64(b.changes))
		b.changes = 0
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
	if err := b.catchUp(ctx); err != nil {
		b.Resume()
		return nil, err
	}
	return b.versions.Newest(), nil
}

func (b *Standby) Resume() { <-b.turn }

func (b *Standby) catchUp(ctx context.Context) error {
	b.mu.Lock()
	reload := b.reload
	b.reload = false
	b.mu.Unlock()
	next, limits, err := b.follow(ctx, reload)
	if next == nil {
		return err
	}
	next.Value = next.Value.Compact()
	err = Warm(next.Value.Within(ctx, limits), engine.Universe)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		b.config.Logger.Warn("the default context cannot be settled", "revision", next.Revision, "error", err)
	}
	b.versions.Publish(next, false)
	b.passed(next.Revision)
	return nil
}

// follow returns the version that the store stands at, or nil if that is the newest already, and the limits for settling it.
func (b *Standby) follow(ctx context.Context, reload bool) (_ *Version, limits engine.Limits, err error) {
	store, err := b.versions.store.View()
	if err != nil {
		return nil, limits, err
	}
	defer store.Close()
	if limits, err = b.config.limitsAt(store); err != nil {
		return nil, limits, err
	}
	newest, next := b.versions.Newest(), &Version{Revision: store.State().Revision}
	load := func(start *engine.Value) (*engine.Value, error) {
		return Move(ctx, start, store, 0, next.Revision, nil)
	}
	switch {
	case newest != nil && newest.Revision >= next.Revision:
		return nil, limits, nil
	case newest != nil && !reload && newest.Revision >= store.State().Floor:
		next.Value, err = Move(ctx, newest.Value, store, newest.Revision, next.Revision, nil)
	default:
		if next.Value = b.checkpoints.resume(ctx, limits, load); next.Value == nil {
			next.Value, err = load(engine.New(b.config.Engine))
		}
	}
	if err != nil {
		return nil, limits, err
	}
	return next, limits, nil
}
