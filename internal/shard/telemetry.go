package shard

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
)

const scope = "tenet/shard"

type telemetry struct {
	shard        metric.MeasurementOption
	registration metric.Registration

	elections, ingestRefusals metric.Int64Counter
	writer                    *writer.Metrics
}

func newTelemetry(s *Shard) *telemetry {
	meter := otel.Meter(scope)
	m := &telemetry{shard: metric.WithAttributeSet(attribute.NewSet(attribute.String("shard", s.config.Name)))}
	var errs []error
	counter := func(name, description string) metric.Int64Counter {
		c, err := meter.Int64Counter("tenet.shard."+name, metric.WithDescription(description))
		c.Add(s.ctx, 0, m.shard)
		errs = append(errs, err)
		return c
	}
	m.elections = counter("leader.changes", "Times that this replica began to lead.")
	m.ingestRefusals = counter("ingest.refusals", "Ingested messages that were dead-lettered.")
	var writerErr, gaugeErr error
	m.writer, writerErr = writer.NewMetrics(s.ctx, s.config.Name)
	m.registration, gaugeErr = observe(meter, s, m.shard)
	if err := errors.Join(append(errs, writerErr, gaugeErr)...); err != nil {
		s.log.Warn("some metrics are not served", "error", err)
	}
	return m
}

func observe(meter metric.Meter, s *Shard, shard metric.MeasurementOption) (metric.Registration, error) {
	newest := func(read func(*versions.Version) int) func() int {
		return func() int {
			if v := s.versions.Newest(); v != nil {
				return read(v)
			}
			return 0
		}
	}
	leading := func(read func(*leader) int) func() int {
		return func() int {
			if l := s.leading(); l != nil {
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
		{"revision", "", "The newest revision that this replica can answer from.", newest(func(v *versions.Version) int { return int(v.Revision) })},
		{"premises", "", "Premises stated.", newest(func(v *versions.Version) int { return v.Value.Size() })},
		{"facts", "", "Facts that the default context believes.", newest(func(v *versions.Version) int {
			facts, _ := believed(v.Value)
			return facts
		})},
		{"doubts", "", "Doubts that stand in the default context.", newest(func(v *versions.Version) int {
			_, doubts := believed(v.Value)
			return doubts
		})},
		{"queue.length", "", "Requests that wait for the writer.", leading(func(l *leader) int { return l.writer.Waiting() })},
		{"feed.lag", "", "Revisions that the slowest feed has yet to publish.", leading(func(l *leader) int {
			revision := s.versions.Newest().Revision
			return int(revision - min(revision, l.streams.Slowest()))
		})},
		{"stream.problems", "", "Troubles with JetStream that the leader's status lists.", leading(func(l *leader) int { return len(l.streams.Problems()) })},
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
