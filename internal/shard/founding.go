package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// An empty directory does not say whether the shard is new or this replica has lost
// its disk, and with it the votes and entries that it promised to keep. So it asks the
// others over NATS before it speaks raft. It founds the shard only if they are new as
// well. Otherwise it has the leader remove its old self and add it afresh.

const (
	greetingWait = 100 * time.Millisecond
	// stragglerWait is how long most of the peers wait for the rest before founding without them.
	stragglerWait = 2 * time.Second
	// settingLineage is a random name that the first leader gives the shard.
	settingLineage = "lineage"
)

type founding struct {
	// run tells this process from earlier ones with its id.
	run string
	// founders are the runs that were empty when this one founded the shard.
	founders atomic.Pointer[[]string]
}

type greeting struct {
	ID    string            `json:"id"`
	Run   string            `json:"run"`
	Peers map[string]string `json:"peers"`
	// Established says that the replica has seen an election.
	Established bool     `json:"established"`
	Founders    []string `json:"founders"`
}

func (s *Shard) greet(context.Context, string, *struct{}) (greeting, error) {
	term, err := s.store.Log().GetUint64([]byte("CurrentTerm"))
	g := greeting{ID: s.config.ID, Run: s.founding.run, Peers: s.config.Peers, Established: term > 1}
	if founders := s.founding.founders.Load(); founders != nil {
		g.Founders = *founders
	}
	return g, err
}

// enter returns when the replica may take part in raft.
func (s *Shard) enter(ctx context.Context) error {
	s.founding.run = rand.Text()
	listen := func() error {
		_, err := rpc.Handle(s.server, rpc.Route{Subject: s.internal("hello"), Name: "shard.hello", Inline: true}, s.greet)
		return err
	}
	known, err := raft.HasExistingState(s.store.Log(), s.store.Log(), s.store.Snapshots())
	switch {
	case err != nil:
		return err
	case known:
		return listen()
	case len(s.config.Peers) > 1:
		if err := listen(); err != nil {
			return err
		}
		return s.foundOrJoin(ctx)
	}
	// Alone, it listens last, so that NATS can say at once that nobody else is there.
	if err := s.foundOrJoin(ctx); err != nil {
		return err
	}
	return listen()
}

func (s *Shard) foundOrJoin(ctx context.Context) error {
	var majoritySince, logged time.Time
	for {
		others, err := s.greetings(ctx)
		var founders []string
		established, founded := false, false
		for _, g := range others {
			if g.ID == s.config.ID {
				return fmt.Errorf("replica %s of shard %s is already running: give this one another id", g.ID, s.config.Name)
			}
			established = established || g.Established
			founded = founded || slices.Contains(g.Founders, s.founding.run)
			if maps.Equal(g.Peers, s.config.Peers) {
				founders = append(founders, g.Run)
			}
		}
		if 2*(len(founders)+1) <= len(s.config.Peers) || majoritySince.IsZero() {
			majoritySince = time.Now()
		}
		switch {
		case err != nil:
		case founded:
			return s.found(founders)
		case established:
			if err = s.join(ctx, false); !transport.HasCode(err, transport.CodeUnavailable) {
				return err
			}
		case len(founders)+1 >= len(s.config.Peers), time.Since(majoritySince) > stragglerWait && s.neverRan(ctx):
			return s.found(founders)
		default:
			err = fmt.Errorf("%d of %d peers are running with the same list of peers", len(founders)+1, len(s.config.Peers))
		}
		if time.Since(logged) > 10*time.Second {
			s.log.Info("the data directory is empty: waiting to found or join the shard", "reason", err)
			logged = time.Now()
		}
		if !pause(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// greetings asks every running replica of the shard.
func (s *Shard) greetings(ctx context.Context) ([]greeting, error) {
	nc := s.config.Conn
	if !nc.IsConnected() {
		return nil, errors.New("not connected to NATS")
	}
	replies, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // It fails only if the connection is gone, and the subscription with it.
	if err := errors.Join(nc.PublishRequest(s.internal("hello"), replies.Subject, nil), nc.FlushTimeout(rpcTimeout)); err != nil {
		return nil, err
	}
	wait := greetingWait
	if len(s.config.Peers) <= 1 {
		wait = time.Second // Here silence is taken for an answer.
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var others []greeting
	for len(others) < max(1, len(s.config.Peers)-1) {
		reply, err := replies.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err != nil {
			return nil, err
		}
		if g, err := transport.DecodeReply[greeting](reply.Data); err == nil && g.Run != s.founding.run {
			others = append(others, g)
		}
	}
	return others, nil
}

// neverRan asks JetStream, where a shard's first leader leaves a stream. If that is
// there, the peer that does not answer may be the only one with the data.
func (s *Shard) neverRan(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := s.js.Stream(ctx, s.ingestStream())
	return errors.Is(err, jetstream.ErrStreamNotFound)
}

func (s *Shard) found(founders []string) error {
	s.founding.founders.Store(&founders)
	members := []raft.Server{{ID: raft.ServerID(s.config.ID), Address: s.peers.LocalAddr()}}
	if len(s.config.Peers) > 1 {
		members = nil
		for _, id := range slices.Sorted(maps.Keys(s.config.Peers)) {
			members = append(members, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(s.config.Peers[id])})
		}
	}
	s.log.Info("founding the shard", "replicas", len(members))
	log := s.store.Log()
	return raft.BootstrapCluster(RaftConfig(s.config.ID, s.config.ElectionTimeout, s.log), log, log, s.store.Snapshots(), s.peers, raft.Configuration{Servers: members})
}

// join asks the leader to add this replica afresh or, once it has caught up, to let it vote.
func (s *Shard) join(ctx context.Context, caughtUp bool) error {
	if s.peers.layer == nil {
		return fmt.Errorf("shard %s is already running: give this replica a raft address to join it, or another name", s.config.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	request := joinRequest{ID: s.config.ID, Address: string(s.peers.LocalAddr()), CaughtUp: caughtUp}
	_, err := transport.Call[struct{}](ctx, s.config.Conn, s.internal("join"), request)
	if err == nil {
		s.log.Info("joined the shard", "voter", caughtUp)
	}
	return err
}

func (s *Shard) learnLineage() error {
	if s.peers.lineage.Load() != nil {
		return nil
	}
	record, found, err := s.store.Record(raftfsm.Settings, settingLineage)
	if found {
		s.peers.lineage.Store(new(string(record.Value)))
	}
	return err
}
