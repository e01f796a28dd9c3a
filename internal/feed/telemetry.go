package feed

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

const scope = "tenet/feed"

type telemetry struct {
	tracer                  trace.Tracer
	stream                  metric.AddOption
	events, resets, retries metric.Int64Counter
}

func newTelemetry(stream string) telemetry {
	t := telemetry{tracer: otel.Tracer(scope), stream: metric.WithAttributes(attribute.String("stream", stream))}
	counter := func(name, description string) metric.Int64Counter {
		c, err := otel.Meter(scope).Int64Counter(name, metric.WithDescription(description))
		if err != nil {
			otel.Handle(err)
		}
		// A series that starts at zero lets an alert see its first increase.
		c.Add(context.Background(), 0, t.stream)
		return c
	}
	t.events = counter("tenet.feed.events", "Feed events published.")
	t.resets = counter("tenet.feed.resets", "Times that a feed began again with the whole state.")
	t.retries = counter("tenet.feed.retries", "Times that a publisher had to resume from the stream.")
	return t
}

// start continues the trace of a change. It never begins one.
func (t telemetry) start(ctx context.Context, subject string, change Change) (context.Context, trace.Span) {
	ctx = trace.ContextWithSpanContext(ctx, change.Trace)
	if !change.Trace.IsSampled() {
		return ctx, trace.SpanFromContext(ctx)
	}
	return t.tracer.Start(ctx, "feed.publish", trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(
		attribute.String("messaging.system.name", "nats"),
		attribute.String("messaging.operation.type", "send"),
		attribute.String("messaging.destination.name", subject),
		attribute.Bool("tenet.reset", change.Reset),
	))
}

func describe(span trace.Span, added, removed int) {
	if span.IsRecording() {
		span.SetAttributes(attribute.Int("tenet.added", added), attribute.Int("tenet.removed", removed))
	}
}
