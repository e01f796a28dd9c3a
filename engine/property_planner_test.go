package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The other properties have short bodies over a few facts, where a runner has nothing to skip or to remember.
func TestLongBodiesOverManyFactsGiveWhatTheReferenceDoes(t *testing.T) {
	first := setting(t, "TENET_SEED", 1)
	for seed := first; seed < first+setting(t, "TENET_SEEDS", usualSeeds); seed++ {
		h := longHistory(seed)
		if err := believesAsTheReference(h); err != nil && !errors.Is(err, reference.ErrTooLarge) {
			t.Errorf("TENET_SEED=%d gives\n%s%v", seed, h, err)
		}
	}
}

func longHistory(seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 5))
	g := grammar{
		"$term": strings.Fields("A B C D E F"), "$v": strings.Fields("?u ?v ?w ?x ?y ?z"),
		"$fact":    {"(r $term $term)", "(s $term $term)", "(t $term $term)", "(t $term $term)", "(c $term)", "(d $term)", "(p $term $term)"},
		"$stated":  {"$fact", "(set/monotonic $fact)", "(set/monotonic $fact)"},
		"$goal":    {"(r $v $v)", "(s $v $v)", "(t $v $v)", "(r $v $v)", "(s $v $v)", "(t $v $v)", "(p $v $v)", "(c $v)", "(a $v)", "(s $term $v)"},
		"$head":    {"(p $b $b)", "(q $b $b)", "(q $b $b)", "(a $b)", "(b $b)"},
		"$guard":   {"", "", "", "(different $b $b)", "(lessThan $b $b)", "(unknown (and (r $b ?k) (s ?k ?l) (d ?l)))", "(unknown (and (c ?k) (d ?k) (t ?k ?k)))", "$counted"},
		"$counted": {"(agg/count ?n ?m (and (r $b ?i) (s ?i ?j) (t ?j ?m))) (lessThan ?n 4)"},
	}
	body := func() string {
		goals := g.expand(random, strings.Repeat("$goal ", 3+random.IntN(2)))
		g["$b"] = regexp.MustCompile(`\?\w`).FindAllString(goals, -1)
		return "(and " + goals + g.expand(random, "$guard") + ")"
	}
	h, stated := history{seed: seed}, []sentence.Expr{}
	for i := range 6 {
		w := engine.Write{Context: engine.Universe}
		for range min(len(stated), pick(random, []int{0, 1, 3, 25})) {
			w.Retract = append(w.Retract, pick(random, stated))
		}
		for range pick(random, []int{1, 3, 20, 40}) {
			w.Assert = append(w.Assert, mustParse(g.expand(random, "$stated")))
		}
		if i%2 == 0 {
			w.Assert = append(w.Assert, mustParse(fmt.Sprintf("(implies %s %s)", body(), g.expand(random, "$head"))))
		}
		h.steps, stated = append(h.steps, step{Write: w, readers: []string{engine.Universe}}), append(stated, w.Assert...)
	}
	return h
}
