//go:build linux

package systemtest

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
)

// BenchmarkTracingCost compares the write throughput of two shards of three replicas, one
// of which exports traces at the default sampling. Each iteration is a short burst on
// each, in alternating order, so that the machine's other work weighs on both alike.
func BenchmarkTracingCost(b *testing.B) {
	traces := startCollector(b)
	plain := site{t: b, url: natstest.Start(b)}
	traced := plain
	traced.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.url}
	awaitReady(slices.Concat(plain.shard("plain", 3), traced.shard("traced", 3))...)
	_, c := plain.connect()

	var ratios []float64
	var total time.Duration
	for round := 0; b.Loop(); round++ {
		order, took := []string{"plain", "traced"}, map[string]time.Duration{}
		if round%2 == 1 {
			slices.Reverse(order)
		}
		for _, shard := range order {
			took[shard] = burst(b, c.Shard(shard), round)
		}
		ratios, total = append(ratios, took["plain"].Seconds()/took["traced"].Seconds()), total+took["plain"]
	}
	eventually(b, "spans", func() error {
		if len(traces.all()) == 0 {
			return fmt.Errorf("none came to %s", traces.url)
		}
		return nil
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(ratios)*burstWriters*burstWrites)/total.Seconds(), "plain-writes/s")
	b.ReportMetric(median(ratios), "traced/plain")
}

const burstWriters, burstWrites = 64, 20

func burst(b *testing.B, shard client.Shard, round int) time.Duration {
	began := time.Now()
	var writers sync.WaitGroup
	for writer := range burstWriters {
		writers.Go(func() {
			for n := range burstWrites {
				if _, err := shard.Assert(b.Context(), parse("(seen %d %d %d)", round, writer, n)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	writers.Wait()
	return time.Since(began)
}
