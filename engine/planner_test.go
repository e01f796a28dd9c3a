package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
)

func TestAPartOfABodyThatSharesNoVariableCostsLinearWork(t *testing.T) {
	const incidents = "(incident I#) (level I# high) (open I#)"
	for name, rule := range map[string]string{
		"one goal":      "(implies (and (host ?h) (incident ?i)) (frozen ?h))",
		"a join":        "(implies (and (host ?h) (incident ?i) (level ?i high) (open ?i)) (frozen ?h))",
		"a comparison":  "(implies (and (host ?h) (level ?i ?l) (lessThan ?l low)) (frozen ?h))",
		"a guard":       "(implies (and (host ?h) (incident ?i) (unknown (and (open ?j) (waived ?j)))) (frozen ?h))",
		"in the head":   "(implies (and (host ?h) (level ?i ?l) (open ?i)) (and (frozen ?h) (alert ?h ?l)))",
		"one of a pair": "(implies (and (host ?h) (incident ?i) (incident ?j) (different ?i ?j)) (frozen ?h))",
	} {
		t.Run(name, func(t *testing.T) {
			steps := func(n int) (total int) {
				hosts, more := repeated("(host H#)", n), repeated(incidents, n)
				atOnce := knowing(t, rule+hosts+more)
				later := stating(t, knowing(t, rule+hosts), more)
				first := stating(t, knowing(t, rule+more), hosts)
				one := retracting(t, later, "(incident I7) (level I7 high)")
				none := retracting(t, later, more)
				for _, got := range []int{countOf(t, atOnce, "(frozen ?h)"), countOf(t, later, "(frozen ?h)"), countOf(t, one, "(frozen ?h)"), n + countOf(t, none, "(frozen ?h)")} {
					if got != n {
						t.Errorf("%d hosts are frozen, of %d", got, n)
					}
				}
				return atOnce.Work().Steps + later.Work().Steps + first.Work().Steps + one.Work().Steps + none.Work().Steps
			}
			if small, large := steps(300), steps(3000); large > 15*small {
				t.Errorf("%d steps, and %d for ten times the facts", small, large)
			}
		})
	}
}

// layers links each of n nodes to some of the next layer, by the predicates e0, e1 and so on.
func layers(count, n, links int) string {
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for layer := range count {
		for i := range n * links {
			fmt.Fprintf(&text, "(e%d N%d_%d N%d_%d)\n", layer, layer, i%n, layer+1, random.IntN(n))
		}
	}
	return text.String()
}

func TestALongBodyCostsAboutWhatItDoesSplitByHand(t *testing.T) {
	facts := layers(8, 40, 6)
	var body, split string
	for i := range 8 {
		body += fmt.Sprintf("(e%d ?x%d ?x%d) ", i, i, i+1)
		split += fmt.Sprintf("(implies (and (s%d ?a ?b) (e%[1]d ?b ?c)) (s%d ?a ?c))", i, i+1)
	}
	split = strings.Replace(split, "(and (s0 ?a ?b) (e0 ?b ?c))", "(e0 ?a ?c)", 1)
	byHand := knowing(t, facts+split+"(implies (s8 ?a ?b) (and (both ?a ?b) (start ?a)))")
	for head, query := range map[string]string{"(both ?x0 ?x8)": "(both ?a ?b)", "(start ?x0)": "(start ?a)"} {
		rule := "(implies (and " + body + ") " + head + ")"
		for order, v := range map[string]*engine.Value{"with": knowing(t, facts+rule), "before": stating(t, knowing(t, rule), facts)} {
			if got, want := countOf(t, v, query), countOf(t, byHand, query); got != want || v.Work().Steps > 2*byHand.Work().Steps {
				t.Errorf("%s, %s its facts: %d facts in %d steps, and split by hand %d in %d", head, order, got, v.Work().Steps, want, byHand.Work().Steps)
			}
		}
	}
}

