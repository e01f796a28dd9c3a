package shard

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
)

func TestAGroupsSettleLinksToEachRequest(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans), sdktrace.WithSampler(sdktrace.ParentBased(sdktrace.NeverSample())))
	otel.SetTracerProvider(provider)
	otel.SetTextMapPropagator(propagation.TraceContext{})

	var propose gate
	c := newCluster(t, 1, withStreams, func(c *Config) { c.probes.beforePropose = propose.pass })
	_, l := c.leader()
	propose.shut(t)
	c.send("(implies (p ?x) (q ?x))")
	propose.await(t)
	traces := []string{strings.Repeat("1", 32), strings.Repeat("2", 32)}
	for _, id := range traces {
		header := nats.Header{"traceparent": {"00-" + id + "-0123456789abcdef-01"}}
		check(t, c.nc.PublishMsg(&nats.Msg{Subject: "tenet.shard.main.write", Header: header, Data: []byte("(p " + id + ")")}))
	}
	eventually(t, "both writes wait", func() bool { return l.writer.Waiting() == 2 })
	propose.release()

	named := map[string]sdktrace.ReadOnlySpan{}
	eventually(t, "the first request's trace runs from the request to the feed", func() bool {
		for _, span := range spans.Ended() {
			if span.SpanContext().TraceID().String() == traces[0] {
				named[span.Name()] = span
			}
		}
		return !slices.ContainsFunc([]string{"shard.write", "shard.settle", "shard.settle.apply", "raft.commit", "feed.publish"},
			func(name string) bool { return named[name] == nil })
	})
	var linked []string
	for _, link := range named["shard.settle"].Links() {
		linked = append(linked, link.SpanContext.TraceID().String())
	}
	same(t, "links", traces, linked)
	attributes := attribute.NewSet(named["shard.settle"].Attributes()...)
	edits, _ := attributes.Value("tenet.edits")
	same(t, "edits", 2, edits.AsInt64())
	same(t, "sentences are on the span", false, attributes.HasValue("tenet.sentences"))
}
