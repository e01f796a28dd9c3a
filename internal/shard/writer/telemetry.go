package writer

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/ops"
	"github.com/tenet-kb/tenet/raftfsm"
)

const scope = "tenet/shard"

// Metrics are those of one replica's writers.
type Metrics struct {
	name  string
	shard metric.MeasurementOption

	edits, derived         metric.Int64Counter
	settleTime, commitTime metric.Float64Histogram
	groupSize              metric.Int64Histogram
}

// NewMetrics returns usable metrics even with an error.
func NewMetrics(ctx context.Context, shard string) (*Metrics, error) {
	meter := otel.Meter(scope)
	m := &Metrics{name: shard, shard: metric.WithAttributeSet(attribute.NewSet(attribute.String("shard", shard)))}
	var errs [5]error
	m.edits, errs[0] = meter.Int64Counter("tenet.shard.edits", metric.WithDescription("Premises set or removed by this replica as leader."))
	m.derived, errs[1] = meter.Int64Counter("tenet.shard.derived", metric.WithDescription("Facts that came into belief in this replica's settles."))
	m.settleTime, errs[2] = meter.Float64Histogram("tenet.shard.settle.duration", metric.WithDescription("Time to settle one group of writes."), metric.WithUnit("s"))
	m.commitTime, errs[3] = meter.Float64Histogram("tenet.shard.commit.duration", metric.WithDescription("Time from proposing a group until it was applied."), metric.WithUnit("s"))
	m.groupSize, errs[4] = meter.Int64Histogram("tenet.shard.group.size", metric.WithDescription("Requests that share one raft entry."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024))
	m.edits.Add(ctx, 0, m.shard)
	m.derived.Add(ctx, 0, m.shard)
	return m, errors.Join(errs[:]...)
}

// startSettle starts a group's span under its first sampled request, with a link to each.
// A group with no such request is not traced.
func startSettle(jobs []*job) (context.Context, trace.Span) {
	var parent trace.SpanContext
	for _, j := range jobs {
		if parent = trace.SpanContextFromContext(j.ctx); parent.IsSampled() {
			break
		}
	}
	if !parent.IsSampled() {
		return context.Background(), noop.Span{}
	}
	var links []trace.Link
	var sentences []string
	for _, j := range jobs {
		if link := trace.LinkFromContext(j.ctx); link.SpanContext.IsValid() {
			links = append(links, link)
		}
		if j.Write != nil && ops.TraceSentences() {
			for _, s := range first(j.Write.Assert, max(0, 32-len(sentences))) {
				sentences = append(sentences, s.String())
			}
		}
	}
	ctx, span := otel.Tracer(scope).Start(trace.ContextWithSpanContext(context.Background(), parent), "shard.settle", trace.WithLinks(links...))
	if sentences != nil {
		span.SetAttributes(attribute.StringSlice("tenet.sentences", sentences))
	}
	return ctx, span
}

func startPhase(settle context.Context, name string) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(settle).IsSampled() {
		return settle, noop.Span{}
	}
	return otel.Tracer(scope).Start(settle, name)
}

func (m *Metrics) settled(ctx context.Context, span trace.Span, requests int, entry *raftfsm.Entry, work engine.Work, took time.Duration) {
	m.settleTime.Record(ctx, took.Seconds(), m.shard)
	m.groupSize.Record(ctx, int64(requests), m.shard)
	edits := 0
	for i := range entry.Writes {
		edits += entry.Writes[i].Edits.Len()
	}
	if entry.Streamed() {
		edits = max(edits, work.Edits)
	}
	m.edits.Add(ctx, int64(edits), m.shard)
	m.derived.Add(ctx, int64(work.Derived), m.shard)
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("tenet.shard", m.name), attribute.Int64("tenet.revision", int64(entry.Revision)),
			attribute.Int("messaging.batch.message_count", requests), attribute.Int("tenet.edits", edits),
			attribute.Int("tenet.region", work.Region), attribute.Int("tenet.derived", work.Derived),
			attribute.Int("tenet.defeats", work.Defeats), attribute.Int("tenet.rounds", work.Rounds), attribute.Int("tenet.steps", work.Steps),
		)
	}
}

func (m *Metrics) committed(span trace.Span, took time.Duration, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	} else {
		m.commitTime.Record(context.Background(), took.Seconds(), m.shard)
	}
	span.End()
}

func phasesOf(settle context.Context) func(name string) (end func()) {
	if !trace.SpanContextFromContext(settle).IsSampled() {
		return nil
	}
	return func(name string) func() {
		_, span := startPhase(settle, "shard.settle."+name)
		return func() { span.End() }
	}
}
