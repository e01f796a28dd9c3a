package shard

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
		if j.write != nil && ops.TraceSentences() {
			for _, s := range first(j.write.Assert, max(0, 32-len(sentences))) {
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

type telemetry struct {
	shard        metric.MeasurementOption
	name         string
	registration metric.Registration

	elections, edits, derived, ingestRefusals metric.Int64Counter
	settleTime, commitTime                    metric.Float64Histogram
	groupSize                                 metric.Int64Histogram
}

func newTelemetry(s *Shard) *telemetry {
	meter := otel.Meter(scope)
	m := &telemetry{name: s.config.Name, shard: metric.WithAttributeSet(attribute.NewSet(attribute.String("shard", s.config.Name)))}
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter("tenet.shard."+name, metric.WithDescription(description))
		c.Add(s.ctx, 0, m.shard)
		errs = append(errs, err)
		return c
	}
	timer := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram("tenet.shard."+name, metric.WithDescription(description), metric.WithUnit("s"))
		errs = append(errs, err)
		return h
	}
	m.elections = counter("leader.changes", "Times that this replica began to lead.")
	m.edits = counter("edits", "Premises set or removed by this replica as leader.")
	m.derived = counter("derived", "Facts that came into belief in this replica's settles.")
	m.ingestRefusals = counter("ingest.refusals", "Ingested messages that were dead-lettered.")
	m.settleTime = timer("settle.duration", "Time to settle one group of writes.")
	m.commitTime = timer("commit.duration", "Time from proposing a group until it was applied.")
	var sizeErr, gaugeErr error
	m.groupSize, sizeErr = meter.Int64Histogram("tenet.shard.group.size", metric.WithDescription("Requests that share one raft entry."),
		metric.WithExplicitBucketBoundaries(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024))
	m.registration, gaugeErr = observe(meter, s, m.shard)
	if err := errors.Join(append(errs, sizeErr, gaugeErr)...); err != nil {
		s.log.Warn("some metrics are not served", "error", err)
	}
	return m
}

func observe(meter metric.Meter, s *Shard, shard metric.MeasurementOption) (metric.Registration, error) {
	newest := func(read func(*version) int) func() int {
		return func() int {
			if v := s.history.newest.Load(); v != nil {
				return read(v)
			}
			return 0
		}
	}
	leading := func(read func(*leader) int) func() int {
		return func() int {
			if l := s.leader.Load(); l != nil {
				return read(l)
			}
			return 0
		}
	}
	gauges := []struct {
		name, unit, description string
		read                    func() int
	}{
		{"leader", "", "1 if this replica is serving as the leader.", leading(func(*leader) int { return 1 })},
		{"ready", "", "1 if this replica leads or has caught up.", func() int {
			if s.Ready() != nil {
				return 0
			}
			return 1
		}},
		{"revision", "", "The newest revision that this replica can answer from.", newest(func(v *version) int { return int(v.revision) })},
		{"premises", "", "Premises stated.", newest(func(v *version) int { return v.value.Size() })},
		{"facts", "", "Facts that the default context believes.", newest(func(v *version) int { return believed(v.value) })},
		{"queue.length", "", "Requests that wait for the writer.", leading(func(l *leader) int { return len(l.queue.jobs) })},
		{"feed.lag", "", "Revisions that the slowest feed has yet to publish.", leading(func(l *leader) int {
			revision := l.history.newest.Load().revision
			return int(revision - min(revision, l.feeds.slowest()))
		})},
		{"disk", "By", "Size of the store.", func() int { return int(s.store.DiskUsage()) }},
	}
	instruments := make([]metric.Observable, len(gauges))
	for i, g := range gauges {
		var err error
		if instruments[i], err = meter.Int64ObservableGauge("tenet.shard."+g.name, metric.WithUnit(g.unit), metric.WithDescription(g.description)); err != nil {
			return nil, err
		}
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		for i, g := range gauges {
			o.ObserveInt64(instruments[i].(metric.Int64Observable), int64(g.read()), shard)
		}
		return nil
	}, instruments...)
}

func (m *telemetry) close() {
	if m.registration != nil {
		_ = m.registration.Unregister() // It fails only if it has been done already.
	}
}

func (m *telemetry) elected(ctx context.Context)       { m.elections.Add(ctx, 1, m.shard) }
func (m *telemetry) refusedIngest(ctx context.Context) { m.ingestRefusals.Add(ctx, 1, m.shard) }

func (m *telemetry) settled(ctx context.Context, span trace.Span, requests int, entry *raftfsm.Entry, work engine.Work, took time.Duration) {
	m.settleTime.Record(ctx, took.Seconds(), m.shard)
	m.groupSize.Record(ctx, int64(requests), m.shard)
	m.edits.Add(ctx, int64(len(entry.Edits)), m.shard)
	m.derived.Add(ctx, int64(work.Derived), m.shard)
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("tenet.shard", m.name), attribute.Int64("tenet.revision", int64(entry.Revision)),
			attribute.Int("messaging.batch.message_count", requests), attribute.Int("tenet.edits", len(entry.Edits)),
			attribute.Int("tenet.region", work.Region), attribute.Int("tenet.derived", work.Derived),
			attribute.Int("tenet.defeats", work.Defeats), attribute.Int("tenet.rounds", work.Rounds), attribute.Int("tenet.steps", work.Steps),
		)
	}
}

func (m *telemetry) committed(span trace.Span, took time.Duration, err error) {
	if err != nil {
		span.SetStatus(codes.Error, err.Error())
	} else {
		m.commitTime.Record(context.Background(), took.Seconds(), m.shard)
	}
	span.End()
}
