package coordinator

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/histories"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// relay carries the coordinators' leaf calls to the shards, which use another prefix, and mistreats some.
// The shards' notices do not get through at all.
type relay struct {
	conn    *nats.Conn
	lock    sync.Mutex
	random  *rand.Rand
	counts  map[string]int
	delayed sync.WaitGroup
}

func (c *cluster) relayWithFaults(seed uint64) *relay {
	c.t.Helper()
	r := &relay{conn: natstest.Connect(c.t, c.url), random: rand.New(rand.NewPCG(seed, 1)), counts: map[string]int{}}
	var err error
	if c.front, err = transport.NewSubjects("front"); err != nil {
		c.t.Fatal(err)
	}
	sub, err := r.conn.Subscribe(c.front.Internal("leaf", ">"), func(msg *nats.Msg) {
		r.pass(c.subjects.Prefix()+strings.TrimPrefix(msg.Subject, "front"), msg)
	})
	if err != nil || r.conn.Flush() != nil {
		c.t.Fatal("the relay cannot listen: ", err)
	}
	c.t.Cleanup(func() {
		_ = sub.Unsubscribe()
		r.lock.Lock()
		defer r.lock.Unlock()
		r.delayed.Wait()
	})
	return r
}

func (r *relay) pass(subject string, msg *nats.Msg) {
	r.lock.Lock()
	defer r.lock.Unlock()
	send := func(reply string, body []byte) { _ = r.conn.PublishRequest(subject, reply, body) }
	later := func(reply string) {
		pause := time.Duration(r.random.IntN(20)) * time.Millisecond
		r.delayed.Go(func() { time.Sleep(pause); send(reply, msg.Data) })
	}
	var call struct {
		Call string          `json:"call"`
		Drop []string        `json:"drop"`
		Body json.RawMessage `json:"body"`
	}
	var names struct {
		Token  string   `json:"token"`
		Tokens []string `json:"tokens"`
	}
	onToken := json.Unmarshal(msg.Data, &call) == nil && json.Unmarshal(call.Body, &names) == nil && names.Token+strings.Join(names.Tokens, "") != ""
	switch n := r.random.IntN(400); {
	case n == 0:
		r.counts["dropped"]++
	case n == 1:
		r.counts["dropped"]++
		send(nats.NewInbox(), msg.Data)
	case n < 12 && onToken:
		r.counts["lost"]++
		call.Drop = append(names.Tokens, names.Token) //nolint:gocritic // The call drops the very tokens that it uses.
		body, _ := json.Marshal(call)
		send(msg.Reply, body)
	case n < 40:
		r.counts["repeated"]++
		send(msg.Reply, msg.Data)
		later(msg.Reply)
	case n < 60:
		r.counts["delayed"]++
		later(msg.Reply)
	default:
		send(msg.Reply, msg.Data)
	}
}

func (c *cluster) agrees(name string, whole *engine.Reader, shard string, options ...option) error {
	c.t.Helper()
	for _, pattern := range histories.Patterns(histories.Boundary) {
		reply := c.query(name, pattern.String(), options...)
		if got, want := histories.Describe(reply.Answers), histories.Read(whole, pattern); !slices.Equal(got, want) || reply.Satisfiable != whole.Satisfiable() {
			return fmt.Errorf("%s gives %v (satisfiable %t), and one knowledge base %v", pattern, got, reply.Satisfiable, want)
		}
		// The first read was fresh, and nothing has been written since.
		options = append(options, stale)
	}
	for _, pattern := range histories.Patterns(histories.Private) {
		reply := c.query(name, pattern.String(), append(options, inside(shard))...)
		if got, want := histories.Describe(reply.Answers), histories.Expect(whole, shard, pattern); !slices.Equal(got, want) {
			return fmt.Errorf("%s in %s gives %v, and one knowledge base %v", pattern, shard, got, want)
		}
	}
	return nil
}

func TestShardedHistoriesAgreeWithOneEngineUnderFaults(t *testing.T) {
	shards := []string{"s1", "s2", "s3"}
	for seed := range histories.Seeds(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			c, history := newCluster(t, shards...), histories.New(seed, shards...)
			faults := c.relayWithFaults(seed)
			c.startCoordinator()
			c.startCoordinator()
			ask[struct{}](c, c.front.View("all", transport.VerbCreate), transport.ViewCreateRequest{
				Shards: []transport.ViewLeaf{{Shard: "s1"}, {Shard: "s2"}, {Shard: "s3"}}, Boundary: histories.Boundary, Private: histories.Private,
			})
			check := func(name string, whole *engine.Reader, shard string, options ...option) {
				if err := c.agrees(name, whole, shard, options...); err != nil {
					t.Fatalf("%s: %v\n%s", name, err, history)
				}
			}
			handles := map[string]*engine.Reader{}
			for step := range 60 {
				shard, w := history.Next()
				c.write(shard, transport.WriteRequest{Assert: w.Assert, Retract: w.Retract})
				check("all", history.Whole(), shards[step%3])
				switch pins := history.Pins(); step % 20 {
				case 9:
					check("all", history.Whole(pins...), shard, assuming(pins...))
				case 19:
					handles[c.handle("(pin all "+strings.Trim(fmt.Sprint(pins), "[]")+")").Handle] = history.Whole(pins...)
				}
			}
			for h, whole := range handles {
				check(h, whole, "s1")
			}
			faults.lock.Lock()
			defer faults.lock.Unlock()
			if t.Log(faults.counts); faults.counts["lost"] == 0 || faults.counts["repeated"] == 0 || faults.counts["delayed"] == 0 {
				t.Error("the relay left out a kind of fault")
			}
		})
	}
}
