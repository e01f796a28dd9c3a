package versions

import (
	"context"
	"math"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Recent is how long a revision that has been superseded can still be reached by a cursor or a watch,
// and so by a reader who has no right to the past.
const Recent = 5 * time.Minute

// SettingRestoredPast has, as its revision, that of the last restore that brought a history with it.
const SettingRestoredPast = "restored-past"

// Lapsed reports whether a revision was superseded more than age ago, came from a backup, or has been given up.
func Lapsed(store *raftfsm.View, revision uint64, age time.Duration) (bool, error) {
	restored, _, err := store.Record(raftfsm.Settings, SettingRestoredPast)
	if err != nil || revision < max(store.State().Floor, restored.Revision) {
		return true, err
	}
	lapsed := false
	err = store.Writes(revision, math.MaxUint64, func(next raftfsm.Logged) bool {
		lapsed = time.Since(time.Unix(0, next.Time)) > age
		return false
	})
	return lapsed, err
}

// Lapsed is the function of that name, on the store as it stands.
func (h *Versions) Lapsed(revision uint64, age time.Duration) (bool, error) {
	store, err := h.store.View()
	if err != nil {
		return false, err
	}
	defer store.Close()
	return Lapsed(store, revision, age)
}

// Past is At for a revision that may be long gone. Whatever terms it needs stay out of the live dictionary.
func (h *Versions) Past(ctx context.Context, revision uint64) (*Version, error) {
	if v, _ := h.InMemory(revision); v != nil {
		return v, nil
	}
	if v, found := h.past.Get(revision); found {
		return v, nil
	}
	if revision == 0 {
		return &Version{Value: engine.New(engine.Options{})}, nil
	}
	from := h.nearest(revision)
	if from == nil {
		return nil, ErrCatchingUp
	}
	store, err := h.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if memory.Room() < memory.Allowance()/4 { // One that is far back can be as large as the newest.
		h.past.Clear()
	}
	ctx, stop := WhileRoom(ctx)
	defer stop()
	value, err := Move(ctx, from.Value.Fork(), store, from.Revision, revision, nil)
	if err != nil {
		return nil, err
	}
	v := &Version{Value: value, Revision: revision}
	h.past.Put(revision, v)
	return v, nil
}

var errNoRoom = transport.Errorf(transport.CodeLimit,
	"the shard has no room for that part of its past beside its present: ask for a later moment, or give the shard more memory")

// WhileRoom returns a context that ends if memory runs short, for work on the past, which can be far larger than the present.
func WhileRoom(ctx context.Context) (_ context.Context, stop func()) {
	const pace = 50 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	watching := time.AfterFunc(pace, func() { // Most work is over before this starts.
		for !memory.Crowded() {
			if !wait.For(ctx, pace) {
				return
			}
		}
		cancel(errNoRoom)
	})
	return ctx, func() {
		watching.Stop()
		cancel(nil)
	}
}

// nearest is the oldest recent version that is no older than a revision, or else the newest.
func (h *Versions) nearest(revision uint64) *Version {
	h.mu.Lock()
	defer h.mu.Unlock()
	floor := h.store.State().Floor
	for _, v := range h.recent {
		if v.Revision >= max(revision, floor) {
			return v
		}
	}
	return h.Newest()
}
