//go:build linux

package main

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// copies writes a template n times, with each # as the number of the copy.
func copies(template string, n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(template, "#", fmt.Sprint(i)) + "\n")
	}
	return text.String()
}

func knowing(text string) (*engine.Value, int, error) {
	return settle(engine.New(engine.Options{}), engine.Write{Assert: parse(text)})
}

func (b *bench) independentParts(context.Context) ([]result, error) {
	var steps [2]int
	sizes := [...]int{b.sized(30_000), b.sized(3000)}
	for i, n := range sizes {
		v, facts, err := knowing("(implies (and (host ?h) (incident ?i) (severe ?i)) (frozen ?h))" + copies("(host h#) (incident i#) (severe i#)", n))
		if err != nil {
			return nil, err
		}
		if err := expect("the number of facts", facts, 4*n); err != nil {
			return nil, err
		}
		steps[i] = v.Work().Steps
	}
	work := fmt.Sprintf("%s hosts, frozen while any of %[1]s incidents is severe: probes and rows", grouped(sizes[0]))
	return []result{{work, grouped(steps[0]), "a tenth of each: " + grouped(steps[1]), float64(steps[0]) / float64(steps[1]), target{required: 11}}}, nil
}

func (b *bench) longBody(ctx context.Context) ([]result, error) {
	const joins, links = 8, 4
	random, tables, nodes := seeded(), map[string]table{}, b.sized(700)
	var body, split strings.Builder
	split.WriteString("(implies (and (e0 ?a ?b) (e1 ?b ?c)) (s1 ?a ?c))\n")
	for i := range joins + 1 {
		name := node("e", i)
		for n := range nodes * links {
			tables[name] = append(tables[name], []string{node("n", n%nodes), node("n", random.IntN(nodes))})
		}
		fmt.Fprintf(&body, "(e%d ?x%[1]d ?x%d) ", i, i+1)
		if i > 1 {
			fmt.Fprintf(&split, "(implies (and (s%d ?a ?b) (e%d ?b ?c)) (s%[2]d ?a ?c))\n", i-1, i)
		}
	}
	byHand, err := b.generatedJob(split.String(), fmt.Sprintf("(s%d ?a ?b)", joins), tables, 0)
	if err != nil {
		return nil, err
	}
	whole := byHand
	whole.rules = fmt.Sprintf("(implies (and %s) (s%d ?x0 ?x%d))", &body, joins, joins+1)
	used, err := b.inTurns(b.tenetRun(ctx, whole), b.tenetRun(ctx, byHand))
	if err != nil {
		return nil, err
	}
	work := "One body of eight joins, " + grouped(used[0].count) + " answers: CPU of `tenet run`"
	return []result{timed(work, used[0].cpu, "split by hand", used[1].cpu, target{required: 3, aim: 1.2})},
		expect("the count of the one body", used[0].count, used[1].count)
}

func (b *bench) backwardOrder(context.Context) ([]result, error) {
	text := `(set/backwardRule (implies (boss ?a ?b) (above ?a ?b)))
		(set/backwardRule (implies (and (above ?b ?c) (boss ?a ?b)) (above ?a ?c)))
		(set/backwardRule (implies (and (owns ?b ?r) (above ?a ?b)) (may ?a ?r))) (onCall p5)`
	people := max(b.sized(5000), 100)
	text += copies("(owns p# r#) (kind r# disk)", people)
	for p := 1; p < people; p++ {
		text += fmt.Sprintf("(boss p%d p%d)", (p-1)/4, p)
	}
	v, _, err := knowing(text)
	if err != nil {
		return nil, err
	}
	reader, err := v.Reader("")
	if err != nil {
		return nil, err
	}
	goals, want := parse("(onCall ?a) (may ?a ?r) (kind ?r disk)"), 0
	var orders []func(int) error
	for _, order := range [...][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		orders = append(orders, func(int) error {
			got, err := reader.Count(sentence.Literal("and", goals[order[0]], goals[order[1]], goals[order[2]]))
			if want = max(want, got, 1); err != nil {
				return err
			}
			return expect("the count in another order", got, want)
		})
	}
	took, err := alternate(20*b.repeat, orders...)
	if err != nil {
		return nil, err
	}
	return []result{timed("A query through backward rules, in its slowest order of goals", slices.Max(took), "its quickest", slices.Min(took), target{required: 2, aim: 1.2})}, nil
}

// growing returns the operation that makes one more write on the value that the last one gave. Each must add that many facts.
func growing(text string, write func(n int) string, adds int) (func(int) error, error) {
	v, facts, err := knowing(text)
	return func(n int) (err error) {
		var got int
		if v, got, err = settle(v, engine.Write{Assert: parse(write(n))}); err != nil {
			return err
		}
		return expect("the number of facts", got, facts+adds*(n+1))
	}, err
}

