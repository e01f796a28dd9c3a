package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

const patience = time.Minute

// cluster is a shard named "main" on a real NATS server, with raft over loopback and stores that can crash.
type cluster struct {
	t         testing.TB
	url       string
	nc        *nats.Conn
	configure []func(*Config)
	peers     map[string]string
	disks     map[string]*vfs.MemFS
	replicas  map[string]*Shard
	// isolated holds the addresses that raft cannot reach, or be reached from.
	isolated sync.Map
}

func withStreams(c *Config) { c.NoStreams = false }

// planCluster starts only NATS.
func planCluster(t testing.TB, size int, configure ...func(*Config)) *cluster {
	c := &cluster{t: t, url: natstest.Start(t), configure: configure, peers: map[string]string{}, disks: map[string]*vfs.MemFS{}, replicas: map[string]*Shard{}}
	c.nc = natstest.Connect(t, c.url)
	for i := range size {
		c.peers[fmt.Sprint(i+1)] = freeAddress()
	}
	t.Cleanup(func() {
		for id := range c.replicas {
			c.kill(id)
		}
	})
	return c
}

func newCluster(t testing.TB, size int, configure ...func(*Config)) *cluster {
	c := planCluster(t, size, configure...)
	for id := range c.peers {
		c.start(id)
	}
	c.allReady()
	return c
}

// freeAddress is below the ports that the system hands out, so it stays free while its replica is down.
func freeAddress() string {
	for {
		random := make([]byte, 2)
		must(rand.Read(random))
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+(int(random[0])<<8|int(random[1]))%18000)); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
}

func (c *cluster) config(id string) Config {
	if c.disks[id] == nil {
		c.disks[id] = vfs.NewCrashableMem()
	}
	own := c.peers[id]
	config := Config{Name: "main", ID: id, FS: c.disks[id], Dir: "data", RaftAddress: own, Peers: c.peers, NoStreams: true}
	if os.Getenv("TENET_TEST_LOG") != "" {
		config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	}
	config.probes.cut = func(address string) bool {
		_, from := c.isolated.Load(own)
		_, to := c.isolated.Load(address)
		return from || to
	}
	for _, configure := range c.configure {
		configure(&config)
	}
	return config
}

func (c *cluster) start(id string) *Shard {
	c.t.Helper()
	config := c.config(id)
	config.Conn = must(nats.Connect(c.url, nats.Timeout(patience)))
	s, err := Start(context.Background(), config)
	check(c.t, err)
	c.replicas[id] = s
	return s
}

// kill stops a replica with no farewell, and keeps of its disk only what was synced.
func (c *cluster) kill(id string) {
	s := c.replicas[id]
	delete(c.replicas, id)
	s.config.Conn.Close()
	s.stop(errClosed)
	_ = s.replica.Close()
	c.disks[id] = c.disks[id].CrashClone(vfs.CrashCloneCfg{})
	_ = s.Close()
}

func (c *cluster) restart(id string) {
	c.kill(id)
	c.start(id)
}

func (c *cluster) isolate(id string) { c.isolated.Store(c.peers[id], true) }
func (c *cluster) heal()             { c.isolated.Clear() }

func (c *cluster) allReady() {
	c.t.Helper()
	for id, s := range c.replicas {
		eventually(c.t, "replica "+id+" is ready", func() bool { return s.Ready() == nil })
	}
}

// leader waits for a replica, other than those given, to serve.
func (c *cluster) leader(but ...string) (id string, l *leader) {
	c.t.Helper()
	eventually(c.t, "a replica leads", func() bool {
		for id = range c.replicas {
			if l = c.replicas[id].leading(); l != nil && !slices.Contains(but, id) {
				return true
			}
		}
		return false
	})
	return id, l
}

func (c *cluster) follower() string {
	leader, _ := c.leader()
	for id := range c.replicas {
		if id != leader {
			return id
		}
	}
	panic("no follower")
}

// once sends a request as a plain client would. A string is sent as it is.
func once[Reply any](c *cluster, verb string, request any) (Reply, error) {
	if text, ok := request.(string); ok {
		request = []byte(text)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience/3)
	defer cancel()
	return transport.Call[Reply](ctx, c.nc, transport.Subjects{}.Shard("main", verb), request)
}

