// Package versions gives the value of a shard at a revision: published by its leader, kept warm on
// a follower, rebuilt from the store, or resumed from a checkpoint. Only committed values are here.
package versions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/singleflight"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxRecent  = 1024
	recentFor  = 10 * time.Second
	maxRebuilt = 16
	maxPast    = 4
	rebuiltFor = time.Minute
)

// Version is the value at a committed revision.
type Version struct {
	Value    *engine.Value
	Revision uint64
	// Trace is the settle that made it, if that was traced here.
	Trace     trace.SpanContext
	published time.Time
}

// Versions gives readers the newest committed version and, for a while, older ones.
type Versions struct {
	store  *raftfsm.Store
	newest atomic.Pointer[Version]

	mu sync.Mutex
	// recent are consecutive commits, ending with newest.
	recent []*Version
	// advanced is closed, and replaced, when newest changes.
	advanced chan struct{}

	rebuilt    *idle.Cache[uint64, *Version]
	rebuilding singleflight.Group
	// past are forks, which share no new term with the newest.
	past *idle.Cache[uint64, *Version]
}

func New(store *raftfsm.Store) *Versions {
	rebuilt := idle.New[uint64, *Version](idle.Limits{Items: maxRebuilt, Idle: rebuiltFor})
	past := idle.New[uint64, *Version](idle.Limits{Items: maxPast, Idle: rebuiltFor})
	return &Versions{store: store, advanced: make(chan struct{}), rebuilt: rebuilt, past: past}
}

// Newest is nil until the store has been loaded.
func (h *Versions) Newest() *Version { return h.newest.Load() }

// Publish makes v the newest. Consecutive says that no commit lies between it and the one before.
func (h *Versions) Publish(v *Version, consecutive bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	v.published = time.Now()
	switch {
	case !consecutive:
		h.recent = nil
	case len(h.recent) == maxRecent:
		h.recent[0], h.recent = nil, h.recent[1:]
	}
	h.recent = append(h.recent, v)
	h.newest.Store(v)
	close(h.advanced)
	h.advanced = make(chan struct{})
}

// Shed lets go of all old values, for when memory is short. The store can give them again.
func (h *Versions) Shed() {
	h.rebuilt.Clear()
	h.past.Clear()
	h.dropRecent(0)
}

func (h *Versions) sweep(now time.Time) {
	h.rebuilt.Sweep(now)
	h.past.Sweep(now)
	h.dropRecent(recentFor)
}

func (h *Versions) dropRecent(age time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.recent) > 1 && time.Since(h.recent[1].published) >= age {
		h.recent[0], h.recent = nil, h.recent[1:]
	}
}

// Reach waits for a version no older than revision.
func (h *Versions) Reach(ctx context.Context, revision uint64) (*Version, error) {
	for {
		h.mu.Lock()
		v, advanced := h.Newest(), h.advanced
		h.mu.Unlock()
		if v != nil && v.Revision >= revision {
			return v, nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// InMemory returns the recent version at revision and the one after it, where it has them.
func (h *Versions) InMemory(revision uint64) (at, next *Version) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i, found := slices.BinarySearchFunc(h.recent, revision, func(v *Version, r uint64) int { return cmp.Compare(v.Revision, r) })
	if !found {
		return nil, nil
	}
	if i+1 < len(h.recent) {
		next = h.recent[i+1]
	}
	return h.recent[i], next
}

// At returns the version at a revision, or raftfsm.ErrNotRetained.
func (h *Versions) At(revision uint64) (*Version, error) {
	if v, _ := h.InMemory(revision); v != nil {
		return v, nil
	}
	if v, found := h.rebuilt.Get(revision); found {
		return v, nil
	}
	v, err, _ := h.rebuilding.Do(strconv.FormatUint(revision, 10), func() (any, error) { return h.rebuild(revision) })
	if err != nil {
		return nil, err
	}
	return v.(*Version), nil
}

// ErrCatchingUp refuses a read that this replica cannot answer yet.
var ErrCatchingUp = transport.Errorf(transport.CodeUnavailable, "this replica is catching up: try again, or ask the leader")

// rebuild starts from the newest value, so that the two share all that they have in common.
func (h *Versions) rebuild(revision uint64) (*Version, error) {
	newest := h.Newest()
	if newest == nil {
		return nil, ErrCatchingUp
	}
	store, err := h.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.Retains(revision); err != nil {
		return nil, err
	}
	value, err := Move(context.Background(), newest.Value, store, newest.Revision, revision, nil)
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return nil, ErrCatchingUp
	}
	if err != nil {
		return nil, err
	}
	v := &Version{Value: value, Revision: revision}
	h.rebuilt.Put(revision, v)
	return v, nil
}