func (b *bench) oneMoreRule(context.Context) ([]result, error) {
	var adders []func(int) error
	sizes := [...]int{max(b.sized(4000), 250), 250}
	for _, rules := range sizes {
		add, err := growing(copies(`(has x# tag#) (implies (and (has ?x tag#) (unknown (off# ?x))) (kind# ?x)) (implies (kind# ?x) (known ?x))`, rules/2),
			func(n int) string {
				return fmt.Sprintf("(implies (and (kind%d ?x) (has ?x ?t)) (more%d ?x ?t))", n%100, n)
			}, 1)
		if err != nil {
			return nil, err
		}
		adders = append(adders, add)
	}
	took, err := alternate(50*b.repeat, adders...)
	if err != nil {
		return nil, err
	}
	return []result{timed("One more rule beside "+grouped(sizes[0]), took[0], "beside 250", took[1], target{required: 1.5, aim: 1.1})}, nil
}

func (b *bench) aggregates(context.Context) (results []result, err error) {
	for _, aggregate := range [...][2]string{{"count", "?who"}, {"sum", "[?x ?who]"}, {"min", "?x"}} {
		rule := fmt.Sprintf("(team ops) (implies (and (team ?g) (agg/%s ?n %s (pays ?g ?who ?x))) (total ?g ?n))", aggregate[0], aggregate[1])
		var adders []func(int) error
		sizes := [...]int{max(b.sized(100_000), 100), 100}
		for _, size := range sizes {
			add, err := growing(rule+copies("(pays ops w# #)", size), func(n int) string { return fmt.Sprintf("(pays ops new%d -%d)", n, n+1) }, 1)
			if err != nil {
				return nil, err
			}
			adders = append(adders, add)
		}
		took, err := alternate(50*b.repeat, adders...)
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("One fact into a group of %s under `agg/%s`", grouped(sizes[0]), aggregate[0])
		results = append(results, timed(work, took[0], "a group of 100", took[1], target{required: 3, aim: 1.5}))
	}
	return results, nil
}

func (b *bench) retractions(context.Context) (results []result, err error) {
	forest, _ := b.forest()
	for _, program := range []struct {
		name, rules string
		tables      map[string]table
	}{{"points-to", pointsToRules, b.statements()}, {"same-generation", sameGenerationRules, forest}} {
		worsts, loads := make([]time.Duration, b.repeat), make([]time.Duration, b.repeat)
		for i := range b.repeat {
			if worsts[i], loads[i], err = worstRetraction(parse(program.rules), factsOf(program.tables)); err != nil {
				return nil, err
			}
		}
		worst, load := median(worsts), median(loads)
		results = append(results, timed("The worst of 100 retractions in "+program.name+": CPU", worst, "the bulk load", load, target{required: 1.0 / 30, aim: 1.0 / 200}))
	}
	return results, nil
}

// worstRetraction retracts and restores some facts after a load, and checks the dearest against a load without it.
func worstRetraction(rules, facts []sentence.Expr) (worst, load time.Duration, err error) {
	began := ownCPU()
	v, _, err := settle(engine.New(engine.Options{}), engine.Write{Assert: slices.Concat(rules, facts)})
	if err != nil {
		return 0, 0, err
	}
	load = ownCPU() - began
	runtime.GC() // The load's garbage is no retraction's cost.
	random, dearest, left := seeded(), sentence.Expr{}, 0
	for range 100 {
		fact := facts[random.IntN(len(facts)):][:1]
		began = ownCPU()
		without, size, err := settle(v, engine.Write{Retract: fact})
		if err != nil {
			return 0, 0, err
		}
		if took := ownCPU() - began; took > worst {
			worst, dearest, left = took, fact[0], size
		}
		if v, _, err = settle(without, engine.Write{Assert: fact}); err != nil {
			return 0, 0, err
		}
	}
	_, want, err := settle(engine.New(engine.Options{}), engine.Write{Assert: slices.Concat(rules, slices.DeleteFunc(facts, dearest.Equal))})
	if err != nil {
		return 0, 0, err
	}
	return worst, load, expect("the number of facts after the dearest retraction", left, want)
}

func factsOf(tables map[string]table) (facts []sentence.Expr) {
	for _, predicate := range slices.Sorted(maps.Keys(tables)) {
		for _, row := range tables[predicate] {
			args := make([]sentence.Expr, len(row))
			for i, cell := range row {
				args[i] = sentence.Symbol(cell)
			}
			facts = append(facts, sentence.Literal(predicate, args...))
		}
	}
	return facts
}

// ownCPU is what this process has used.
func ownCPU() time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &spent) // Linux always has this clock.
	return time.Duration(spent.Nano())
}