// try sends a request until the shard is available.
func try[Reply any](c *cluster, verb string, request any) (reply Reply, err error) {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(5 * time.Millisecond) {
		if reply, err = once[Reply](c, verb, request); !transport.HasCode(err, transport.CodeUnavailable) {
			break
		}
	}
	return reply, err
}

func call[Reply any](c *cluster, verb string, request any) Reply {
	c.t.Helper()
	reply, err := try[Reply](c, verb, request)
	check(c.t, err)
	return reply
}

func (c *cluster) write(request any) transport.WriteReply {
	c.t.Helper()
	return call[transport.WriteReply](c, "write", request)
}

// assert is safe to retry.
func (c *cluster) assert(text string) uint64 {
	c.t.Helper()
	return c.write(transport.WriteRequest{Text: text, ID: rand.Text()}).Revision
}

func (c *cluster) refuses(code transport.Code, verb string, request any) transport.Error {
	c.t.Helper()
	_, err := try[struct{}](c, verb, request)
	if !transport.HasCode(err, code) {
		c.t.Fatalf("%s %.200v: want %s, got %v", verb, request, code, err)
	}
	return *transport.AsError(err)
}

func (c *cluster) status() transport.StatusReply {
	c.t.Helper()
	return call[transport.StatusReply](c, "status", nil)
}

func sentences(reply transport.QueryReply) (texts []string) {
	for _, a := range reply.Answers {
		texts = append(texts, a.Sentence.String())
	}
	return texts
}

func (c *cluster) answers(query string) []string {
	c.t.Helper()
	return sentences(call[transport.QueryReply](c, "query", query))
}

func (c *cluster) expect(query string, want ...string) {
	c.t.Helper()
	same(c.t, query, want, c.answers(query))
}

// agree checks that every replica comes to give the leader's answers.
func (c *cluster) agree(query string) {
	c.t.Helper()
	want := call[transport.QueryReply](c, "query", query)
	for id := range c.replicas {
		got := call[transport.QueryReply](c, transport.ReplicaVerb(id, "query"), map[string]any{"query": query, "after": want.Revision})
		same(c.t, "the answers of replica "+id, sentences(want), sentences(got))
	}
}

// stated lists premises as "context source sentence".
func (c *cluster) stated(request any) (lines []string) {
	c.t.Helper()
	for _, p := range call[transport.PremisesReply](c, "premises", request).Premises {
		lines = append(lines, fmt.Sprintf("%s %s %s", p.Context, p.Source, p.Sentence))
	}
	return lines
}

// gate holds whoever passes it while it is shut.
type gate struct {
	mu   sync.Mutex
	open chan struct{}
	// arrivals counts those who have come since it was shut.
	arrivals int
}

func (g *gate) shut(t testing.TB) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.open, g.arrivals = make(chan struct{}), 0
	t.Cleanup(g.release)
}

func (g *gate) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open != nil {
		close(g.open)
		g.open = nil
	}
}

func (g *gate) pass() {
	g.mu.Lock()
	open := g.open
	g.arrivals++
	g.mu.Unlock()
	if open != nil {
		<-open
	}
}

func (g *gate) await(t testing.TB) {
	t.Helper()
	eventually(t, "somebody reaches the gate", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.arrivals > 0
	})
}

// onSync puts the gate before every sync of the store, so that nothing commits while it is shut.
func (g *gate) onSync(c *Config) {
	c.FS = errorfs.Wrap(c.FS, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			g.pass()
		}
		return nil
	}))
}

type outcome struct {
	transport.WriteReply
	err error
}

// send starts a write without waiting for its reply. Those sent in turn arrive in turn.
func (c *cluster) send(request string) func() outcome {
	replies := must(c.nc.SubscribeSync(c.nc.NewInbox()))
	check(c.t, c.nc.PublishRequest("tenet.shard.main.write", replies.Subject, []byte(request)))
	return func() (o outcome) {
		message, err := replies.NextMsg(patience)
		check(c.t, errors.Join(err, replies.Unsubscribe()))
		o.WriteReply, o.err = transport.DecodeReply[transport.WriteReply](message.Data)
		return o
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
