//go:build linux

package main

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// bulkLoad is what loading a closure into this process took.
type bulkLoad struct {
	took         time.Duration
	facts, steps int
	live         int64 // bytes
}

func (l bulkLoad) bytesPerFact() float64 { return float64(l.live) / float64(l.facts) }

// model is a closure in this process.
type model struct {
	bulkLoad
	value *engine.Value
	edges table
}

func liveBytes() int64 {
	runtime.GC()
	runtime.GC() // Pools empty on the second.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func edgeFact(edge []string) sentence.Expr {
	return sentence.Literal("edge", sentence.Symbol(edge[0]), sentence.Symbol(edge[1]))
}

func parse(text string) []sentence.Expr {
	all, err := sentence.ParseAll(text)
	if err != nil {
		panic(err) // The text is this program's own.
	}
	return all
}

// settle applies a write, and counts what is then believed.
func settle(v *engine.Value, w engine.Write) (*engine.Value, int, error) {
	v, _, err := v.Apply(w)
	if err != nil {
		return nil, 0, err
	}
	reader, err := v.Reader("")
	if err != nil {
		return nil, 0, err
	}
	return v, reader.Size(), nil
}

func loadClosure(g graphFile) (m model, err error) {
	if m.edges, err = readEdges(g.path); err != nil {
		return m, err
	}
	before := liveBytes()
	premises := parse(closureRules)
	for _, edge := range m.edges {
		premises = append(premises, edgeFact(edge))
	}
	began := time.Now()
	if m.value, m.facts, err = settle(engine.New(engine.Options{}), engine.Write{Assert: premises}); err != nil {
		return m, err
	}
	m.took, m.steps = time.Since(began), m.value.Work().Steps
	m.live = liveBytes() - before
	return m, expect("the number of facts", m.facts, len(m.edges)+g.pairs)
}

// editClosure retracts and restores random edges, and times each step.
func editClosure(g graphFile) (bulkLoad, []time.Duration, error) {
	m, err := loadClosure(g)
	if err != nil {
		return bulkLoad{}, nil, err
	}
	const edits, searched = 10_000, 5
	var took []time.Duration
	without := map[int]int{} // the number of facts without an edge
	random := seeded()
	for range edits {
		i := random.IntN(len(m.edges))
		fact := []sentence.Expr{edgeFact(m.edges[i])}
		var facts [2]int
		for step, w := range []engine.Write{{Retract: fact}, {Assert: fact}} {
			began := time.Now()
			if m.value, facts[step], err = settle(m.value, w); err != nil {
				return bulkLoad{}, nil, err
			}
			took = append(took, time.Since(began))
		}
		if err := expect("the number of facts after restoring an edge", facts[1], m.facts); err != nil {
			return bulkLoad{}, nil, err
		}
		if len(without) < searched && facts[0] < m.facts-2 {
			without[i] = facts[0]
		}
	}
	if err := expect("the number of retractions that took paths away, of the first few,", len(without), searched); err != nil {
		return bulkLoad{}, nil, err
	}
	for i, facts := range without {
		rest := slices.Concat(m.edges[:i], m.edges[i+1:])
		if err := expect("the number of facts after retracting an edge", facts, len(rest)+closureSize(rest, nil, nil)); err != nil {
			return bulkLoad{}, nil, err
		}
	}
	return m.bulkLoad, took, nil
}

func (b *bench) edit(context.Context) ([]result, error) {
	var loads, took []time.Duration
	for range b.repeat {
		load, edits, err := editClosure(b.data.debian)
		if err != nil {
			return nil, err
		}
		loads, took = append(loads, load.took), append(took, edits...)
	}
	return []result{
		timed("Retract or restore one Debian edge: median", median(took), "the bulk load", median(loads), target{required: 1.0 / 40_000, aim: 1.0 / 100_000}),
		timed("The same: p99", quantile(took, 0.99), "the bulk load", median(loads), target{required: 1.0 / 500}),
	}, nil
}

// A small write states one fact about a new symbol, from which smallRule derives another.
const smallRule = "(implies (down ?s) (impacted ?s))\n"

func smallFact(n int) sentence.Expr {
	return sentence.Literal("down", sentence.Symbol(node("host", n)))
}

func (b *bench) smallWrite(context.Context) ([]result, error) {
	m, err := loadClosure(b.data.wordnet)
	if err != nil {
		return nil, err
	}
	writer := func(v *engine.Value, facts int) func(int) error {
		return func(n int) (err error) {
			w := engine.Write{Assert: []sentence.Expr{smallFact(n)}}
			if n == 0 {
				w.Assert = append(w.Assert, parse(smallRule)...)
			}
			var got int
			if v, got, err = settle(v, w); err != nil {
				return err
			}
			return expect("the number of facts", got, facts+2*(n+1))
		}
	}
	took, err := alternate(10_000*b.repeat, writer(m.value, m.facts), writer(engine.New(engine.Options{}), 0))
	if err != nil {
		return nil, err
	}
	work := "A small write in process, beside " + grouped(b.data.wordnet.pairs) + " derived facts"
	return []result{timed(work, took[0], "beside none", took[1], target{required: 2, aim: 1.1})}, nil
}

// alternate calls each operation with the numbers below count, in short turns, and returns the median time of each.
func alternate(count int, operations ...func(n int) error) ([]time.Duration, error) {
	const turn = 50
	samples, medians := make([][]time.Duration, len(operations)), make([]time.Duration, len(operations))
	for first := 0; first < count; first += turn {
		for i, operate := range operations {
			for n := first; n < min(first+turn, count); n++ {
				began := time.Now()
				if err := operate(n); err != nil {
					return nil, err
				}
				samples[i] = append(samples[i], time.Since(began))
			}
		}
	}
	for i := range medians {
		medians[i] = median(samples[i])
	}
	return medians, nil
}
