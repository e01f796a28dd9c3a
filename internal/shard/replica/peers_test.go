package replica

import (
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
)

// fastPath lets a test deliver a heartbeat on a goroutine of its own, as the network does.
type fastPath struct {
	*raft.InmemTransport
	deliver func(raft.RPC)
}

func (f *fastPath) SetHeartbeatHandler(handle func(raft.RPC)) { f.deliver = handle }

// slowTerms holds back the writing of a term, once it has been told to.
type slowTerms struct {
	*raft.InmemStore
	slow, written    atomic.Bool
	arrived, release chan struct{}
}

func (s *slowTerms) SetUint64(key []byte, n uint64) error {
	if s.slow.Load() {
		close(s.arrived)
		<-s.release
		defer s.written.Store(true)
	}
	return s.InmemStore.SetUint64(key, n)
}

func TestShuttingDownWaitsForAHeartbeatThatIsWriting(t *testing.T) {
	_, inner := raft.NewInmemTransport("")
	network := &fastPath{InmemTransport: inner}
	p := &peers{raftTransport: network}
	store := &slowTerms{InmemStore: raft.NewInmemStore(), arrived: make(chan struct{}), release: make(chan struct{})}
	node, err := raft.NewRaft(RaftConfig("1", time.Hour, slog.New(slog.DiscardHandler)), &raft.MockFSM{}, store, store, raft.NewInmemSnapshotStore(), p)
	check(t, err)

	store.slow.Store(true)
	go network.deliver(raft.RPC{Command: &raft.AppendEntriesRequest{Term: 2}, RespChan: make(chan raft.RPCResponse, 1)})
	<-store.arrived
	written := make(chan bool, 1)
	go func() { written <- p.shutDown(node) == nil && store.written.Load() }()
	for len(written) == 0 && p.heartbeats.TryRLock() { // It fails once shutDown is waiting.
		p.heartbeats.RUnlock()
		runtime.Gosched()
	}
	close(store.release)
	same(t, "the term was written before raft was left", true, <-written)
}
