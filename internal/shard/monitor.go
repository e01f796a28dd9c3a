package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// ErrRemoved stops a replica that is no longer a member of its shard.
var ErrRemoved = errors.New("this replica has been removed from its shard: to add it again, empty its data directory and start it")

const (
	pulsePace    = 250 * time.Millisecond
	eagerPace    = 15 * time.Millisecond // while there is no leader, or the replica is catching up
	pulseTimeout = 500 * time.Millisecond
	removedAfter = 2 * time.Second
)

// pulse is what a serving leader tells its followers over NATS.
type pulse struct {
	Term     uint64                    `json:"term"`
	Revision uint64                    `json:"revision"`
	Step     uint64                    `json:"step"`
	Replicas []transport.ReplicaStatus `json:"replicas"`
}

func (l *leader) pulse(context.Context, string, *struct{}) (pulse, error) {
	return pulse{Term: l.term, Revision: l.history.newest.Load().revision, Step: l.store.State().Step, Replicas: l.replicas()}, nil
}

func (s *Shard) feelPulse(ctx context.Context) (pulse, error) {
	if !s.config.Conn.IsConnected() {
		return pulse{}, nats.ErrConnectionReconnecting
	}
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	return transport.Call[pulse](ctx, s.config.Conn, s.internal("pulse"), nil)
}

// monitor follows the leader as clients see it. It stands in while there is none, and
// otherwise learns whether this replica has caught up, may vote, or has been removed.
func (s *Shard) monitor(ctx context.Context) error {
	var target goal
	member := time.Now()
	for {
		pace := pulsePace
		if err := s.learnLineage(); err != nil {
			return err
		}
		if s.leader.Load() != nil {
			s.caughtUp.Store(new(time.Now()))
		} else if p, err := s.feelPulse(ctx); err != nil {
			pace, member = eagerPace, time.Now()
			// A leader that is only slow to answer needs no stand-in.
			if errors.Is(err, nats.ErrNoResponders) || !s.knowsLeader() {
				if err := s.standIn.engage(); err != nil {
					return err
				}
			}
		} else {
			s.standIn.withdraw()
			if !s.excludedBy(p) {
				member = time.Now()
			} else if time.Since(member) > removedAfter {
				return ErrRemoved
			}
			if target = s.pursue(ctx, target, p); s.Ready() != nil {
				pace = eagerPace
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.changed:
		case <-time.After(pace):
		}
	}
}

func (s *Shard) knowsLeader() bool {
	r := s.raft.Load()
	return r != nil && r.Leader() != ""
}

func (s *Shard) excludedBy(p pulse) bool {
	r := s.raft.Load()
	return r != nil && p.Term >= r.CurrentTerm() &&
		!slices.ContainsFunc(p.Replicas, func(m transport.ReplicaStatus) bool { return m.ID == s.config.ID })
}

// goal is where the leader stood a moment ago. Under steady writes a follower never
// holds the leader's latest revision, so it is caught up if it reaches a goal in time.
type goal struct {
	revision, step uint64
	set            time.Time
}

const goalFor = 2 * time.Second

// pursue returns the goal to reach next.
func (s *Shard) pursue(ctx context.Context, target goal, latest pulse) goal {
	next := goal{latest.Revision, latest.Step, time.Now()}
	if time.Since(target.set) > goalFor {
		target = next
	}
	newest := s.history.newest.Load()
	if !s.knowsLeader() || newest == nil || newest.revision < target.revision || s.store.State().Step < target.step {
		return target
	}
	if slices.ContainsFunc(latest.Replicas, func(m transport.ReplicaStatus) bool { return m.ID == s.config.ID && m.Voter }) {
		s.caughtUp.Store(new(time.Now()))
	} else if err := s.join(ctx, true); err != nil {
		s.log.Debug("not yet a voter", "error", err)
	}
	return next
}
