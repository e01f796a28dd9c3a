package engine_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

var aggregates = []string{
	"(agg/count ?n ?who (pays ?g ?who ?_))", "(agg/count ?n ?x (pays ?g ?_ ?x))",
	"(agg/sum ?n [?x ?who] (pays ?g ?who ?x))", "(agg/avg ?n [?x] (pays ?g ?_ ?x))",
	"(agg/min ?n ?x (pays ?g ?_ ?x))", "(agg/max ?n ?x (or (pays ?g ?_ ?x) (owes ?g ?x)))",
	"(agg/sum ?n [?x ?who] (and (pays ?g ?who ?x) (active ?who) (different ?who W3)))",
}

func TestOneFactCostsTheSameInAGroupOfAnySize(t *testing.T) {
	for _, aggregate := range aggregates {
		steps := func(size int) int {
			v := knowing(t, "(team ops) (active New) (implies (and (team ?g) "+aggregate+") (total ?g ?n))"+repeated("(pays ops W# #) (active W#)", size))
			more := stating(t, v, "(pays ops New 50.5)")
			return more.Work().Steps + retracting(t, more, "(pays ops W7 7)").Work().Steps
		}
		if small, large := steps(100), steps(3000); large > small || small > 100 {
			t.Errorf("%s: %d steps in a group of 100, and %d in one of 3000", aggregate, small, large)
		}
	}
}

// A query keeps no totals, and reads each group whole.
func TestKeptTotalsAreThoseOfReadingTheGroupAgain(t *testing.T) {
	first := setting(t, "TENET_SEED", 1)
	for seed := first; seed < first+setting(t, "TENET_SEEDS", usualSeeds); seed++ {
		random := rand.New(rand.NewPCG(seed, 6))
		value := pick(random, []string{"%d", "%d.25", "%d", "|20%02d-01-01|"})
		fact := func() sentence.Expr {
			g, who, x := random.IntN(2), random.IntN(90), fmt.Sprintf(value, random.IntN(99))
			if random.IntN(400) == 0 {
				x = "none"
			}
			pays := fmt.Sprintf("(pays G%d W%d %s)", g, who, x)
			return mustParse(pick(random, []string{pays, pays, pays, fmt.Sprintf("(active W%d)", who), fmt.Sprintf("(owes G%d %s)", g, x)}))
		}
		rules := "(team G0) (team G1)"
		for i, aggregate := range aggregates {
			rules += fmt.Sprintf("(implies (and (team ?g) %s) (total%d ?g ?n))", aggregate, i)
		}
		values, stated := []*engine.Value{knowing(t, rules)}, sentencesOf(t, "(team G1)")
		for step := range 30 {
			var w engine.Write
			for range pick(random, []int{0, 1, 1, 5}) {
				w.Retract = append(w.Retract, pick(random, stated))
			}
			for range pick(random, []int{0, 1, 1, 4, 400 / (1 + step)}) {
				w.Assert = append(w.Assert, fact())
			}
			if random.IntN(5) == 0 {
				w.Assert = append(w.Assert, mustParse("(team G1)"), sentence.Literal("except", pick(random, stated)))
			}
			v := applied(t, values[max(len(values)-1-random.IntN(5)/4, 0)], w)
			values, stated = append(values, v), append(stated, w.Assert...)
			r := readerIn(t, v, "").Lenient().With(engine.QueryOptions{Select: []string{"g", "n"}})
			for i, aggregate := range aggregates {
				_, got := rowsOf(t, r, fmt.Sprintf("(total%d ?g ?n)", i))
				if _, want := rowsOf(t, r, "(and (team ?g) "+aggregate+")"); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Fatalf("TENET_SEED=%d, step %d: %s is %v, want %v", seed, step, aggregate, got, want)
				}
			}
		}
	}
}
