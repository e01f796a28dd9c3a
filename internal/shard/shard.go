// Package shard runs one replica of a shard: a raft group whose leader settles writes and
// answers over NATS. It only wires its parts together and routes requests to them:
//
//   - replica takes part in raft, and starts a term whenever it is elected;
//   - versions gives the committed value at a revision;
//   - past answers for history and watches, for one term;
//   - writer makes every change, for one term;
//   - streams runs ingest and feeds, for one term.
//
// All that a leader knows beyond the store dies with its term.
package shard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/streams"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
)

// Shard is a running replica.
type Shard struct {
	config    Config
	log       *slog.Logger
	telemetry *telemetry

	store    *raftfsm.Store
	versions *versions.Versions
	standby  *versions.Standby
	replica  *replica.Replica
	server   *rpc.Server
	running  *rpc.Running
	reads    *reads.Server
	timeline *timeline.Server
	// streams lacks what each term adds.
	streams streams.Config
	// leader is that of the current term, if there is one. See leading.
	leader atomic.Pointer[leader]

	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	close   func() error
}

var errClosed = errors.New("the replica was closed")

// Start opens the store and starts listening. It does not wait for NATS, peers or an election.
func Start(ctx context.Context, c Config) (*Shard, error) {
	if err := c.complete(); err != nil {
		return nil, err
	}
	js, err := jetstream.New(c.Conn)
	if err != nil {
		return nil, err
	}
	store, err := c.openStore()
	if err != nil {
		return nil, err
	}
	s := &Shard{config: c, log: c.Logger, store: store, versions: versions.New(store), reads: reads.NewServer(c.Conn.MaxPayload, c.Solving)}
	s.timeline = timeline.NewServer(s.reads.Room, c.Solving)
	s.standby = versions.NewStandby(s.versions, versions.Config{
		Engine: c.engineOptions(), MaxBudget: c.MaxBudget, Dir: c.Dir, FS: c.FS, Logger: s.log, BeforeCatchUp: c.probes.beforeStandby,
	})
	s.streams = streams.Config{
		Shard: c.Name, Conn: c.Conn, JetStream: js, Subjects: c.Subjects, Logger: s.log, Off: c.NoStreams, Replicas: c.StreamReplicas,
		Store: store, Versions: s.versions, BeforeFeed: c.probes.beforeFeed,
	}
	s.running = rpc.NewRunning(c.ID, c.MaxBudget)
	s.server = rpc.NewServer(c.Conn, rpc.Options{Subjects: c.Subjects, Running: s.running, Logger: s.log})
	s.replica, err = replica.New(c.replica(), replica.Service{
		Store: store, Observer: s.standby, Server: s.server, Reads: readVerbs, Others: leaderVerbs,
		Revision: s.revision, NeverRan: s.streams.NeverRan, Lead: s.lead,
	})
	if err != nil {
		s.server.Close()
		return nil, errors.Join(err, store.Close())
	}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	s.close = sync.OnceValue(s.shutDown)
	s.telemetry = newTelemetry(s)
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.replica.Flush()

	context.AfterFunc(s.ctx, s.server.Close) // A replica that stops by itself must fall silent at once.
	for _, task := range slices.Concat(s.standby.Tasks(), s.replica.Tasks()) {
		s.work(task)
	}
	s.work(func(ctx context.Context) error { return s.standby.Upkeep(ctx, c.History, s.replica.CutLog) })
	s.work(s.sweep)
	return s, nil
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
	return replica.Recover(store, c.ID, address)
}

func (s *Shard) revision() (revision uint64, loaded bool) {
	if v := s.versions.Newest(); v != nil {
		return v.Revision, true
	}
	return 0, false
}

// sweep forgets what clients have left behind.
func (s *Shard) sweep(ctx context.Context) error {
	for wait.For(ctx, 2*time.Second) {
		now := time.Now()
		s.reads.Sweep(now)
		s.timeline.Sweep(now)
		if memory.Room() == 0 {
			s.reads.Shed()
			s.timeline.Shed()
			s.versions.Shed()
		}
		if l := s.leader.Load(); l != nil {
			l.writes.uploads.Sweep(now)
			l.backups.sweep(now)
			l.writes.drafts.kept.Sweep(now)
		}
	}
	return nil
}

// work runs a task for the life of the replica, and stops the replica if it fails.
func (s *Shard) work(task func(context.Context) error) {
	s.workers.Go(func() {
		if err := task(s.ctx); err != nil && s.ctx.Err() == nil {
			s.log.Error("the replica is stopping", "error", err)
			s.stop(err)
		}
	})
}

// Ready returns nil if the replica leads, or is a voter that has caught up with the leader.
func (s *Shard) Ready() error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return s.replica.Ready()
}

// WaitReady waits until Ready, or until the replica stops.
func (s *Shard) WaitReady(ctx context.Context) error {
	for {
		err := s.Ready()
		if err == nil || s.ctx.Err() != nil {
			return err
		}
		if !wait.For(ctx, 2*time.Millisecond) {
			return fmt.Errorf("shard %s is %w: %w", s.config.Name, err, ctx.Err())
		}
	}
}

// Done is closed when the replica has stopped serving. Close must still be called.
func (s *Shard) Done() <-chan struct{} { return s.ctx.Done() }

// Err says why the replica stopped by itself. It is nil while it runs, and after Close.
func (s *Shard) Err() error {
	if err := context.Cause(s.ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

// The steps of Close. Requests get finishWithin, which is part of resignWithin.
const (
	finishWithin = 3 * time.Second
	resignWithin = 6 * time.Second
	closeWithin  = 2500 * time.Millisecond
)

// Close finishes the writes that are waiting, but for slow ones, hands leadership over, and stops. It takes under nine seconds.
func (s *Shard) Close() error { return s.close() }

func (s *Shard) shutDown() error {
	if s.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(s.ctx, resignWithin)
		impatient := time.AfterFunc(finishWithin, s.running.Stop)
		s.replica.Resign(ctx)
		impatient.Stop()
		cancel()
	}
	s.stop(errClosed)
	s.telemetry.close()
	closed := make(chan error, 1)
	go func() {
		s.server.Close()
		s.replica.Flush()
		s.workers.Wait()
		err := s.replica.Close()
		if s.store.Err() == nil {
			err = errors.Join(err, s.store.Close())
		}
		closed <- err
	}()
	select {
	case err := <-closed:
		return err
	case <-s.store.Failed(): // Whatever was writing to it never returns.
		return s.store.Err()
	case <-time.After(closeWithin):
		s.log.Warn("stopping without closing the store, which is still busy; it is as safe as after a crash")
		return nil
	}
}
