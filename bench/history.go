//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	historyWrites = 100_000
	// rareWrites of them state a fact of a predicate of their own, from which rareRule derives another.
	rareWrites = 100
	rareRule   = "(implies (flagged ?s) (reviewed ?s))\n"
)

// historyCost sets small writes beside those of the last release.
func (b *bench) historyCost(ctx context.Context) (results []result, err error) {
	const work = "One-fact writes from 64 clients to three replicas"
	want := target{required: 0.9, atLeast: true}
	if b.released == "" {
		return []result{{work, "", "the release: not run", math.NaN(), want}}, nil
	}
	err = b.onSite(ctx, func(s *site) error {
		var crowds []*crowd
		for i, bin := range []string{b.bin, b.released} {
			built := *b
			built.bin, s.bench = bin, &built
			shards, err := s.startShards(ctx, node("build", i))
			if err != nil {
				return err
			}
			c, err := s.gather(ctx, shards[0])
			if err != nil {
				return err
			}
			crowds = append(crowds, c)
		}
		tallies, err := s.inBursts(ctx, 5*b.repeat, crowds[:1], crowds[1:])
		if err != nil {
			return err
		}
		cost, total := tallies[0].cost(crowds[0].group, s.server)
		baseCost, baseTotal := tallies[1].cost(crowds[1].group, s.server)
		results = []result{
			{work, perSecond(tallies[0].rate()), "the release: " + perSecond(tallies[1].rate()), tallies[0].against(tallies[1]), want},
			{"The same: CPU a write", cost, "the release: " + baseCost, float64(total) / float64(baseTotal), target{}},
		}
		return crowds[0].check(ctx)
	})
	return results, err
}

// A chronicle is a shard that was loaded with a closure at revision 1, and has had many small writes since.
type chronicle struct {
	*site
	group  group
	shard  client.Shard
	load   time.Duration
	writes int
	newest uint64
}

func (b *bench) history(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		c, err := s.chronicle(ctx)
		if err != nil {
			return err
		}
		s.profile(ctx, "history", c.group.replicas...)
		for _, measure := range []func(context.Context) ([]result, error){c.moments, c.filtered, c.disk} {
			measured, err := measure(ctx)
			if err != nil {
				return err
			}
			results = append(results, measured...)
		}
		return nil
	})
	return results, err
}

func (s *site) chronicle(ctx context.Context) (*chronicle, error) {
	shards, err := s.startShards(ctx, "main")
	if err != nil {
		return nil, err
	}
	c := &chronicle{site: s, group: shards[0], shard: s.client.Shard("main"), writes: max(s.sized(historyWrites)/rareWrites, 3) * rareWrites}
	loaded, err := s.load(ctx, c.group, s.data.debian.closureJob())
	if err != nil {
		return nil, err
	}
	rules, err := c.shard.Write(ctx, client.Write{Text: smallRule + rareRule})
	if err != nil {
		return nil, err
	}
	c.load, c.newest = loaded.wall, rules.Revision+uint64(c.writes)
	var written atomic.Int64
	var writing errgroup.Group
	for range writers {
		writing.Go(func() (err error) {
			for n := int(written.Add(1)); n <= c.writes && err == nil; n = int(written.Add(1)) {
				fact := smallFact(n)
				if n%(c.writes/rareWrites) == 0 {
					fact = sentence.Literal("flagged", fact.Items()[1])
				}
				_, err = c.shard.Write(ctx, client.Write{Assert: []sentence.Expr{fact}, Source: "monitor", Author: "scanner"})
			}
			return err
		})
	}
	if err := writing.Wait(); err != nil {
		return nil, err
	}
	if err := awaitFeed(ctx, c.shard, c.newest); err != nil {
		return nil, err
	}
	time.Sleep(15 * time.Second) // A leader keeps its latest values in memory for less than this.
	return c, s.rest(ctx)
}

