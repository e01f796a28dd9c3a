package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"
)

func TestARequestJoinsItsCallersTrace(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	defer otel.SetTracerProvider(noop.NewTracerProvider())
	s := openSite(t, "main")
	const id = "0af7651916cd43dd8448eb211c80319c"
	s.expect(http.StatusOK, "", "GET /v1/shard/main/query"+with("query", "(banned Somebody)"), "", withHeader("traceparent", "00-"+id+"-b7ad6b7169203331-01"))

	var scopes []string
	eventually(t, "the gateway and the shard have spans in the trace", func() bool {
		scopes = nil
		for _, span := range recorder.Ended() {
			if span.SpanContext().TraceID().String() != id {
				continue
			}
			scopes = append(scopes, span.InstrumentationScope().Name)
			if said := fmt.Sprint(span.Name(), span.Attributes()); strings.Contains(said, "Somebody") {
				t.Fatalf("a span holds the question: %s", said)
			}
		}
		return slices.Contains(scopes, scope) && slices.Contains(scopes, "tenet/rpc")
	})
}
