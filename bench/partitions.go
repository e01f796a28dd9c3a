//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// fleetRules have one predicate that is common, two that are local and one that is global.
	fleetRules = `
(implies (and (depends ?p ?d) (tainted ?d)) (tainted ?p))
(implies (and (installed ?h ?p) (tainted ?p)) (exposed ?h ?p))
(implies (and (installed ?h ?p) (depends ?p ?d) (unknown (installed ?h ?d))) (missing ?h ?d))
(implies (exposed ?_ ?p) (atLarge ?p))`
	packagesPerHost = 20
	// inUse is how many different packages the hosts have between them.
	inUse = 2000
	// hostsPerWrite is how many hosts one load reports.
	hostsPerWrite = 5000
)

// fleet is hosts with packages of the Debian graph.
type fleet struct {
	graph    table
	packages []string
}

func (b *bench) newFleet() (f fleet, err error) {
	if f.graph, err = readEdges(b.data.debian.path); err != nil {
		return f, err
	}
	names := map[string]bool{}
	for _, edge := range f.graph {
		names[edge[0]] = true
	}
	f.packages = slices.Sorted(maps.Keys(names))
	seeded().Shuffle(len(f.packages), func(i, j int) { f.packages[i], f.packages[j] = f.packages[j], f.packages[i] })
	f.packages = f.packages[:min(len(f.packages), inUse)]
	return f, nil
}

func hostName(i int) string { return fmt.Sprintf("host-%d.example.org", i) }

// writer is a shard or a partitioned view.
type writer func(context.Context, client.Write, client.Bulk) error

func writerOf[Reply any](load func(context.Context, client.Write, client.Bulk) (Reply, error)) writer {
	return func(ctx context.Context, w client.Write, bulk client.Bulk) error {
		_, err := load(ctx, w, bulk)
		return err
	}
}

func (f fleet) loadCommon(ctx context.Context, write writer) error {
	return write(ctx, client.Write{Text: fleetRules, Assert: []sentence.Expr{client.Fact("tainted", f.graph[0][1]), client.Fact("tainted", f.packages[0])}},
		client.Bulk{Repeatable: true, Sentences: func(yield func(sentence.Expr, error) bool) {
			for _, edge := range f.graph {
				if !yield(client.Fact("depends", edge[0], edge[1]), nil) {
					return
				}
			}
		}})
}

