package ops

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

// tracesPerSecond is how many traces a process starts of its own accord, unless OTEL_TRACES_SAMPLER is set.
// A rate, unlike a ratio, shows every request of a quiet service and costs a busy one no more.
const tracesPerSecond = 10

// TraceSentences reports whether TENET_TRACE_SENTENCES allows users' sentences on spans.
func TraceSentences() bool { return enabled("TENET_TRACE_SENTENCES") }

func enabled(variable string) bool { return strings.EqualFold(os.Getenv(variable), "true") }

// describe names the process. OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES come last, and so win.
func (p *Process) describe(ctx context.Context, service string) *resource.Resource {
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service)), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		p.Logger.Warn("part of OTEL_RESOURCE_ATTRIBUTES is ignored: write it as key=value,key=value", "error", err)
	}
	return identity
}

// wantsTraces reads the settings that the SDK leaves to the program.
func wantsTraces() (bool, error) {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	if enabled("OTEL_SDK_DISABLED") || exporter == "none" {
		return false, nil
	}
	if cmp.Or(exporter, otlpSetting("ENDPOINT")) == "" {
		return false, nil
	}
	if cmp.Or(exporter, "otlp") != "otlp" {
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER %q is not supported: use otlp or none", exporter)
	}
	if protocol := otlpSetting("PROTOCOL"); protocol != "" && !strings.HasPrefix(protocol, "http/") {
		return false, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL %q is not supported: use http/protobuf, usually on port 4318", protocol)
	}
	return true, nil
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func (p *Process) startTracing(ctx context.Context, identity *resource.Resource) error {
	if wanted, err := wantsTraces(); !wanted {
		return err
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return fmt.Errorf("start the trace exporter: %w", err)
	}
	options := []sdktrace.TracerProviderOption{sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity)}
	if os.Getenv("OTEL_TRACES_SAMPLER") == "" {
		roots := rateSampler{rate.NewLimiter(tracesPerSecond, tracesPerSecond)}
		options = append(options, sdktrace.WithSampler(sdktrace.ParentBased(roots)))
	}
	provider := sdktrace.NewTracerProvider(options...)
	otel.SetTracerProvider(provider)
	p.stops = append(p.stops, provider.Shutdown)
	return nil
}

type rateSampler struct{ limiter *rate.Limiter }

func (s rateSampler) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	result := sdktrace.SamplingResult{Tracestate: trace.SpanContextFromContext(p.ParentContext).TraceState()}
	if s.limiter.Allow() {
		result.Decision = sdktrace.RecordAndSample
	}
	return result
}

func (rateSampler) Description() string { return fmt.Sprintf("RateLimited{%d/s}", tracesPerSecond) }
