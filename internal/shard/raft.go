package shard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

const (
	// LogCacheEntries are kept in memory, for replication.
	LogCacheEntries = 128
	// trailingEntries outlive a snapshot, for followers that lag. Of large ones only shortTrail do.
	trailingEntries = 8192
	shortTrail      = 128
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
func (s *Shard) participate(ctx context.Context) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	r, err := s.startRaft()
	if err != nil {
		return fmt.Errorf("start raft: %w", err)
	}
	for {
		if r.State() != raft.Leader {
			select {
			case <-ctx.Done():
				return nil
			case <-r.LeaderCh():
				continue
			}
		}
		err := s.lead(ctx, r)
		s.log.Info("no longer leading", "reason", err)
		// Raft may still lead, after a hand-over that failed.
		if !pause(ctx, 10*time.Millisecond) {
			return nil
		}
	}
}

func (s *Shard) startRaft() (*raft.Raft, error) {
	logs, err := raft.NewLogCache(LogCacheEntries, s.store.Log())
	if err != nil {
		return nil, err
	}
	if err := s.learnLineage(); err != nil {
		return nil, err
	}
	config := RaftConfig(s.config.ID, s.config.ElectionTimeout, s.log)
	r, err := raft.NewRaft(config, s.store.FSM(s.standby), logs, s.store.Log(), s.store.Snapshots(), s.peers)
	if err != nil {
		return nil, err
	}
	s.raft.Store(r)
	r.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, moved := o.Data.(raft.LeaderObservation); moved {
			nudge(s.changed)
		}
		return false
	}))
	members := s.members()
	switch {
	case s.peers.layer != nil:
		s.peers.layer.admitting.Store(true)
	case len(members) > 1:
		return nil, fmt.Errorf("the shard has %d replicas, so this one needs a raft address", len(members))
	}
	if len(members) != 1 && s.founding.founders.Load() == nil {
		return r, nil
	}
	// Lowering the heartbeat timeout has raft stand for election at once. A sole voter
	// need not wait, and neither need a founder.
	timing := r.ReloadableConfig()
	timing.HeartbeatTimeout = s.config.ElectionTimeout
	return r, r.ReloadConfig(timing)
}

// leads reports whether raft still takes this replica for the leader of term.
func (s *Shard) leads(term uint64) bool {
	r := s.raft.Load()
	return r != nil && r.State() == raft.Leader && r.CurrentTerm() == term
}

// members is the latest configuration that this replica knows.
func (s *Shard) members() []raft.Server {
	if r := s.raft.Load(); r != nil {
		return r.GetConfiguration().Configuration().Servers
	}
	return nil
}

// Recover makes the stopped replica that c describes the only member of its shard.
// Writes that it had not received are lost. The others must start again with empty directories.
func Recover(c Config) error {
	if err := c.complete(); err != nil {
		return err
	}
	address, listed := c.Peers[c.ID]
	if !listed {
		return errors.New("recovery needs the peers, for this replica's address")
	}
	store, err := c.openStore()
	if err != nil {
		return err
	}
	recovered := make(chan error, 1)
	go func() {
		recovered <- errors.Join(store.Recover(raft.Server{ID: raft.ServerID(c.ID), Address: raft.ServerAddress(address)}), store.Close())
	}()
	select {
	case err := <-recovered:
		return err
	case <-store.Failed():
		return store.Err()
	}
}

func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&raftSink{log: log, last: map[string]time.Time{}})
	return logger
}

// raftSink passes raft's log on. While a peer is down raft says so many times a
// second, so a repeated message is demoted to debug.
type raftSink struct {
	log *slog.Logger

	mu   sync.Mutex
	last map[string]time.Time
}

func (k *raftSink) Accept(_ string, from hclog.Level, message string, args ...any) {
	level := slog.LevelDebug
	if from >= hclog.Warn && k.fresh(message) {
		level = slog.LevelWarn
	}
	if !k.log.Enabled(context.Background(), level) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	k.log.Log(context.Background(), level, "raft: "+message, texts...)
}

func (k *raftSink) fresh(message string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.last[message]) < 30*time.Second {
		return false
	}
	if len(k.last) > 100 {
		clear(k.last)
	}
	k.last[message] = time.Now()
	return true
}
