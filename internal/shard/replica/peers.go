package replica

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

const (
	rpcTimeout = 5 * time.Second
	// redialPace is how often a leader tries a follower that is down.
	redialPace = 100 * time.Millisecond
	// reachableFor is how long a follower counts as reachable after it last answered.
	reachableFor = 2 * time.Second
)

type raftTransport interface {
	raft.Transport
	raft.WithPreVote
	raft.WithClose
}

// peers is raft's transport. It also notes when each follower last accepted this replica as leader.
type peers struct {
	raftTransport
	replica *Replica
	layer   *streamLayer // nil for a replica that is alone for good
	closed  atomic.Bool
	// lineage tells this shard from another of its name. It is nil until the store holds one.
	lineage atomic.Pointer[string]

	// heartbeats is held, for reading, while raft handles one.
	heartbeats sync.RWMutex

	mu       sync.Mutex
	accepted map[raft.ServerID]acceptance
}

// acceptance says that a follower was still in term after the moment that a request was sent.
type acceptance struct {
	term uint64
	sent time.Time
}

func newPeers(r *Replica) (*peers, error) {
	c := &r.config
	p := &peers{replica: r, accepted: map[raft.ServerID]acceptance{}}
	if c.RaftAddress == "" {
		_, p.raftTransport = raft.NewInmemTransport("in-process")
		return p, nil
	}
	listener, err := net.Listen("tcp", c.RaftAddress)
	if err != nil {
		return nil, fmt.Errorf("listen for raft peers: %w", err)
	}
	advertised, listed := c.Peers[c.ID]
	if !listed {
		advertised = listener.Addr().String()
	}
	p.layer = newStreamLayer(listener, advertised, c.TLS, p.preamble)
	p.raftTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: p.layer, MaxPool: 3, Timeout: rpcTimeout, Logger: raftLogger(r.log),
	})
	return p, nil
}

func (p *peers) preamble() preamble {
	var lineage string
	if known := p.lineage.Load(); known != nil {
		lineage = *known
	}
	return newPreamble(p.replica.config.Subjects.Shard(p.replica.config.Shard, ""), lineage)
}

func (p *peers) Close() error {
	p.closed.Store(true)
	if network, ok := p.raftTransport.(*raft.NetworkTransport); ok {
		network.CloseStreams()
	}
	return p.raftTransport.Close()
}

func (p *peers) SetHeartbeatHandler(handle func(raft.RPC)) {
	p.raftTransport.SetHeartbeatHandler(func(heartbeat raft.RPC) {
		p.heartbeats.RLock()
		defer p.heartbeats.RUnlock()
		handle(heartbeat)
	})
}

// shutDown returns when raft has finished with the store. Its own Shutdown does not wait for a heartbeat that
// is being handled, and one that finds it shut down writes the term again.
func (p *peers) shutDown(node *raft.Raft) error {
	err := node.Shutdown().Error()
	p.heartbeats.Lock()
	defer p.heartbeats.Unlock()
	return err
}

var errCut = errors.New("the peer cannot be reached")

func (p *peers) reach(address raft.ServerAddress) error {
	if cut := p.replica.config.Cut; p.closed.Load() || cut != nil && cut(string(address)) {
		return errCut
	}
	return nil
}

// AppendEntries keeps trying a follower that is down. Left to itself, raft would
// back off for up to ten seconds, and a restarted follower would lag that long.
func (p *peers) AppendEntries(id raft.ServerID, address raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	heartbeat := req.PrevLogEntry == 0 && len(req.Entries) == 0
	for {
		sent := time.Now()
		err := p.reach(address)
		if err == nil {
			err = p.raftTransport.AppendEntries(id, address, req, resp)
		}
		if err == nil && resp.Term == req.Term {
			p.accept(id, acceptance{req.Term, sent})
		}
		if err == nil || heartbeat || !p.replicating(id, address, req.Term) {
			return err
		}
		time.Sleep(redialPace)
	}
}

func (p *peers) replicating(id raft.ServerID, address raft.ServerAddress, term uint64) bool {
	return !p.closed.Load() && p.replica.leads(term) &&
		slices.ContainsFunc(p.replica.members(), func(m raft.Server) bool { return m.ID == id && m.Address == address })
}

// AppendEntriesPipeline is declined: the writer keeps few entries in flight, and raft
// sends all that are waiting in one request, so a pipeline would only add hand-offs.
func (p *peers) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (p *peers) RequestVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	if err := p.reach(address); err != nil {
		return err
	}
	return p.raftTransport.RequestVote(id, address, req, resp)
}

func (p *peers) RequestPreVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	if err := p.reach(address); err != nil {
		return err
	}
	return p.raftTransport.RequestPreVote(id, address, req, resp)
}

func (p *peers) accept(id raft.ServerID, a acceptance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if old := p.accepted[id]; a.term > old.term || a.term == old.term && a.sent.After(old.sent) {
		p.accepted[id] = a
	}
}

// acceptedSince reports whether a member was in term at some moment after since. This replica always was.
func (p *peers) acceptedSince(id raft.ServerID, term uint64, since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.accepted[id]
	return string(id) == p.replica.config.ID || a.term == term && a.sent.After(since)
}

// quorumSince reports whether most of the voters among members have acceptedSince.
func (p *peers) quorumSince(members []raft.Server, term uint64, since time.Time) bool {
	voters, accepting := 0, 0
	for _, m := range members {
		if m.Suffrage == raft.Voter {
			voters++
			if p.acceptedSince(m.ID, term, since) {
				accepting++
			}
		}
	}
	return 2*accepting > voters
}
