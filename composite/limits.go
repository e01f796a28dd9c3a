package composite

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
)

// Limits bound the operations on compositions, besides the end of their context.
type Limits struct {
	// Engine bounds each step of a leaf in this process.
	Engine engine.Limits
	// Room, if it is set, is asked before names that take about so many more bytes are kept. Its error refuses the operation.
	Room func(bytes int64) error
}

type limitsKey struct{}

// WithLimits returns a context whose operations are bound by limits.
func WithLimits(ctx context.Context, limits Limits) context.Context {
	return context.WithValue(ctx, limitsKey{}, limits)
}

func limitsOf(ctx context.Context) Limits {
	limits, _ := ctx.Value(limitsKey{}).(Limits)
	return limits
}

func within(ctx context.Context, leaf *engine.Leaf) *engine.Leaf {
	return leaf.Within(ctx, limitsOf(ctx).Engine)
}

func checkRoom(ctx context.Context, bytes int64) error {
	const negligible = 1 << 20
	if bytes < negligible || limitsOf(ctx).Room == nil {
		return nil
	}
	return limitsOf(ctx).Room(bytes)
}
