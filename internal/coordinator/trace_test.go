package coordinator

import (
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/tenet-kb/tenet/transport"
)

func TestOneTraceFollowsAWhatIfIntoEachShard(t *testing.T) {
	recorder := tracetest.NewSpanRecorder()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
	t.Cleanup(func() { otel.SetTracerProvider(noop.NewTracerProvider()) })
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)

	ctx, root := otel.Tracer("test").Start(t.Context(), "client")
	if _, err := transport.Call[struct{}](ctx, c.conn, c.front.View("ops", transport.VerbQuery), []byte(`{"query":"(impacted ?a)","assume":["(down Rack2)"]}`)); err != nil {
		t.Fatal(err)
	}
	root.End()

	// reaches reports whether a span with this attribute lies under these spans, nearest first.
	reaches := func(mark attribute.KeyValue, ancestry ...string) bool {
		spans := map[trace.SpanID]sdktrace.ReadOnlySpan{}
		for _, span := range recorder.Ended() {
			spans[span.SpanContext().SpanID()] = span
		}
		for _, span := range spans {
			rest := ancestry
			for at := span; at != nil && len(rest) > 0; at = spans[at.Parent().SpanID()] {
				if strings.Contains(at.Name(), rest[0]) {
					rest = rest[1:]
				}
			}
			if len(rest) == 0 && slices.Contains(span.Attributes(), mark) {
				return true
			}
		}
		return false
	}
	c.eventually("the spans of the what-if", func() bool {
		path := []string{"leaf.extend", "composite.round", "composite.pin", "view.query", "client"}
		return reaches(attribute.String("tenet.shard", "infra"), path...) && reaches(attribute.String("tenet.shard", "apps"), path...) &&
			reaches(attribute.Int("tenet.composite.k", 1), path[2:]...)
	})
}
