package coordinator

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/composite"
)

const scope = "tenet/coordinator"

type metrics struct {
	rounds, names, rebuilds, takeovers metric.Int64Counter
	advance                            metric.Float64Histogram
	handles                            atomic.Int64
	gauges                             metric.Registration
}

func newMetrics(c *Coordinator) (*metrics, error) {
	m, meter := &metrics{}, otel.Meter(scope)
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		made, err := meter.Int64Counter("tenet.coordinator."+name, metric.WithDescription(description))
		errs = append(errs, err)
		made.Add(c.ctx, 0)
		return made
	}
	gauge := func(name, description string) metric.Int64ObservableGauge {
		made, err := meter.Int64ObservableGauge("tenet.coordinator."+name, metric.WithDescription(description))
		errs = append(errs, err)
		return made
	}
	m.rounds = counter("rounds", "Frontiers sent to shards")
	m.names = counter("names", "Names passed on to leaves")
	m.rebuilds = counter("rebuilds", "Compositions built again because a shard lost a leaf's state")
	m.takeovers = counter("takeovers", "Views that this coordinator began to run")
	handles := gauge("handles", "Handles stored, by all coordinators")
	views := gauge("views", "Views that this coordinator runs")
	stalled := gauge("stalled_views", "Views here that cannot advance because of what their shards state")
	lagging := gauge("unreachable_views", "Views here whose last attempt to advance could not reach a shard")
	var advanceErr, gaugesErr error
	m.advance, advanceErr = meter.Float64Histogram("tenet.coordinator.advance.duration", metric.WithUnit("s"),
		metric.WithDescription("Time to bring a view to rest at new revisions"))
	m.gauges, gaugesErr = meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		running := c.running()
		var stuck, failing int64
		for _, v := range running {
			if at := v.current.Load(); at != nil && at.stalled != nil {
				stuck++
			}
			if v.unreachable.Load() {
				failing++
			}
		}
		o.ObserveInt64(handles, m.handles.Load())
		o.ObserveInt64(views, int64(len(running)))
		o.ObserveInt64(stalled, stuck)
		o.ObserveInt64(lagging, failing)
		return nil
	}, handles, views, stalled, lagging)
	return m, errors.Join(append(errs, advanceErr, gaugesErr)...)
}

func (m *metrics) countHandles(ctx context.Context, handles *bucket) {
	if n, err := handles.size(ctx); err == nil && n <= math.MaxInt64 {
		m.handles.Store(int64(n))
	}
}

func (m *metrics) close() {
	if m.gauges != nil {
		_ = m.gauges.Unregister() // Nothing more can be done about it while stopping.
	}
}

// compose runs one operation on compositions under a span that carries its counts.
func (c *Coordinator) compose(ctx context.Context, name string, operation func(context.Context) (*composite.State, error)) (*composite.State, error) {
	ctx, span := otel.Tracer(scope).Start(ctx, "composite."+name)
	defer span.End()
	s, err := operation(ctx)
	if err != nil {
		return nil, err
	}
	span.SetAttributes(s.Cost().Attributes()...)
	c.metrics.rounds.Add(ctx, int64(s.Cost().Rounds))
	c.metrics.names.Add(ctx, int64(s.Cost().D))
	return s, nil
}

// unsampled is the context of work that no request asked for, which would otherwise start traces here and in the shards.
func unsampled() context.Context {
	return trace.ContextWithSpanContext(context.Background(), trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{1},
	}))
}
