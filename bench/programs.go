//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
)

// againstReleased compares the CPU time of `tenet run` with that of the last release, and their counts. It also returns this build's usage.
func (b *bench) againstReleased(ctx context.Context, work string, j job, t target) (result, usage, error) {
	runs := []func() (usage, error){b.tenetRun(ctx, j)}
	if b.released != "" {
		runs = append(runs, func() (usage, error) { return b.runProgram(ctx, filepath.Join(b.released, "tenet"), j) })
	}
	used, err := b.inTurns(runs...)
	if err != nil {
		return result{}, usage{}, err
	}
	work = fmt.Sprintf("%s, %s answers: CPU of `tenet run`", work, grouped(used[0].count))
	if b.released == "" {
		return result{work, duration(used[0].cpu), "the release: not run", math.NaN(), t}, used[0], nil
	}
	return timed(work, used[0].cpu, "the release", used[1].cpu, t), used[0], expect("the count, by the release's,", used[0].count, used[1].count)
}

// program measures one that is generated.
func (b *bench) program(ctx context.Context, work, rules, goal string, tables map[string]table, t target) ([]result, error) {
	j, err := b.generatedJob(rules, goal, tables, 0)
	if err != nil {
		return nil, err
	}
	r, _, err := b.againstReleased(ctx, work, j, t)
	return []result{r}, err
}

const fiveTablesRules = `(implies (and (order ?o ?c ?day) (customer ?c ?nation retail) (nation ?nation region3)
	(line ?o ?p ?mode) (part ?p brand7 ?size)) (sale ?c ?p ?mode))
`

func (b *bench) fiveTables(ctx context.Context) ([]result, error) {
	random, tables := seeded(), map[string]table{}
	fill := func(predicate string, rows int, row func(i int) []string) {
		for i := range rows {
			tables[predicate] = append(tables[predicate], row(i))
		}
	}
	some := func(prefix string, n int) string { return node(prefix, random.IntN(n)) }
	customers, orders, parts := b.sized(50_000), b.sized(250_000), b.sized(50_000)
	fill("nation", 25, func(i int) []string { return []string{node("nation", i), node("region", i%5)} })
	fill("customer", customers, func(i int) []string {
		return []string{node("c", i), some("nation", 25), []string{"retail", "trade", "state"}[random.IntN(3)]}
	})
	fill("part", parts, func(i int) []string { return []string{node("p", i), some("brand", 25), some("size", 50)} })
	fill("order", orders, func(i int) []string { return []string{node("o", i), some("c", customers), some("day", 2000)} })
	fill("line", b.sized(650_000), func(int) []string { return []string{some("o", orders), some("p", parts), some("mode", 7)} })
	return b.program(ctx, "Five tables of a million rows in all, joined under constants", fiveTablesRules, "(sale ?c ?p ?mode)", tables, target{required: 0.5, aim: 0.3})
}

func (b *bench) pathWithPath(ctx context.Context) ([]result, error) {
	const nodes = 250
	random := seeded()
	var edges table
	for graph := range b.sized(4) {
		for range 2 * nodes {
			edges = append(edges, []string{node("n", graph*nodes+random.IntN(nodes)), node("n", graph*nodes+random.IntN(nodes))})
		}
	}
	j, err := b.generatedJob("(implies (edge ?a ?b) (path ?a ?b))\n(implies (and (path ?a ?b) (path ?b ?c)) (path ?a ?c))\n", closureGoal, map[string]table{"edge": edges}, 0)
	if err != nil {
		return nil, err
	}
	j.want = closureSize(edges, nil, nil)
	r, _, err := b.againstReleased(ctx, "Paths joined with paths, on cyclic graphs", j, target{required: 0.6, aim: 0.3})
	return []result{r}, err
}

var joinTarget = target{required: 0.8, aim: 0.55}

func (b *bench) triangles(ctx context.Context) ([]result, error) {
	random, nodes := seeded(), b.sized(20_000)
	skewed := func() string { return node("n", int(float64(nodes)*math.Pow(random.Float64(), 3))) }
	var edges table
	for range 12 * nodes {
		edges = append(edges, []string{skewed(), skewed()})
	}
	const rule = "(implies (and (edge ?a ?b) (edge ?b ?c) (edge ?c ?a)) (triangle ?a ?b ?c))\n"
	return b.program(ctx, "Triangles in a graph with hubs", rule, "(triangle ?a ?b ?c)", map[string]table{"edge": edges}, joinTarget)
}

const liveRules = `(implies (use ?v ?p) (live ?v ?p))
(implies (and (live ?v ?q) (next ?p ?q) (unknown (def ?v ?p))) (live ?v ?p))
`

func (b *bench) liveVariables(ctx context.Context) ([]result, error) {
	const points, variables = 400, 100
	random, tables := seeded(), map[string]table{}
	for function := range b.sized(60) {
		point := func(p int) string { return node("p", function*points+p) }
		variable := func() string { return node("v", function*variables+random.IntN(variables)) }
		for p := range points - 1 {
			tables["next"] = append(tables["next"], []string{point(p), point(p + 1)})
			if random.IntN(8) == 0 {
				tables["next"] = append(tables["next"], []string{point(p), point(min(max(p+random.IntN(80)-40, 0), points-1))})
			}
			tables["use"] = append(tables["use"], []string{variable(), point(p)}, []string{variable(), point(p)})
			tables["def"] = append(tables["def"], []string{variable(), point(p)})
		}
	}
	return b.program(ctx, "Live variables", liveRules, "(live ?v ?p)", tables, joinTarget)
}

// cores needs them idle.
func (b *bench) cores(ctx context.Context) ([]result, error) {
	r, used, err := b.againstReleased(ctx, "Debian closure", b.data.debian.closureJob(), target{required: 1})
	return []result{r, timed("The same: wall time", used.wall, "its CPU", used.cpu, target{required: 0.65, aim: 0.55})}, err
}
