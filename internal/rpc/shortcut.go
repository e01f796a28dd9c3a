package rpc

import (
	"context"

	"github.com/nats-io/nats.go"
)

const (
	maxShortcutBytes = 1 << 10
	// With more messages than this waiting, one goroutine is too few, and the workers take them.
	maxShortcutBacklog = 256
)

// Shortcut is offered a small request on the goroutine that received it, since handing over to a worker costs more
// than the cheapest reads do. It must not block or change the request. If it takes one, it must reply, now or soon.
type Shortcut[Req any] func(subject string, req *Req, reply Responder) (taken bool)

// HandleAfter is Handle for the requests that a shortcut does not take.
func HandleAfter[Req, Reply any](
	s *Server, route Route, shortcut Shortcut[Req], handler func(ctx context.Context, subject string, req *Req) (Reply, error),
) (*nats.Subscription, error) {
	e := newEndpoint(s, route, replying(handler))
	e.shortcut = func(r *request) bool {
		req, err := decoded[Req](r, r.msg.Data)
		if err != nil {
			r.respond(nil, err)
			return true
		}
		r.untaken = req
		return shortcut(r.msg.Subject, req, r.respond)
	}
	return s.subscribe(e)
}

// takenByShortcut is also true if the shortcut panicked, since the request has then had its reply.
func (s *Server) takenByShortcut(r *request) (taken bool) {
	e := r.endpoint
	if e.shortcut == nil && e.Forward == nil || len(r.msg.Data) > maxShortcutBytes || r.chunked() {
		return false
	}
	if waiting, _, _ := r.msg.Sub.Pending(); waiting > maxShortcutBacklog { // It fails only once the subscription has ended.
		return false
	}
	taken = true //nolint:wastedassign // it stands after a panic
	defer s.survive(r)
	if e.Forward != nil {
		return s.forward(r)
	}
	return e.shortcut(r)
}
