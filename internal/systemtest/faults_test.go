//go:build linux

package systemtest

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/transport"
)

// trial is a cluster under load, and the means to harm it.
type trial struct {
	t      *testing.T
	random *rand.Rand
	conn   *nats.Conn
	client *client.Client
	load   *workload

	network                      *network
	nats, replicas, coordinators []*process
	failovers                    []time.Duration
}

// Each fault returns with its harm undone. Where a quorum is left, writes must go on meanwhile.
var faults = map[string]func(*trial){
	"kill the leader":       (*trial).killLeader,
	"kill a follower":       func(x *trial) { x.restart(x.replicas[x.follower()], syscall.SIGKILL) },
	"kill every replica":    (*trial).killAll,
	"pause the leader":      func(x *trial) { x.pause(x.replicas[x.leader()]) },
	"pause a follower":      func(x *trial) { x.pause(x.replicas[x.follower()]) },
	"isolate the leader":    (*trial).isolateLeader,
	"cut one link":          (*trial).cutLink,
	"kill a NATS server":    func(x *trial) { x.restart(x.pick(x.nats), syscall.SIGKILL) },
	"kill a coordinator":    func(x *trial) { x.restart(x.pick(x.coordinators), syscall.SIGKILL) },
	"restart one at a time": (*trial).roll,
}

// TestFaults runs each kind of fault once, or TENET_FAULTS faults in all, in the order that TENET_SEED gives.
func TestFaults(t *testing.T) {
	count, seed := setting(t, "TENET_FAULTS", uint64(len(faults))), setting(t, "TENET_SEED", rand.Uint64N(1e9))
	t.Logf("seed %d", seed)
	x := startTrial(t, seed)

	kinds, done := slices.Sorted(maps.Keys(faults)), map[string]int{}
	for i := range int(count) {
		if i%len(kinds) == 0 {
			x.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind := kinds[i%len(kinds)]
		t.Logf("%s fault %d: %s", time.Now().Format("15:04:05.000"), i+1, kind)
		faults[kind](x)
		x.awaitRecovery()
		done[kind]++
	}
	x.load.finish()
	t.Logf("%d faults in %v: %v", count, time.Since(x.load.began).Round(time.Second), done)
	if len(x.failovers) > 0 {
		t.Logf("from killing the leader to the next acknowledged write: median %v, longest %v, of %d",
			median(x.failovers).Round(time.Millisecond), slices.Max(x.failovers).Round(time.Millisecond), len(x.failovers))
	}
	x.verify()
}

func setting(t *testing.T, variable string, fallback uint64) uint64 {
	value, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), strconv.FormatUint(fallback, 10)), 10, 64)
	check(t, err)
	return value
}

func startTrial(t *testing.T, seed uint64) *trial {
	s, servers := startNATS(t)
	hosts := []string{loopback.NewHost(), loopback.NewHost(), loopback.NewHost()}
	x := &trial{t: t, random: rand.New(rand.NewPCG(seed, seed)), nats: servers, network: startNetwork(t, hosts)}
	x.replicas = s.shardAt("main", hosts, proxyPort)
	x.coordinators = []*process{s.coordinator("coordinator-0"), s.coordinator("coordinator-1")}
	awaitReady(slices.Concat(s.shard("side", 1), x.replicas, x.coordinators)...)

	x.conn, x.client = s.connect()
	state(t, x.client.Shard("main"), mainRules)
	state(t, x.client.Shard("side"), sideRules)
	_, err := x.client.View("all").Create(t.Context(), []string{"reach"}, transport.ViewLeaf{Shard: "main"}, transport.ViewLeaf{Shard: "side"})
	check(t, err)
	x.load = startWorkload(t, s, seed)
	x.awaitRecovery()
	return x
}

func (x *trial) awaitRecovery() {
	for _, server := range x.nats {
		server.await(monitorPort, "/healthz")
	}
	awaitReady(slices.Concat(x.replicas, x.coordinators)...)
	x.load.awaitProgress("after the fault")
}

func (x *trial) leader() int { return leaderOf(x.t, x.client.Shard("main")) }

func (x *trial) follower() int { return (x.leader() + 1 + x.random.IntN(2)) % 3 }

func (x *trial) pick(among []*process) *process { return among[x.random.IntN(len(among))] }

func (x *trial) restart(p *process, signal syscall.Signal) {
	p.stop(signal)
	x.load.awaitProgress("without " + p.Name)
	p.start()
}

func (x *trial) killLeader() {
	leader := x.replicas[x.leader()]
	x.failovers = append(x.failovers, failover(x.t, x.conn, leader))
	x.load.awaitProgress("without " + leader.Name)
	leader.start()
}

func (x *trial) killAll() {
	for _, p := range x.replicas {
		p.signal(syscall.SIGKILL)
	}
	for _, p := range x.replicas {
		p.stop(syscall.SIGKILL)
		p.start()
	}
}

func (x *trial) pause(p *process) {
	p.signal(syscall.SIGSTOP)
	x.load.awaitProgress("while " + p.Name + " is paused")
	p.signal(syscall.SIGCONT)
}

// isolateLeader leaves it its connection to NATS, so that it goes on receiving requests.
func (x *trial) isolateLeader() {
	old := x.leader()
	x.network.cut(old, (old+1)%3)
	x.network.cut(old, (old+2)%3)
	x.load.awaitProgress("while the leader is isolated")
	if x.leader() == old {
		x.t.Fatal("an isolated replica still leads")
	}
	x.network.heal()
}

func (x *trial) cutLink() {
	x.network.cut(x.leader(), x.follower())
	for range 3 {
		x.load.awaitProgress("while a link is cut")
	}
	x.network.heal()
}

// roll restarts the replicas as a StatefulSet does. A snapshot comes first, so that later starts begin from one.
func (x *trial) roll() {
	eventually(x.t, "a snapshot", func() error {
		_, err := transport.Call[transport.AdminReply](x.t.Context(), x.conn, subjects.Shard("main", transport.VerbSnapshot), nil)
		return err
	})
	for _, p := range x.replicas {
		p.stop(syscall.SIGTERM)
		if !p.Cmd.ProcessState.Success() {
			x.t.Errorf("%s did not stop cleanly: %v", p.Name, p.Cmd.ProcessState)
		}
		p.start()
		awaitReady(p)
	}
}
