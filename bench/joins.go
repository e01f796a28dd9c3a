//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

const pointsToRules = `(implies (new ?v ?o) (points ?v ?o))
(implies (and (assign ?v ?w) (points ?w ?o)) (points ?v ?o))
(implies (and (store ?v ?f ?w) (points ?v ?o) (points ?w ?p)) (heap ?o ?f ?p))
(implies (and (load ?v ?w ?f) (points ?w ?o) (heap ?o ?f ?p)) (points ?v ?p))
`

// badlyOrderedRules are pointsToRules with goals that share no variable first.
const badlyOrderedRules = `(implies (new ?v ?o) (points ?v ?o))
(implies (and (points ?w ?o) (assign ?v ?w)) (points ?v ?o))
(implies (and (points ?w ?p) (points ?v ?o) (store ?v ?f ?w)) (heap ?o ?f ?p))
(implies (and (heap ?o ?f ?p) (load ?v ?w ?f) (points ?w ?o)) (points ?v ?p))
`

// generatedJob writes its tables. known is the count at scale 1, on which clingo agrees.
func (b *bench) generatedJob(rules, goal string, tables map[string]table, known int) (j job, err error) {
	j = job{rules: rules, goal: goal, tables: map[string]string{}}
	if b.scale == 1 {
		j.want = known
	}
	for predicate, rows := range tables {
		if j.tables[predicate], err = b.writeScratch("*.tsv", ""); err != nil {
			return j, err
		}
		if err := rows.write(j.tables[predicate]); err != nil {
			return j, err
		}
	}
	return j, nil
}

// statements are those of a program, and mostly stay within a module.
func (b *bench) statements() map[string]table {
	const variables, fields = 200, 6
	random, tables := seeded(), map[string]table{}
	for module := range b.sized(50) {
		local := func() string { return node("v", module*variables+random.IntN(variables)) }
		field := func() string { return node("f", random.IntN(fields)) }
		for i := range variables / 5 {
			tables["new"] = append(tables["new"], []string{local(), node("o", module*variables+i)})
			tables["store"] = append(tables["store"], []string{local(), field(), local()})
			tables["load"] = append(tables["load"], []string{local(), local(), field()})
		}
		for range variables {
			tables["assign"] = append(tables["assign"], []string{local(), local()})
		}
		tables["assign"] = append(tables["assign"], []string{local(), node("v", random.IntN((module+1)*variables))})
	}
	return tables
}

// pointsTo is Andersen's analysis, by field.
func (b *bench) pointsTo(ctx context.Context) ([]result, error) {
	j, err := b.generatedJob(pointsToRules, "(points ?v ?o)", b.statements(), 53_499)
	if err != nil {
		return nil, err
	}
	compared, err := b.againstClingo(ctx, "Points-to analysis", j, target{})
	if err != nil {
		return nil, err
	}
	released, _, err := b.againstReleased(ctx, "The same", j, joinTarget)
	if err != nil {
		return nil, err
	}
	shuffled := j
	shuffled.rules = badlyOrderedRules
	used, err := b.inTurns(b.tenetRun(ctx, shuffled), b.tenetRun(ctx, j))
	if err != nil {
		return nil, err
	}
	return []result{compared, released, timed("The same, with its goals in a bad order", used[0].cpu, "in a good order", used[1].cpu, target{})},
		expect("the count with goals in another order", used[0].count, used[1].count)
}

const sameGenerationRules = `(implies (and (parent ?a ?p) (parent ?b ?p)) (peer ?a ?b))
(implies (and (parent ?a ?p) (peer ?p ?q) (parent ?b ?q)) (peer ?a ?b))
`

// forest also counts the pairs of nodes at one depth of one tree.
func (b *bench) forest() (map[string]table, int) {
	const nodes = 200
	random, pairs := seeded(), 0
	var parents table
	for tree := range b.sized(200) {
		var depth, width [nodes]int
		for n := 1; n < nodes; n++ {
			parent := random.IntN(n)
			depth[n] = depth[parent] + 1
			pairs += 2*width[depth[n]] + 1
			width[depth[n]]++
			parents = append(parents, []string{node("n", tree*nodes+n), node("n", tree*nodes+parent)})
		}
	}
	return map[string]table{"parent": parents}, pairs
}

func (b *bench) sameGeneration(ctx context.Context) ([]result, error) {
	tables, pairs := b.forest()
	j, err := b.generatedJob(sameGenerationRules, "(peer ?a ?b)", tables, 0)
	if err != nil {
		return nil, err
	}
	j.want = pairs
	r, err := b.againstClingo(ctx, "Same generation", j, target{})
	return []result{r}, err
}

// manyRules has layers of predicates, each of which joins two random ones of the layer below with a table.
func (b *bench) manyRules(ctx context.Context) ([]result, error) {
	const layers, width, labels = 24, 100, 20
	random, tables, things := seeded(), map[string]table{}, b.sized(2000)
	thing := func() string { return node("t", random.IntN(things)) }
	for label := range labels {
		for t := range things {
			if random.IntN(10) < 6 {
				tables["link"] = append(tables["link"], []string{node("l", label), node("t", t), thing()})
			}
			if random.IntN(10) < 4 {
				tables["kind"] = append(tables["kind"], []string{node("t", t), node("l", label)})
			}
		}
	}
	var rules strings.Builder
	for p := range width {
		for range things / 5 {
			tables["seed"] = append(tables["seed"], []string{node("s", p), thing(), thing()})
		}
		fmt.Fprintf(&rules, "(implies (seed s%d ?a ?b) (p0_%[1]d ?a ?b))\n(implies (p%d_%[1]d ?a ?b) (answer ?a ?b))\n", p, layers)
		for below := range layers {
			head := fmt.Sprintf("(p%d_%d ?a ?c)", below+1, p)
			fmt.Fprintf(&rules, "(implies (and (p%d_%d ?a ?b) (link l%d ?b ?c)) %s)\n", below, random.IntN(width), random.IntN(labels), head)
			fmt.Fprintf(&rules, "(implies (and (p%d_%d ?c ?a) (kind ?a l%d)) %s)\n", below, random.IntN(width), random.IntN(labels), head)
		}
	}
	j, err := b.generatedJob(rules.String(), "(answer ?a ?b)", tables, 51_439)
	if err != nil {
		return nil, err
	}
	r, err := b.againstClingo(ctx, grouped(2*width*(layers+1))+" rules", j, target{})
	return []result{r}, err
}
