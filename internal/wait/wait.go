// Package wait holds the ways in which goroutines pause, wake each other and try again.
package wait

import (
	"context"
	"time"
)

// For pauses, and reports whether ctx outlived d.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Retry is the pause between attempts. It doubles from First up to Longest.
type Retry struct {
	First, Longest time.Duration
	last           time.Duration
}

// Pause waits before the next attempt, and reports whether ctx is still alive.
func (r *Retry) Pause(ctx context.Context) bool {
	r.last = min(max(2*r.last, r.First), r.Longest)
	return For(ctx, r.last)
}

// Reset makes the next pause the first again.
func (r *Retry) Reset() { r.last = 0 }

// Signal wakes one goroutine. Those raised while it is busy wake it once.
type Signal chan struct{}

func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
