//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

// The workload keeps one link from each of a few nodes. Each node is thus a register, whose
// history Porcupine checks, and together they are a changing graph for the rules to walk.
const (
	nodes   = 6
	clients = 6

	reachRule = "(implies (and (reach ?x) (link ?x ?y ?stamp)) (reach ?y))"
	mainRules = reachRule + `(reach N0) (implies (link ?x ?y ?stamp) (hop ?x ?y ?stamp))
		(implies (and (link ?x ?y ?stamp) (unknown (reach ?x))) (stranded ?x))`
	// Paths through N6 and N7 cross between the shards.
	sideRules = reachRule + "(link N6 N1 Fixed) (link N7 N4 Fixed)"
)

// The operations on a register.
type (
	put  struct{ link string } // output: nothing
	take struct{ link string } // output: whether the link was there
	get  struct{}              // output: the link, or ""
)

type operation struct {
	node   int
	action any
}

var registers = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byNode := make([][]porcupine.Operation, nodes)
		for _, op := range history {
			node := op.Input.(operation).node
			byNode[node] = append(byNode[node], op)
		}
		return byNode
	},
	Init: func() any { return "" },
	Step: func(held, input, output any) (bool, any) {
		switch action := input.(operation).action.(type) {
		case put:
			return true, action.link
		case take:
			if held == action.link {
				return output == true, ""
			}
			return output == false, held
		}
		return output == held, held
	},
}

// workload runs clients against the shard "main". Each repeats its request until it is
// answered, so that every operation in the history has a known outcome.
type workload struct {
	t       testing.TB
	began   time.Time
	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	// Whoever locks one of these holds back the clients' requests, or the ingested messages.
	requests, messages sync.RWMutex

	writes, viewReads, ingested atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
	latest  [nodes]string
}

func startWorkload(t testing.TB, s site, seed uint64) *workload {
	nc, c := s.connect()
	connections := make([]*client.Client, clients)
	for id := range connections {
		_, connections[id] = s.connect()
	}
	w := &workload{t: t, began: time.Now()}
	w.running, w.stop = context.WithCancel(t.Context())
	t.Cleanup(w.finish)
	for id, own := range connections {
		random := rand.New(rand.NewPCG(seed, uint64(id)))
		w.repeat(&w.requests, 10*time.Millisecond, func(n int) { w.perform(own.Shard("main"), id, fmt.Sprintf("W%d-%d", id, n), random) })
	}
	// A fresh read of the view must be as current as one of the shard.
	w.repeat(&w.requests, 50*time.Millisecond, func(n int) {
		w.read(c.View("all").Reader, "hop", clients, n%nodes)
		w.viewReads.Add(1)
	})
	streams := streamsOn(t, nc)
	w.ingest(streams, 1)
	w.repeat(&w.messages, 50*time.Millisecond, func(n int) { w.ingest(streams, n+1) })
	return w
}

// repeat takes numbered steps until the workload ends, but none while gate is locked.
func (w *workload) repeat(gate *sync.RWMutex, pace time.Duration, step func(n int)) {
	w.workers.Go(func() {
		for n := 1; w.running.Err() == nil; n++ {
			gate.RLock()
			step(n)
			gate.RUnlock()
			time.Sleep(pace)
		}
	})
}

func (w *workload) finish() {
	w.stop()
	w.workers.Wait()
}

func (w *workload) perform(shard client.Shard, who int, id string, random *rand.Rand) {
	node := random.IntN(nodes)
	link := fmt.Sprintf("(link N%d N%d %s)", node, random.IntN(nodes+2), id)
	w.mu.Lock()
	latest := w.latest[node]
	w.mu.Unlock()
	switch choice := random.IntN(10); {
	case choice < 5:
		w.read(shard.Reader, "link", who, node)
	case choice < 7 && latest != "":
		w.record(who, operation{node, take{latest}}, func(ctx context.Context) (any, error) {
			request := client.Write{ID: id}
			request.Retract = append(request.Retract, parse("%s", latest))
			reply, err := shard.Write(ctx, request)
			return reply.Absent == 0, err
		})
	default:
		w.record(who, operation{node, put{link}}, func(ctx context.Context) (any, error) {
			_, err := shard.Write(ctx, client.Write{ID: id, Text: link, Source: fmt.Sprint("node", node), Replace: true})
			return nil, err
		})
	}
}

func (w *workload) read(r client.Reader, predicate string, who, node int) {
	w.record(who, operation{node, get{}}, func(ctx context.Context) (any, error) {
		links, err := answers(ctx, r, fmt.Sprintf("(%s N%d ?to ?stamp)", predicate, node))
		return strings.ReplaceAll(strings.Join(links, " "), predicate, "link"), err
	})
}

func (w *workload) record(who int, op operation, attempt func(context.Context) (any, error)) {
	entry := porcupine.Operation{ClientId: who, Input: op, Call: int64(time.Since(w.began))}
	if !w.persist(func(ctx context.Context) (err error) {
		entry.Output, err = attempt(ctx)
		if err != nil && ctx.Err() == nil && !transport.AsError(err).Retryable {
			w.t.Errorf("%+v was refused: %v", op, err)
		}
		return err
	}) {
		return
	}
	entry.Return = int64(time.Since(w.began))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, entry)
	if action, ok := op.action.(put); ok {
		w.latest[op.node] = action.link
	}
	if op.action != (get{}) {
		w.writes.Add(1)
	}
}

// ingest moves a counter on by one. A message lost, repeated or out of order leaves a second counter behind.
func (w *workload) ingest(streams jetstream.JetStream, n int) {
	body := fmt.Appendf(nil, `{"id":"ingest-%d","retract":["(counter %d)"],"assert":["(counter %[1]d)"]}`, n, n-1)
	if w.persist(func(ctx context.Context) error {
		_, err := streams.Publish(ctx, subjects.Ingest("main"), body)
		return err
	}) {
		w.ingested.Add(1)
	}
}

// persist repeats attempt until it succeeds or the test fails. Attempts are short, since a paused leader swallows them.
func (w *workload) persist(attempt func(context.Context) error) bool {
	for deadline := time.Now().Add(patience); !w.t.Failed() && w.t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
		err := attempt(ctx)
		cancel()
		if err == nil {
			return true
		}
		if time.Now().After(deadline) {
			w.t.Errorf("a request went unanswered for %v: %v", patience, err)
		}
	}
	return false
}

// awaitProgress waits for more acknowledged writes than could have been under way already.
func (w *workload) awaitProgress(when string) {
	w.t.Helper()
	w.awaitMore(&w.writes, 2*clients, "writes "+when)
}

func (w *workload) awaitMore(count *atomic.Int64, more int64, what string) {
	w.t.Helper()
	goal := count.Load() + more
	eventually(w.t, what, func() error {
		if w.t.Failed() {
			w.t.FailNow()
		}
		if missing := goal - count.Load(); missing > 0 {
			return fmt.Errorf("%d too few were acknowledged", missing)
		}
		return nil
	})
}

// The checker must be able to fail.
func TestTheModelRefusesAStaleRead(t *testing.T) {
	history := []porcupine.Operation{
		{Input: operation{0, put{"a"}}, Call: 0, Return: 1},
		{Input: operation{0, put{"b"}}, Call: 2, Return: 3},
		{Input: operation{0, get{}}, Output: "a", Call: 4, Return: 5},
	}
	if porcupine.CheckOperations(registers, history) {
		t.Error("a read of an overwritten link passed")
	}
}
