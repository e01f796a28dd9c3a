package shard

import (
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/streams"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// glance is how long a status or a metric waits for beliefs to be settled.
const glance = 50 * time.Millisecond

// status answers as the leader does or, failing that, says that there is none.
func (s *Shard) status(ctx context.Context, subject string, req *transport.ReadOptions) (transport.StatusReply, error) {
	leading, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var status transport.StatusReply
	var err error
	if l := s.leading(); l != nil {
		status, err = s.leaderStatus(leading, l.term)
	} else {
		status, err = transport.Call[transport.StatusReply](leading, s.config.Conn, s.internal("status"), nil)
	}
	if err != nil {
		status, err = s.ownStatus(ctx, subject, req)
		status.Leader = ""
	}
	return status, err
}

func (s *Shard) leaderStatus(ctx context.Context, term *replica.Term) (transport.StatusReply, error) {
	if err := term.Confirm(ctx); err != nil {
		return transport.StatusReply{}, err
	}
	status, err := s.ownStatus(ctx, "", nil)
	if err != nil {
		return status, err
	}
	// The store is a moment ahead of readers, who must find whatever is reported as ingested.
	store, err := s.store.View()
	if err != nil {
		return status, err
	}
	stored := store.State().Revision
	store.Close()
	v, err := s.versions.Reach(ctx, stored)
	if err == nil && v.Revision != status.Revision {
		describe(v, &status)
	}
	return status, err
}

func describe(v *versions.Version, status *transport.StatusReply) {
	status.Revision = v.Revision
	facts, doubts := believed(v.Value)
	status.Counts = transport.ShardCounts{Premises: v.Value.Size(), Facts: facts, Contexts: len(v.Value.Contexts()), Doubts: doubts}
}

func (s *Shard) ownStatus(context.Context, string, *transport.ReadOptions) (transport.StatusReply, error) {
	status := transport.StatusReply{
		Ready: s.Ready() == nil, Running: s.running.List(),
		Memory: transport.ShardMemory{Heap: uint64(memory.Heap()), Allowance: uint64(memory.Allowance()), Disk: s.store.DiskUsage()},
	}
	s.replica.Describe(&status)
	if v := s.versions.Newest(); v != nil {
		describe(v, &status)
	}
	if l := s.leading(); l != nil {
		status.Problems = l.streams.Problems()
	}
	position, err := writer.IngestPosition(s.store)
	if err != nil {
		return status, err
	}
	status.Ingested = position.Sequence
	if status.History, err = past.Status(s.store); err != nil {
		return status, err
	}
	status.Watched = []string{}
	if !s.config.NoStreams {
		status.Watched, err = streams.Watched(s.store)
	}
	return status, err
}

// believed counts the default context's facts and doubts, or gives 0 if it is past a limit or still being settled.
func believed(value *engine.Value) (facts, doubts int) {
	universe, err := value.Within(context.Background(), engine.Limits{Budget: glance, Patience: engine.DefaultPatience}).Reader(engine.Universe)
	if err != nil {
		return 0, 0
	}
	return universe.Size(), universe.DoubtCount()
}

// cancel stops a request on whichever replica its id names.
func (s *Shard) cancel(ctx context.Context, _ string, req *transport.CancelRequest) (transport.RunningRequest, error) {
	owner := rpc.Owner(req.ID)
	if owner == s.config.ID {
		return s.running.Cancel(req.ID)
	}
	if !slices.ContainsFunc(s.replica.Members(), func(m transport.ReplicaStatus) bool { return m.ID == owner }) {
		return transport.RunningRequest{}, rpc.NotRunning(req.ID)
	}
	ctx, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	return transport.Call[transport.RunningRequest](ctx, s.config.Conn, s.internal("cancel."+owner), req)
}
