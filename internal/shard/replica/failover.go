package replica

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	watchPace = 20 * time.Millisecond
	// suspectAfter is a silence that a leader at work does not keep: it sends something every 20 to 40 ms.
	suspectAfter = 80 * time.Millisecond
	// turnToStand keeps the survivors from splitting the vote.
	turnToStand = 100 * time.Millisecond
	// electionTakes is how long one that is under way is left alone.
	electionTakes = 200 * time.Millisecond
)

// watchLeader calls an election as soon as the leader's process is seen to be gone: it is silent
// in raft, and has left NATS. So the election timeout, which only has to catch a leader that hangs,
// can be long enough for a busy machine. An election that is called in error costs a moment, and is
// as safe as any other.
//
// It does not wait for a raft connection to close, which a proxy between replicas can hide.
func (r *Replica) watchLeader(ctx context.Context) error {
	var leader raft.ServerID
	var standAt time.Time // zero while the leader is thought to be there
	for r.peers.layer != nil && wait.For(ctx, watchPace) {
		node := r.raft.Load()
		if node == nil {
			continue
		}
		// Raft forgets its leader when another stands, even one whose log is too short to win.
		_, known := node.LeaderWithID()
		if r.Serving() != nil {
			leader = ""
		} else if known != "" && string(known) != r.config.ID {
			leader = known
		}
		turn, voter := r.turn(leader)
		silent := func() bool { return node.State() == raft.Follower && time.Since(node.LastContact()) > suspectAfter }
		switch {
		case !silent() && known == "" && !standAt.IsZero():
			standAt = time.Now().Add(electionTakes + turn)
		case leader == "" || !voter || !silent() || !r.hasLeftNATS(ctx, leader):
			standAt = time.Time{}
		case standAt.IsZero():
			standAt = time.Now().Add(turn)
		}
		if standAt.IsZero() || time.Now().Before(standAt) || !silent() {
			continue
		}
		r.log.Info("the leader has gone: standing for election", "leader", leader)
		standAt = time.Now().Add(electionTakes + turn)
		r.changed.Raise()
		if err := r.peers.standNow(); err != nil {
			r.log.Warn("the election must wait for its timeout", "error", err)
		}
	}
	return nil
}

func (r *Replica) hasLeftNATS(ctx context.Context, id raft.ServerID) bool {
	if !r.config.Conn.IsConnected() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, turnToStand)
	defer cancel()
	_, err := r.config.Conn.RequestWithContext(ctx, r.subject(transport.ReplicaVerb(string(id), transport.VerbStatus)), nil)
	return errors.Is(err, nats.ErrNoResponders)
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
