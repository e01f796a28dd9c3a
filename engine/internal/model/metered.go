package model

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Metered returns a copy for one call, whose settles, backward rules and runners spend from bound.
func (m *Model) Metered(bound *meter.Meter) *Model {
	if m.meter == bound {
		return m
	}
	metered := *m
	metered.meter = bound
	return &metered
}

// Meter is nil unless the model is Metered.
func (m *Model) Meter() *meter.Meter { return m.meter }

func (m *Model) meterOrNone() *meter.Meter {
	if m.meter == nil {
		return meter.Unlimited()
	}
	return m.meter
}

// Runner is join.NewRunner, bound by the model's meter.
func (m *Model) Runner(clause *join.Clause, tables *table.Set, terms *intern.Terms) *join.Runner {
	return join.NewRunner(clause, tables, terms).Metered(m.meter)
}

// weight is the memory of a model's tables and premises. Readers add indexes unseen, so it
// cannot be kept up by differences. It is summed afresh once enough rows have changed to pay for that.
type weight struct {
	bytes         int64
	tables, stale int
}

// Bytes is about the memory of the model, with its premises and its dictionary.
func (m *Model) Bytes() int64 { return m.weight.bytes + m.Dict.Bytes() }

func (m *Model) weigh(changedRows int) {
	const leastStale = 256
	m.weight.stale += changedRows
	if m.weight.stale < max(m.weight.tables, leastStale) {
		return
	}
	m.weight = weight{}
	m.weight.add(m.Tables)
	for _, context := range m.Seen {
		m.weight.add(*context.Tables)
	}
}

func (w *weight) add(tables table.Set) {
	const perTable = 512
	for _, rows := range tables.All() {
		w.tables++
		w.bytes += rows.Footprint() + perTable
	}
}

// In returns the same model in a fork of its dictionary.
func (m *Model) In(dict *intern.Dictionary) *Model {
	forked := *m
	// What reads work out is kept under the terms of one dictionary.
	forked.Dict, forked.Doubts = dict, m.Doubts.Under(nil, nil)
	if m.contest != nil {
		forked.contest = &contest{}
	}
	return &forked
}
