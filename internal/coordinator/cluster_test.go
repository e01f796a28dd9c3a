package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/transport"
)

const patience = time.Minute

// cluster is real NATS, shards on disk and coordinators, and a client of them.
type cluster struct {
	t        testing.TB
	server   *server.Server
	url      string
	conn     *nats.Conn
	subjects transport.Subjects // of the shards
	front    transport.Subjects // of the coordinators
	dirs     map[string]string
	shards   map[string]*shard.Shard
	lease    time.Duration
}

func newCluster(t testing.TB, shards ...string) *cluster {
	t.Helper()
	return newClusterOn(t, &server.Options{}, shards...)
}

func newClusterOn(t testing.TB, options *server.Options, shards ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, server: natstest.StartWith(t, options), dirs: map[string]string{}, shards: map[string]*shard.Shard{}}
	c.url = c.server.ClientURL()
	c.conn = natstest.Connect(t, c.url)
	for _, name := range shards {
		c.dirs[name] = t.TempDir()
		c.startShard(name)
	}
	return c
}

func (c *cluster) restartNATS() {
	c.t.Helper()
	address, _ := c.server.Addr().(*net.TCPAddr)
	again := &server.Options{Port: address.Port, StoreDir: filepath.Dir(c.server.StoreDir())}
	c.server.Shutdown()
	c.server.WaitForShutdown()
	c.server = natstest.StartWith(c.t, again)
	c.eventually("the client to reconnect", func() bool { return c.conn.IsConnected() && c.conn.Flush() == nil })
}

