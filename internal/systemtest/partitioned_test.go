//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const fleetRules = `
(implies (and (installed ?h ?p) (bad ?p)) (exposed ?h ?p))
(implies (exposed ?_ ?p) (atLarge ?p))
(bad xz)`

func leavesOf(members ...string) (leaves []transport.ViewLeaf) {
	for _, member := range members {
		leaves = append(leaves, transport.ViewLeaf{Shard: member})
	}
	return leaves
}

func createFleet(t *testing.T, c *client.Client, members ...string) client.View {
	fleet := c.View("fleet")
	_, err := fleet.Define(t.Context(), transport.ViewCreateRequest{Common: "policy", Keys: placement.Keys{"installed": 1}, Shards: leavesOf(members...)})
	check(t, err)
	_, err = fleet.Write(t.Context(), client.Write{Text: fleetRules})
	check(t, err)
	return fleet
}

// partition keeps one version of each host in a partitioned view, so that a fact which is lost, doubled or left behind shows.
func (x *trial) partition() {
	const hosts = 60
	shards := slices.Concat(x.shard("policy", 1), x.shard("m1", 1), x.shard("m2", 1))
	x.services = append(x.services, shards...)
	awaitReady(shards...)
	fleet := createFleet(x.t, x.client, "m1", "m2")
	var versions [hosts]atomic.Int64
	fact := func(host int) sentence.Expr { return parse("(installed h%d v%d)", host, versions[host].Load()) }
	for host := range hosts {
		_, err := fleet.Assert(x.t.Context(), fact(host), parse("(installed h%d xz)", host))
		check(x.t, err)
	}
	x.load.repeat(&x.load.requests, 50*time.Millisecond, func(n int) {
		w := client.Write{ID: fmt.Sprint("fleet-", n)}
		for _, host := range []int{n % hosts, (n + 1 + n%7) % hosts}[:1+n%2] {
			w.Retract = append(w.Retract, fact(host))
			versions[host].Add(1)
			w.Assert = append(w.Assert, fact(host))
		}
		x.load.persist(func(ctx context.Context) error {
			reply, err := fleet.Write(ctx, w)
			if err == nil && reply.Absent > 0 {
				x.t.Errorf("the view had lost one of %s", w.Retract)
			}
			return err
		})
	})
	x.checks = append(x.checks, func() {
		var want []string
		for host := range hosts {
			want = append(want, fact(host).String(), fmt.Sprintf("(installed h%d xz)", host))
		}
		slices.Sort(want)
		for query, want := range map[string][]string{"(installed ?h ?p)": want, "(atLarge ?p)": {"(atLarge xz)"}} {
			var got []string
			eventually(x.t, "a read of the partitioned view", func() (err error) {
				got, err = answers(x.t.Context(), fleet.Reader, query)
				return err
			})
			if slices.Sort(got); !slices.Equal(got, want) {
				x.t.Errorf("the partitioned view answers %v, want %v", got, want)
			}
		}
	})
	moves := 0
	x.faults["move slots, and kill a process"] = func() {
		members := [][]string{{"m2"}, {"m1", "m2"}, {"m1"}, {"m1", "m2"}}[moves%4]
		moves++
		victim, moved := x.pick(slices.Concat(shards, x.coordinators)), make(chan struct{})
		go func() {
			defer close(moved)
			x.load.persist(func(context.Context) error {
				_, err := fleet.Update(x.t.Context(), transport.ViewUpdateRequest{Shards: leavesOf(members...)})
				return err
			})
		}()
		time.Sleep(time.Duration(x.random.IntN(150)) * time.Millisecond) // A move takes about that long.
		victim.stop(syscall.SIGKILL)
		victim.start()
		<-moved
		x.load.persist(func(ctx context.Context) error { return fleet.AwaitMove(ctx, nil) })
	}
}

// Each process has 1 GiB, and is killed if it takes more.
func TestLargeFleetFitsFourMembersAndNotOneShard(t *testing.T) {
	if os.Getenv("TENET_LARGE") != "true" {
		t.Skip("it takes minutes: set TENET_LARGE=true")
	}
	const hostsPerWrite, perHost = 25_000, 10
	c := startCapped(t, 1024, 1)
	state(t, c.shard, fleetRules)
	batch := func(n int) client.Bulk {
		return client.Bulk{Repeatable: true, Sentences: numbered(hostsPerWrite*perHost, func(i int) sentence.Expr {
			host := n*hostsPerWrite + i/perHost
			if i%perHost == 0 {
				return client.Fact("installed", fmt.Sprintf("host-%d.example.org", host), "xz")
			}
			return client.Fact("installed", fmt.Sprintf("host-%d.example.org", host), fmt.Sprintf("sha256:%032x%032x", host, i%perHost))
		})}
	}
	writes := 0
	for ; ; writes++ {
		if _, err := c.shard.Load(t.Context(), client.Write{}, batch(writes)); err != nil {
			expectLimit(t, err, "memory")
			break
		}
	}
	t.Logf("one shard took %d facts, and refused more", writes*hostsPerWrite*perHost)
	writes += 1 + writes/2
	c.replicas[0].stop(syscall.SIGKILL)
	c.replicas = nil

	services := []*process{c.site.coordinator("coordinator")}
	members := []string{"m1", "m2", "m3", "m4"}
	for _, name := range append(members, "policy") {
		services = append(services, c.site.shard(name, 1)...)
	}
	for _, p := range services {
		c.guard(p)
	}
	awaitReady(services...)
	_, patient := c.site.connect()
	fleet := createFleet(t, patient, members...)
	for n := range writes {
		_, err := fleet.Load(t.Context(), client.Write{}, batch(n))
		check(t, err)
	}
	t.Logf("four members took %d", writes*hostsPerWrite*perHost)
	reader := fleet.Within(4 * time.Minute)
	c.expectCount(reader, "(installed ?h ?p)", writes*hostsPerWrite*perHost)
	c.expectCount(reader, "(exposed ?h xz)", writes*hostsPerWrite)
	expectAnswers(t, reader, "(exposed host-7.example.org ?p)", "(exposed host-7.example.org xz)")
	expectAnswers(t, reader, "(atLarge ?p)", "(atLarge xz)")
	for _, p := range services {
		if !p.Running() {
			t.Errorf("%s has ended: %v", p.Name, p.Cmd.ProcessState)
		}
	}
}
