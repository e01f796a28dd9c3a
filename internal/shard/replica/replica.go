// Package replica is one member of a shard's raft group: founding and joining, elections, members
// and peers, and the workarounds that raft needs. It knows no sentence.
//
// At most one Term serves at a time, and while none does the forwarder listens in its place.
package replica

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// LeaderQueue keeps a request from reaching both a deposed leader and its successor.
const LeaderQueue = "leaders"

// Requests that get these errors were not acted on.
var (
	ErrNotLeading = transport.Errorf(transport.CodeUnavailable, "the shard's leader is changing, and did not act on this request: try again")
	ErrNoLeader   = transport.Errorf(transport.CodeUnavailable, "the shard has no leader just now, and did not act on this request: try again")
)

// Service is what a replica needs of the shard that runs on it.
type Service struct {
	Store    *raftfsm.Store
	Observer raftfsm.Observer
	Server   *rpc.Server
	// Reads and Others are the verbs that only a leader answers. A stale read needs none.
	Reads, Others []string
	// Revision is the newest that can be read here, once the store has been loaded.
	Revision func() (revision uint64, loaded bool)
	// NeverRan reports whether the shard is known to have had no leader yet.
	NeverRan func(context.Context) bool
	// Lead is given each term that this replica wins. It calls Term.Serve.
	Lead func(*Term) error
}

// Replica takes part in raft for as long as its Tasks run.
type Replica struct {
	config  Config
	service Service
	log     *slog.Logger

	forwarder *forwarder
	peers     *peers
	founding  founding
	raft      atomic.Pointer[raft.Raft]
	serving   atomic.Pointer[Term]
	// caughtUp is when it last held all that the leader had just before.
	caughtUp atomic.Pointer[time.Time]
	// changed wakes the monitor when leadership moves.
	changed wait.Signal
}

// New listens for peers, and for requests that must wait for a leader.
func New(c Config, service Service) (*Replica, error) {
	r := &Replica{config: c, service: service, log: c.Logger, changed: wait.NewSignal()}
	r.forwarder = newForwarder(r)
	var err error
	if r.peers, err = newPeers(r); err != nil {
		return nil, err
	}
	if err := r.forwarder.engage(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Tasks must all run for the life of the replica, which must stop as soon as one fails.
func (r *Replica) Tasks() []func(context.Context) error {
	return []func(context.Context) error{r.watchStore, r.monitor, r.watchLeader, r.keepLogShort, r.participate}
}

func (r *Replica) watchStore(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-r.service.Store.Failed():
		// Raft may be stuck in a write, and would go on sending heartbeats.
		return errors.Join(r.service.Store.Err(), r.peers.Close())
	}
}

// Raft is nil until the replica has founded or joined its shard.
func (r *Replica) Raft() *raft.Raft { return r.raft.Load() }

// Serving is nil unless the replica is serving as the leader.
func (r *Replica) Serving() *Term { return r.serving.Load() }

// Ready returns nil if the replica leads, or is a voter that has caught up with the leader.
func (r *Replica) Ready() error {
	const grace = 10 * time.Second // outlasts an election
	switch at := r.caughtUp.Load(); {
	case !r.config.Conn.IsConnected():
		return errors.New("not connected to NATS")
	case r.Serving() != nil, at != nil && time.Since(*at) < grace:
		return nil
	case r.Raft() == nil:
		return errors.New("waiting to found or join the shard")
	}
	return errors.New("not caught up with a leader")
}

// Describe fills in what a status says of raft.
func (r *Replica) Describe(status *transport.StatusReply) {
	status.Shard, status.Replica, status.Role, status.Replicas = r.config.Shard, r.config.ID, transport.RoleFollower, r.Members()
	status.Identity = Identity(r.service.Store)
	if from, found, _ := r.service.Store.Record(raftfsm.Settings, SettingRestoredFrom); found {
		status.RestoredFrom = transport.BackupOrigin{Identity: identityOf(from.Value), Revision: from.Revision}
	}
	node := r.Raft()
	if node == nil {
		return
	}
	_, leader := node.LeaderWithID()
	status.Term, status.Leader = node.CurrentTerm(), string(leader)
	switch state, term := node.State(), r.Serving(); {
	case term != nil:
		status.Role, status.LeadingFor = transport.RoleLeader, transport.Duration(time.Since(term.began))
	case state == raft.Candidate, state == raft.Leader: // elected, but not yet serving
		status.Role, status.Leader = transport.RoleCandidate, ""
	}
}

// Identity tells a shard from others of its name, without giving its lineage away. It is empty until the shard has had a leader.
func Identity(store *raftfsm.Store) string {
	lineage, found, _ := store.Record(raftfsm.Settings, SettingLineage) // A store that fails stops the replica.
	if !found {
		return ""
	}
	return identityOf(lineage.Value)
}

func identityOf(lineage []byte) string {
	digest := sha256.Sum256(append([]byte("identity "), lineage...))
	return hex.EncodeToString(digest[:8])
}

// Flush waits until NATS knows of this replica's subscriptions. One that is away learns of them when it is back.
func (r *Replica) Flush() {
	if r.config.Conn.IsConnected() {
		_ = r.config.Conn.FlushTimeout(time.Second)
	}
}

// Resign hands leadership over, if this replica has it, and passes on the requests that came meanwhile.
func (r *Replica) Resign(ctx context.Context) {
	t := r.Serving()
	if t == nil {
		return
	}
	if err := t.handOver(ctx, ""); err == nil {
		r.forwarder.finish(ctx)
	} else if !errors.Is(err, errNoSuccessor) {
		r.log.Warn("leadership was not handed over", "error", err)
	}
}

// Close leaves raft.
func (r *Replica) Close() error {
	err := r.peers.Close()
	node := r.Raft()
	if node == nil {
		return err
	}
	return errors.Join(err, r.stopRaft(node))
}

// stopRaft does not wait if the store has failed, since raft may be stuck in a write.
func (r *Replica) stopRaft(node *raft.Raft) error {
	stopped := make(chan error, 1)
	go func() { stopped <- r.peers.shutDown(node) }()
	select {
	case err := <-stopped:
		return err
	case <-r.service.Store.Failed():
		return r.service.Store.Err()
	}
}

func (r *Replica) subject(verb string) string { return r.config.Subjects.Shard(r.config.Shard, verb) }

func (r *Replica) internal(verb string) string {
	return r.config.Subjects.Internal("shard", r.config.Shard, verb)
}
