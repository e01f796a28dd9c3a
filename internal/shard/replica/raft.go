package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	// LogCacheEntries are kept in memory, for replication.
	LogCacheEntries = 128
	// trailingEntries outlive a snapshot, for followers that lag. Of large ones only shortTrail do.
	trailingEntries = 8192
	shortTrail      = 128
	maxLogBytes     = 128 << 20
)

// RaftConfig is how a replica sets raft up. The benchmarks' baseline shares it.
func RaftConfig(id string, electionTimeout time.Duration, log *slog.Logger) *raft.Config {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(id)
	c.Logger = raftLogger(log)
	// The heartbeat timeout starts a little high: see startRaft.
	c.HeartbeatTimeout = electionTimeout + time.Millisecond
	c.ElectionTimeout = c.HeartbeatTimeout
	c.LeaderLeaseTimeout = electionTimeout
	c.CommitTimeout = 20 * time.Millisecond
	c.BatchApplyCh = true
	c.MaxAppendEntries = 32
	c.SnapshotInterval = 15 * time.Second
	c.TrailingLogs = trailingEntries
	c.NoSnapshotRestoreOnStart = true
	c.ShutdownOnRemove = false
	c.NoLegacyTelemetry = true
	return c
}

// participate founds or joins the shard, and then leads it whenever it is elected.
func (r *Replica) participate(ctx context.Context) error {
	if err := r.enter(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		misled := wait.NewSignal()
		node, err := r.startRaft(misled)
		if err != nil {
			return fmt.Errorf("start raft: %w", err)
		}
		if !r.takeTerms(ctx, node, misled) {
			break
		}
		r.log.Info("a snapshot has replaced the log: starting raft again")
		r.founding.founders.Store(nil)
		if err := r.stopRaft(node); err != nil {
			return fmt.Errorf("stop raft: %w", err)
		}
	}
	return nil
}

// takeTerms reports whether raft must be started again. Otherwise ctx has ended.
func (r *Replica) takeTerms(ctx context.Context, node *raft.Raft, misled wait.Signal) bool {
	for {
		if node.State() != raft.Leader {
			select {
			case <-ctx.Done():
				return false
			case <-misled:
				return true
			case <-node.LeaderCh():
				continue
			}
		}
		err := r.lead(ctx, node)
		r.log.Info("no longer leading", "reason", err)
		// Raft may still lead, after a hand-over that failed.
		if !wait.For(ctx, 10*time.Millisecond) {
			return false
		}
	}
}

func (r *Replica) startRaft(misled wait.Signal) (*raft.Raft, error) {
	store := r.service.Store
	logs, err := raft.NewLogCache(LogCacheEntries, watchedLog{store.Log(), store.Snapshots(), misled})
	if err != nil {
		return nil, err
	}
	if err := r.learnLineage(); err != nil {
		return nil, err
	}
	config := RaftConfig(r.config.ID, r.config.ElectionTimeout, r.log)
	node, err := raft.NewRaft(config, store.FSM(r.service.Observer), logs, store.Log(), store.Snapshots(), lentTransport{r.peers})
	if err != nil {
		return nil, err
	}
	r.raft.Store(node)
	node.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, moved := o.Data.(raft.LeaderObservation); moved {
			r.changed.Raise()
		}
		return false
	}))
	members := r.members()
	switch {
	case r.peers.layer != nil:
		r.peers.layer.admitting.Store(true)
	case len(members) > 1:
		return nil, fmt.Errorf("the shard has %d replicas, so this one needs a raft address", len(members))
	}
	if len(members) != 1 && r.founding.founders.Load() == nil {
		return node, nil
	}
	// Lowering the heartbeat timeout has raft stand for election at once. A sole voter
	// need not wait, and neither need a founder.
	timing := node.ReloadableConfig()
	timing.HeartbeatTimeout = r.config.ElectionTimeout
	return node, node.ReloadConfig(timing)
}

// leads reports whether raft still takes this replica for the leader of term.
func (r *Replica) leads(term uint64) bool {
	node := r.raft.Load()
	return node != nil && node.State() == raft.Leader && node.CurrentTerm() == term
}

// members is the latest configuration that this replica knows.
func (r *Replica) members() []raft.Server {
	if node := r.raft.Load(); node != nil {
		return node.GetConfiguration().Configuration().Servers
	}
	return nil
}

// Recover makes the stopped replica whose store this is the only member of its shard, and closes the store.
// Writes that it had not received are lost. The others must start again with empty directories.
func Recover(store *raftfsm.Store, id, address string) error {
	recovered := make(chan error, 1)
	go func() {
		recovered <- errors.Join(store.Recover(raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(address)}), store.Close())
	}()
	select {
	case err := <-recovered:
		return err
	case <-store.Failed():
		return store.Err()
	}
}

// await waits for a raft future, which by itself can hang for ever.
func await(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// keepLogShort cuts the log by its size, since raft only counts entries.
func (r *Replica) keepLogShort(ctx context.Context) error {
	for wait.For(ctx, 2*time.Second) {
		if size, err := r.service.Store.Log().Size(); err == nil && size > maxLogBytes {
			if err := r.CutLog(ctx, shortTrail); err != nil {
				r.log.Debug("the log was not cut", "error", err)
			}
		}
	}
	return nil
}

// CutLog takes a snapshot and drops the log that it covers, but for the last entries.
func (r *Replica) CutLog(ctx context.Context, trailing uint64) error {
	node := r.raft.Load()
	if node == nil {
		return nil
	}
	keep := func(entries uint64) error {
		c := node.ReloadableConfig()
		c.TrailingLogs = entries
		return node.ReloadConfig(c)
	}
	if err := keep(trailing); err != nil {
		return err
	}
	defer keep(trailingEntries) //nolint:errcheck // It restores a value that raft has accepted before.
	return await(ctx, node.Snapshot())
}
