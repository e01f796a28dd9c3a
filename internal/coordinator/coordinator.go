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
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

const (
	queueGroup = "coordinators"
	// requestTimeout ends the work on a request whose sender must have given up.
	requestTimeout = 5 * time.Minute
	defaultLease   = 6 * time.Second

	maxStates  = 2048
	maxCursors = 256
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

	// Requests that other coordinators pass on have workers of their own, so that two full pools cannot wait on each other.
	clients, peers *rpc.Server
	viewVerbs      map[string]viewVerb

	boundaries boundaries
	states     *leafhost.Cache[string, *composite.State] // of handles, and of single leaves
	building   singleflight.Group
	cursors    *leafhost.Cache[string, *reading]
	pages      *leafhost.Pager
	flats      *leafhost.Cache[string, *flat]

	lock     sync.Mutex
	views    map[string]*view // those that run here
	adopting singleflight.Group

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
	options := rpc.Options{Subjects: config.Subjects, Logger: config.Logger}
	c := &Coordinator{
		Config: config, id: rand.Text(), js: js, store: store,
		shards:    leafhost.NewClient(config.Conn, config.Subjects),
		clients:   rpc.NewServer(config.Conn, options),
		peers:     rpc.NewServer(config.Conn, options),
		viewVerbs: map[string]viewVerb{},
		states:    leafhost.NewCache[string, *composite.State](maxStates, stateIdle),
		cursors:   leafhost.NewCache[string, *reading](maxCursors, cursorIdle),
		flats:     leafhost.NewCache[string, *flat](maxFlat, stateIdle),
		pages:     leafhost.NewPager(config.Conn),
		views:     map[string]*view{},
	}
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
	handle := func(verb string) rpc.Route {
		return rpc.Route{Subject: c.Subjects.Handle(verb), Name: "handle." + verb}
	}
	// The verbs are all known before the first view can start.
	onView := []func() error{
		routeView(c, transport.VerbQuery, func(ctx context.Context, v *view, req *transport.ComposedQueryRequest) (transport.ComposedQueryReply, error) {
			return c.query(ctx, v, req)
		}),
		routeView(c, transport.VerbWhy, func(ctx context.Context, v *view, req *transport.ComposedWhyRequest) (transport.ComposedWhyReply, error) {
			return c.why(ctx, v, req)
		}),
		routeView(c, transport.VerbClashes, func(ctx context.Context, v *view, req *transport.ComposedClashesRequest) (transport.ComposedClashesReply, error) {
			return c.clashes(ctx, v, req)
		}),
		routeView(c, transport.VerbResolve, func(ctx context.Context, v *view, req *transport.ComposedResolveRequest) (transport.ComposedResolveReply, error) {
			return c.resolve(ctx, v, req)
		}),
		routeView(c, transport.VerbPreview, c.preview),
		routeView(c, transport.VerbStatus, c.viewStatus),
		routeView(c, transport.VerbDelete, c.deleteView),
		routeView(c, transport.VerbCreate, c.greetView),
	}
	errs := []error{
		serve(c, handle(transport.VerbCreate), c.createHandle),
		serve(c, handle(transport.VerbRelease), c.releaseHandle),
		serve(c, handle(transport.VerbRenew), c.renewHandle),
		serve(c, handle(transport.VerbQuery), func(ctx context.Context, req *transport.ComposedQueryRequest) (transport.ComposedQueryReply, error) {
			return c.query(ctx, handles{c}, req)
		}),
		serve(c, handle(transport.VerbWhy), func(ctx context.Context, req *transport.ComposedWhyRequest) (transport.ComposedWhyReply, error) {
			return c.why(ctx, handles{c}, req)
		}),
		serve(c, handle(transport.VerbClashes), func(ctx context.Context, req *transport.ComposedClashesRequest) (transport.ComposedClashesReply, error) {
			return c.clashes(ctx, handles{c}, req)
		}),
		serve(c, handle(transport.VerbResolve), func(ctx context.Context, req *transport.ComposedResolveRequest) (transport.ComposedResolveReply, error) {
			return c.resolve(ctx, handles{c}, req)
		}),
		serve(c, rpc.Route{Subject: c.Subjects.Views(), Name: "views.list"}, c.listViews),
	}
	for _, subscribe := range onView {
		errs = append(errs, subscribe())
	}
	return errors.Join(errs...)
}

func serve[Req, Reply any](c *Coordinator, route rpc.Route, handler func(context.Context, *Req) (Reply, error)) error {
	return serveSubject(c, route, func(ctx context.Context, _ string, req *Req) (Reply, error) { return handler(ctx, req) })
}

func serveSubject[Req, Reply any](c *Coordinator, route rpc.Route, handler func(context.Context, string, *Req) (Reply, error)) error {
	route.Queue = queueGroup
	_, err := rpc.Handle(c.clients, route, func(ctx context.Context, subject string, req *Req) (Reply, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return handler(ctx, subject, req)
	})
	return err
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
			c.pages.Sweep(now)
			c.flats.Sweep(now)
		}
	}
}

// beat is how often leases are renewed, and views look for revisions whose notice was lost.
func (c *Coordinator) beat() time.Duration { return c.Lease / 3 }
