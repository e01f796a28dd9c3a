//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// chartLimitMiB is what the chart gives a replica.
const chartLimitMiB = 2048

// TestDearRequestsAmongWrites sends requests that would each exhaust a shard, in a random order, while
// ordinary writes go on. No replica may pass its memory, and each must hold every acknowledged write.
func TestDearRequestsAmongWrites(t *testing.T) {
	duration, err := time.ParseDuration(os.Getenv("TENET_SOAK"))
	if err != nil {
		t.Skip("run `make soak-memory`")
	}
	seed := setting(t, "TENET_SEED", rand.Uint64())
	t.Logf("the seed is %d", seed)
	c := startCapped(t, chartLimitMiB, 3)
	c.fill("host", 1200)
	c.fill("left", 12_000)
	c.fill("right", 12_000)
	state(t, c.shard, "(implies (note ?writer ?n) (noted ?writer ?n))")

	ctx, finish := context.WithCancel(t.Context())
	defer finish()
	var writers sync.WaitGroup
	waits := make([][]time.Duration, 4)
	for writer := range waits {
		writers.Go(func() {
			for wait.For(ctx, 20*time.Millisecond) {
				began := time.Now()
				if _, err := c.shard.Assert(t.Context(), parse("(note %d %d)", writer, len(waits[writer]))); err != nil {
					t.Errorf("an ordinary write failed: %v", err)
					return
				}
				waits[writer] = append(waits[writer], time.Since(began))
			}
		})
	}
	defer writers.Wait()
	defer finish()

	requests, done := c.dearRequests(), map[string]int{}
	kinds, random := slices.Sorted(maps.Keys(requests)), rand.New(rand.NewPCG(seed, 0))
	for i, began := 0, time.Now(); (i < len(kinds) || time.Since(began) < duration) && !t.Failed(); i++ {
		if i%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind, from := kinds[i%len(kinds)], time.Now()
		requests[kind]()
		done[kind]++
		t.Logf("%s took %s; the most held is %d MiB", kind, time.Since(from).Round(time.Second/10), c.peakMiB.Load())
	}
	finish()
	writers.Wait()

	all := slices.Sorted(slices.Values(slices.Concat(waits...)))
	c.expectHeld("", "(noted ?writer ?n)", len(all))
	c.restartAll()
	c.expectHeld("", "(noted ?writer ?n)", len(all))
	t.Logf("%v; %d ordinary writes, with a median wait of %s and a longest of %s", done, len(all), all[len(all)/2], all[len(all)-1])
}

func (c *capped) dearRequests() map[string]func() {
	t, ctx := c.t, c.t.Context()
	refused := func(send func(context.Context, client.Write) (transport.WriteReply, error), text, naming string) func() {
		return func() {
			_, err := send(ctx, client.Write{Text: text})
			expectLimit(t, err, naming)
		}
	}
	scans := 0
	return map[string]func(){
		"a fruitless rule":            refused(c.shard.Write, "(implies "+fruitless+" (crowded ?a))", "crowded"),
		"a join on nothing":           refused(c.shard.Write, pairs, "pair"),
		"a previewed join on nothing": refused(c.shard.Preview, pairs, "pair"),
		"an ingested join on nothing": func() { c.awaitIngested(c.ingest(pairs)) },
		"a SIGTERM for the leader":    func() { c.restart(c.replicas[leaderOf(t, c.shard)], syscall.SIGTERM) },
		"slow queries that are left":  c.leaveSlowQueries,
		"a query with too many answers": func() {
			_, err := answers(ctx, c.shard.Reader, "(and (host ?a) (host ?b) (host ?c) (host ?d))")
			expectLimit(t, err, "host")
		},
		"a scan of half a million rows": func() {
			scans++
			check(t, c.load(client.Write{Source: "scan", Replace: true}, 500_000, func(i int) sentence.Expr { return installed(i + scans*100_000) }))
		},
		"a retraction that releases a join": func() {
			state(t, c.shard, "(paused) (set/named held (implies (and (unknown (paused)) (left ?a) (right ?b)) (pair ?a ?b)))")
			_, err := c.shard.Retract(ctx, parse("(paused)"))
			check(t, err)
			_, err = c.shard.Count(ctx, parse("(host ?h)"))
			expectLimit(t, err, "held")
			_, err = c.shard.Write(ctx, client.Write{Named: []string{"held"}})
			check(t, err)
			c.expectCount(c.shard.Reader, "(host ?h)", 1200)
		},
	}
}

// leaveSlowQueries checks that they starve no cheap read, and end once their client has gone.
func (c *capped) leaveSlowQueries() {
	leaving := natstest.Connect(c.t, c.site.url)
	for range 64 {
		check(c.t, leaving.PublishRequest(subjects.Shard("main", transport.VerbQuery), nats.NewInbox(), fmt.Appendf(nil, `{"query": %q, "budget": "5m"}`, fruitless)))
	}
	c.awaitRunning("query", true)
	c.expectCount(c.shard.Reader, "(host ?h)", 1200)
	leaving.Close()
	c.awaitRunning("query", false)
}
