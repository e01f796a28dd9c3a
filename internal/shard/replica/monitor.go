package replica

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

func (t *Term) pulse(context.Context, string, *struct{}) (pulse, error) {
	r := t.replica
	revision, _ := r.service.Revision()
	return pulse{Term: t.number, Revision: revision, Step: r.service.Store.State().Step, Replicas: r.Members()}, nil
}

func (r *Replica) feelPulse(ctx context.Context) (pulse, error) {
	if !r.config.Conn.IsConnected() {
		return pulse{}, nats.ErrConnectionReconnecting
	}
	ctx, cancel := context.WithTimeout(ctx, pulseTimeout)
	defer cancel()
	return transport.Call[pulse](ctx, r.config.Conn, r.internal("pulse"), nil)
}

// monitor follows the leader as clients see it. It runs the forwarder while there is none, and
// otherwise learns whether this replica has caught up, may vote, or has been removed.
func (r *Replica) monitor(ctx context.Context) error {
	var target goal
	member := time.Now()
	for {
		pace := pulsePace
		if err := r.learnLineage(); err != nil {
			return err
		}
		if r.Serving() != nil {
			r.caughtUp.Store(new(time.Now()))
		} else if p, err := r.feelPulse(ctx); err != nil {
			pace, member = eagerPace, time.Now()
			// A leader that is only slow to answer needs no forwarder.
			if errors.Is(err, nats.ErrNoResponders) || !r.knowsLeader() {
				if err := r.forwarder.engage(); err != nil {
					return err
				}
			}
		} else {
			r.forwarder.withdraw()
			if !r.excludedBy(p) {
				member = time.Now()
			} else if time.Since(member) > removedAfter {
				return ErrRemoved
			}
			if target = r.pursue(ctx, target, p); r.Ready() != nil {
				pace = eagerPace
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-r.changed:
		case <-time.After(pace):
		}
	}
}

func (r *Replica) knowsLeader() bool {
	node := r.raft.Load()
	return node != nil && node.Leader() != ""
}

func (r *Replica) excludedBy(p pulse) bool {
	node := r.raft.Load()
	return node != nil && p.Term >= node.CurrentTerm() &&
		!slices.ContainsFunc(p.Replicas, func(m transport.ReplicaStatus) bool { return m.ID == r.config.ID })
}

// goal is where the leader stood a moment ago. Under steady writes a follower never
// holds the leader's latest revision, so it is caught up if it reaches a goal in time.
type goal struct {
	revision, step uint64
	set            time.Time
}

const goalFor = 2 * time.Second

// pursue returns the goal to reach next.
func (r *Replica) pursue(ctx context.Context, target goal, latest pulse) goal {
	next := goal{latest.Revision, latest.Step, time.Now()}
	if time.Since(target.set) > goalFor {
		target = next
	}
	revision, loaded := r.service.Revision()
	if !r.knowsLeader() || !loaded || revision < target.revision || r.service.Store.State().Step < target.step {
		return target
	}
	if slices.ContainsFunc(latest.Replicas, func(m transport.ReplicaStatus) bool { return m.ID == r.config.ID && m.Voter }) {
		r.caughtUp.Store(new(time.Now()))
	} else if err := r.join(ctx, true); err != nil {
		r.log.Debug("not yet a voter", "error", err)
	}
	return next
}