func (c *cluster) startShard(name string) {
	c.t.Helper()
	c.shards[name] = c.startReplica(shard.Config{Name: name, Dir: c.dirs[name]})
	if err := c.shards[name].WaitReady(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) startReplica(config shard.Config) *shard.Shard {
	c.t.Helper()
	config.Conn, config.NoStreams = natstest.Connect(c.t, c.url), true
	s, err := shard.Start(context.Background(), config)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (c *cluster) stopShard(name string) {
	c.t.Helper()
	if err := c.shards[name].Close(); err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) startCoordinator(options ...nats.Option) *Coordinator {
	c.t.Helper()
	started, err := Start(c.t.Context(), Config{Conn: natstest.Connect(c.t, c.url, options...), Subjects: c.front, Lease: c.lease})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(started.Close)
	return started
}

func try[Reply any](c *cluster, subject string, request any) (Reply, error) {
	if text, ok := request.(string); ok {
		request = []byte(text)
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	return transport.Call[Reply](ctx, c.conn, subject, request)
}

// ask retries what a client would.
func ask[Reply any](c *cluster, subject string, request any) Reply {
	c.t.Helper()
	var reply Reply
	var err error
	c.eventually(subject, func() bool {
		reply, err = try[Reply](c, subject, request)
		return err == nil || !transport.AsError(err).Retryable
	})
	if err != nil {
		c.t.Fatalf("%s: %v", subject, err)
	}
	return reply
}

func (c *cluster) refused(subject string, request any, code transport.Code, mention string) {
	c.t.Helper()
	if _, err := try[struct{}](c, subject, request); !transport.HasCode(err, code) || !strings.Contains(err.Error(), mention) {
		c.t.Errorf("%s %.200v: got %v, want %s mentioning %q", subject, request, err, code, mention)
	}
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func parseAll(text string) []sentence.Expr {
	all, err := sentence.ParseAll(text)
	if err != nil {
		panic(err)
	}
	return all
}

func (c *cluster) write(shard string, w transport.WriteRequest) uint64 {
	c.t.Helper()
	w.ID = rand.Text()
	return ask[transport.WriteReply](c, c.subjects.Shard(shard, transport.VerbWrite), w).Revision
}

func (c *cluster) assert(shard, text string) uint64 {
	c.t.Helper()
	return c.write(shard, transport.WriteRequest{Text: text})
}

func (c *cluster) retract(shard, text string) uint64 {
	c.t.Helper()
	return c.write(shard, transport.WriteRequest{Retract: parseAll(text)})
}

func (c *cluster) handle(term string, boundary ...string) transport.HandleCreateReply {
	c.t.Helper()
	return ask[transport.HandleCreateReply](c, c.front.Handle(transport.VerbCreate), transport.HandleCreateRequest{Term: parseAll(term)[0], Boundary: boundary})
}

func (c *cluster) view(name, shards string, boundary ...string) transport.ViewCreateReply {
	c.t.Helper()
	req := transport.ViewCreateRequest{Boundary: boundary}
	for s := range strings.FieldsSeq(shards) {
		req.Shards = append(req.Shards, transport.ViewLeaf{Shard: s})
	}
	return ask[transport.ViewCreateReply](c, c.front.View(name, transport.VerbCreate), req)
}

// subject is where a handle or a view answers a verb, and the scope that names it there.
func (c *cluster) subject(name, verb string) (string, transport.Scope) {
	if transport.IsHandle(name) {
		return c.front.Handle(verb), transport.Scope{Handle: name}
	}
	return c.front.View(name, verb), transport.Scope{}
}

type option func(*transport.ComposedQueryRequest)

func inside(shard string) option                { return func(q *transport.ComposedQueryRequest) { q.Shard = shard } }
func stale(q *transport.ComposedQueryRequest)   { q.Stale = true }
func lenient(q *transport.ComposedQueryRequest) { q.Lenient = true }
func assuming(literals ...sentence.Expr) option {
	return func(q *transport.ComposedQueryRequest) { q.Assume = literals }
}

func (c *cluster) query(name, query string, options ...option) transport.ComposedQueryReply {
	c.t.Helper()
	subject, scope := c.subject(name, transport.VerbQuery)
	req := transport.ComposedQueryRequest{QueryRequest: transport.QueryRequest{Query: parseAll(query)[0]}, Scope: scope}
	for _, set := range options {
		set(&req)
	}
	return ask[transport.ComposedQueryReply](c, subject, req)
}

// expect takes the answers as "SENTENCE CLASS, …".
func (c *cluster) expect(name, query, want string, options ...option) transport.ComposedQueryReply {
	c.t.Helper()
	reply := c.query(name, query, options...)
	if got := strings.Join(histories.Describe(reply.Answers), ", "); got != want {
		c.t.Errorf("%s in %s gives %q, want %q", query, name, got, want)
	}
	return reply
}

// decide takes the verdicts as "yes no …". Of its options, it heeds those of every read.
func (c *cluster) decide(name, sentences, want string, options ...option) {
	c.t.Helper()
	subject, scope := c.subject(name, transport.VerbDecide)
	like := transport.ComposedQueryRequest{Scope: scope}
	for _, set := range options {
		set(&like)
	}
	req := transport.ComposedDecideRequest{DecideRequest: transport.DecideRequest{Sentences: parseAll(sentences), ReadOptions: like.ReadOptions}, Scope: like.Scope}
	if got := fmt.Sprint(ask[transport.DecideReply](c, subject, req).Verdicts); got != "["+want+"]" {
		c.t.Errorf("the verdicts on %s in %s are %s, want [%s]", sentences, name, got, want)
	}
}

func (c *cluster) why(name, asked string) transport.ComposedWhyReply {
	c.t.Helper()
	subject, scope := c.subject(name, transport.VerbWhy)
	req := transport.ComposedWhyRequest{Scope: scope}
	if asked != "" {
		req.Sentence = parseAll(asked)[0]
	}
	return ask[transport.ComposedWhyReply](c, subject, req)
}

func (c *cluster) prepare(shard, name, text string) transport.PrepareReply {
	c.t.Helper()
	parts, upload := slices.Collect(slices.Chunk([]byte(text), 400<<10)), rand.Text()
	var reply transport.PrepareReply
	for i, part := range parts {
		reply = ask[transport.PrepareReply](c, c.subjects.Shard(shard, transport.VerbPrepare), transport.PrepareRequest{
			Name: name, DIMACS: string(part), UploadPart: transport.UploadPart{Upload: upload, Part: i, More: i < len(parts)-1},
		})
	}
	return reply
}

// outage sets up the two shards that most tests use.
func outage(t testing.TB) *cluster {
	t.Helper()
	c := newCluster(t, "infra", "apps")
	c.stateOutage()
	return c
}

func (c *cluster) stateOutage() {
	c.t.Helper()
	c.assert("infra", "(runsOn Db Rack1) (runsOn Cache Rack2) (down Rack1) (implies (and (runsOn ?s ?h) (down ?h)) (down ?s))")
	c.assert("apps", `(needs Shop Db) (needs Blog Cache) (implies (impacted ?a) (paged ?a))
		(exceptWhen (spared ?a) (implies (and (needs ?a ?s) (down ?s)) (impacted ?a)))`)
}

var outageBoundary = []string{"down", "impacted", "spared"}

const bothLeaves = "(join (leaf infra) (leaf apps))"
