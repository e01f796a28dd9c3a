package shard

import (
	"context"
	"runtime/metrics"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// status answers as the leader does or, failing that, says that there is none.
func (s *Shard) status(ctx context.Context, subject string, req *transport.ReadOptions) (transport.StatusReply, error) {
	leading, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var status transport.StatusReply
	var err error
	if l := s.leader.Load(); l != nil {
		status, err = l.status(leading, subject, req)
	} else {
		status, err = transport.Call[transport.StatusReply](leading, s.config.Conn, s.internal("status"), nil)
	}
	if err != nil {
		status, err = s.ownStatus(ctx, subject, req)
		status.Leader = ""
	}
	return status, err
}

func (l *leader) status(ctx context.Context, subject string, req *transport.ReadOptions) (transport.StatusReply, error) {
	if err := l.confirm(ctx); err != nil {
		return transport.StatusReply{}, err
	}
	status, err := l.ownStatus(ctx, subject, req)
	if err != nil {
		return status, err
	}
	// The store is a moment ahead of readers, who must find whatever is reported as ingested.
	store, err := l.store.View()
	if err != nil {
		return status, err
	}
	stored := store.State().Revision
	store.Close()
	v, err := l.history.reach(ctx, stored)
	if err == nil && v.revision != status.Revision {
		v.describe(&status)
	}
	return status, err
}

func (v *version) describe(status *transport.StatusReply) {
	status.Revision = v.revision
	status.Counts = transport.ShardCounts{Premises: v.value.Size(), Facts: believed(v.value), Contexts: len(v.value.Contexts())}
}

func (s *Shard) ownStatus(context.Context, string, *transport.ReadOptions) (transport.StatusReply, error) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	status := transport.StatusReply{
		Shard: s.config.Name, Replica: s.config.ID, Role: transport.RoleFollower, Ready: s.Ready() == nil, Replicas: s.replicas(),
		Memory: transport.ShardMemory{Heap: heap[0].Value.Uint64(), Disk: s.store.DiskUsage()},
	}
	if r := s.raft.Load(); r != nil {
		_, leader := r.LeaderWithID()
		status.Term, status.Leader = r.CurrentTerm(), string(leader)
		switch state := r.State(); {
		case s.leader.Load() != nil:
			status.Role = transport.RoleLeader
		case state == raft.Candidate, state == raft.Leader: // elected, but not yet serving
			status.Role, status.Leader = transport.RoleCandidate, ""
		}
	}
	if v := s.history.newest.Load(); v != nil {
		v.describe(&status)
	}
	position, err := s.ingestPosition()
	if err != nil {
		return status, err
	}
	status.Ingested = position.Sequence
	status.Watched, err = s.watched()
	return status, err
}

// believed counts the default context's facts, or is 0 if it is past a limit.
func believed(value *engine.Value) int {
	universe, err := value.Reader(engine.Universe)
	if err != nil {
		return 0
	}
	return universe.Size()
}

func unixTime(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
