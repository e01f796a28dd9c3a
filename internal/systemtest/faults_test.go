//go:build linux

package systemtest

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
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
	site
	t      *testing.T
	random *rand.Rand
	conn   *nats.Conn
	client *client.Client
	load   *workload

	network                *network
	nats                   []*natsServer
	replicas, coordinators []*process
	// services must all be ready after each fault.
	services            []*process
	shardFeed, viewFeed *mirror

	// Each fault returns with its harm undone. Where a quorum is left, writes must go on meanwhile.
	// A disaster is a fault that takes long to undo, and so comes more seldom.
	faults, disasters map[string]func()
	// checks run at each audit, while the workload is held.
	checks []func()

	failovers []time.Duration
	tally
}

// subjectsOfTrial each add their own services, steps of the workload, faults and checks.
var subjectsOfTrial = []func(*trial){(*trial).harmShard, (*trial).harmNATS, (*trial).practiseRestores, (*trial).partition}

const (
	// roundsPerDisaster is how many times each ordinary fault comes for each disaster.
	roundsPerDisaster = 4
	// memoryCap is what each process of a trial may take.
	memoryCap = 768 << 20
)

// TestFaults runs each ordinary fault once, or TENET_FAULTS faults of every kind, in the order that TENET_SEED gives.
func TestFaults(t *testing.T) {
	t.Parallel()
	seed := setting(t, "TENET_SEED", rand.Uint64N(1e9))
	t.Logf("seed %d", seed)
	x := startTrial(t, seed)
	ordinary, rare := slices.Sorted(maps.Keys(x.faults)), slices.Sorted(maps.Keys(x.disasters))
	kinds := slices.Concat(slices.Repeat(ordinary, roundsPerDisaster), rare)
	if only := os.Getenv("TENET_ONLY"); only != "" {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return !regexp.MustCompile(only).MatchString(kind) })
	} else if os.Getenv("TENET_LARGE") == "true" && os.Getenv("TENET_FAULTS") == "" {
		kinds = slices.Concat(ordinary, rare)
	} else if os.Getenv("TENET_FAULTS") == "" {
		kinds = ordinary
	}
	maps.Copy(x.faults, x.disasters)

	count, done := int(setting(t, "TENET_FAULTS", uint64(len(kinds)))), map[string]int{}
	for i := range count {
		if i%len(kinds) == 0 {
			x.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		if deadline, set := t.Deadline(); set && time.Until(deadline) < patience {
			defer t.Errorf("the time ran out after %d faults", i) // The last audit comes first.
			count = i
			break
		}
		kind := kinds[i%len(kinds)]
		t.Logf("%s fault %d: %s", time.Now().Format("15:04:05.000"), i+1, kind)
		x.faults[kind]()
		x.awaitRecovery()
		done[kind]++
	}
	x.quietly(func() {})
	t.Logf("%d faults in %v: %v", count, time.Since(x.load.began).Round(time.Second), done)
	x.report()
}

func setting(t *testing.T, variable string, fallback uint64) uint64 {
	value, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), strconv.FormatUint(fallback, 10)), 10, 64)
	check(t, err)
	return value
}

func startTrial(t *testing.T, seed uint64) *trial {
	s, servers := startNATS(t, chartsNATS)
	s.env = []string{"GOMEMLIMIT=" + strconv.Itoa(memoryCap*9/10)}
	hosts := []string{loopback.NewHost(), loopback.NewHost(), loopback.NewHost()}
	x := &trial{site: s, t: t, random: rand.New(rand.NewPCG(seed, seed)), nats: servers, network: startNetwork(t, hosts)}
	x.faults, x.disasters = map[string]func(){}, map[string]func(){}
	x.replicas = s.shardAt("main", hosts, proxyPort)
	x.coordinators = []*process{s.coordinator("coordinator-0"), s.coordinator("coordinator-1")}
	x.services = slices.Concat(s.shard("side", 1), x.replicas, x.coordinators)
	awaitReady(x.services...)

	x.conn, x.client = s.connect()
	state(t, x.client.Shard("main"), mainRules)
	state(t, x.client.Shard("side"), sideRules)
	_, err := x.client.View("all").Create(t.Context(), []string{"reach", "hop"}, transport.ViewLeaf{Shard: "main"}, transport.ViewLeaf{Shard: "side"})
	check(t, err)
	x.shardFeed, x.viewFeed = startMirror(t, x.client.Shard("main").Reader), startMirror(t, x.client.View("all").Reader)
	x.checks, x.uncounted = []func(){x.checkHistory, x.checkBeliefs}, 1
	x.load = startWorkload(t, s, seed)
	for _, add := range subjectsOfTrial {
		add(x)
	}
	x.awaitRecovery()
	return x
}

func (x *trial) harmShard() {
	maps.Copy(x.faults, map[string]func(){
		"kill the leader":        x.killLeader,
		"kill a follower":        func() { x.restart(x.replicas[x.follower()], syscall.SIGKILL) },
		"kill every replica":     x.killAll,
		"pause the leader":       func() { x.pause(x.replicas[x.leader()]) },
		"pause a follower":       func() { x.pause(x.replicas[x.follower()]) },
		"isolate the leader":     x.isolateLeader,
		"cut one link":           x.cutLink,
		"empty a replica's disk": x.replaceDisk,
		"kill a coordinator":     func() { x.restart(x.pick(x.coordinators), syscall.SIGKILL) },
		"restart one at a time":  x.roll,
	})
}

func (x *trial) awaitServices() {
	all := slices.Clone(x.services)
	for _, server := range x.nats {
		server.await(monitorPort, "/healthz")
		all = append(all, server.process)
	}
	awaitReady(x.services...)
	for _, p := range all {
		peak := p.peakMemory()
		if x.peak = max(x.peak, peak); peak > memoryCap {
			x.t.Fatalf("%s has taken %d MiB", p.Name, peak>>20)
		}
	}
}

func (x *trial) awaitRecovery() {
	x.awaitServices()
	x.load.awaitProgress("after the fault")
}

func (x *trial) replaceDisk() {
	p := x.pick(x.replicas)
	lose(p)
	x.load.awaitProgress("without " + p.Name)
	p.start()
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
	x.uncounted++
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
