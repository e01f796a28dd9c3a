//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/transport"
)

// load runs `tenet load`, and checks the shard's answer afterwards.
func (s *site) load(ctx context.Context, g group, j job) (usage, error) {
	sources, err := s.sources(j)
	if err != nil {
		return usage{}, err
	}
	_, u, err := execute(ctx, filepath.Join(s.bin, "tenet"), append([]string{"load", "--server", s.url, "--shard", g.name}, sources...)...)
	if err != nil {
		return u, err
	}
	if err := expectCount(ctx, s.client.Shard(g.name).Reader, j.goal, j.want); err != nil {
		return u, err
	}
	return u, s.rest(ctx)
}

// restart kills every replica, starts them again, and times the first fresh read of a closure.
// If cold, they have no checkpoint, as after an upgrade.
func (s *site) restart(ctx context.Context, g group, j job, cold bool) (time.Duration, error) {
	if err := s.rest(ctx); err != nil {
		return 0, err
	}
	s.profiling.Wait()
	work := "restart"
	for _, p := range g.replicas {
		if <-p.Stop(syscall.SIGKILL); cold {
			work = "cold-restart"
			if err := os.RemoveAll(filepath.Join(s.home, p.Name, versions.CheckpointFile)); err != nil {
				return 0, err
			}
		}
	}
	began := time.Now()
	for _, p := range g.replicas {
		if err := p.Start(); err != nil {
			return 0, err
		}
	}
	s.profile(ctx, work, g.replicas...)
	// A refused read would back off for longer than this does.
	err := s.await(ctx, func() error {
		_, err := transport.Call[transport.QueryReply](ctx, s.conns[0], transport.Subjects{}.Shard(g.name, transport.VerbQuery), []byte("(path none ?b)"))
		return err
	})
	if err != nil {
		return 0, err
	}
	took := time.Since(began)
	return took, expectCount(ctx, s.client.Shard(g.name).Reader, j.goal, j.want)
}

// loadTimes are the medians of `tenet run`, of `tenet load` into a new shard, and of that shard's restarts.
type loadTimes struct{ run, load, restart, coldRestart time.Duration }

func (b *bench) timeLoad(ctx context.Context, g graphFile) (loadTimes, error) {
	j := g.closureJob()
	restarts := map[bool][]time.Duration{}
	used, err := b.inTurns(b.tenetRun(ctx, j), func() (u usage, err error) {
		err = b.onSite(ctx, func(s *site) error {
			shards, err := s.startShards(ctx, "main")
			if err != nil {
				return err
			}
			s.profile(ctx, "load", shards[0].replicas...)
			if u, err = s.load(ctx, shards[0], j); err != nil {
				return err
			}
			for _, cold := range []bool{false, true} {
				took, err := s.restart(ctx, shards[0], j, cold)
				if err != nil {
					return err
				}
				restarts[cold] = append(restarts[cold], took)
			}
			return nil
		})
		return u, err
	})
	if err != nil {
		return loadTimes{}, err
	}
	return loadTimes{used[0].wall, used[1].wall, median(restarts[false]), median(restarts[true])}, nil
}

func (t loadTimes) results(of string) []result {
	return []result{
		timed("`tenet load` of "+of+" into three replicas", t.load, "`tenet run`", t.run, target{required: 3, aim: 1.5}),
		timed("Restart of all three, until a fresh read", t.restart, "that load", t.load, target{required: 1.5, aim: 0.3}),
		timed("The same with no checkpoint, as after an upgrade", t.coldRestart, "that load", t.load, target{required: 1.5}),
	}
}

func (b *bench) loadAndRestart(ctx context.Context) ([]result, error) {
	times, err := b.timeLoad(ctx, b.data.debian)
	return times.results("the Debian closure"), err
}

// smallWriter makes one small write after another.
func smallWriter(ctx context.Context, shard client.Shard) func(int) error {
	return func(n int) error {
		_, err := shard.Assert(ctx, smallFact(n))
		return err
	}
}

// awaitFeed follows a feed up to a revision. Until somebody does, a feed puts off a large load, and all that comes after it.
func awaitFeed(ctx context.Context, shard client.Shard, revision uint64) error {
	for event, err := range shard.Follow(ctx, transport.Position{}) {
		if err != nil || event.Revision >= revision {
			return err
		}
	}
	return ctx.Err()
}

func (b *bench) smallWriteOverNATS(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startShards(ctx, "full", "empty")
		if err != nil {
			return err
		}
		if _, err := s.load(ctx, shards[0], b.data.wordnet.closureJob()); err != nil {
			return err
		}
		full, empty := s.client.Shard("full"), s.client.Shard("empty")
		for _, shard := range []client.Shard{full, empty} {
			written, err := shard.Write(ctx, client.Write{Text: smallRule})
			if err != nil {
				return err
			}
			if err := awaitFeed(ctx, shard, written.Revision); err != nil {
				return err
			}
		}
		if err := s.rest(ctx); err != nil {
			return err
		}
		s.profile(ctx, "small-write", shards[0].replicas...)
		count := 300 * b.repeat
		took, err := alternate(count, smallWriter(ctx, full), smallWriter(ctx, empty))
		if err != nil {
			return err
		}
		work := "A small write over NATS, beside " + grouped(b.data.wordnet.pairs) + " derived facts"
		results = []result{timed(work, took[0], "beside none", took[1], target{required: 1.3, aim: 1.1})}
		return expectCount(ctx, full.Reader, "(impacted ?s)", count)
	})
	return results, err
}

// view writes a fact to one shard, and reads through a view what another shard's rule concludes from it.
func (b *bench) view(ctx context.Context) (results []result, err error) {
	err = b.onSite(ctx, func(s *site) error {
		shards, err := s.startShards(ctx, "infra", "apps", "alone")
		if err != nil {
			return err
		}
		coordinator, err := s.startService("coordinator", "coordinator", loopback.NewHost())
		if err != nil {
			return err
		}
		if err := s.awaitReady(ctx, coordinator); err != nil {
			return err
		}
		if _, err := s.client.Shard("apps").Write(ctx, client.Write{Text: smallRule}); err != nil {
			return err
		}
		view := s.client.View("both")
		if _, err := view.Create(ctx, []string{"down", "impacted"}, transport.ViewLeaf{Shard: "infra"}, transport.ViewLeaf{Shard: "apps"}); err != nil {
			return err
		}
		write := smallWriter(ctx, s.client.Shard("infra"))
		writeAndRead := func(n int) error {
			if err := write(n); err != nil {
				return err
			}
			return expectCount(ctx, view.Reader, fmt.Sprintf("(impacted %s)", node("host", n)), 1)
		}
		s.profile(ctx, "view", slices.Concat(shards[0].replicas, shards[1].replicas, []*loopback.Process{coordinator})...)
		took, err := alternate(300*b.repeat, writeAndRead, smallWriter(ctx, s.client.Shard("alone")))
		if err != nil {
			return err
		}
		results = []result{timed("A write, until a fresh read of a view of two shards sees it", took[0], "one replicated write", took[1], target{required: 4, aim: 2})}
		return nil
	})
	return results, err
}
