// Package rpc serves tenet's requests over NATS, and makes the calls between its services.
//
// Every request that is received gets exactly one reply, at once if there is no room for it.
package rpc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultWorkers = 64
	defaultQueue   = 4096
	maxQueuedBytes = 256 << 20
)

// Options configure a Server. Zero fields take defaults.
type Options struct {
	Subjects transport.Subjects
	// Workers is how many handlers run at once, and Queue how many requests may wait for them.
	Workers, Queue int
	Logger         *slog.Logger
}

// Route says where a handler listens.
type Route struct {
	Subject string
	// Queue is the NATS queue group, if any.
	Queue string
	// Name labels spans and metrics, such as "shard.query".
	Name string
	// Inline runs the handler on the subscription's goroutine, in order of arrival. It must not block.
	Inline bool
}

// Responder sends the reply: err if it is not nil, and otherwise v. Only its first call counts.
type Responder func(v any, err error)

// Server runs handlers on a bounded pool of workers.
type Server struct {
	nc       *nats.Conn
	subjects transport.Subjects
	log      *slog.Logger

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	queue       chan *request
	queuedBytes atomic.Int64
	offers      chan struct{} // one for each large reply that waits to be fetched

	mu            sync.RWMutex
	closed        bool
	subscriptions []*nats.Subscription
}

// NewServer starts the workers. Close stops them.
func NewServer(nc *nats.Conn, o Options) *Server {
	s := &Server{
		nc:       nc,
		subjects: o.Subjects,
		log:      cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		queue:    make(chan *request, cmp.Or(o.Queue, defaultQueue)),
		offers:   make(chan struct{}, maxOffers),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for range cmp.Or(o.Workers, defaultWorkers) {
		s.workers.Go(func() {
			for r := range s.queue {
				s.queuedBytes.Add(-int64(len(r.msg.Data)))
				s.run(r)
			}
		})
	}
	return s
}

// Close stops listening, cancels the handlers' contexts, answers waiting
// requests as unavailable, and waits for the workers.
func (s *Server) Close() {
	s.mu.Lock()
	if !s.closed {
		s.closed = true
		for _, sub := range s.subscriptions {
			_ = sub.Unsubscribe() // its owner may have done so already
		}
		s.cancel()
		close(s.queue)
	}
	s.mu.Unlock()
	s.workers.Wait()
}

// Handle answers requests on a route with what handler returns.
func Handle[Req, Reply any](s *Server, route Route, handler func(ctx context.Context, subject string, req *Req) (Reply, error)) (*nats.Subscription, error) {
	return HandleAsync(s, route, func(ctx context.Context, subject string, req *Req, reply Responder) {
		reply(handler(ctx, subject, req))
	})
}

// HandleAsync is Handle for a handler that may reply after it has returned. Its ctx lasts until Close.
func HandleAsync[Req any](s *Server, route Route, handler func(ctx context.Context, subject string, req *Req, reply Responder)) (*nats.Subscription, error) {
	e := &endpoint{
		Route:     route,
		telemetry: newTelemetry(route),
		internal:  strings.HasPrefix(route.Subject, s.subjects.Internal()),
	}
	e.serve = func(r *request, body []byte) {
		req := new(Req)
		if err := e.decode(body, req); err != nil {
			r.respond(nil, err)
			return
		}
		handler(r.ctx, r.msg.Subject, req, r.respond)
	}
	return s.subscribe(e)
}

type endpoint struct {
	Route
	telemetry *telemetry
	internal  bool
	serve     func(r *request, body []byte)
}

// decode is strict with clients. Services may differ by a version during an upgrade, and send more.
func (e *endpoint) decode(body []byte, into any) error {
	if !e.internal || !bytes.HasPrefix(body, []byte("{")) {
		return transport.Decode(body, into)
	}
	err := json.Unmarshal(body, into)
	if transport.HasCode(err, transport.CodeInternal) {
		return transport.Errorf(transport.CodeMalformed, "%w", err)
	}
	return err
}

func (s *Server) subscribe(e *endpoint) (*nats.Subscription, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errStopping
	}
	sub, err := s.nc.QueueSubscribe(e.Subject, e.Queue, func(msg *nats.Msg) { s.receive(e, msg) })
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", e.Subject, err)
	}
	s.subscriptions = slices.DeleteFunc(s.subscriptions, func(old *nats.Subscription) bool { return !old.IsValid() })
	s.subscriptions = append(s.subscriptions, sub)
	return sub, nil
}

var (
	errStopping   = transport.Errorf(transport.CodeUnavailable, "the service is stopping: try again")
	errOverloaded = transport.Errorf(transport.CodeOverloaded, "too many requests are waiting: try again shortly")
)

func (s *Server) receive(e *endpoint, msg *nats.Msg) {
	// NATS does not check a sender's right to its reply subject, and the reply
	// goes out with the service's rights. It must not reach a feed or JetStream.
	if strings.HasPrefix(msg.Reply, "$") || strings.HasPrefix(msg.Reply, s.subjects.Prefix()+".") {
		s.log.Warn("dropped a request whose reply subject is reserved", "subject", msg.Subject, "reply", msg.Reply)
		return
	}
	r := s.begin(e, msg)
	if e.Inline && !r.chunked() {
		s.run(r)
	} else if err := s.enqueue(r); err != nil {
		r.respond(nil, err)
	}
}

func (s *Server) enqueue(r *request) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return errStopping
	}
	size := int64(len(r.msg.Data))
	if s.queuedBytes.Add(size) <= maxQueuedBytes {
		select {
		case s.queue <- r:
			return nil
		default:
		}
	}
	s.queuedBytes.Add(-size)
	return errOverloaded
}

func (s *Server) run(r *request) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.ErrorContext(r.ctx, "handler panicked", "subject", r.msg.Subject, "panic", cause, "stack", string(debug.Stack()))
			r.respond(nil, transport.Errorf(transport.CodeInternal, "the service failed on this request: see its log"))
		}
	}()
	if s.ctx.Err() != nil {
		r.respond(nil, errStopping)
		return
	}
	body := r.msg.Data
	if r.chunked() {
		var err error
		if body, err = fetch(r.ctx, s.nc, r.msg); err != nil {
			r.respond(nil, err)
			return
		}
	}
	r.endpoint.serve(r, body)
}
