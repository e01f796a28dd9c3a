package reads

import (
	"context"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

// allowance travels in a context to wherever the engine is called, in this process or in a leaf's.
type allowance struct {
	asked  transport.Duration
	limits engine.Limits
}

type allowanceKey struct{}

// Allow bounds a request that asked for this budget, or for none.
func Allow(ctx context.Context, asked transport.Duration) (context.Context, error) {
	limits, err := rpc.Allow(ctx, asked)
	return WithLimits(ctx, asked, limits), err
}

// Meter is Allow for work that changes nothing. If that is slow it gives way to other reads, as rpc.Budget says.
func Meter(ctx context.Context, asked transport.Duration) (context.Context, error) {
	ctx, limits, err := rpc.Budget(ctx, asked)
	return WithLimits(ctx, asked, limits), err
}

// WithLimits notes a budget, and the limits that come of it.
func WithLimits(ctx context.Context, asked transport.Duration, limits engine.Limits) context.Context {
	return context.WithValue(ctx, allowanceKey{}, allowance{asked, limits})
}

func allowanceOf(ctx context.Context) allowance {
	a, _ := ctx.Value(allowanceKey{}).(allowance)
	return a
}

// Asked is the budget that the request asked for, or 0.
func Asked(ctx context.Context) transport.Duration { return allowanceOf(ctx).asked }

// Limits are those of the request's calls to the engine.
func Limits(ctx context.Context) engine.Limits { return allowanceOf(ctx).limits }

// see returns the snapshot for a read, and the context for the work on it.
func see(ctx context.Context, from Source, want Want) (context.Context, Snapshot, error) {
	ctx, err := Allow(ctx, want.Budget)
	if err != nil {
		return ctx, Snapshot{}, err
	}
	at, err := from.Snapshot(ctx, want)
	if err == nil {
		ctx, err = Meter(ctx, want.Budget)
	}
	return ctx, at, err
}

// solver has most of the budget that was asked for, so that a resolve can still say how far it came.
func (s *Server) solver(ctx context.Context) solving.Options {
	options := s.solving
	if asked := time.Duration(Asked(ctx)); asked > 0 {
		options.Budget = asked - asked/10
	}
	return options
}