func TestAPlanCountsTheRowsAtEachStep(t *testing.T) {
	const rule = "(set/named exposure (implies (and (runs ?h ?p) (alarm ?a) (flawed ?p) (unknown (waived ?h))) (exposed ?h)))"
	r := readerIn(t, knowing(t, rule+"(flawed P1) (flawed P2) (waived H2)"+repeated("(runs H# P1) (runs H# Q#) (alarm A#)", 10)), "")
	plan, err := r.PlanRule(mustParse("exposure"))
	const want = "[[{1 (flawed ?p) [] 2 0 } {2 (runs ?h ?p) [p] 10 0 } {3 (unknown (waived ?h)) [h] 9 0 } {4 (alarm ?a) [] 9 0 exists}]]"
	if got := fmt.Sprint(plan.Branches); err != nil || got != want || plan.Answers != 9 {
		t.Errorf("%d answers by %s, %v", plan.Answers, got, err)
	}
	if plan, err = r.PlanQuery(mustParse("(or (flawed ?p) (missing ?p))")); err != nil || fmt.Sprint(plan.Branches) != "[[{1 (flawed ?p) [] 2 0 }] [{0 (missing ?p) [] 0 0 }]]" {
		t.Errorf("got %v, %v", plan, err)
	}
	for _, wrong := range []string{"nobody", "(flawed ?p)", "(flawed P1)"} {
		if _, err := r.PlanRule(mustParse(wrong)); codeOf(err) == "" {
			t.Errorf("%s as a rule gave %v", wrong, err)
		}
	}
}

func TestOneMoreRuleCostsTheSameBesideAnyNumber(t *testing.T) {
	const background = `(implies (and (has ?x Tag#) (unknown (off# ?x))) (kind# ?x)) (implies (and (kind# ?x) (lessThan ?x Z)) (any ?x)) (has A# Tag#)`
	for _, rule := range []string{
		"(implies (kind3 ?x) (fresh ?x))", "(implies (and (fresh ?x) (unknown (kind2 ?x))) (kind3 ?x))",
		"(implies (kind7 ?x) (kind1 ?x)) (implies (kind1 ?x) (kind7 ?x))", "(implies (kind4 ?x) (off5 ?x))",
	} {
		steps := func(rules int) [2]int {
			more := stating(t, knowing(t, "(functional owner) (genl cat pet)"+repeated(background, rules)), rule)
			return [2]int{more.Work().Steps, retracting(t, more, rule).Work().Steps}
		}
		if few, many := steps(10), steps(200); many[0] > 2*few[0] || many[1] > 2*few[1] {
			t.Errorf("%s took %d steps to state and retract beside 20 rules, and %d beside 400", rule, few, many)
		}
	}
}

func TestALongBodyBeginsAtTheEndWithFewerValues(t *testing.T) {
	facts := layers(4, 400, 3) + repeated("(e4 N4_# Low) (e4 N4_# High) (e4 N4_# Mid)", 400)
	v := knowing(t, facts+"(implies (and (e0 ?a ?b) (e1 ?b ?c) (e2 ?c ?d) (e3 ?d ?e) (e4 ?e ?z)) (ends ?a ?z))")
	if got, steps := countOf(t, v, "(ends ?a ?z)"), v.Work().Steps; got != 1200 || steps > 50_000 {
		t.Errorf("%d facts took %d steps", got, steps)
	}
}

func TestABadOperandInAnIndependentPartIsADoubtForEachMatchOfTheRest(t *testing.T) {
	const rule, n = "(implies (and (host ?h) (level ?i ?n) (lessThan 7 ?n)) (frozen ?h)) (level Bad high)", 4000
	hosts, levels := repeated("(host H#)", n), repeated("(level I# 9)", n)
	for _, writes := range [][]string{{rule + hosts + levels}, {rule + levels, hosts}, {rule + hosts, levels}} {
		v := engine.New(engine.Options{})
		for _, text := range writes {
			v = stating(t, v, text)
		}
		if doubts, mended := readerIn(t, v, "").DoubtCount(), retracting(t, v, "(level Bad high)"); doubts != n || readerIn(t, mended, "").DoubtCount() != 0 {
			t.Errorf("%d doubts, and %d once mended", doubts, readerIn(t, mended, "").DoubtCount())
		}
	}
}
