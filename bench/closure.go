//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

const (
	closureRules = `(implies (edge ?a ?b) (path ?a ?b))
(implies (and (edge ?a ?b) (path ?b ?c)) (path ?a ?c))
`
	guardedRules = `(implies (edge ?a ?b) (path ?a ?b))
(implies (and (edge ?a ?b) (path ?b ?c) (unknown (held ?b))) (path ?a ?c))
(disjoint held released)
`
	closureGoal = "(path ?a ?b)"
)

func (g graphFile) closureJob() job {
	return job{closureRules, map[string]string{"edge": g.path}, closureGoal, g.pairs}
}

func (b *bench) closure(ctx context.Context) (results []result, err error) {
	for _, g := range []graphFile{b.data.debian, b.data.wordnet} {
		r, err := b.againstClingo(ctx, g.name+" closure", g.closureJob(), target{required: 0.30, aim: 0.16})
		if err != nil {
			return nil, err
		}
		results = append(results, r)
	}
	return results, nil
}

func (b *bench) memory(ctx context.Context) ([]result, error) {
	used, err := b.inTurns(b.tenetRun(ctx, b.data.debian.closureJob()))
	if err != nil {
		return nil, err
	}
	m, err := loadClosure(b.data.debian)
	if err != nil {
		return nil, err
	}
	peak := mebibytes(used[0].peak)
	return []result{
		{
			work: "Debian closure, " + grouped(m.facts) + " facts: live heap", measured: digits(mebibytes(m.live)) + " MiB",
			figure: m.bytesPerFact(), target: target{required: 64, aim: 32, unit: "B a fact"},
		},
		{
			work: "Debian closure: peak of `tenet run`", measured: digits(peak) + " MiB",
			figure: peak, target: target{required: 300 * b.scale, aim: 150 * b.scale, unit: "MiB"},
		},
	}, nil
}

func (b *bench) defeats(ctx context.Context) ([]result, error) {
	guarded, defeats, err := b.guardedJob()
	if err != nil {
		return nil, err
	}
	used, err := b.inTurns(b.tenetRun(ctx, guarded), b.tenetRun(ctx, b.data.debian.closureJob()))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("Debian closure with a guard, a `disjoint` and %s defeats, %s answers: CPU", grouped(defeats), grouped(guarded.want))
	return []result{timed(work, used[0].cpu, "without them", used[1].cpu, target{required: 1.5, aim: 1.1})}, nil
}

// guardedJob holds some packages by default, so that no path goes through them, and defeats half of those holds
// by the disjoint. The other defeats are denials of pairs that an edge supports.
func (b *bench) guardedJob() (j job, defeats int, err error) {
	j = b.data.debian.closureJob()
	edges, err := readEdges(b.data.debian.path)
	if err != nil {
		return j, 0, err
	}
	random, released, pairs := seeded(), b.sized(100), b.sized(900)
	held, denied := map[string]bool{}, map[[2]string]bool{}
	var text strings.Builder
	for _, i := range random.Perm(len(edges)) {
		from, to := edges[i][0], edges[i][1]
		_, named := held[from]
		switch {
		case len(denied) < pairs:
			denied[[2]string{from, to}] = true
			fmt.Fprintf(&text, "(set/monotonic (not (path |%s| |%s|)))\n", from, to)
		case named:
		case len(held) < released:
			held[from] = false
			fmt.Fprintf(&text, "(held |%s|) (set/monotonic (released |%[1]s|))\n", from)
		case len(held) < 2*released:
			held[from] = true
			fmt.Fprintf(&text, "(held |%s|)\n", from)
		}
	}
	j.rules, j.want = guardedRules+text.String(), closureSize(edges, held, denied)
	return j, released + pairs, nil
}

// tenfold compares the main rows with themselves on ten copies of the graphs.
func (b *bench) tenfold(ctx context.Context) (results []result, err error) {
	large, err := b.newDataset(10 * b.scale)
	if err != nil {
		return nil, err
	}
	linear := target{required: 10}
	for _, pair := range [][2]graphFile{{large.debian, b.data.debian}, {large.wordnet, b.data.wordnet}} {
		used, err := b.inTurns(b.tenetRun(ctx, pair[0].closureJob()), b.tenetRun(ctx, pair[1].closureJob()))
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("%s closure, %s answers: ", pair[0].name, grouped(pair[0].pairs))
		big, small := mebibytes(used[0].peak), mebibytes(used[1].peak)
		results = append(results, timed(work+"CPU", used[0].cpu, "a tenth", used[1].cpu, linear),
			result{work + "peak", digits(big) + " MiB", "a tenth: " + digits(small) + " MiB", big / small, linear})
	}
	small, smallEdits, err := editClosure(b.data.debian)
	if err != nil {
		return nil, err
	}
	big, bigEdits, err := editClosure(large.debian)
	if err != nil {
		return nil, err
	}
	times, err := b.timeLoad(ctx, large.debian)
	if err != nil {
		return nil, err
	}
	results = append(results, times.results("the tenfold Debian closure")...)
	return append(results,
		result{"Debian closure: probes and rows", grouped(big.steps), "a tenth: " + grouped(small.steps), float64(big.steps) / float64(small.steps), target{}},
		result{"Debian closure: live heap", digits(big.bytesPerFact()) + " B a fact", "a tenth: " + digits(small.bytesPerFact()) + " B a fact", big.bytesPerFact() / small.bytesPerFact(), target{}},
		timed("Retract or restore one Debian edge: median", median(bigEdits), "in a tenth", median(smallEdits), target{}),
		timed("The same: p99", quantile(bigEdits, 0.99), "in a tenth", quantile(smallEdits, 0.99), target{}),
	), nil
}
