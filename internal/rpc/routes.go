package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// Route says where a handler listens.
type Route struct {
	Subject string
	// Queue is the NATS queue group, if any.
	Queue string
	// Name labels spans and metrics, such as "shard.query".
	Name string
	// Inline runs the handler on the subscription's goroutine, in order of arrival. It must not block.
	Inline bool
	// Prompt is for requests about the service itself, such as status. They wait behind no others, and are not listed as running.
	Prompt bool
	// OneWay also takes a message that wants no reply.
	OneWay bool
	// Forward, if set, may send a request on instead of running the handler.
	Forward Forward
}

// Responder sends the reply: err if it is not nil, and otherwise v. Only its first call counts.
type Responder func(v any, err error)

// Handle answers requests on a route with what handler returns.
func Handle[Req, Reply any](s *Server, route Route, handler func(ctx context.Context, subject string, req *Req) (Reply, error)) (*nats.Subscription, error) {
	return HandleAsync(s, route, replying(handler))
}

func replying[Req, Reply any](handler func(context.Context, string, *Req) (Reply, error)) func(context.Context, string, *Req, Responder) {
	return func(ctx context.Context, subject string, req *Req, reply Responder) {
		reply(handler(ctx, subject, req))
	}
}

// HandleAsync is Handle for a handler that may reply after it has returned.
func HandleAsync[Req any](s *Server, route Route, handler func(ctx context.Context, subject string, req *Req, reply Responder)) (*nats.Subscription, error) {
	return s.subscribe(newEndpoint(s, route, handler))
}

func newEndpoint[Req any](s *Server, route Route, handler func(ctx context.Context, subject string, req *Req, reply Responder)) *endpoint {
	e := &endpoint{
		Route:     route,
		telemetry: newTelemetry(route),
		kind:      route.Name[strings.LastIndexByte(route.Name, '.')+1:],
		internal:  strings.HasPrefix(route.Subject, s.subjects.Internal()),
	}
	e.serve = func(r *request, body []byte) {
		req, err := decoded[Req](r, body)
		if err != nil {
			r.respond(nil, err)
			return
		}
		if write, ok := any(req).(interface{ SetAuthor(string) }); ok {
			if author := transport.HeaderValue(r.msg.Header, transport.AuthorHeader); author != "" {
				write.SetAuthor(author)
			}
		}
		handler(r.ctx, r.msg.Subject, req, r.respond)
	}
	return e
}

// decoded reads a request's body, unless a shortcut has.
func decoded[Req any](r *request, body []byte) (*Req, error) {
	if req, done := r.untaken.(*Req); done {
		r.untaken = nil // A handler may change it, and be run again.
		return req, nil
	}
	req := new(Req)
	return req, r.endpoint.decode(body, req)
}

type endpoint struct {
	Route
	telemetry *telemetry
	internal  bool
	kind      string
	serve     func(r *request, body []byte)
	shortcut  func(r *request) (taken bool)
}

// listed leaves out the housekeeping between services.
func (e *endpoint) listed() bool { return !e.Prompt && (!e.internal || !e.Inline) }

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

// Routes are subscriptions that begin and end together.
type Routes struct {
	server        *Server
	subscriptions []*nats.Subscription
	err           error
}

func NewRoutes(s *Server) *Routes { return &Routes{server: s} }

// Add is Handle for one of several routes.
func Add[Req, Reply any](r *Routes, route Route, handler func(ctx context.Context, subject string, req *Req) (Reply, error)) {
	r.Keep(Handle(r.server, route, handler))
}

// AddAsync is HandleAsync for one of several routes.
func AddAsync[Req any](r *Routes, route Route, handler func(ctx context.Context, subject string, req *Req, reply Responder)) {
	r.Keep(HandleAsync(r.server, route, handler))
}

// AddAfter is HandleAfter for one of several routes.
func AddAfter[Req, Reply any](r *Routes, route Route, shortcut Shortcut[Req], handler func(ctx context.Context, subject string, req *Req) (Reply, error)) {
	r.Keep(HandleAfter(r.server, route, shortcut, handler))
}

// Keep takes what Handle returns.
func (r *Routes) Keep(sub *nats.Subscription, err error) {
	r.err = errors.Join(r.err, err)
	if err == nil {
		r.subscriptions = append(r.subscriptions, sub)
	}
}

// Err gathers the errors in subscribing.
func (r *Routes) Err() error { return r.err }

// Drain unsubscribes, but still handles what has arrived.
func (r *Routes) Drain() {
	for _, sub := range r.subscriptions {
		_ = sub.Drain() // It fails only if the subscription has already ended.
	}
}
