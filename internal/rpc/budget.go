package rpc

import (
	"context"
	"errors"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// A read that takes longer than its slice gives up its worker, so that cheap reads never wait long for one.
// Only as many go on as there are cores. Another is stopped, and started again when its turn comes.
const (
	slice = 200 * time.Millisecond
	// maxDeferred reads may wait for that turn.
	maxDeferred = 256
	// unattendedFor is how long a read may take that has no budget, and whose sender does not show that it waits.
	unattendedFor = 18 * time.Second
	// overrun lets the engine see a budget end first, since it can say what the time was spent on.
	overrun = 250 * time.Millisecond
)

var (
	errDeferred   = transport.Errorf(transport.CodeOverloaded, "too many slow reads are running: try again shortly")
	errUnattended = transport.Errorf(transport.CodeLimit,
		`the read was stopped after %s, since its sender may have gone: to wait longer, give it a budget, such as "budget": "2m"`, unattendedFor)
)

type requestKey struct{}

// Allow gives a request the budget that it asked for, or the default, and returns the limits of its work.
func Allow(ctx context.Context, asked transport.Duration) (engine.Limits, error) {
	r, served := ctx.Value(requestKey{}).(*request)
	if !served {
		return engine.Limits{Budget: time.Duration(asked)}, nil
	}
	limits, err := r.server.running.Limits(asked)
	if err != nil {
		return limits, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.allowed, r.expired = limits.Budget, nil
	if asked == 0 && r.msg.Header.Get(transport.WaitingHeader) == "" && unattendedFor < limits.Budget {
		r.allowed, r.expired = unattendedFor, errUnattended
	}
	return limits, nil
}

// Budget is Allow for the metered part of a read. The work must be bound by the context and the limits that
// it returns, and must change nothing: if it is slow, the handler may be stopped and run again from its start.
// Call it once the waiting for revisions and quorums is over.
func Budget(ctx context.Context, asked transport.Duration) (context.Context, engine.Limits, error) {
	limits, err := Allow(ctx, asked)
	r, served := ctx.Value(requestKey{}).(*request)
	if err != nil || !served {
		return ctx, limits, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lane != onWorker {
		return ctx, limits, nil
	}
	ctx, stop := context.WithCancelCause(ctx)
	r.attempts = append(r.attempts, stop)
	if r.sliced == nil {
		r.sliced = time.AfterFunc(slice, r.outlastSlice)
	}
	return ctx, limits, nil
}

// lane is what a request's handler runs on.
type lane uint8

const (
	notRunning lane = iota
	onWorker
	// promoted has left its worker's place to another, and holds a slow one.
	promoted
	// deferred has been told to stop, and will be run again.
	deferred
)

func (r *request) outlastSlice() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lane != onWorker {
		return
	}
	select {
	case r.server.running.slow <- struct{}{}:
		r.lane = promoted
		r.server.workers.Go(r.server.work)
	default:
		r.lane = deferred
		for _, stop := range r.attempts {
			stop(errDeferred)
		}
	}
}

// enter returns the lane that the request leaves.
func (r *request) enter(next lane) (left lane) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sliced != nil {
		r.sliced.Stop()
	}
	left, r.lane = r.lane, next
	return left
}

// putOff reports whether a failure only means that the request is to be run again.
func (r *request) putOff(err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lane == deferred && (errors.Is(err, errDeferred) || errors.Is(err, context.Canceled))
}

// runLater runs a deferred read when a slow place is free.
func (s *Server) runLater(r *request) {
	if s.deferred.Add(1) > maxDeferred {
		s.deferred.Add(-1)
		r.respond(nil, errDeferred)
		return
	}
	s.workers.Go(func() {
		defer s.deferred.Add(-1)
		select {
		case s.running.slow <- struct{}{}:
			s.run(r)
			<-s.running.slow
		case <-r.ctx.Done():
			r.respond(nil, context.Cause(r.ctx))
		}
	})
}

// overdue returns why the request must end, if its time is up.
func (r *request) overdue(age time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.allowed == 0 || age < r.allowed+overrun:
		return nil
	case r.expired != nil:
		return r.expired
	}
	return transport.Errorf(transport.CodeLimit, "the budget of %s ran out: narrow the request, or give it a larger budget", r.allowed)
}
