package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

const (
	// lookLasts is how long one look at a shard serves all the requests that wait for it.
	lookLasts = 50 * time.Millisecond
	// forbiddenLookLasts keeps a user who may not ask for status from filling the server's log.
	forbiddenLookLasts = time.Minute
)

// look is a shard's status, asked for on behalf of requests that have had no reply.
type look struct {
	// done is closed once the rest is set.
	done   chan struct{}
	asked  time.Time
	ends   time.Time
	status transport.StatusReply
	err    error
}

// look returns a recent one, or a blank one for the coordinators or if ctx ends.
func (s service) look(ctx context.Context) *look {
	for s.shard != "" {
		fresh := &look{done: make(chan struct{}), asked: time.Now()}
		stored, found := s.client.looks.LoadOrStore(s.shard, fresh)
		l := stored.(*look)
		if !found {
			go l.take(context.WithoutCancel(ctx), s) // It ends within probeTimeout.
		}
		select {
		case <-ctx.Done():
			return &look{}
		case <-l.done:
		}
		if l.ends.After(fresh.asked) {
			return l
		}
		s.client.looks.CompareAndDelete(s.shard, l)
	}
	return &look{}
}

func (l *look) take(ctx context.Context, s service) {
	defer close(l.done)
	l.status, l.err = s.probe(ctx)
	l.ends = time.Now().Add(lookLasts)
	if transport.HasCode(l.err, transport.CodeForbidden) {
		l.ends = time.Now().Add(forbiddenLookLasts)
	}
}

// healthy reports whether the shard has a leader that hears from every replica, so that none can be swallowing requests.
func (l *look) healthy() bool {
	return l.status.Leader != "" && !slices.ContainsFunc(l.status.Replicas, func(r transport.ReplicaStatus) bool { return !r.Reachable })
}

func (l *look) electing() bool {
	return l.status.Shard != "" && l.status.Leader == "" || errors.Is(l.err, nats.ErrNoResponders)
}

// leaderSince is no later than when the leader began to serve. What was sent before that may have died with another.
func (l *look) leaderSince() time.Time {
	if l.status.Leader == "" || l.status.LeadingFor == 0 {
		return time.Time{}
	}
	return l.asked.Add(-time.Duration(l.status.LeadingFor))
}
