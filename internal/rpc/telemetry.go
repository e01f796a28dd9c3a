package rpc

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/transport"
)

const scope = "tenet/rpc"

// telemetry records one route's spans and metrics. What a successful request needs is built once.
type telemetry struct {
	name      string
	tracer    trace.Tracer
	options   []trace.SpanStartOption
	duration  metric.Float64Histogram
	succeeded []metric.RecordOption
}

func newTelemetry(route Route) *telemetry {
	duration, err := otel.Meter(scope).Float64Histogram("tenet.request.duration",
		metric.WithUnit("s"), metric.WithDescription("Time from a request's arrival to its reply."))
	if err != nil {
		otel.Handle(err)
	}
	return &telemetry{
		name:      route.Name,
		tracer:    otel.Tracer(scope),
		options:   []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer)},
		duration:  duration,
		succeeded: labels(route.Name, "ok"),
	}
}

func labels(operation string, code transport.Code) []metric.RecordOption {
	set := attribute.NewSet(attribute.String("operation", operation), attribute.String("code", string(code)))
	return []metric.RecordOption{metric.WithAttributeSet(set)}
}

func (t *telemetry) start(ctx context.Context, msg *nats.Msg, internal bool) (context.Context, trace.Span) {
	ctx = transport.ExtractTrace(ctx, msg.Header)
	if internal && !trace.SpanContextFromContext(ctx).IsValid() {
		// Housekeeping between services would crowd out users' traces.
		return ctx, trace.SpanFromContext(ctx)
	}
	ctx, span := t.tracer.Start(ctx, t.name, t.options...)
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("messaging.system.name", "nats"),
			attribute.String("messaging.operation.type", "process"),
			attribute.String("messaging.destination.name", msg.Subject),
			attribute.Int("messaging.message.body.size", len(msg.Data)),
		)
	}
	return ctx, span
}

// finish records an error's code alone, since its message may quote a user's sentence.
func (t *telemetry) finish(ctx context.Context, span trace.Span, took time.Duration, failure *transport.Error) {
	options := t.succeeded
	if failure != nil {
		options = labels(t.name, failure.Code)
		span.SetAttributes(attribute.String("error.type", string(failure.Code)))
		span.SetStatus(codes.Error, string(failure.Code))
	}
	t.duration.Record(ctx, took.Seconds(), options...)
	span.End()
}
