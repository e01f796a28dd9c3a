package rpc

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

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