func (f fleet) loadHosts(ctx context.Context, write writer, from, to int) error {
	for ; from < to; from += hostsPerWrite {
		err := write(ctx, client.Write{}, client.Bulk{Repeatable: true, Sentences: func(yield func(sentence.Expr, error) bool) {
			for i := from * packagesPerHost; i < min(from+hostsPerWrite, to)*packagesPerHost; i++ {
				host := i / packagesPerHost
				if !yield(client.Fact("installed", hostName(host), f.packages[(host*7+i%packagesPerHost)%len(f.packages)]), nil) {
					return
				}
			}
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// startAlone runs shards of one replica, or a coordinator, whose heaps can be read.
func (s *site) startAlone(ctx context.Context, program string, names ...string) (all []*loopback.Process, err error) {
	s.env = []string{fmt.Sprint("GODEBUG=memprofilerate=", sampleBytes)}
	for _, name := range names {
		host := loopback.NewHost()
		args := []string{"--pprof", net.JoinHostPort(host, profilePort)}
		if raft := net.JoinHostPort(host, raftPort); program == "shard" {
			// A feed that nobody follows starts after a minute, and so would fall into one measurement and not another.
			args = append(args, "--no-streams", "--name", name, "--id", "0", "--data", filepath.Join(s.home, name), "--raft", raft, "--peers", "0="+raft)
		}
		p, err := s.startService(program, name, host, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, s.awaitReady(ctx, all...)
}

func memberNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("m", i+1))
	}
	return names
}

func leavesOf(members []string) (leaves []transport.ViewLeaf) {
	for _, member := range members {
		leaves = append(leaves, transport.ViewLeaf{Shard: member})
	}
	return leaves
}

func (s *site) createFleet(ctx context.Context, members int) (view client.View, coordinator *loopback.Process, err error) {
	started, err := s.startAlone(ctx, "coordinator", "coordinator")
	if err != nil {
		return view, nil, err
	}
	view = s.client.View("fleet")
	_, err = view.Define(ctx, transport.ViewCreateRequest{Common: "policy", Keys: placement.Keys{"installed": 1}, Shards: leavesOf(memberNames(members))})
	return view, started[0], err
}

// spent is what a process has come to hold, and to use.
type spent struct {
	// heap is what is live, but for caches, which are the store's.
	heap, caches float64
	cpu          time.Duration
}

func (s *site) spentBy(ctx context.Context, processes ...*loopback.Process) (all []spent, err error) {
	if err := s.rest(ctx); err != nil {
		return nil, err
	}
	for _, p := range processes {
		one := spent{cpu: cpuTime(p)}
		for range 2 { // What is pooled lasts for one collection.
			if one.heap, one.caches, err = liveHeap(ctx, p); err != nil {
				return nil, err
			}
		}
		all = append(all, one)
	}
	return all, nil
}

// fleetCost is that of loading the hosts, over that of the common facts.
type fleetCost struct {
	// keyed is the most that one shard spent on the hosts, and common what it held before.
	keyed  spent
	common float64
	// coordinator has its heap with a tenth of the hosts, and with all.
	coordinator [2]spent
	counts      []int
	moved       int
}

// versionsLast is longer than a shard keeps the values of its recent revisions.
const versionsLast = 12 * time.Second

// loadCommonAndWait returns when every shard has the common facts, and none of its values from before.
func (s *site) loadCommonAndWait(ctx context.Context, f fleet, write writer, reader client.Reader) error {
	if err := f.loadCommon(ctx, write); err != nil {
		return err
	}
	// A member that is slow to copy them is not waited for by their write, but by a read.
	if err := s.await(ctx, func() error { return expectCount(ctx, reader, "(installed ?h ?p)", 0) }); err != nil {
		return err
	}
	time.Sleep(versionsLast)
	return nil
}

// costOfFleet loads a plain shard if members is 0.
func (b *bench) costOfFleet(ctx context.Context, f fleet, hosts, members int) (cost fleetCost, err error) {
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startAlone(ctx, "shard", append(memberNames(members), "policy")...)
		if err != nil {
			return err
		}
		reader, write, router := s.client.Shard("policy").Reader, writerOf(s.client.Shard("policy").Load), shards[0]
		if members > 0 {
			var view client.View
			if view, router, err = s.createFleet(ctx, members); err != nil {
				return err
			}
			reader, write, shards = view.Reader, writerOf(view.Load), shards[:members]
		}
		if err := s.loadCommonAndWait(ctx, f, write, reader); err != nil {
			return err
		}
		before, err := s.spentBy(ctx, shards...)
		if err != nil {
			return err
		}
		used := make([]time.Duration, len(shards))
		for i, stage := range [][2]int{{0, hosts / 10}, {hosts / 10, hosts}} {
			began := make([]time.Duration, len(shards))
			for j, p := range shards {
				began[j] = cpuTime(p)
			}
			if err := f.loadHosts(ctx, write, stage[0], stage[1]); err != nil {
				return err
			}
			if err := s.rest(ctx); err != nil {
				return err
			}
			for j, p := range shards {
				used[j] += cpuTime(p) - began[j]
			}
			cost.counts = nil
			for _, query := range []string{"(installed ?h ?p)", "(exposed ?h ?p)", "(missing ?h ?p)", "(atLarge ?p)"} {
				page, err := reader.Within(patience).Count(ctx, parse(query)[0])
				if cost.counts = append(cost.counts, page.Total); err != nil {
					return err
				}
			}
			held, err := s.spentBy(ctx, router)
			if err != nil {
				return err
			}
			cost.coordinator[i] = held[0]
		}
		time.Sleep(versionsLast)
		after, err := s.spentBy(ctx, shards...)
		for i := range after {
			cost.keyed = spent{max(cost.keyed.heap, after[i].heap-before[i].heap), max(cost.keyed.caches, after[i].caches), max(cost.keyed.cpu, used[i])}
			cost.common = before[i].heap
		}
		if err == nil && members == 4 {
			cost.moved, err = s.addFifth(ctx, hosts)
		}
		return err
	})
	return cost, err
}

func (s *site) addFifth(ctx context.Context, hosts int) (moved int, err error) {
	if _, err := s.startAlone(ctx, "shard", "m5"); err != nil {
		return 0, err
	}
	view := s.client.View("fleet")
	if _, err := view.Update(ctx, transport.ViewUpdateRequest{Shards: leavesOf(memberNames(5))}); err != nil {
		return 0, err
	}
	if err := view.AwaitMove(ctx, nil); err != nil {
		return 0, err
	}
	// Every fact that moved was written to a member's log by the move.
	for _, member := range memberNames(5) {
		for w, err := range s.client.Shard(member).Log(ctx, transport.LogRequest{Predicate: "installed", Sample: 1}) {
			if err != nil {
				return 0, err
			}
			if w.Source != "" {
				moved += w.AddedCount
			}
		}
	}
	return moved, expectCount(ctx, view.Within(patience), "(installed ?h ?p)", hosts*packagesPerHost)
}

// partitions loads one fleet into a plain shard, and into views of more and more members.
func (b *bench) partitions(ctx context.Context) (results []result, err error) {
	f, err := b.newFleet()
	if err != nil {
		return nil, err
	}
	hosts := b.sized(50_000)
	facts := hosts * packagesPerHost
	plain, err := b.costOfFleet(ctx, f, hosts, 0)
	if err != nil {
		return nil, err
	}
	size := func(bytes float64) string { return digits(bytes/(1<<20)) + " MiB" }
	results = []result{{work: fmt.Sprintf("One shard: %s keyed facts and %s that follow from them, beside the common ones", grouped(facts), grouped(plain.counts[1]+plain.counts[2])),
		measured: size(plain.keyed.heap), baseline: "common: " + size(plain.common) + "; store's caches: " + size(plain.keyed.caches)}}
	for _, members := range []int{1, 2, 4, 8} {
		cost, err := b.costOfFleet(ctx, f, hosts, members)
		if err != nil {
			return nil, err
		}
		if !slices.Equal(cost.counts, plain.counts) {
			return nil, fmt.Errorf("wrong answer: %d members count %v, and one shard %v", members, cost.counts, plain.counts)
		}
		share, largest := target{required: 1.25 / float64(members)}, fmt.Sprintf("The largest of %d members: ", members)
		results = append(results,
			result{largest + "live heap for the keyed data", size(cost.keyed.heap), "one shard: " + size(plain.keyed.heap), cost.keyed.heap / plain.keyed.heap, share},
			timed(largest+"CPU to load it", cost.keyed.cpu, "one shard", plain.keyed.cpu, share))
		if tenth, all := cost.coordinator[0], cost.coordinator[1]; members == 4 {
			results = append(results,
				result{"Their coordinator's live heap, after counts of local and global facts", size(all.heap), "with a tenth of the hosts: " + size(tenth.heap), all.heap / tenth.heap, target{required: 1.2}},
				timed("Their coordinator's CPU to route the load", all.cpu, "one shard's to take it", plain.keyed.cpu, target{}),
				result{"Facts that move when a fifth member joins them", grouped(cost.moved), "all: " + grouped(facts), float64(cost.moved) / float64(facts), target{required: 0.25}})
		}
	}
	return results, nil
}

// keyedRequests times reads and writes that give their key, on shards of three replicas.
func (b *bench) keyedRequests(ctx context.Context) (results []result, err error) {
	f, err := b.newFleet()
	if err != nil {
		return nil, err
	}
	const hosts = 1000
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startShards(ctx, "plain", "policy", "m1", "m2")
		if err != nil {
			return err
		}
		view, coordinator, err := s.createFleet(ctx, 2)
		if err != nil {
			return err
		}
		plain, subjects := s.client.Shard("plain"), transport.Subjects{}
		for _, write := range []writer{writerOf(plain.Load), writerOf(view.Load)} {
			if err := f.loadCommon(ctx, write); err != nil {
				return err
			}
			if err := f.loadHosts(ctx, write, 0, hosts); err != nil {
				return err
			}
		}
		if err := s.rest(ctx); err != nil {
			return err
		}
		query := func(n int) sentence.Expr {
			return sentence.Literal("missing", sentence.Symbol(hostName(n%hosts)), sentence.Symbol(f.graph[0][1]))
		}
		fact := func(way string, n int) []sentence.Expr {
			return []sentence.Expr{client.Fact("installed", fmt.Sprint(way, n), f.packages[n%len(f.packages)])}
		}
		read := func(r client.Reader) func(int) error {
			return func(n int) error {
				for _, err := range r.Pages(ctx, query(n), 0) {
					return err
				}
				return nil
			}
		}
		routed := func(n int) error {
			_, err := transport.Call[client.Page](ctx, s.conns[0], subjects.View("fleet", transport.VerbQuery), transport.QueryRequest{Query: query(n)})
			return err
		}
		s.profile(ctx, "keyed-reads", slices.Concat(shards[0].replicas, shards[2].replicas, []*loopback.Process{coordinator})...)
		count := 500 * b.repeat
		if b.profiles != "" {
			count *= 4 // to last as long as they do
		}
		reads, err := alternate(count, read(plain.Reader), read(view.Reader), routed)
		if s.profiling.Wait(); err != nil {
			return err
		}
		writes, err := alternate(200*b.repeat,
			func(n int) error { _, err := plain.Assert(ctx, fact("a", n)...); return err },
			func(n int) error { _, err := view.Assert(ctx, fact("a", n)...); return err },
			func(n int) error {
				_, err := view.Load(ctx, client.Write{Assert: fact("b", n)}, client.Bulk{})
				return err
			})
		if err != nil {
			return err
		}
		for i, took := range [][]time.Duration{reads, writes} {
			work := []string{"A read", "A write"}[i] + " that gives its key, "
			results = append(results,
				timed(work+"from the Go client", took[1], "a plain shard", took[0], target{required: 1.2}),
				timed(work+"through a coordinator", took[2], "a plain shard", took[0], target{required: 2}))
		}
		return expectCount(ctx, view.Reader, "(installed ?h ?p)", hosts*packagesPerHost+2*200*b.repeat)
	})
	return results, err
}
