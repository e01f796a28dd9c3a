package replica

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

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// An empty directory does not say whether the shard is new or this replica has lost
// its disk, and with it the votes and entries that it promised to keep. So it asks the
// others over NATS before it speaks raft. It founds the shard only if they are new as
// well. Otherwise it has the leader remove its old self and add it afresh.

const (
	greetingWait = 100 * time.Millisecond
	// StragglerWait is how long most of the peers wait for the rest before founding without them.
	StragglerWait = 2 * time.Second
	// SettingLineage is a random name that the first leader gives the shard.
	SettingLineage = "lineage"
	// SettingRestoredFrom holds the lineage and the revision of the backup that was restored last.
	SettingRestoredFrom = "restored-from"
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

func (r *Replica) greet(context.Context, string, *struct{}) (greeting, error) {
	term, err := r.service.Store.Log().GetUint64([]byte("CurrentTerm"))
	g := greeting{ID: r.config.ID, Run: r.founding.run, Peers: r.config.Peers, Established: term > 1}
	if founders := r.founding.founders.Load(); founders != nil {
		g.Founders = *founders
	}
	return g, err
}

// enter returns when the replica may take part in raft.
func (r *Replica) enter(ctx context.Context) error {
	r.founding.run = rand.Text()
	listen := func() error {
		_, err := rpc.Handle(r.service.Server, rpc.Route{Subject: r.internal("hello"), Name: "shard.hello", Inline: true}, r.greet)
		return err
	}
	known, err := raft.HasExistingState(r.service.Store.Log(), r.service.Store.Log(), r.service.Store.Snapshots())
	switch {
	case err != nil:
		return err
	case known:
		return listen()
	case len(r.config.Peers) > 1:
		if err := listen(); err != nil {
			return err
		}
		return r.foundOrJoin(ctx)
	}
	// Alone, it listens last, so that NATS can say at once that nobody else is there.
	if err := r.foundOrJoin(ctx); err != nil {
		return err
	}
	return listen()
}

func (r *Replica) foundOrJoin(ctx context.Context) error {
	var majoritySince, logged time.Time
	for {
		others, err := r.greetings(ctx)
		var founders []string
		established, founded := false, false
		for _, g := range others {
			if g.ID == r.config.ID {
				return fmt.Errorf("replica %s of shard %s is already running: give this one another id", g.ID, r.config.Shard)
			}
			established = established || g.Established
			founded = founded || slices.Contains(g.Founders, r.founding.run)
			if maps.Equal(g.Peers, r.config.Peers) {
				founders = append(founders, g.Run)
			}
		}
		if 2*(len(founders)+1) <= len(r.config.Peers) || majoritySince.IsZero() {
			majoritySince = time.Now()
		}
		switch {
		case err != nil:
		case founded:
			return r.found(founders)
		case established:
			if err = r.join(ctx, false); !transport.HasCode(err, transport.CodeUnavailable) {
				return err
			}
		case len(founders)+1 >= len(r.config.Peers), time.Since(majoritySince) > StragglerWait && r.service.NeverRan(ctx):
			return r.found(founders)
		default:
			err = fmt.Errorf("%d of %d peers are running with the same list of peers", len(founders)+1, len(r.config.Peers))
		}
		if time.Since(logged) > 10*time.Second {
			r.log.Info("the data directory is empty: waiting to found or join the shard", "reason", err)
			logged = time.Now()
		}
		if !wait.For(ctx, 20*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// greetings asks every running replica of the shard.
func (r *Replica) greetings(ctx context.Context) ([]greeting, error) {
	nc := r.config.Conn
	if !nc.IsConnected() {
		return nil, errors.New("not connected to NATS")
	}
	replies, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // It fails only if the connection is gone, and the subscription with it.
	if err := errors.Join(nc.PublishRequest(r.internal("hello"), replies.Subject, nil), nc.FlushTimeout(rpcTimeout)); err != nil {
		return nil, err
	}
	patience := greetingWait
	if len(r.config.Peers) <= 1 {
		patience = time.Second // Here silence is taken for an answer.
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var others []greeting
	for len(others) < max(1, len(r.config.Peers)-1) {
		reply, err := replies.NextMsgWithContext(ctx)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if err != nil {
			return nil, err
		}
		if g, err := transport.DecodeReply[greeting](reply.Data); err == nil && g.Run != r.founding.run {
			others = append(others, g)
		}
	}
	return others, nil
}

func (r *Replica) found(founders []string) error {
	r.founding.founders.Store(&founders)
	members := []raft.Server{{ID: raft.ServerID(r.config.ID), Address: r.peers.LocalAddr()}}
	if len(r.config.Peers) > 1 {
		members = nil
		for _, id := range slices.Sorted(maps.Keys(r.config.Peers)) {
			members = append(members, raft.Server{ID: raft.ServerID(id), Address: raft.ServerAddress(r.config.Peers[id])})
		}
	}
	r.log.Info("founding the shard", "replicas", len(members))
	log := r.service.Store.Log()
	return raft.BootstrapCluster(RaftConfig(r.config.ID, r.config.ElectionTimeout, r.log), log, log, r.service.Store.Snapshots(), r.peers, raft.Configuration{Servers: members})
}

// join asks the leader to add this replica afresh or, once it has caught up, to let it vote.
func (r *Replica) join(ctx context.Context, caughtUp bool) error {
	if r.peers.layer == nil {
		return fmt.Errorf("shard %s is already running: give this replica a raft address to join it, or another name", r.config.Shard)
	}
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	request := joinRequest{ID: r.config.ID, Address: string(r.peers.LocalAddr()), CaughtUp: caughtUp}
	_, err := transport.Call[struct{}](ctx, r.config.Conn, r.internal("join"), request)
	if err == nil {
		r.log.Info("joined the shard", "voter", caughtUp)
	}
	return err
}

func (r *Replica) learnLineage() error {
	if r.peers.lineage.Load() != nil {
		return nil
	}
	record, found, err := r.service.Store.Record(raftfsm.Settings, SettingLineage)
	if found {
		r.peers.lineage.Store(new(string(record.Value)))
	}
	return err
}
