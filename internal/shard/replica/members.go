package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const maxReplicas = 9

type joinRequest struct {
	ID       string `json:"id"`
	Address  string `json:"address"`
	CaughtUp bool   `json:"caught_up"`
}

// admit adds an empty replica without a vote, and gives it one when it has caught up.
func (t *Term) admit(ctx context.Context, _ string, req *joinRequest) (struct{}, error) {
	t.changingMembers.Lock()
	defer t.changingMembers.Unlock()
	id, address := raft.ServerID(req.ID), raft.ServerAddress(req.Address)
	members := t.replica.members()
	known := slices.ContainsFunc(members, func(m raft.Server) bool { return m.ID == id })
	switch {
	case t.replica.peers.layer == nil:
		return struct{}{}, transport.Errorf(transport.CodeMalformed, "the leader of shard %s has no raft address: restart it with one", t.replica.config.Shard)
	case req.ID == t.replica.config.ID:
		return struct{}{}, transport.Errorf(transport.CodeMalformed, "replica %s is already running: give this one another id", id)
	case slices.ContainsFunc(members, func(m raft.Server) bool { return m.ID != id && m.Address == address }):
		return struct{}{}, transport.Errorf(transport.CodeMalformed, "another replica has the address %s: remove it first", address)
	case req.CaughtUp && !known:
		return struct{}{}, transport.Errorf(transport.CodeNotFound, "replica %s has been removed", id)
	case req.CaughtUp:
		return struct{}{}, t.reconfigure(ctx, t.raft.AddVoter(id, address, 0, rpcTimeout))
	case !known && len(members) >= maxReplicas:
		return struct{}{}, transport.Errorf(transport.CodeLimit, "a shard has at most %d replicas: remove one first", maxReplicas)
	case known:
		if err := t.reconfigure(ctx, t.raft.RemoveServer(id, 0, rpcTimeout)); err != nil {
			return struct{}{}, err
		}
	}
	if err := t.advertise(ctx); err != nil {
		return struct{}{}, err
	}
	t.replica.log.InfoContext(ctx, "adding a replica", "id", id, "address", address, "replacing", known)
	return struct{}{}, t.reconfigure(ctx, t.raft.AddNonvoter(id, address, 0, rpcTimeout))
}

// advertise corrects the leader's own address, which nobody needed while it was alone.
func (t *Term) advertise(ctx context.Context) error {
	if members := t.replica.members(); len(members) != 1 || members[0].Address == t.replica.peers.LocalAddr() {
		return nil
	}
	return t.reconfigure(ctx, t.raft.AddVoter(raft.ServerID(t.replica.config.ID), t.replica.peers.LocalAddr(), 0, rpcTimeout))
}

func (t *Term) reconfigure(ctx context.Context, change raft.Future) error {
	if err := await(ctx, change); err != nil {
		return transport.Errorf(transport.CodeUnavailable, "the change of replicas may not have been made (%w): check the status, and try again", err)
	}
	return nil
}

func (t *Term) remove(ctx context.Context, _ string, req *transport.ReplicaRequest) (transport.AdminReply, error) {
	t.changingMembers.Lock()
	defer t.changingMembers.Unlock()
	members := t.replica.members()
	rest := slices.DeleteFunc(slices.Clone(members), func(m raft.Server) bool { return string(m.ID) == req.ID })
	if len(rest) == len(members) {
		return transport.AdminReply{}, transport.Errorf(transport.CodeNotFound, "shard %s has no replica %q: its status lists them", t.replica.config.Shard, req.ID)
	}
	if !t.replica.peers.quorumSince(rest, t.number, time.Now().Add(-reachableFor)) {
		return transport.AdminReply{}, transport.Errorf(transport.CodeCondition,
			"without replica %s too few voters could be reached to make a quorum: start or add others first", req.ID)
	}
	t.replica.log.InfoContext(ctx, "removing a replica", "id", req.ID)
	err := t.reconfigure(ctx, t.raft.RemoveServer(raft.ServerID(req.ID), 0, rpcTimeout))
	return transport.AdminReply{Replicas: t.replica.Members()}, err
}

func (t *Term) transfer(ctx context.Context, _ string, req *transport.ReplicaRequest) (transport.AdminReply, error) {
	if req.ID == t.replica.config.ID {
		return transport.AdminReply{Replicas: t.replica.Members()}, nil
	}
	if _, found := t.successor(req.ID); !found {
		return transport.AdminReply{}, errNoSuccessor
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := t.handOver(ctx, req.ID); err != nil {
		return transport.AdminReply{}, transport.Errorf(transport.CodeUnavailable, "leadership was not handed over (%w): try again", err)
	}
	for {
		if pulse, err := t.replica.feelPulse(ctx); err == nil {
			return transport.AdminReply{Replicas: pulse.Replicas}, nil
		}
		if !wait.For(ctx, 10*time.Millisecond) {
			return transport.AdminReply{}, ErrNoLeader
		}
	}
}

var errNoSuccessor = transport.Errorf(transport.CodeNotFound, "no such voter can be reached to take over: the shard's status lists them")

// successor picks the voter with this id or, if it is empty, the one that was heard from most lately.
func (t *Term) successor(id string) (raft.Server, bool) {
	for within := t.replica.config.ElectionTimeout / 4; ; within *= 2 {
		for _, m := range t.replica.members() {
			wanted := m.Suffrage == raft.Voter && string(m.ID) != t.replica.config.ID && (id == "" || id == string(m.ID))
			if wanted && t.replica.peers.acceptedSince(m.ID, t.number, time.Now().Add(-within)) {
				return m, true
			}
		}
		if within >= reachableFor {
			return raft.Server{}, false
		}
	}
}

var errHandedOver = errors.New("leadership was handed over")

// handOver ends the term in good order. New requests wait with the forwarder while the queued ones commit.
func (t *Term) handOver(ctx context.Context, id string) error {
	defer t.end(errHandedOver)
	t.stopListening()
	if err := t.duties.Flush(ctx); err != nil {
		return err
	}
	successor, found := t.successor(id)
	if !found {
		return errNoSuccessor
	}
	return await(ctx, t.raft.LeadershipTransferToServer(successor.ID, successor.Address))
}

func (t *Term) snapshot(ctx context.Context, _ string, _ *struct{}) (transport.AdminReply, error) {
	if err := t.replica.CutLog(ctx, 0); err != nil {
		return transport.AdminReply{}, transport.Errorf(transport.CodeUnavailable, "no snapshot was taken (%w): try again", err)
	}
	return transport.AdminReply{Replicas: t.replica.Members()}, nil
}

// Members lists the members as this replica knows them.
func (r *Replica) Members() []transport.ReplicaStatus {
	replicas := []transport.ReplicaStatus{}
	t := r.Serving()
	for _, m := range r.members() {
		self := string(m.ID) == r.config.ID
		replicas = append(replicas, transport.ReplicaStatus{
			ID: string(m.ID), Address: string(m.Address), Voter: m.Suffrage == raft.Voter, Leader: self && t != nil,
			Reachable: self || t != nil && r.peers.acceptedSince(m.ID, t.number, time.Now().Add(-reachableFor)),
		})
	}
	return replicas
}
