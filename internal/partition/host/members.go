package host

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// standing is what a member tells the common shard.
type standing struct {
	Member string `json:"member"`
	// Lineage and Common say what its copy is of, and News which list of merges it has heard.
	Lineage string `json:"lineage,omitempty"`
	Common  uint64 `json:"common"`
	News    string `json:"news,omitempty"`

	Revision uint64 `json:"revision"`
	Premises int    `json:"premises"`
	// Merge describes one that it has made, and that the view cannot keep exact.
	Merge      string `json:"merge,omitempty"`
	Conflicted bool   `json:"conflicted,omitempty"`
	Problem    string `json:"problem,omitempty"`

	// Move is the one that it has copied Slots and Facts for.
	Move   uint64 `json:"move,omitempty"`
	Slots  int    `json:"slots,omitempty"`
	Facts  int    `json:"facts,omitempty"`
	Ready  uint64 `json:"ready,omitempty"`
	Strays bool   `json:"strays,omitempty"`
	Left   bool   `json:"left,omitempty"`
}

type heard struct {
	standing
	// polled is when its lease last began.
	polled time.Time
}

func (h heard) leased() bool { return !h.Left && time.Since(h.polled) < lease }

// members is what the common shard's leader has heard in its term.
type members struct {
	began time.Time

	mu    sync.Mutex
	heard map[string]heard
	// spread is the last revision that was waited for.
	spread uint64
	// changed is closed, and replaced, whenever a member is heard.
	changed chan struct{}
}

func newMembers() *members {
	return &members{began: time.Now(), heard: map[string]heard{}, changed: make(chan struct{})}
}

// hear notes a member's standing and, if it has polled, the lease that it will take from the reply.
func (m *members) hear(s standing, polled bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := m.heard[s.Member]
	if s.Revision >= h.Revision || s.Lineage != h.Lineage || !h.leased() {
		h.standing = s
	}
	if polled {
		h.polled = time.Now()
	}
	m.heard[s.Member] = h
	close(m.changed)
	m.changed = make(chan struct{})
}

// all returns what has been heard, and a channel that is closed when there is more.
func (m *members) all() (map[string]heard, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.heard), m.changed
}

// news describes a merge on one of these members, or is empty. While there is one, no member can answer exactly.
func news(heard map[string]heard, involved []string) string {
	for _, member := range involved {
		if merge := heard[member].Merge; merge != "" {
			return "shard " + member + " has merged " + merge
		}
	}
	return ""
}

// await returns when no member can answer from before a revision. A lease that begins
// after the call is good only for a copy of that revision, so it waits for one lease at most.
func (m *members) await(ctx context.Context, involved []string, revision uint64) {
	m.mu.Lock()
	again := m.spread == revision
	m.spread = revision
	m.mu.Unlock()
	if again {
		return
	}
	latest := time.Now().Add(lease + drift)
	for {
		heard, changed := m.all()
		// A view that has ended involves nobody, but its members may still hold leases.
		waited, told, until := slices.AppendSeq(slices.Clone(involved), maps.Keys(heard)), news(heard, involved), time.Time{}
		for _, member := range waited {
			h := heard[member]
			if h.Left || h.Common >= revision && h.News == told {
				continue
			}
			// One that has not been heard may have a lease from the last leader.
			until = slices.MaxFunc([]time.Time{until, h.polled.Add(lease + drift), m.began.Add(lease + drift)}, time.Time.Compare)
		}
		left := min(time.Until(until), time.Until(latest))
		if left <= 0 {
			return
		}
		select {
		case <-changed:
		case <-time.After(left):
		case <-ctx.Done():
			return
		}
	}
}
