package shard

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
	"github.com/tenet-kb/tenet/raftfsm"
)

// version is the value at a committed revision.
type version struct {
	value    *engine.Value
	revision uint64
	// trace is the settle that made it, if that was traced here.
	trace     trace.SpanContext
	published time.Time
}

// history gives readers the newest committed version and, for a while, older ones.
type history struct {
	store *raftfsm.Store
	// newest is nil until the store has been loaded.
	newest atomic.Pointer[version]

	mu sync.Mutex
	// recent are consecutive commits, ending with newest.
	recent []*version
	// advanced is closed, and replaced, when newest changes.
	advanced chan struct{}

	rebuilt    *cache[uint64, *version]
	rebuilding singleflight.Group
}

func newHistory(store *raftfsm.Store) *history {
	return &history{store: store, advanced: make(chan struct{}), rebuilt: newCache[uint64, *version](maxRebuilt)}
}

// publish makes v the newest. Consecutive says that no commit lies between it and the one before.
func (h *history) publish(v *version, consecutive bool) {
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

// forget lets go of old values, which the store can give again.
func (h *history) forget() {
	h.rebuilt.dropIdle(cacheIdle)
	h.mu.Lock()
	defer h.mu.Unlock()
	for len(h.recent) > 1 && time.Since(h.recent[1].published) > recentFor {
		h.recent[0], h.recent = nil, h.recent[1:]
	}
}

// reach waits for a version no older than revision.
func (h *history) reach(ctx context.Context, revision uint64) (*version, error) {
	for {
		h.mu.Lock()
		v, advanced := h.newest.Load(), h.advanced
		h.mu.Unlock()
		if v != nil && v.revision >= revision {
			return v, nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// inMemory returns the recent version at revision and the one after it, where it has them.
func (h *history) inMemory(revision uint64) (at, next *version) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i, found := slices.BinarySearchFunc(h.recent, revision, func(v *version, r uint64) int { return cmp.Compare(v.revision, r) })
	if !found {
		return nil, nil
	}
	if i+1 < len(h.recent) {
		next = h.recent[i+1]
	}
	return h.recent[i], next
}

// at returns the version at a revision, or raftfsm.ErrNotRetained.
func (h *history) at(revision uint64) (*version, error) {
	if v, _ := h.inMemory(revision); v != nil {
		return v, nil
	}
	if v, found := h.rebuilt.get(revision); found {
		return v, nil
	}
	v, err, _ := h.rebuilding.Do(strconv.FormatUint(revision, 10), func() (any, error) { return h.rebuild(revision) })
	if err != nil {
		return nil, err
	}
	return v.(*version), nil
}

var errCatchingUp = unavailable("this replica is catching up: try again, or ask the leader")

// rebuild starts from the newest value, so that the two share all that they have in common.
func (h *history) rebuild(revision uint64) (*version, error) {
	newest := h.newest.Load()
	if newest == nil {
		return nil, errCatchingUp
	}
	store, err := h.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.Retains(revision); err != nil {
		return nil, err
	}
	value, err := replayBetween(newest.value, store, newest.revision, revision)
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return nil, errCatchingUp
	}
	if err != nil {
		return nil, err
	}
	v := &version{value: value, revision: revision}
	h.rebuilt.put(revision, v)
	return v, nil
}
