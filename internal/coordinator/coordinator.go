// Package coordinator composes shards into handles and views.
//
// It owns no belief. What defines a handle or a view is in JetStream, the premises are on the
// shards, and all that a coordinator holds in memory can be built again by any other.
package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/partition/router"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

const (
	queueGroup   = "coordinators"
	defaultLease = 6 * time.Second

	maxStates  = 2048
	maxCursors = 256
	maxMoments = 128
	momentIdle = 30 * time.Second
	// stateIdle is shorter than the time for which shards keep an idle token.
	stateIdle  = 9 * time.Minute
	cursorIdle = 2 * time.Minute
)

// Config says how a Coordinator runs.
type Config struct {
	Conn     *nats.Conn
	Subjects transport.Subjects
	Logger   *slog.Logger
	// Replicas is how many copies JetStream keeps of the buckets and feeds that this creates.
	// The default is three on a NATS cluster.
	Replicas int
	// Lease is how long a silent coordinator keeps its views. The first to start sets it for all.
	Lease time.Duration
	// MaxBudget is the longest that a request, or one advance of a view, may run. The default is five minutes.
	MaxBudget time.Duration
	// Solving says how dilemmas are resolved.
	Solving solving.Options
}

// Coordinator serves the handle and view subjects.
type Coordinator struct {
	Config
	id      string
	js      jetstream.JetStream
	store   *store
	shards  *leafhost.Client
	metrics *metrics
	work    *rpc.Running

	// Requests that other coordinators pass on have workers of their own, so that two full pools cannot wait on each other.
	clients, peers *rpc.Server
	routes         []func(*rpc.Routes)
	viewVerbs      map[string]viewVerb
	reads          *reads.Server
	subscribed     *rpc.Routes
	timeline       *timeline.Server
	router         *router.Router
	news           news

	boundaries boundaries
	moments    *idle.Cache[string, *snapshot]        // of views, where a watch or a read of the past has lately been
	states     *idle.Cache[string, *composite.State] // of handles, and of prepared leaves
	leaves     *idle.Cache[string, *composite.State] // of each shard leaf, at the revision last asked for
	building   singleflight.Group
	cursors    *idle.Cache[string, reading]
	flats      *idle.Cache[string, *flat]

	lock     sync.Mutex
	views    map[string]*view // those that run here
	adopting singleflight.Group
	defining turns

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Start creates the buckets if need be, and begins serving. ctx bounds the start alone.
func Start(ctx context.Context, config Config) (*Coordinator, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.Lease = cmp.Or(config.Lease, defaultLease)
	js, err := jetstream.New(config.Conn)
	if err != nil {
		return nil, fmt.Errorf("use JetStream: %w", err)
	}
	store, err := openStore(ctx, js, config)
	if err != nil {
		return nil, err
	}
	config.MaxBudget = cmp.Or(config.MaxBudget, rpc.DefaultMaxBudget)
	id := rand.Text()
	work := rpc.NewRunning(shortID(id), config.MaxBudget)
	options := rpc.Options{Running: work, Subjects: config.Subjects, Logger: config.Logger}
	states := idle.Limits{Items: maxStates, Bytes: memory.Allowance() / statesShare, Idle: stateIdle}
	c := &Coordinator{
		Config: config, id: id, js: js, store: store, work: work,
		shards:    leafhost.NewClient(config.Conn, config.Subjects),
		clients:   rpc.NewServer(config.Conn, options),
		peers:     rpc.NewServer(config.Conn, options),
		viewVerbs: map[string]viewVerb{},
		states:    idle.New[string, *composite.State](states),
		leaves:    idle.New[string, *composite.State](states),
		cursors:   idle.New[string, reading](idle.Limits{Items: maxCursors, Idle: cursorIdle}),
		flats:     idle.New[string, *flat](idle.Limits{Items: maxFlat, Idle: stateIdle}),
		reads:     reads.NewServer(config.Conn.MaxPayload, config.Solving),
		moments:   idle.New[string, *snapshot](idle.Limits{Items: maxMoments, Idle: momentIdle}),
		news:      news{revisions: map[string]uint64{}, waiting: map[string]map[chan struct{}]bool{}},
		views:     map[string]*view{},
	}
	c.timeline = timeline.NewServer(c.reads.Room, config.Solving)
	c.router = router.New(partition.Caller{Conn: config.Conn, Subjects: config.Subjects}, c.reads)
	c.ctx, c.stop = context.WithCancel(unsampled())
	if c.metrics, err = newMetrics(c); err == nil {
		err = errors.Join(c.listen(), c.Conn.Flush())
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.background.Go(c.supervise)
	return c, nil
}

func (c *Coordinator) listen() error {
	// The verbs are all known before the first request can start a view.
	c.serveQueries()
	c.servePast()
	c.servePartitioned()
	c.serveForgetting()
	c.serveCancel()
	serveRead(c, transport.VerbDecide, c.reads.Decide)
	serveRead(c, transport.VerbWhy, c.reads.Why)
	serveRead(c, transport.VerbClashes, c.reads.Clashes)
	serveRead(c, transport.VerbResolve, c.reads.Resolve)
	serveView(c, transport.VerbPreview, c.preview)
	serveView(c, transport.VerbStatus, c.viewStatus)
	serveView(c, transport.VerbCreate, c.greetView)
	serveView(c, transport.VerbUpdate, c.updateView)
	serveView(c, transport.VerbDelete, c.deleteView)
	c.serveHandleMaking()
	serveHandle(c, transport.VerbRelease, c.releaseHandle)
	serveHandle(c, transport.VerbRenew, c.renewHandle)
	serve(c, rpc.Route{Subject: c.Subjects.Views(), Name: "views.list", Prompt: true}, c.listViews)

	routes := rpc.NewRoutes(c.clients)
	c.subscribed = routes
	routes.Keep(c.Conn.Subscribe(leafhost.NoticeSubject(c.Subjects, "*"), c.news.hear))
	for _, subscribe := range c.routes {
		subscribe(routes)
	}
	return routes.Err()
}

func (c *Coordinator) handleRoute(verb string) rpc.Route {
	return rpc.Route{Subject: c.Subjects.Handle(verb), Name: "handle." + verb}
}

func serveHandle[Req, Reply any](c *Coordinator, verb string, handler func(context.Context, *Req) (Reply, error)) {
	serve(c, c.handleRoute(verb), func(ctx context.Context, _ string, req *Req) (Reply, error) { return handler(ctx, req) })
}

// serve adds a route to those that listen subscribes to.
func serve[Req, Reply any](c *Coordinator, route rpc.Route, handler func(context.Context, string, *Req) (Reply, error)) {
	route.Queue = queueGroup
	c.routes = append(c.routes, func(routes *rpc.Routes) {
		rpc.Add(routes, route, func(ctx context.Context, subject string, req *Req) (Reply, error) {
			ctx, cancel := c.bound(ctx)
			defer cancel()
			return handler(ctx, subject, req)
		})
	})
}

// bound limits one piece of work in time and in memory.
func (c *Coordinator) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	overdue := transport.Errorf(transport.CodeLimit, "the work took longer than the coordinator's --max-budget, which is %s", c.MaxBudget)
	return context.WithTimeoutCause(composite.WithLimits(ctx, composite.Limits{Room: c.room}), c.MaxBudget+time.Second, overdue)
}

// Ready returns why the coordinator cannot serve just now, or nil.
func (c *Coordinator) Ready() error {
	if !c.Conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return nil
}

// Close stops serving, and gives up its views so that others can take them at once.
func (c *Coordinator) Close() {
	c.lock.Lock()
	c.stop()
	c.lock.Unlock()
	c.work.Stop()
	if c.subscribed != nil {
		c.subscribed.Drain()
	}
	c.clients.Close()
	c.peers.Close()
	c.background.Wait()
	c.metrics.close()
}

// supervise takes over the views that nobody runs, and drops idle state.
func (c *Coordinator) supervise() {
	ticker := time.NewTicker(c.beat())
	defer ticker.Stop()
	for {
		if err := c.adoptOrphans(); err != nil && c.ctx.Err() == nil {
			c.Logger.Warn("could not look for views to take over", "error", err)
		}
		c.metrics.countHandles(c.ctx, c.store.handles)
		select {
		case <-c.ctx.Done():
			return
		case now := <-ticker.C:
			c.states.Sweep(now)
			c.cursors.Sweep(now)
			c.leaves.Sweep(now)
			c.reads.Sweep(now)
			c.flats.Sweep(now)
			c.router.Sweep(now)
			c.moments.Sweep(now)
			c.timeline.Sweep(now)
			c.shards.Flush()
			if memory.Room() == 0 {
				c.shed()
			}
		}
	}
}

// beat is how often leases are renewed, and views look for revisions whose notice was lost.
func (c *Coordinator) beat() time.Duration { return c.Lease / 3 }
