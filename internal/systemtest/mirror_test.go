//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

// mirror is what a program that follows a feed holds.
type mirror struct {
	t      testing.TB
	reader client.Reader
	stop   func()

	mu             sync.Mutex
	at             transport.Position
	held           map[string]bool
	events, resets int
	// partial says that it is in the middle of a change.
	partial bool
	// ended is why Follow did, and wrong is the first event that was no exact change from the last.
	ended, wrong error
}

// startMirror follows a feed from its start, for the rest of the test.
func startMirror(t testing.TB, r client.Reader) *mirror {
	m := &mirror{t: t, reader: r}
	m.follow()
	t.Cleanup(func() { m.stop() })
	return m
}

func (m *mirror) follow() {
	ctx, stop := context.WithCancel(m.t.Context())
	m.held, m.ended = nil, nil
	var following sync.WaitGroup
	following.Go(func() {
		for event, err := range m.reader.Follow(ctx, transport.Position{}) {
			m.mu.Lock()
			if m.ended = err; err == nil && m.wrong == nil {
				m.wrong = m.apply(event)
			}
			m.mu.Unlock()
		}
	})
	m.stop = func() {
		stop()
		following.Wait()
	}
}

func (m *mirror) apply(event transport.FeedEvent) error {
	m.events++
	if event.Reset {
		m.held, m.at, m.resets = map[string]bool{}, event.From, m.resets+1
	}
	if m.held == nil || !event.From.Equal(m.at) {
		return fmt.Errorf("%+v does not follow from %v", event, m.at)
	}
	size := len(m.held)
	for _, belief := range event.Removed {
		delete(m.held, belief.Sentence.String())
	}
	for _, belief := range event.Added {
		m.held[belief.Sentence.String()] = true
	}
	if len(m.held) != size-len(event.Removed)+len(event.Added) {
		return fmt.Errorf("%+v is not a net change", event)
	}
	if m.partial = event.More; !m.partial {
		m.at = event.To()
	}
	return nil
}

// awaitFacts waits until it holds exactly these, and returns how many resets it has had.
func (m *mirror) awaitFacts(want ...string) (resets int) {
	m.t.Helper()
	eventually(m.t, "a feed", func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		check(m.t, m.wrong)
		check(m.t, m.ended)
		diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(maps.Keys(m.held)))
		if resets = m.resets; diff != "" || m.partial {
			return fmt.Errorf("at %v it differs (-want +got):\n%s", m.at, diff)
		}
		return nil
	})
	return resets
}

func (m *mirror) awaitEnd() (err error) {
	m.t.Helper()
	eventually(m.t, "the end of a feed", func() error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if err = m.ended; err == nil {
			return fmt.Errorf("it goes on at %v", m.at)
		}
		return nil
	})
	return err
}

func (m *mirror) String() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return fmt.Sprintf("%d events, of which %d resets", m.events, m.resets)
}
