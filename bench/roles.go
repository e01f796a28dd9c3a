//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/hashicorp/raft"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/collector"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// The first arguments under which this program plays another.
const (
	natsRole = "be-nats"
	noOpRole = "be-no-op"
	echoRole = "be-echo"
)

// playRole returns only if the arguments name no role.
func playRole() {
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == natsRole:
		log.Fatal(serveNATS(args[1], args[2]))
	case len(args) == 2 && args[0] == echoRole:
		log.Fatal(serveEcho(args[1]))
	case len(args) == 6 && args[0] == noOpRole:
		log.Fatal(serveNoOp(args[1], args[2], args[3], args[4], args[5]))
	}
}

func serveNATS(host, dir string) error {
	s, err := server.NewServer(&server.Options{Host: host, Port: natsPort, JetStream: true, StoreDir: dir})
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
	return errors.New("NATS has stopped")
}

// serveNoOp is the baseline for writes: a shard's raft settings and log store under a state machine that does
// nothing. Each request is one entry, unread, and raft batches those that are waiting.
func serveNoOp(url, name, id, peerList, dir string) error {
	collector.Pace(collector.Service)
	peers, err := replica.ParsePeers(peerList)
	if err != nil {
		return err
	}
	r, err := startNoOpRaft(id, peers, dir)
	if err != nil {
		return err
	}
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	type proposal struct {
		request *nats.Msg
		future  raft.ApplyFuture
	}
	proposals := make(chan proposal, 4096)
	go func() {
		for p := range proposals {
			reply := `{"error":{"code":"unavailable","message":"the leader changed","retryable":true}}`
			if p.future.Error() == nil {
				reply = `{"revision":` + strconv.FormatUint(p.future.Index(), 10) + `,"warnings":[]}`
			}
			_ = p.request.Respond([]byte(reply)) // The client asks again.
		}
	}()
	var listening *nats.Subscription
	for leading := range r.LeaderCh() {
		_ = listening.Unsubscribe() // There may be none.
		if !leading {
			continue
		}
		listening, err = conn.QueueSubscribe(transport.Subjects{}.Shard(name, transport.VerbWrite), "leader", func(request *nats.Msg) {
			proposals <- proposal{request, r.Apply(request.Data, 0)}
		})
		if err != nil {
			return err
		}
	}
	return errors.New("raft has stopped")
}

func startNoOpRaft(id string, peers map[string]string, dir string) (*raft.Raft, error) {
	store, err := raftfsm.Open(raftfsm.Options{Dir: dir, Owner: id})
	if err != nil {
		return nil, err
	}
	logs, err := raft.NewLogCache(replica.LogCacheEntries, store.Log())
	if err != nil {
		return nil, err
	}
	network, err := raft.NewTCPTransport(peers[id], nil, 3, 5*time.Second, io.Discard)
	if err != nil {
		return nil, err
	}
	config := replica.RaftConfig(id, shard.DefaultElectionTimeout, slog.Default())
	snapshots := raft.NewInmemSnapshotStore()
	var members raft.Configuration
	for member := range replicas {
		name := fmt.Sprint(member)
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(name), Address: raft.ServerAddress(peers[name])})
	}
	if err := raft.BootstrapCluster(config, logs, store.Log(), snapshots, network, members); err != nil {
		return nil, err
	}
	return raft.NewRaft(config, noOp{}, logs, store.Log(), snapshots, network)
}

// noOp is a state machine, and its own snapshot.
type noOp struct{}

func (noOp) Apply(*raft.Log) any                  { return nil }
func (noOp) Snapshot() (raft.FSMSnapshot, error)  { return noOp{}, nil }
func (noOp) Restore(io.ReadCloser) error          { return nil }
func (noOp) Persist(sink raft.SnapshotSink) error { return sink.Close() }
func (noOp) Release()                             {}
