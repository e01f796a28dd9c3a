package shard

import (
	"sync/atomic"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/transport"
)

// gates gives each replica a gate of its own.
type gates map[string]*gate

func newGates() gates { return gates{"1": {}, "2": {}, "3": {}} }

// elect moves raft's leadership, whatever the services above it are doing.
func (c *cluster) elect(id string) {
	eventually(c.t, "raft elects "+id, func() bool {
		for other, s := range c.replicas {
			if r := s.replica.Raft(); other != id && r.State() == raft.Leader {
				_ = r.LeadershipTransferToServer(raft.ServerID(id), raft.ServerAddress(c.peers[id])).Error()
			}
		}
		return c.replicas[id].replica.Raft().State() == raft.Leader
	})
}

// The guard is the stamp, which the state machine checks.
func TestRaceADeposedLeadersLateEntry(t *testing.T) {
	t.Parallel()
	propose := newGates()
	c := newCluster(t, 3, func(c *Config) { c.probes.beforePropose = propose[c.ID].pass })
	id, _ := c.leader()
	propose[id].shut(t)
	late := c.send(`{"assert": ["(owner Late)"], "if_revision": 0}`)
	propose[id].await(t)

	c.elect(c.follower())
	c.leader(id)
	c.write(`{"id": "won", "assert": ["(owner Prompt)"], "if_revision": 0}`)
	c.elect(id) // Raft now takes the old writer's entry, into a term that it was not settled in.
	propose[id].release()

	same(t, "the late write's outcome is unknown", true, transport.HasCode(late().err, "unavailable"))
	c.assert("(owner Next)")
	for id := range c.peers {
		c.restart(id) // Only a store can show what the log did.
	}
	c.expect("(owner ?x)", "(owner Next)", "(owner Prompt)")
	c.agree("(owner ?x)")
}

// stalled starts a sole voter whose commits wait at the gate, and counts the entries that it has settled since.
func stalled(t *testing.T, configure ...func(*Config)) (c *cluster, disk *gate, settled func(int64)) {
	var entries atomic.Int64
	disk = &gate{}
	c = newCluster(t, 1, append(configure, disk.onSync, func(c *Config) { c.probes.beforePropose = func() { entries.Add(1) } })...)
	entries.Store(0)
	disk.shut(t)
	return c, disk, func(n int64) { eventually(t, "the writer settles", func() bool { return entries.Load() >= n }) }
}

// The guard is replies.pending.
func TestRaceARetriedIDStillInFlight(t *testing.T) {
	t.Parallel()
	c, disk, settled := stalled(t)
	const write = `{"id": "a", "assert": ["(p A)"]}`
	first := c.send(write)
	settled(1)
	second := c.send(write)
	settled(2)
	c.expect("(p ?x)")
	disk.release()
	same(t, "revisions", []uint64{1, 1, 1}, []uint64{first().Revision, second().Revision, c.status().Revision})
}

// The guards are that a snapshot is of the store and not of the standby, and standby.Restored.
func TestRaceASnapshotOnALaggingStandby(t *testing.T) {
	t.Parallel()
	standby := newGates()
	c := newCluster(t, 3, func(c *Config) { c.probes.beforeStandby = standby[c.ID].pass })
	id := c.follower()
	follower := c.replicas[id]
	holds := func(revision uint64) {
		eventually(t, "the follower's store catches up", func() bool { return follower.store.State().Revision == revision })
	}
	standby[id].shut(t)
	holds(c.assert("(p 1) (p 2)"))
	check(t, follower.replica.CutLog(t.Context(), 0))

	c.isolate(id)
	c.leader(id)
	c.write(`{"id": "missed", "retract": ["(p 1)"], "assert": ["(p 3)"]}`)
	c.assert("(p 4)")
	for other, s := range c.replicas {
		if other != id {
			eventually(t, "the others apply", func() bool { return s.store.State().Revision == 3 })
			check(t, s.replica.CutLog(t.Context(), 0))
		}
	}
	c.heal()
	holds(c.assert("(p 5)"))
	standby[id].release()
	c.agree("(p ?x)")

	c.restart(id)
	c.allReady()
	c.elect(id)
	c.expect("(p ?x)", "(p 2)", "(p 3)", "(p 4)", "(p 5)")
}

// The guard is that a new leader goes on from the stream's last event, through the store's history.
func TestRaceALeaderLostBetweenCommitAndFeed(t *testing.T) {
	t.Parallel()
	feed := newGates()
	c := newCluster(t, 3, withStreams, func(c *Config) { c.probes.beforeFeed = feed[c.ID].pass })
	c.follow("CxUniverse", c.assert("(implies (p ?x) (q ?x)) (p 1)"))
	id, _ := c.leader()
	feed[id].shut(t)
	c.write(`{"id": "2", "retract": ["(p 1)"], "assert": ["(p 2)"]}`)
	c.write(`{"id": "3", "retract": ["(p 2)"], "assert": ["(p 3)"]}`)
	c.isolate(id)
	c.leader(id)
	c.follow("CxUniverse", c.assert("(p 4)"))

	feed[id].release()
	c.heal()
	beliefs, revisions := c.follow("CxUniverse", c.assert("(p 5)"))
	same(t, "beliefs", []string{"(p 3)", "(p 4)", "(p 5)", "(q 3)", "(q 4)", "(q 5)"}, beliefs)
	same(t, "events", []uint64{1, 2, 3, 4, 5}, revisions)
}

// The guard is writer.redelivered.
func TestRaceIngestRedelivery(t *testing.T) {
	t.Parallel()
	c, disk, settled := stalled(t, withStreams)
	c.ingest("(p 1)")
	settled(1)
	stream := must(c.jetStream().Stream(t.Context(), "tenet_ingest_main"))
	for name := range stream.ConsumerNames(t.Context()).Name() {
		check(t, stream.DeleteConsumer(t.Context(), name))
	}
	settled(2) // The next consumer starts from what has committed, which is nothing.
	disk.release()
	c.ingest("(p 2)")
	c.ingested(2)
	same(t, "the next revision", 3, c.assert("(done)"))
	c.expect("(p ?x)", "(p 1)", "(p 2)")
}
