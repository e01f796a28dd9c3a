// Package shard runs one replica of a shard: a raft group whose leader settles
// writes and answers over NATS.
//
// What must stay true:
//   - No reply, not even a refusal, leaves before what it rests on has committed.
//   - Only committed values are published to readers.
//   - All that a leader knows beyond the store dies with its term. See leader.
package shard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
)

// Shard is a running replica.
type Shard struct {
	config    Config
	log       *slog.Logger
	telemetry *telemetry

	store       *raftfsm.Store
	history     *history
	standby     *standby
	checkpoints *checkpoints
	listings    *cache[listingKey, listing]

	server  *rpc.Server
	js      jetstream.JetStream
	standIn *standIn

	peers    *peers
	founding founding
	raft     atomic.Pointer[raft.Raft] // nil until the replica has founded or joined its shard
	leader   atomic.Pointer[leader]    // nil unless it is serving as the leader
	// caughtUp is when it last held all that the leader had just before.
	caughtUp atomic.Pointer[time.Time]
	// changed wakes the monitor when leadership moves.
	changed chan struct{}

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
	s := &Shard{config: c, log: c.Logger, store: store, js: js, changed: make(chan struct{}, 1)}
	if s.peers, err = newPeers(s); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	s.close = sync.OnceValue(s.shutDown)
	s.history = newHistory(store)
	s.standby = newStandby(s)
	s.checkpoints = newCheckpoints(s)
	s.listings = newCache[listingKey, listing](maxListings)
	s.server = rpc.NewServer(c.Conn, rpc.Options{Subjects: c.Subjects, Logger: s.log})
	s.standIn = newStandIn(s)
	s.telemetry = newTelemetry(s)
	if err := errors.Join(s.listen(), s.standIn.engage()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.flush()

	context.AfterFunc(s.ctx, s.server.Close) // A replica that stops by itself must fall silent at once.
	s.work(s.watchStore)
	s.work(s.standby.run)
	s.work(s.monitor)
	s.work(s.keepVigil)
	s.work(s.maintain)
	if c.Dir != "" {
		s.work(s.checkpoints.run)
	}
	s.work(s.participate)
	return s, nil
}

func (c *Config) openStore() (*raftfsm.Store, error) {
	owner := fmt.Sprintf("replica %s of shard %s", c.ID, c.Name)
	return raftfsm.Open(raftfsm.Options{Dir: c.Dir, FS: c.FS, Owner: owner, Logger: c.Logger})
}

// inStore reads the store as it stands at one moment.
func (s *Shard) inStore(read func(*raftfsm.View) error) error {
	store, err := s.store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	return read(store)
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

func (s *Shard) watchStore(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.store.Failed():
		// Raft may be stuck in a write, and would go on sending heartbeats.
		return errors.Join(s.store.Err(), s.peers.Close())
	}
}

// flush waits until NATS knows of this replica's subscriptions. One that is away learns of them when it is back.
func (s *Shard) flush() {
	if s.config.Conn.IsConnected() {
		_ = s.config.Conn.FlushTimeout(time.Second)
	}
}

// Ready returns nil if the replica leads, or is a voter that has caught up with the leader.
func (s *Shard) Ready() error {
	const grace = 10 * time.Second // outlasts an election
	switch at := s.caughtUp.Load(); {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case !s.config.Conn.IsConnected():
		return errors.New("not connected to NATS")
	case s.leader.Load() != nil, at != nil && time.Since(*at) < grace:
		return nil
	case s.raft.Load() == nil:
		return errors.New("waiting to found or join the shard")
	}
	return errors.New("not caught up with a leader")
}

// WaitReady waits until Ready, or until the replica stops.
func (s *Shard) WaitReady(ctx context.Context) error {
	for {
		err := s.Ready()
		if err == nil || s.ctx.Err() != nil {
			return err
		}
		if !pause(ctx, 2*time.Millisecond) {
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

// Close finishes the writes that are waiting, hands leadership over, and stops.
func (s *Shard) Close() error { return s.close() }

func (s *Shard) shutDown() error {
	if l := s.leader.Load(); l != nil && s.ctx.Err() == nil {
		ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second)
		if err := l.handOver(ctx, ""); err == nil {
			s.standIn.finish(ctx)
		} else if !errors.Is(err, errNoSuccessor) {
			s.log.Warn("leadership was not handed over", "error", err)
		}
		cancel()
	}
	s.stop(errClosed)
	s.telemetry.close()
	closed := make(chan error, 1)
	go func() {
		s.server.Close()
		s.flush()
		s.workers.Wait()
		err := s.peers.Close()
		if r := s.raft.Load(); r != nil {
			err = errors.Join(err, r.Shutdown().Error())
		}
		closed <- errors.Join(err, s.store.Close())
	}()
	select {
	case err := <-closed:
		return err
	case <-s.store.Failed(): // Whatever was writing to it never returns.
		return s.store.Err()
	}
}

// pause reports whether ctx outlived d.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// nudge wakes whoever waits on a channel with room for one.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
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