// medianOf times some work several times. Each is told its turn, so that it can ask for what no cache holds.
func (c *chronicle) medianOf(work func(turn uint64) error) (time.Duration, error) {
	var took []time.Duration
	for turn := range uint64(c.repeat) {
		began := time.Now()
		if err := work(turn); err != nil {
			return 0, err
		}
		took = append(took, time.Since(began))
	}
	return median(took), nil
}

func momentOf(revision uint64) transport.Moment {
	return transport.MomentOf(transport.Position{Revision: revision})
}

func (c *chronicle) moments(ctx context.Context) (results []result, err error) {
	at := func(revision uint64) error {
		stated := max(int(revision)-2, 0) // After the load and the rules, each revision states one fact.
		return expectCount(ctx, c.shard.At(momentOf(revision)).Reader, "(or (impacted ?s) (reviewed ?s))", stated)
	}
	recent, err := c.medianOf(func(turn uint64) error {
		return expectCount(ctx, c.shard.At(momentOf(c.newest-100-turn)).Reader, "(impacted host1)", 1)
	})
	if err != nil {
		return nil, err
	}
	oldest, err := c.medianOf(func(turn uint64) error { return at(1 + turn) })
	if err != nil {
		return nil, err
	}
	const baseline = "`tenet load` of the closure"
	return []result{
		timed(fmt.Sprintf("A query 100 revisions back, on the Debian closure after %s small writes", grouped(c.writes)), recent, baseline, c.load, target{required: 0.01}),
		timed("A query at the oldest revision", oldest, baseline, c.load, target{required: 2}),
	}, at(c.newest - 100)
}

func (c *chronicle) filtered(ctx context.Context) ([]result, error) {
	history := func(query string, want int) func(uint64) error {
		return func(turn uint64) error {
			request := transport.HistoryRequest{Query: parse(query)[0], Since: momentOf(turn % 3), Paging: transport.Paging{Limit: rareWrites}}
			for page, err := range c.shard.Within(5*time.Minute).History(ctx, request) {
				if err != nil {
					return err
				}
				return expect("the spans of "+query, page.Total, want)
			}
			return nil
		}
	}
	log := func(predicate string, want int) func(uint64) error {
		return func(uint64) error {
			count := 0
			for _, err := range c.shard.Log(ctx, transport.LogRequest{Predicate: predicate, Since: "2"}) {
				if err != nil {
					return err
				}
				count++
			}
			return expect("the writes in the log", count, want)
		}
	}
	var took [4]time.Duration
	for i, work := range []func(uint64) error{
		history("(reviewed ?s)", rareWrites), history("(impacted ?s)", c.writes-rareWrites), log("flagged", rareWrites), log("", c.writes),
	} {
		var err error
		if took[i], err = c.medianOf(work); err != nil {
			return nil, err
		}
	}
	return []result{
		timed("`history` of a predicate that 100 of those writes bear on", took[0], "of one that all the rest do", took[1], target{required: 0.02}),
		timed("`log` filtered to it", took[2], "the whole log", took[3], target{required: 0.02}),
	}, nil
}

// disk weighs a replica's tables with the history and without. A forget writes them anew, even one that gives up nothing.
func (c *chronicle) disk(ctx context.Context) ([]result, error) {
	var sizes [2]int64
	for i, before := range []transport.Moment{"2", "now"} {
		reply, err := c.shard.Forget(ctx, before)
		if err == nil {
			err = expect("the replicas that have not erased", len(reply.Pending), 0)
		}
		if err != nil {
			return nil, err
		}
		tables, _ := filepath.Glob(filepath.Join(c.home, c.group.replicas[0].Name, "*.sst")) // The pattern is sound.
		for _, table := range tables {
			info, err := os.Stat(table)
			if err != nil {
				return nil, err
			}
			sizes[i] += info.Size()
		}
	}
	each := float64(sizes[0]-sizes[1]) / float64(c.writes)
	return []result{{"Disk for a one-fact write's history", digits(each) + " bytes", "", each, target{required: 200, unit: "bytes"}}}, nil
}
