package meter

import (
	"sync"
	"time"
)

// Turn lets one call at a time do work whose result they all share. Unlike a mutex, it lets one that waits be stopped.
// The zero Turn is ready.
type Turn struct {
	once sync.Once
	held chan struct{}
}

// Take waits for the turn, and returns what gives it back.
func (t *Turn) Take(m *Meter) (release func()) {
	t.once.Do(func() { t.held = make(chan struct{}, 1) })
	release = func() { <-t.held }
	if !m.Running() {
		t.held <- struct{}{}
		return release
	}
	for {
		select {
		case t.held <- struct{}{}:
			return release
		case <-time.After(longestGap):
			m.Tick(pollSteps)
		}
	}
}
