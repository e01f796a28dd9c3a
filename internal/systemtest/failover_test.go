//go:build linux

package systemtest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// failover kills the leader of "main", and times the next acknowledged write. It makes exactly one.
func failover(t testing.TB, nc *nats.Conn, leader *process) time.Duration {
	t.Helper()
	probe := client.Write{ID: rand.Text(), Retract: []sentence.Expr{parse("(probe Absent)")}}
	killed := time.Now()
	leader.stop(syscall.SIGKILL)
	wait := 100 * time.Millisecond
	eventually(t, "a write after the leader's death", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		defer cancel()
		_, err := transport.Call[transport.WriteReply](ctx, nc, subjects.Shard("main", transport.VerbWrite), probe)
		if ctx.Err() != nil {
			wait *= 2
		}
		return err
	})
	return time.Since(killed)
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// BenchmarkFailover kills the leader of three replicas with default settings, once an iteration.
func BenchmarkFailover(b *testing.B) {
	b.Run("empty", func(b *testing.B) { measureFailover(b, nil) })
	b.Run("debian", func(b *testing.B) { measureFailover(b, debianClosure(b)) })
}

func measureFailover(b *testing.B, premises []sentence.Expr) {
	s := site{t: b, url: natstest.Start(b)}
	replicas := s.shard("main", 3)
	awaitReady(replicas...)
	nc, c := s.connect()
	if premises != nil {
		_, err := c.Shard("main").Assert(b.Context(), premises...)
		check(b, err)
	}
	var times []time.Duration
	for b.Loop() {
		// A replica that can answer at the newest revision has settled it.
		status, err := c.Shard("main").Status(b.Context())
		check(b, err)
		for _, id := range []string{"0", "1", "2"} {
			eventually(b, "a warm replica", func() error {
				request := transport.QueryRequest{Query: parse("(probe ?x)"), ReadOptions: transport.ReadOptions{Stale: true, After: status.Revision}}
				_, err := transport.Call[transport.QueryReply](b.Context(), nc, subjects.Shard("main", transport.ReplicaVerb(id, transport.VerbQuery)), request)
				return err
			})
		}
		leader := replicas[leaderOf(b, c.Shard("main"))]
		times = append(times, failover(b, nc, leader))
		leader.start()
		awaitReady(replicas...)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(median(times).Milliseconds()), "median-ms")
	b.ReportMetric(float64(slices.Max(times).Milliseconds()), "max-ms")
}

func debianClosure(b *testing.B) []sentence.Expr {
	folder := os.Getenv("TENET_DATA")
	if folder == "" {
		b.Skip("set TENET_DATA to the folder that holds debian-depends.tsv")
	}
	premises := []sentence.Expr{
		parse("(implies (depends ?a ?b) (needs ?a ?b))"),
		parse("(implies (and (depends ?a ?b) (needs ?b ?c)) (needs ?a ?c))"),
	}
	for line := range strings.Lines(readFile(b, filepath.Join(folder, "debian-depends.tsv"))) {
		from, to, _ := strings.Cut(strings.TrimSpace(line), "\t")
		premises = append(premises, sentence.List(sentence.Symbol("depends"), sentence.Symbol(from), sentence.Symbol(to)))
	}
	return premises
}
