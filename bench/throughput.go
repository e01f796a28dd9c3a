//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
)

const writers = 64

// A crowd is the clients of one group, each with a connection, that write one new fact after another.
type crowd struct {
	group
	clients []client.Shard
	written atomic.Int64
}

// A tally is the writes that some bursts made, and the CPU time that each process spent on them.
type tally struct {
	rates  []float64
	writes int
	cpu    map[*loopback.Process]time.Duration
}

func (t tally) rate() float64 { return median(t.rates) }

// against compares each burst with its neighbour in time, since a machine's speed drifts.
func (t tally) against(base tally) float64 {
	ratios := make([]float64, len(t.rates))
	for i, rate := range t.rates {
		ratios[i] = rate / base.rates[i]
	}
	return median(ratios)
}

func (t tally) perWrite(p *loopback.Process) time.Duration { return t.cpu[p] / time.Duration(t.writes) }

// cost is the CPU time of a write over a group's replicas, of which the busiest leads.
func (t tally) cost(g group, server *loopback.Process) (text string, total time.Duration) {
	var each []time.Duration
	for _, p := range g.replicas {
		each, total = append(each, t.perWrite(p)), total+t.perWrite(p)
	}
	return fmt.Sprintf("leader %s, follower %s, NATS %s", duration(slices.Max(each)), duration(slices.Min(each)), duration(t.perWrite(server))),
		total + t.perWrite(server)
}

func (s *site) gather(ctx context.Context, g group) (*crowd, error) {
	c := &crowd{group: g}
	for range writers {
		connected, err := s.connect()
		if err != nil {
			return nil, err
		}
		c.clients = append(c.clients, connected.Shard(g.name))
	}
	_, err := c.clients[0].Write(ctx, client.Write{Text: smallRule})
	return c, err
}

// check finds what follows from every write that was acknowledged.
func (c *crowd) check(ctx context.Context) error {
	return expectCount(ctx, c.clients[0].Reader, "(impacted ?s)", int(c.written.Load()))
}

// burst has the crowds write at once, and counts their writes.
func burst(ctx context.Context, length time.Duration, crowds ...*crowd) (int, error) {
	running, ctx := errgroup.WithContext(ctx)
	var writes atomic.Int64
	began := time.Now()
	for _, c := range crowds {
		for _, shard := range c.clients {
			running.Go(func() error {
				for time.Since(began) < length {
					if _, err := shard.Assert(ctx, smallFact(int(c.written.Add(1)))); err != nil {
						return err
					}
					writes.Add(1)
				}
				return nil
			})
		}
	}
	err := running.Wait()
	return int(writes.Load()), err
}

// inBursts has each team of crowds write for a second in turn.
func (s *site) inBursts(ctx context.Context, rounds int, teams ...[]*crowd) ([]tally, error) {
	tallies := make([]tally, len(teams))
	for i := range tallies {
		tallies[i].cpu = map[*loopback.Process]time.Duration{}
	}
	for range rounds {
		for i, team := range teams {
			t := &tallies[i]
			for _, p := range s.processes {
				t.cpu[p] -= cpuTime(p)
			}
			began := time.Now()
			writes, err := burst(ctx, time.Second, team...)
			if err != nil {
				return nil, err
			}
			t.rates, t.writes = append(t.rates, float64(writes)/time.Since(began).Seconds()), t.writes+writes
			if err := s.rest(ctx); err != nil {
				return nil, err
			}
			for _, p := range s.processes {
				t.cpu[p] += cpuTime(p)
			}
		}
	}
	return tallies, nil
}

func perSecond(rate float64) string { return digits(rate) + "/s" }

func (b *bench) writes(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startShards(ctx, "main")
		if err != nil {
			return err
		}
		baseline, err := s.startNoOp(ctx)
		if err != nil {
			return err
		}
		tenet, err := s.gather(ctx, shards[0])
		if err != nil {
			return err
		}
		idle, err := s.gather(ctx, baseline)
		if err != nil {
			return err
		}
		if b.profiles != "" {
			s.profile(ctx, "writes", tenet.replicas...)
			if _, err := burst(ctx, profileSeconds*time.Second, tenet); err != nil {
				return err
			}
		}
		tallies, err := s.inBursts(ctx, 5*b.repeat, []*crowd{tenet}, []*crowd{idle})
		if err != nil {
			return err
		}
		rate, baseRate := tallies[0].rate(), tallies[1].rate()
		cost, total := tallies[0].cost(tenet.group, s.server)
		baseCost, baseTotal := tallies[1].cost(baseline, s.server)
		results = []result{
			{
				"One-fact writes, three replicas, fsync on, 64 clients", perSecond(rate), "no-op state machine: " + perSecond(baseRate),
				tallies[0].against(tallies[1]), target{required: 0.9, aim: 2, atLeast: true},
			},
			{"The same: CPU a write", cost, "no-op: " + baseCost, float64(total) / float64(baseTotal), target{}},
		}
		return tenet.check(ctx)
	})
	return results, err
}

func (b *bench) shards(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startShards(ctx, "a", "b", "c", "d")
		if err != nil {
			return err
		}
		crowds := make([]*crowd, len(shards))
		for i, g := range shards {
			if crowds[i], err = s.gather(ctx, g); err != nil {
				return err
			}
		}
		tallies, err := s.inBursts(ctx, b.repeat, crowds[:1], crowds[:2], crowds)
		if err != nil {
			return err
		}
		for i, count := range []int{2, 4} {
			work := fmt.Sprintf("One-fact writes to %d shards on this machine, 64 clients each", count)
			rate, one := tallies[i+1].rate(), tallies[0].rate()
			results = append(results, result{work, perSecond(rate), "one shard: " + perSecond(one), rate / one, target{}})
		}
		for _, c := range crowds {
			if err := c.check(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	return results, err
}

func (b *bench) tracing(ctx context.Context) ([]result, error) {
	const ratioKey, plainKey = "TracingCost traced/plain", "TracingCost plain-writes/s"
	found, err := b.goBenchmarks(ctx, "internal/systemtest", "^BenchmarkTracingCost$", fmt.Sprint(10*b.repeat, "x"), 1, ratioKey, plainKey)
	if err != nil {
		return nil, err
	}
	ratio, plain := found[ratioKey][0], found[plainKey][0]
	return []result{{"One-fact writes with traces exported", perSecond(ratio * plain), "without: " + perSecond(plain), ratio, target{required: 0.95, atLeast: true}}}, nil
}
