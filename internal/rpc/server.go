// Package rpc serves tenet's requests over NATS, and makes the calls between its services.
//
// Every request that is received gets exactly one reply, at once if there is no room for it.
// Its context ends with that reply, or when it is cancelled, its time is up, or its sender has gone.
package rpc

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultWorkers = 64
	defaultQueue   = 4096
	promptWorkers  = 16
)

// maxQueuedBytes bounds the messages that wait for the workers, and those that wait on each inline route.
func maxQueuedBytes() int64 { return min(256<<20, memory.Allowance()/32) }

// Options configure a Server. Zero fields take defaults.
type Options struct {
	Subjects transport.Subjects
	// Workers is how many handlers run at once, and Queue how many requests may wait for them.
	Workers, Queue int
	// Running is shared by the Servers of one process.
	Running *Running
	Logger  *slog.Logger
}

// Server runs handlers on a bounded pool of workers.
type Server struct {
	nc       *nats.Conn
	subjects transport.Subjects
	log      *slog.Logger

	ctx     context.Context
	cancel  context.CancelCauseFunc
	workers sync.WaitGroup

	running             *Running
	queue, prompt       chan *request
	deferred, droppedAt atomic.Int64
	queuedBytes         atomic.Int64
	offers              chan struct{} // one for each large reply that waits to be fetched
	forwarded           forwarded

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
		prompt:   make(chan *request, defaultQueue),
		running:  cmp.Or(o.Running, NewRunning("", 0)),
		offers:   make(chan struct{}, maxOffers),
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	for range cmp.Or(o.Workers, defaultWorkers) {
		s.workers.Go(s.work)
	}
	for range promptWorkers {
		s.workers.Go(func() {
			for r := range s.prompt {
				s.run(r)
			}
		})
	}
	s.workers.Go(s.supervise)
	return s
}

func (s *Server) work() {
	for r := range s.queue {
		s.queuedBytes.Add(-int64(len(r.msg.Data)))
		r.enter(onWorker)
		s.run(r)
		switch r.enter(notRunning) {
		case promoted:
			<-s.running.slow
			return
		case deferred:
			if !r.answered.Load() {
				s.runLater(r)
			}
		}
	}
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
		s.cancel(errStopping)
		close(s.prompt)
		close(s.queue)
	}
	s.mu.Unlock()
	s.stopForwarding()
	s.workers.Wait()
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
	// Past its own limit the NATS client would drop messages in silence. See backlogged.
	_ = sub.SetPendingLimits(-1, -1) // It fails only if the connection is closed.
	s.subscriptions = slices.DeleteFunc(s.subscriptions, func(old *nats.Subscription) bool { return !old.IsValid() })
	s.subscriptions = append(s.subscriptions, sub)
	return sub, nil
}

var (
	errStopping   = transport.Errorf(transport.CodeUnavailable, "the service is stopping: try again")
	errOverloaded = transport.Errorf(transport.CodeOverloaded, "too many requests are waiting: try again shortly")
)

func (s *Server) receive(e *endpoint, msg *nats.Msg) {
	if why := s.notRequest(e, msg); why != "" {
		s.drop(msg, why)
		return
	}
	r := s.arrive(e, msg)
	if !s.takenByShortcut(r) {
		s.dispatch(r)
	}
}

// dispatch has a request run by its route's handler.
func (s *Server) dispatch(r *request) {
	r.begin()
	var err error
	switch {
	case !r.endpoint.Inline || r.chunked():
		err = s.enqueue(r)
	case backlogged(r.msg.Sub):
		err = errOverloaded
	default:
		s.run(r)
	}
	if err != nil {
		r.respond(nil, err)
	}
}

// backlogged reports whether too much waits behind the message in hand. Refusing is far quicker than reading, so that keeps the backlog short.
func backlogged(sub *nats.Subscription) bool {
	const maxMessages = 1 << 16
	messages, bytes, _ := sub.Pending() // It fails only once the subscription has ended.
	return messages > maxMessages || int64(bytes) > maxQueuedBytes()
}

func (s *Server) enqueue(r *request) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return errStopping
	}
	size := int64(len(r.msg.Data))
	if r.endpoint.Prompt && size <= headerRoom {
		select {
		case s.prompt <- r:
			return nil
		default:
			return errOverloaded
		}
	}
	if s.queuedBytes.Add(size) <= maxQueuedBytes() {
		select {
		case s.queue <- r:
			return nil
		default:
		}
	}
	s.queuedBytes.Add(-size)
	return errOverloaded
}

// survive must be deferred. It turns a handler's panic into a reply.
func (s *Server) survive(r *request) {
	if cause := recover(); cause != nil {
		s.log.ErrorContext(r.ctx, "handler panicked", "subject", r.msg.Subject, "panic", cause, "stack", string(debug.Stack()))
		r.respond(nil, transport.Errorf(transport.CodeInternal, "the service failed on this request: see its log"))
	}
}

func (s *Server) run(r *request) {
	defer s.survive(r)
	if r.ctx.Err() != nil {
		r.respond(nil, context.Cause(r.ctx))
		return
	}
	if r.body == nil && !r.chunked() {
		r.body = r.msg.Data
	} else if r.body == nil {
		var err error
		if r.body, err = fetch(r.ctx, s.nc, r.msg); err != nil {
			r.respond(nil, err)
			return
		}
	}
	r.endpoint.serve(r, r.body)
}
