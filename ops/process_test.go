package ops

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

func TestHealthReadinessAndMetrics(t *testing.T) {
	p, err := Start(t.Context(), "test", Options{HTTP: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	expect := func(path string, status int, text string) {
		t.Helper()
		response, err := http.Get("http://" + p.Addr() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
			t.Errorf("%s: got %d %q, want %d with %q", path, response.StatusCode, body, status, text)
		}
	}
	expect("/healthz", http.StatusOK, "ok")
	expect("/readyz", http.StatusServiceUnavailable, "starting")
	p.SetReady(func() error { return nil })
	expect("/readyz", http.StatusOK, "ok")
	expect("/debug/pprof/", http.StatusNotFound, "")

	wait, err := otel.Meter("test").Float64Histogram("tenet.wait", metric.WithUnit("s"))
	if err != nil {
		t.Fatal(err)
	}
	wait.Record(t.Context(), 0.002)
	expect("/metrics", http.StatusOK, `tenet_wait_seconds_bucket{le="0.0025"} 1`)
}

func TestTracesAreSentOnlyWhenAsked(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318 "
	for settings, want := range map[string]string{
		"":       "off",
		endpoint: "on",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://collector:4318/v1/traces": "on",
		endpoint + "OTEL_SDK_DISABLED=true":                                  "off",
		endpoint + "OTEL_TRACES_EXPORTER=none":                               "off",
		endpoint + "OTEL_TRACES_EXPORTER=zipkin":                             "error",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                        "error",
	} {
		t.Run(settings, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if on, err := wantsTraces(); on != (want == "on") || (err != nil) != (want == "error") {
				t.Errorf("got %v, %v, want %s", on, err, want)
			}
		})
	}
}

func TestBadTelemetrySettingsAreLoggedAndStopNothing(t *testing.T) {
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "team=platform,oops")
	t.Setenv("OTEL_TRACES_EXPORTER", "zipkin")
	var log bytes.Buffer
	p, err := Start(t.Context(), "test", Options{Log: &log})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for _, want := range []string{"OTEL_RESOURCE_ATTRIBUTES", "OTEL_TRACES_EXPORTER"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("the log does not name %s:\n%s", want, &log)
		}
	}
	if identity := p.describe(t.Context(), "test").String(); !strings.Contains(identity, "team=platform") || !strings.Contains(identity, "service.name=test") {
		t.Errorf("the good attributes were lost: %s", identity)
	}
}

func TestProfilesAreOnLoopbackUnlessAHostIsGiven(t *testing.T) {
	for addr, want := range map[string]string{"6060": "127.0.0.1:6060", ":6060": "127.0.0.1:6060", "[::]:6060": "[::]:6060"} {
		if got := loopbackByDefault(addr); got != want {
			t.Errorf("%s: got %s, want %s", addr, got, want)
		}
	}
}

func TestLogsCarryTraceIDs(t *testing.T) {
	var out bytes.Buffer
	log, err := newLogger(&out, "info", "json")
	if err != nil {
		t.Fatal(err)
	}
	span := trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}})
	log.With("shard", "main").InfoContext(trace.ContextWithSpanContext(t.Context(), span), "settled")
	if want := `"trace_id":"` + span.TraceID().String(); !strings.Contains(out.String(), want) {
		t.Errorf("got %s", &out)
	}
}
