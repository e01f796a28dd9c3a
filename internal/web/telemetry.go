package web

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const scope = "tenet/web"

// telemetry records routes and never URLs, which hold users' sentences.
type telemetry struct {
	tracer   trace.Tracer
	duration metric.Float64Histogram
}

func newTelemetry() *telemetry {
	duration, err := otel.Meter(scope).Float64Histogram("http.server.request.duration",
		metric.WithUnit("s"), metric.WithDescription("Time from an HTTP request's arrival to the end of its reply."))
	if err != nil {
		otel.Handle(err)
	}
	return &telemetry{tracer: otel.Tracer(scope), duration: duration}
}

func (t *telemetry) start(request *http.Request, r route) (_ context.Context, finish func(error)) {
	began := time.Now()
	ctx := propagation.TraceContext{}.Extract(request.Context(), propagation.HeaderCarrier(request.Header))
	ctx, span := t.tracer.Start(ctx, r.method+" "+r.path(), trace.WithSpanKind(trace.SpanKindServer))
	return ctx, func(err error) {
		status := statusOf(err)
		labels := []attribute.KeyValue{
			attribute.String("http.request.method", r.method), attribute.String("http.route", r.path()), attribute.Int("http.response.status_code", status),
		}
		span.SetAttributes(labels...)
		if status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, http.StatusText(status))
		}
		span.End()
		t.duration.Record(ctx, time.Since(began).Seconds(), metric.WithAttributes(labels...))
	}
}
