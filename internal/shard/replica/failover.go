package replica

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/wait"
)

const (
	watchPace = 100 * time.Millisecond
	// turnToStand keeps the survivors from splitting the vote.
	turnToStand = 150 * time.Millisecond
)

// watchLeader calls an election as soon as the leader's process is seen to be gone: it has
// closed its raft connections, and left NATS. So the election timeout, which only has
// to catch a leader that hangs, can be long enough for a busy machine. An election
// that is called in error costs a moment, and is as safe as any other.
func (r *Replica) watchLeader(ctx context.Context) error {
	for r.peers.layer != nil && wait.For(ctx, watchPace) {
		node := r.raft.Load()
		if node == nil {
			continue
		}
		address, id := node.LeaderWithID()
		unchanged := func() bool {
			_, now := node.LeaderWithID()
			return ctx.Err() == nil && (now == id || now == "")
		}
		if id == "" || string(id) == r.config.ID || !r.peers.outlive(address, unchanged) || !r.pulseStops(ctx) {
			continue
		}
		r.changed.Raise()
		if turn, voter := r.turn(id); voter && wait.For(ctx, turn) && unchanged() && node.State() == raft.Follower {
			r.log.Info("the leader has gone: standing for election", "leader", id)
			if err := r.peers.standNow(); err != nil {
				r.log.Warn("the election must wait for its timeout", "error", err)
			}
		}
	}
	return nil
}

// outlive holds an idle connection to a peer while it is wanted, and reports whether the peer ended it.
func (p *peers) outlive(address raft.ServerAddress, wanted func() bool) bool {
	conn, err := p.layer.Dial(address, time.Second)
	if err != nil {
		return !os.IsTimeout(err)
	}
	defer conn.Close()
	for wanted() && conn.SetReadDeadline(time.Now().Add(watchPace)) == nil {
		if _, err := conn.Read(make([]byte, 1)); !os.IsTimeout(err) {
			return true
		}
	}
	return false
}

// pulseStops gives NATS a moment to notice too.
func (r *Replica) pulseStops(ctx context.Context) bool {
	for range 10 {
		if _, err := r.feelPulse(ctx); err != nil {
			return errors.Is(err, nats.ErrNoResponders)
		}
		wait.For(ctx, eagerPace)
	}
	return false
}

// turn is how long this replica lets the voters before it stand first.
func (r *Replica) turn(gone raft.ServerID) (delay time.Duration, voter bool) {
	for _, m := range r.members() {
		switch {
		case m.Suffrage != raft.Voter || m.ID == gone:
		case string(m.ID) == r.config.ID:
			return delay, true
		default:
			delay += turnToStand
		}
	}
	return 0, false
}

// standNow sends this replica the message with which a leader hands over. Raft has no other way in.
func (p *peers) standNow() error {
	self := p.LocalAddr()
	if err := p.reach(self); err != nil {
		return err
	}
	id := raft.ServerID(p.replica.config.ID)
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: p.EncodePeer(id, self)}
	return p.TimeoutNow(id, self, &raft.TimeoutNowRequest{RPCHeader: header}, &raft.TimeoutNowResponse{})
}
