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
)

const (
	writers   = 64
	burstTime = time.Second
)

// A crowd is the clients of one group, each with a connection, that write one new fact after another.
type crowd struct {
	group
	clients []client.Shard
	written atomic.Int64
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

// burst has the crowds write at once, and returns their writes a second.
func burst(ctx context.Context, crowds ...*crowd) (float64, error) {
	running, ctx := errgroup.WithContext(ctx)
	var writes atomic.Int64
	began := time.Now()
	for _, c := range crowds {
		for _, shard := range c.clients {
			running.Go(func() error {
				for time.Since(began) < burstTime {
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
	return float64(writes.Load()) / time.Since(began).Seconds(), err
}

// rates has each team of crowds burst in turn, and returns the median rate of each.
func (s *site) rates(ctx context.Context, rounds int, teams ...[]*crowd) ([]float64, error) {
	samples, medians := make([][]float64, len(teams)), make([]float64, len(teams))
	for range rounds {
		for i, team := range teams {
			rate, err := burst(ctx, team...)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], rate)
			medians[i] = median(samples[i])
			if err := s.rest(ctx); err != nil {
				return nil, err
			}
		}
	}
	return medians, nil
}

// cost spells the CPU time of a write on the busiest replica, which leads, and on the idlest.
func (c *crowd) cost() (text string, total time.Duration) {
	var each []time.Duration
	for _, p := range c.replicas {
		each = append(each, cpuTime(p)/time.Duration(c.written.Load()))
	}
	return fmt.Sprintf("leader %s, follower %s", duration(slices.Max(each)), duration(slices.Min(each))), cpuTime(c.replicas...) / time.Duration(c.written.Load())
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
		s.profile(ctx, "writes", tenet.replicas...)
		rates, err := s.rates(ctx, 2*b.repeat+1, []*crowd{tenet}, []*crowd{idle})
		if err != nil {
			return err
		}
		cost, total := tenet.cost()
		baseCost, baseTotal := idle.cost()
		relayed := cpuTime(s.server) / time.Duration(tenet.written.Load()+idle.written.Load())
		results = []result{
			{
				"One-fact writes, three replicas, fsync on, 64 clients", perSecond(rates[0]), "no-op state machine: " + perSecond(rates[1]),
				rates[0] / rates[1], target{required: 0.9, aim: 2, atLeast: true},
			},
			{"The same: CPU a write, beside " + duration(relayed) + " in NATS", cost, "no-op: " + baseCost, float64(total) / float64(baseTotal), target{}},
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
		rates, err := s.rates(ctx, b.repeat, crowds[:1], crowds[:2], crowds)
		if err != nil {
			return err
		}
		for i, count := range []int{2, 4} {
			work := fmt.Sprintf("One-fact writes to %d shards on this machine, 64 clients each", count)
			results = append(results, result{work, perSecond(rates[i+1]), "one shard: " + perSecond(rates[0]), rates[i+1] / rates[0], target{}})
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
