//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strings"
	"sync"
	"sync/atomic"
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

// capped is a shard whose replicas each have a limit on memory, as the chart would give them.
// One that passes it is killed, as its container would be, and the test fails.
type capped struct {
	t        *testing.T
	site     site
	nc       *nats.Conn
	shard    client.Shard
	replicas []*process
	limitMiB int64
	peakMiB  atomic.Int64
	guards   sync.WaitGroup
}

func startCapped(t *testing.T, limitMiB int64, replicas int) *capped {
	s := site{t: t, url: natstest.Start(t), env: []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", limitMiB*9/10)}}
	c := &capped{t: t, site: s, limitMiB: limitMiB, nc: natstest.Connect(t, s.url)}
	patient, err := client.New(c.nc, client.Options{RetryFor: 5 * patience, Timeout: 5 * patience})
	check(t, err)
	c.shard, c.replicas = patient.Shard("main"), s.shard("main", replicas)
	for _, p := range c.replicas {
		c.guard(p)
	}
	t.Cleanup(func() {
		c.guards.Wait()
		t.Logf("the most that a replica held was %d of %d MiB", c.peakMiB.Load(), limitMiB)
		for _, p := range c.replicas {
			if !p.Running() {
				t.Errorf("%s has ended: %v", p.Name, p.Cmd.ProcessState)
			}
		}
	})
	awaitReady(c.replicas...)
	return c
}

// guard watches the present run of a process.
func (c *capped) guard(p *process) {
	run := p.Cmd.Process
	c.guards.Go(func() {
		for wait.For(c.t.Context(), 50*time.Millisecond) && run.Signal(syscall.Signal(0)) == nil {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", run.Pid)) // It may have just ended.
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			var peak int64
			_, _ = fmt.Sscan(rest, &peak)
			peak >>= 10
			for seen := c.peakMiB.Load(); peak > seen && !c.peakMiB.CompareAndSwap(seen, peak); {
				seen = c.peakMiB.Load()
			}
			if peak > c.limitMiB {
				c.t.Errorf("%s took %d MiB, and is killed", p.Name, peak)
				_ = run.Kill()
				return
			}
		}
	})
}

// restart checks that a replica obeys the signal within ten seconds, and waits until it serves again.
func (c *capped) restart(p *process, signal syscall.Signal) {
	c.t.Helper()
	if !p.Running() {
		c.t.Fatalf("%s has ended: %v", p.Name, p.Cmd.ProcessState)
	}
	select {
	case <-p.Stop(signal):
	case <-time.After(10 * time.Second):
		c.t.Fatalf("%s did not end on %v", p.Name, signal)
	}
	p.start()
	c.guard(p)
	awaitReady(p)
}

func (c *capped) restartAll() {
	c.t.Helper()
	for _, p := range c.replicas {
		c.restart(p, syscall.SIGKILL)
	}
}

// numbered yields a sentence for each number below n.
func numbered(n int, row func(i int) sentence.Expr) iter.Seq2[sentence.Expr, error] {
	return func(yield func(sentence.Expr, error) bool) {
		for i := range n {
			if !yield(row(i), nil) {
				return
			}
		}
	}
}

func (c *capped) load(w client.Write, n int, row func(i int) sentence.Expr) error {
	_, err := c.shard.Load(c.t.Context(), w, client.Bulk{Sentences: numbered(n, row)})
	return err
}

// fill states n facts of one argument.
func (c *capped) fill(predicate string, n int) {
	c.t.Helper()
	check(c.t, c.load(client.Write{}, n, func(i int) sentence.Expr { return parse("(%s %[1]s%d)", predicate, i) }))
}

func (c *capped) status() (status transport.StatusReply) {
	c.t.Helper()
	eventually(c.t, "a leader's status", func() (err error) {
		status, err = c.shard.Status(c.t.Context())
		if err == nil && status.Leader == "" {
			err = fmt.Errorf("replica %s knows no leader", status.Replica)
		}
		return err
	})
	return status
}

func (c *capped) expectCount(r client.Reader, query string, want int) {
	c.t.Helper()
	page, err := r.Count(c.t.Context(), parse("%s", query))
	check(c.t, err)
	if page.Total != want {
		c.t.Fatalf("%s has %d answers, want %d", query, page.Total, want)
	}
}

// expectHeld checks that every replica comes to give a query that many answers.
func (c *capped) expectHeld(context, query string, want int) {
	c.t.Helper()
	request := map[string]any{"query": query, "context": context, "count": true, "after": c.status().Revision}
	for id := range c.replicas {
		var reply transport.QueryReply
		eventually(c.t, fmt.Sprint("an answer from replica ", id), func() (err error) {
			reply, err = plainly[transport.QueryReply](c.t.Context(), c.nc, transport.ReplicaVerb(fmt.Sprint(id), transport.VerbQuery), request)
			return err
		})
		if reply.Total != want {
			c.t.Fatalf("on replica %d, %s has %d answers, want %d", id, query, reply.Total, want)
		}
	}
}

// plainly sends one request to the shard, with no retry.
func plainly[Reply any](ctx context.Context, nc *nats.Conn, verb string, request any) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return transport.Call[Reply](ctx, nc, subjects.Shard("main", verb), request)
}

// ingest queues a write, and returns its sequence.
func (c *capped) ingest(text string) uint64 {
	c.t.Helper()
	var stored struct{ Seq uint64 }
	eventually(c.t, "the ingest stream", func() (err error) {
		stored, err = transport.Call[struct{ Seq uint64 }](c.t.Context(), c.nc, subjects.Ingest("main"), []byte(text))
		return err
	})
	return stored.Seq
}

func (c *capped) awaitIngested(sequence uint64) {
	c.t.Helper()
	eventually(c.t, "ingest", func() error {
		if at := c.status().Ingested; at < sequence {
			return fmt.Errorf("it is at %d of %d", at, sequence)
		}
		return nil
	})
}

// awaitRunning waits until the leader lists a request of that kind or, with want false, none.
func (c *capped) awaitRunning(kind string, want bool) {
	c.t.Helper()
	eventually(c.t, "a change in what is running", func() error {
		running, found := c.status().Running, false
		for _, r := range running {
			found = found || r.Kind == kind
		}
		if found != want {
			return fmt.Errorf("it is %v", running)
		}
		return nil
	})
}

func expectLimit(t *testing.T, err error, naming string) {
	t.Helper()
	if !transport.HasCode(err, transport.CodeLimit) || !strings.Contains(err.Error(), naming) {
		t.Fatalf("want a limit that names %q, got %v", naming, err)
	}
}
