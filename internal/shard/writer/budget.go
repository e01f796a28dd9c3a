package writer

import (
	"cmp"
	"context"
	"time"

	"github.com/tenet-kb/tenet/engine"
)

// Only the leader refuses a write for its cost, and only here, before anything is proposed.

const (
	// trial is how long writes get together. If that is not enough, they are tried one by one, each with
	// its own limits. So a guilty write spends its budget once, and the others wait little longer than that.
	trial = time.Second
	// heavySteps in the settle of one write explain why its group was slow.
	heavySteps = 1 << 20
)

// bounds are what some requests may spend.
type bounds struct {
	ctx    context.Context
	limits engine.Limits
	// stop says why reading a large write must end, if it must.
	stop func() error
}

// bind returns bounds that end with the term, or when any of the requests is given up.
func (d *Draft) bind(limits engine.Limits, requests ...*Request) (_ bounds, release func()) {
	ctx, cancel := context.WithCancelCause(d.context())
	stops := make([]func() bool, 0, len(requests))
	for _, r := range requests {
		switch {
		case r.Context == nil:
		case r.Context.Err() != nil:
			cancel(context.Cause(r.Context))
		default:
			stops = append(stops, context.AfterFunc(r.Context, func() { cancel(context.Cause(r.Context)) }))
		}
	}
	return bounds{ctx, limits, stopper(ctx, d.group.Crowded)}, func() {
		for _, stop := range stops {
			stop()
		}
		cancel(nil)
	}
}

func (d *Draft) context() context.Context { return cmp.Or(d.group.Context, context.Background()) }

// start begins the budget, and returns what holds any value to what is left of it.
func (b bounds) start(value *engine.Value) func(*engine.Value) *engine.Value {
	return value.Within(b.ctx, b.limits).Bind
}

// Restrain gives the limits of a write whose request was allowed these. On a facts subject, a budget can only lower them.
func (wr *Write) Restrain(allowed engine.Limits) engine.Limits {
	if wr.confined {
		allowed.Patience = min(cmp.Or(allowed.Patience, allowed.Budget, engine.DefaultPatience), engine.DefaultPatience)
	}
	return allowed
}
