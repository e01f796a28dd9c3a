package shard

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/transport"
)

// writers assert distinct facts, each with an id, until stop returns how many were acknowledged.
func (c *cluster) writers(n int) (progress func(), stop func() int) {
	var acknowledged atomic.Int64
	var stopping atomic.Bool
	var writers sync.WaitGroup
	for w := range n {
		writers.Go(func() {
			for i := 0; !stopping.Load(); i++ {
				fact := fmt.Sprintf("(wrote %d %d)", w, i)
				if err := c.insist(transport.WriteRequest{ID: fact, Text: fact}); err != nil {
					c.t.Error(err)
					return
				}
				acknowledged.Add(1)
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	progress = func() {
		from := acknowledged.Load()
		eventually(c.t, "writes are acknowledged", func() bool { return acknowledged.Load() > from+int64(5*n) })
	}
	stop = sync.OnceValue(func() int {
		stopping.Store(true)
		writers.Wait()
		return int(acknowledged.Load())
	})
	c.t.Cleanup(func() { stop() })
	return progress, stop
}

// insist does not wait long for a leader that may be dead.
func (c *cluster) insist(request transport.WriteRequest) (err error) {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(5 * time.Millisecond) {
		message, sendErr := c.nc.Request("tenet.shard.main.write", must(transport.Marshal(request)), time.Second)
		if err = sendErr; err == nil {
			if _, err = transport.DecodeReply[struct{}](message.Data); !transport.HasCode(err, "unavailable") {
				break
			}
		}
	}
	return err
}

// exactly checks that n writes were applied, none of them twice.
func (c *cluster) exactly(n int) {
	c.t.Helper()
	same(c.t, "facts", n, c.count("(wrote ?w ?i)"))
	same(c.t, "revision", uint64(n), call[transport.QueryReply](c, "query", "(none)").Revision)
	c.agree("(wrote ?w ?i)")
}

func TestKillingLeadersLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	progress, stop := c.writers(6)
	for range 3 {
		progress()
		id, _ := c.leader()
		c.kill(id)
		progress()
		c.start(id)
		c.allReady()
	}
	ids := slices.Collect(maps.Keys(c.replicas))
	for _, id := range ids { // a power cut
		c.kill(id)
	}
	for _, id := range ids {
		c.start(id)
	}
	progress()
	c.exactly(stop())
}

func TestALeaderThatIsCutOffGivesNoOldAnswer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.assert("(p Old)")
	id, old := c.leader()
	c.isolate(id)
	if err := old.term.Confirm(t.Context()); !transport.HasCode(err, "unavailable") {
		t.Fatalf("a leader with no quorum confirmed a read: %v", err)
	}
	c.leader(id)
	revision := c.assert("(p New)")
	for range 20 {
		c.expect("(p New)", "(p New)")
	}
	_, err := once[struct{}](c, transport.ReplicaVerb(id, "query"), map[string]any{"query": "(p ?x)", "after": revision})
	same(t, "a stale read that must be newer is refused", true, transport.HasCode(err, "unavailable"))
	c.heal()
	c.agree("(p ?x)")
}

// withoutQuorum holds (p A), and only replica 1 of three is up.
func withoutQuorum(t *testing.T) *cluster {
	c := newCluster(t, 3)
	c.assert("(p A)")
	c.agree("(p ?x)")
	c.kill("2")
	c.kill("3")
	eventually(t, "the survivor stands in", func() bool {
		_, err := once[struct{}](c, "query", "(p ?x)")
		return err != nil && err.Error() == replica.ErrNoLeader.Error()
	})
	return c
}

func TestAShardWithoutAQuorumSaysSoAndCanBeRecovered(t *testing.T) {
	t.Parallel()
	c := withoutQuorum(t)
	same(t, "leader", "", c.status().Leader)
	c.expect(`{"query": "(p ?x)", "stale": true}`, "(p A)")

	c.kill("1")
	check(t, Recover(c.config("1")))
	c.start("1")
	c.assert("(p B)")
	for _, id := range []string{"2", "3"} {
		delete(c.disks, id)
		c.start(id)
	}
	c.allReady()
	c.kill("1")
	c.expect("(p ?x)", "(p A)", "(p B)")
}

func (c *cluster) neverTimeOut() {
	for _, s := range c.replicas {
		timing := s.replica.Raft().ReloadableConfig()
		timing.HeartbeatTimeout, timing.ElectionTimeout = time.Hour, time.Hour
		check(c.t, s.replica.Raft().ReloadConfig(timing))
	}
}

func TestAKilledLeaderIsReplacedWithoutATimeout(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	c.assert("(p A)")
	c.agree("(p ?x)")
	id, _ := c.leader()
	c.neverTimeOut()
	c.kill(id)
	c.assert("(p B)")
	c.expect("(p ?x)", "(p A)", "(p B)")
}

func TestClosingHandsLeadershipOver(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3)
	progress, stop := c.writers(4)
	progress()
	id, _ := c.leader()
	c.neverTimeOut()
	// With something in the leader's place on NATS, nobody takes it for dead: only a hand-over is left.
	must(c.nc.SubscribeSync("tenet.internal.shard.main.pulse"))
	check(t, c.nc.Flush())
	check(t, c.replicas[id].Close())
	c.kill(id)
	progress()
	c.exactly(stop())
}

func (c *cluster) voters() (ids []string) {
	for _, r := range c.status().Replicas {
		if r.Voter {
			ids = append(ids, r.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestReplicasAreAddedReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	progress, stop := c.writers(2)
	progress()
	c.refuses("condition", "admin.remove", `{"id": "1"}`)
	call[transport.AdminReply](c, "admin.snapshot", nil)
	c.peers = map[string]string{"1": c.peers["1"], "2": freeAddress(), "3": freeAddress()}
	c.start("2")
	c.start("3")
	c.allReady()
	same(t, "voters", []string{"1", "2", "3"}, c.voters())

	c.kill("1")
	delete(c.disks, "1")
	c.start("1")
	c.allReady()
	progress()

	call[transport.AdminReply](c, "admin.transfer", `{"id": "1"}`)
	eventually(t, "the wiped replica leads", func() bool { return c.status().Leader == "1" })
	if _, err := try[transport.AdminReply](c, "admin.remove", `{"id": "1"}`); err != nil && !transport.HasCode(err, "not-found") {
		t.Fatal(err)
	}
	eventually(t, "the removed replica stops", func() bool { return errors.Is(c.replicas["1"].Err(), replica.ErrRemoved) })
	c.kill("1")
	progress()
	same(t, "voters", []string{"2", "3"}, c.voters())
	c.exactly(stop())
}

func TestEmptyReplicasDoNotFoundAShardThatHasRun(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	c.assert("(p A)")
	c.kill("1")
	c.peers = map[string]string{"1": c.peers["1"], "2": freeAddress(), "3": freeAddress()}
	c.start("2")
	c.start("3")
	for began := time.Now(); time.Since(began) < replica.StragglerWait+time.Second; time.Sleep(10 * time.Millisecond) {
		same(t, "raft has started", false, c.replicas["2"].replica.Raft() != nil)
	}
	c.start("1")
	c.allReady()
	c.agree("(p ?x)")
	c.expect("(p ?x)", "(p A)")
}

func TestMostOfThePeersFoundANewShard(t *testing.T) {
	t.Parallel()
	c := planCluster(t, 3)
	c.start("1")
	c.start("2")
	c.assert("(p A)")
	c.start("3")
	c.allReady()
	c.agree("(p ?x)")
}

func TestASecondReplicaWithOneIDStops(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	twin := must(Start(t.Context(), Config{Name: "main", Conn: c.nc}))
	defer twin.Close()
	if err := twin.WaitReady(t.Context()); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Fatalf("the second replica gave %v", err)
	}
}

func TestAFullDiskStopsTheReplicaAndNotTheShard(t *testing.T) {
	t.Parallel()
	var full sync.Map
	c := newCluster(t, 3, func(c *Config) {
		id := c.ID
		c.FS = errorfs.Wrap(c.FS, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if _, failing := full.Load(id); failing && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
				return syscall.ENOSPC
			}
			return nil
		}))
	})
	progress, stop := c.writers(2)
	progress()
	id, _ := c.leader()
	full.Store(id, true)
	eventually(t, "the replica stops", func() bool { return c.replicas[id].Err() != nil })
	if message := c.replicas[id].Ready().Error(); !strings.Contains(message, "no space left") {
		t.Fatalf("the replica does not say why it stopped: %s", message)
	}
	progress()
	c.kill(id)
	full.Clear()
	c.start(id)
	c.exactly(stop())
}

func TestALongSettleCausesNoElection(t *testing.T) {
	t.Parallel()
	var propose gate
	const timeout = time.Second
	c := newCluster(t, 3, func(c *Config) { c.probes.beforePropose, c.ElectionTimeout = propose.pass, timeout })
	c.assert("(p A)")
	_, l := c.leader()
	propose.shut(t)
	slow := c.send("(p B)")
	propose.await(t)
	for began := time.Now(); time.Since(began) < 3*timeout; time.Sleep(50 * time.Millisecond) {
		c.expect("(p ?x)", "(p A)")
	}
	propose.release()
	check(t, slow().err)
	same(t, "term", l.term.Number(), c.status().Term)
}
