package shard

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats.go"
)

const (
	vigilPace = 100 * time.Millisecond
	// turnToStand keeps the survivors from splitting the vote.
	turnToStand = 150 * time.Millisecond
)

// keepVigil calls an election as soon as the leader's process is seen to be gone: it has
// closed its raft connections, and left NATS. So the election timeout, which only has
// to catch a leader that hangs, can be long enough for a busy machine. An election
// that is called in error costs a moment, and is as safe as any other.
func (s *Shard) keepVigil(ctx context.Context) error {
	for s.peers.layer != nil && pause(ctx, vigilPace) {
		r := s.raft.Load()
		if r == nil {
			continue
		}
		address, id := r.LeaderWithID()
		unchanged := func() bool {
			_, now := r.LeaderWithID()
			return ctx.Err() == nil && (now == id || now == "")
		}
		if id == "" || string(id) == s.config.ID || !s.peers.outlive(address, unchanged) || !s.pulseStops(ctx) {
			continue
		}
		nudge(s.changed)
		if turn, voter := s.turn(id); voter && pause(ctx, turn) && unchanged() && r.State() == raft.Follower {
			s.log.Info("the leader has gone: standing for election", "leader", id)
			if err := s.peers.standNow(); err != nil {
				s.log.Warn("the election must wait for its timeout", "error", err)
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
	for wanted() && conn.SetReadDeadline(time.Now().Add(vigilPace)) == nil {
		if _, err := conn.Read(make([]byte, 1)); !os.IsTimeout(err) {
			return true
		}
	}
	return false
}

// pulseStops gives NATS a moment to notice too.
func (s *Shard) pulseStops(ctx context.Context) bool {
	for range 10 {
		if _, err := s.feelPulse(ctx); err != nil {
			return errors.Is(err, nats.ErrNoResponders)
		}
		pause(ctx, eagerPace)
	}
	return false
}

// turn is how long this replica lets the voters before it stand first.
func (s *Shard) turn(gone raft.ServerID) (wait time.Duration, voter bool) {
	for _, m := range s.members() {
		switch {
		case m.Suffrage != raft.Voter || m.ID == gone:
		case string(m.ID) == s.config.ID:
			return wait, true
		default:
			wait += turnToStand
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
	id := raft.ServerID(p.shard.config.ID)
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(id), Addr: p.EncodePeer(id, self)}
	return p.TimeoutNow(id, self, &raft.TimeoutNowRequest{RPCHeader: header}, &raft.TimeoutNowResponse{})
}
