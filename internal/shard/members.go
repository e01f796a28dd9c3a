package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/transport"
)

type joinRequest struct {
	ID       string `json:"id"`
	Address  string `json:"address"`
	CaughtUp bool   `json:"caught_up"`
}

// admit adds an empty replica without a vote, and gives it one when it has caught up.
func (l *leader) admit(ctx context.Context, _ string, req *joinRequest) (struct{}, error) {
	l.changingMembers.Lock()
	defer l.changingMembers.Unlock()
	id, address := raft.ServerID(req.ID), raft.ServerAddress(req.Address)
	members := l.members()
	known := slices.ContainsFunc(members, func(m raft.Server) bool { return m.ID == id })
	switch {
	case l.peers.layer == nil:
		return struct{}{}, malformed("the leader of shard %s has no raft address: restart it with one", l.config.Name)
	case req.ID == l.config.ID:
		return struct{}{}, malformed("replica %s is already running: give this one another id", id)
	case slices.ContainsFunc(members, func(m raft.Server) bool { return m.ID != id && m.Address == address }):
		return struct{}{}, malformed("another replica has the address %s: remove it first", address)
	case req.CaughtUp && !known:
		return struct{}{}, notFound("replica %s has been removed", id)
	case req.CaughtUp:
		return struct{}{}, l.reconfigure(ctx, l.raft.AddVoter(id, address, 0, rpcTimeout))
	case !known && len(members) >= maxReplicas:
		return struct{}{}, overLimit("a shard has at most %d replicas: remove one first", maxReplicas)
	case known:
		if err := l.reconfigure(ctx, l.raft.RemoveServer(id, 0, rpcTimeout)); err != nil {
			return struct{}{}, err
		}
	}
	if err := l.advertise(ctx); err != nil {
		return struct{}{}, err
	}
	l.log.InfoContext(ctx, "adding a replica", "id", id, "address", address, "replacing", known)
	return struct{}{}, l.reconfigure(ctx, l.raft.AddNonvoter(id, address, 0, rpcTimeout))
}

// advertise corrects the leader's own address, which nobody needed while it was alone.
func (l *leader) advertise(ctx context.Context) error {
	if members := l.members(); len(members) != 1 || members[0].Address == l.peers.LocalAddr() {
		return nil
	}
	return l.reconfigure(ctx, l.raft.AddVoter(raft.ServerID(l.config.ID), l.peers.LocalAddr(), 0, rpcTimeout))
}

func (l *leader) reconfigure(ctx context.Context, change raft.Future) error {
	if err := await(ctx, change); err != nil {
		return unavailable("the change of replicas may not have been made (%w): check the status, and try again", err)
	}
	return nil
}

func (l *leader) remove(ctx context.Context, _ string, req *transport.ReplicaRequest) (transport.AdminReply, error) {
	l.changingMembers.Lock()
	defer l.changingMembers.Unlock()
	members := l.members()
	rest := slices.DeleteFunc(slices.Clone(members), func(m raft.Server) bool { return string(m.ID) == req.ID })
	if len(rest) == len(members) {
		return transport.AdminReply{}, notFound("shard %s has no replica %q: its status lists them", l.config.Name, req.ID)
	}
	if !l.peers.quorumSince(rest, l.term, time.Now().Add(-reachableFor)) {
		return transport.AdminReply{}, transport.Errorf(transport.CodeCondition,
			"without replica %s too few voters could be reached to make a quorum: start or add others first", req.ID)
	}
	l.log.InfoContext(ctx, "removing a replica", "id", req.ID)
	err := l.reconfigure(ctx, l.raft.RemoveServer(raft.ServerID(req.ID), 0, rpcTimeout))
	return transport.AdminReply{Replicas: l.replicas()}, err
}

func (l *leader) transfer(ctx context.Context, _ string, req *transport.ReplicaRequest) (transport.AdminReply, error) {
	if req.ID == l.config.ID {
		return transport.AdminReply{Replicas: l.replicas()}, nil
	}
	if _, found := l.successor(req.ID); !found {
		return transport.AdminReply{}, errNoSuccessor
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := l.handOver(ctx, req.ID); err != nil {
		return transport.AdminReply{}, unavailable("leadership was not handed over (%w): try again", err)
	}
	for {
		if pulse, err := l.feelPulse(ctx); err == nil {
			return transport.AdminReply{Replicas: pulse.Replicas}, nil
		}
		if !pause(ctx, 10*time.Millisecond) {
			return transport.AdminReply{}, errNoLeader
		}
	}
}

var errNoSuccessor = notFound("no such voter can be reached to take over: the shard's status lists them")

// successor picks the voter with this id or, if it is empty, the one that was heard from most lately.
func (l *leader) successor(id string) (raft.Server, bool) {
	for within := l.config.ElectionTimeout / 4; ; within *= 2 {
		for _, m := range l.members() {
			wanted := m.Suffrage == raft.Voter && string(m.ID) != l.config.ID && (id == "" || id == string(m.ID))
			if wanted && l.peers.acceptedSince(m.ID, l.term, time.Now().Add(-within)) {
				return m, true
			}
		}
		if within >= reachableFor {
			return raft.Server{}, false
		}
	}
}

var errHandedOver = errors.New("leadership was handed over")

// handOver ends the term in good order. New requests wait with the stand-in while the queued ones commit.
func (l *leader) handOver(ctx context.Context, id string) error {
	defer l.end(errHandedOver)
	l.stopListening()
	if err := l.change(ctx, func(*writer) error { return nil }); err != nil {
		return err
	}
	successor, found := l.successor(id)
	if !found {
		return errNoSuccessor
	}
	return await(ctx, l.raft.LeadershipTransferToServer(successor.ID, successor.Address))
}

func (l *leader) snapshot(ctx context.Context, _ string, _ *struct{}) (transport.AdminReply, error) {
	if err := l.cutLog(ctx, 0); err != nil {
		return transport.AdminReply{}, unavailable("no snapshot was taken (%w): try again", err)
	}
	return transport.AdminReply{Replicas: l.replicas()}, nil
}

// replicas lists the members as this replica knows them.
func (s *Shard) replicas() []transport.ReplicaStatus {
	replicas := []transport.ReplicaStatus{}
	l := s.leader.Load()
	for _, m := range s.members() {
		self := string(m.ID) == s.config.ID
		replicas = append(replicas, transport.ReplicaStatus{
			ID: string(m.ID), Address: string(m.Address), Voter: m.Suffrage == raft.Voter, Leader: self && l != nil,
			Reachable: self || l != nil && s.peers.acceptedSince(m.ID, l.term, time.Now().Add(-reachableFor)),
		})
	}
	return replicas
}
