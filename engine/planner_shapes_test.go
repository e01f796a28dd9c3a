package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
)

// shape is a body that is quadratic if it is run as it stands, and the same in a form that the planner can do nothing for, or need not.
// In facts, # is a row's number, @ is one of four values, ~ one of 256, and % is a random row's number.
type shape struct {
	facts, body, head, plainly string
	// rules go with both. odd are facts that a few writes add, some of which give a bad operand.
	rules, odd string
}

var shapes = map[string]shape{
	"a computed key": {
		facts: "(image P# r#/app) (registry r% T#)", head: "(out ?p ?t)", odd: "(image P1 2.5) (image P2 r3)",
		body:    "(and (image ?p ?ref) (evaluate ?r (field ?ref / 1)) (registry ?r ?t))",
		plainly: "(and (image ?p ?ref) (registry ?r ?t) (test (not (different ?r (field ?ref / 1)))))",
	},
	"a key that both sides compute, in a guard": {
		facts: "(hr P# User#) (idp A# USER%0)", head: "(out ?a ?k)", odd: "(hr P1 2.5)",
		body:    "(and (idp ?a ?k) (evaluate ?l (lower ?k)) (unknown (and (hr ?p ?m) (evaluate ?l (lower ?m)))))",
		plainly: "(and (idp ?a ?k) (unknown (and (hr ?p ?m) (test (not (different (lower ?k) (lower ?m)))))))",
	},
	"a range": {
		facts: "(event E# %.5) (event F# #0) (window W# #0 #5)", head: "(out ?e ?w)", odd: "(event E1 n/a) (event E2 1234567890123456789) (window W1 5 never)",
		body:    "(and (event ?e ?t) (window ?w ?a ?b) (lessThanOrEqualTo ?a ?t) (greaterThan ?b ?t))",
		plainly: "(and (event ?e ?t) (window ?w ?a ?b) (test (and (lessThanOrEqualTo ?a ?t) (greaterThan ?b ?t))))",
	},
	"a range in one comparison": {
		facts: "(event E# %5) (window W# #0 #7)", head: "(out ?e ?w)", odd: "(window W1 5 never) (window W2 0 500) (event E1 n/a)",
		body:    "(and (event ?e ?t) (window ?w ?a ?b) (greaterThanOrEqualTo ?b ?t ?a))",
		plainly: "(and (event ?e ?t) (window ?w ?a ?b) (test (and (greaterThanOrEqualTo ?b ?t ?a))))",
	},
	"addresses in networks": {
		facts: "(address H# 10.@.~.7) (address G# 2001:db8:%::1) (network N# 10.@.~.0/24) (network M# 2001:db8:#::/48)", head: "(out ?h ?n)",
		odd:     "(address H1 ::ffff:10.1.1.1) (address H2 10.1.0.9/16) (address H3 pending) (network N1 10.0.0.0/8) (network N2 ::/0) (network N3 ::ffff:10.2.0.0/112)",
		body:    "(and (address ?h ?ip) (network ?n ?c) (test (inNetwork ?ip ?c)))",
		plainly: "(and (address ?h ?ip) (network ?n ?c) (test (and (inNetwork ?ip ?c))))",
	},
	"the latest of each": {
		facts: "(deploy S@ D# 1.#.0)", head: "(out ?s ?d)", odd: "(deploy S1 D1 1.99999.0) (deploy S2 D2 2026-01-01)",
		body:    "(and (deploy ?s ?d ?t) (unknown (and (deploy ?s ?_ ?u) (greaterThan ?u ?t))))",
		plainly: "(and (deploy ?s ?d ?t) (unknown (and (deploy ?s ?_ ?u) (greaterThan (substring (concat ?u ?t) 1 (length ?u)) ?t))))",
	},
	"a filter behind a fan-out": {
		facts: "(runs H# M@) (has M@ P#) (cvss P# #)", head: "(out ?h ?p)", odd: "(cvss P20 high) (cvss P21 1)",
		body:    "(and (runs ?h ?m) (has ?m ?p) (cvss ?p ?s) (lessThan ?s 9))",
		plainly: "(and (runs ?h ?m) (holds ?m ?p))", rules: "(implies (and (has ?m ?p) (cvss ?p ?s) (lessThan ?s 9)) (holds ?m ?p))",
	},
	"few values behind a fan-out": {
		facts: "(runs H# M@) (has M@ P#) (licence P# L@)", head: "(out ?h ?l)", odd: "(licence P3 odd)",
		body:    "(and (licence ?p ?l) (has ?m ?p) (runs ?h ?m))",
		plainly: "(and (runs ?h ?m) (holds ?m ?l))", rules: "(implies (and (has ?m ?p) (licence ?p ?l)) (holds ?m ?l))",
	},
	"an aggregate over a shared join": {
		facts: "(host H#) (runs H# M@) (has M@ P#) (cvss P# @)", head: "(out ?h ?x)", odd: "(cvss P3 9) (runs H1 M2)",
		body:    "(and (host ?h) (agg/max ?x ?s (and (runs ?h ?m) (has ?m ?p) (cvss ?p ?s))))",
		plainly: "(and (host ?h) (agg/max ?x ?s (and (runs ?h ?m) (holds ?m ?s))))", rules: "(implies (and (has ?m ?p) (cvss ?p ?s)) (holds ?m ?s))",
	},
	"an aggregate that rules out a large group": {
		facts: "(member U# everyone) (member U# G%)", head: "(out ?u ?v)", odd: "(member U1 G2)",
		body:    "(and (member ?u ?g) (member ?v ?g) (agg/count ?n ?x (member ?x ?g)) (lessThan ?n 10))",
		plainly: "(and (small ?g) (member ?u ?g) (member ?v ?g))", rules: "(implies (and (member ?_ ?g) (agg/count ?n ?x (member ?x ?g)) (lessThan ?n 10)) (small ?g))",
	},
	"a type with many subtypes": {
		facts: "(genl t# top) (t# X%) (owns X# O#)", head: "(out ?x ?o)", odd: "(top X1) (not (t2 X2))",
		body:    "(and (owns ?x ?o) (top ?x))",
		plainly: "(and (owns ?x ?o) (copied ?x))", rules: "(implies (top ?x) (copied ?x))",
	},
}

// rows gives the facts of some row numbers below n, half of them monotonic.
func (s shape) rows(random *rand.Rand, from, to, n int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		filled := strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(random.IntN(4)), "~", strconv.Itoa(random.IntN(256)), "%", strconv.Itoa(1+random.IntN(n))).Replace(s.facts)
		for fact := range strings.SplitAfterSeq(filled, ")") {
			if fact != "" && random.IntN(2) == 0 {
				fact = "(set/monotonic " + fact + ")"
			}
			text.WriteString(fact)
		}
	}
	return text.String()
}

func answersOf(t *testing.T, v *engine.Value, query string) lines {
	t.Helper()
	r, found := readerIn(t, v, ""), lines{}
	answers, _ := rowsOf(t, r.Lenient(), query)
	for i := range answers.Len() {
		found.add("%v %s", answers.At(i).Bindings, answers.At(i).Strength)
	}
	_, err := r.Query(mustParse(query))
	found.add("in doubt: %t", err != nil)
	return found
}

func TestEveryShapeConcludesWhatItsPlainFormDoes(t *testing.T) {
	const n = 210
	seed, _ := strconv.ParseUint(os.Getenv("TENET_SEED"), 10, 64)
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 7))
			first, second, third := s.rows(random, 0, n/3, n), s.rows(random, n/3, 2*n/3, n), s.rows(random, 2*n/3, n, n)
			const rules = "%s (implies %s %s) (set/backwardRule (implies %[2]s %[4]s)) (implies %[5]s %[6]s)"
			asked, plain := strings.Replace(s.head, "out", "asked", 1), strings.Replace(s.head, "out", "plain", 1)
			v := knowing(t, fmt.Sprintf(rules, s.rules, s.body, s.head, asked, s.plainly, plain)+first+second)
			for step, change := range []func(testing.TB, *engine.Value, string) *engine.Value{stating, stating, retracting, retracting, stating} {
				v = change(t, v, []string{third, s.odd, second, s.odd, second}[step])
				want := answersOf(t, v, plain)
				for _, query := range []string{s.head, asked} {
					if err := differ(query, want, answersOf(t, v, query)); err != nil || len(want) < 3 {
						t.Fatalf("seed %d, step %d, of %d answers: %v", seed, step, len(want)-1, err)
					}
				}
			}
		})
	}
}

func TestEveryShapeCostsFewStepsForEachRow(t *testing.T) {
	for name, s := range shapes {
		t.Run(name, func(t *testing.T) {
			const n = 8000 // as it stands, each would take n/4 steps a row or more
			facts := s.rows(rand.New(rand.NewPCG(1, 2)), 0, n, n)
			answers, _ := rowsOf(t, readerIn(t, knowing(t, facts+fmt.Sprintf("(set/backwardRule (implies %s %s))", s.body, s.head)), ""), s.head)
			if forward := knowing(t, facts+fmt.Sprintf("(implies %s %s)", s.body, s.head)).Work().Steps; max(forward, answers.Work().Steps) > 250*n {
				t.Errorf("%d rows take %d steps forward, and %d backward", n, forward, answers.Work().Steps)
			}
		})
	}
}

func TestATurnedClosureCostsItsPairs(t *testing.T) {
	const n = 200
	text := "(transitive link)"
	for i := 1; i < n; i++ {
		text += fmt.Sprintf("(link N%d N%d)", i, i-1)
	}
	for declaration, want := range map[string]int{"(symmetric link)": n * n, "(inverse link back)": n * (n - 1) / 2} {
		if v := knowing(t, text+declaration); countOf(t, v, "(link ?a ?b)") != want || v.Work().Steps > 20*want {
			t.Errorf("with %s, %d pairs took %d steps", declaration, countOf(t, v, "(link ?a ?b)"), v.Work().Steps)
		}
	}
}

func TestTransitivityCostsTheSameWrittenOut(t *testing.T) {
	const n = 200
	chain := ""
	for i := range n {
		chain += fmt.Sprintf("(within N%d N%d)", i, i+1)
	}
	declared := knowing(t, chain+"(transitive within)")
	for _, body := range []string{"(within ?a ?b) (within ?b ?c)", "(within ?b ?c) (within ?a ?b)"} {
		v := stating(t, knowing(t, chain), "(implies (and "+body+") (within ?a ?c))")
		if pairs := countOf(t, v, "(within ?a ?b)"); pairs != n*(n+1)/2 || v.Work().Steps > 2*declared.Work().Steps {
			t.Errorf("%s gives %d pairs in %d steps, and the declaration takes %d", body, pairs, v.Work().Steps, declared.Work().Steps)
		}
	}
}

func TestAGuardOrATestNarrowsWhatBackwardRulesAreAsked(t *testing.T) {
	const n, rule = 400, "(set/backwardRule (implies (and (member ?u ?g) (grant ?g ?r)) (can ?u ?r))) (user U) (member U G)"
	r := readerIn(t, knowing(t, rule+repeated("(user U#) (active U#) (member U# G) (grant G R#) (risk R# #)", n)), "")
	for _, query := range []string{"(and (user ?u) (unknown (active ?u)) (can ?u ?r))", "(and (user ?u) (can ?u ?r) (risk ?r ?s) (lessThan ?s 1))"} {
		if answers, _ := rowsOf(t, r, query); answers.Len() < n || answers.Work().Steps > 40*n {
			t.Errorf("%s has %d answers in %d steps", query, answers.Len(), answers.Work().Steps)
		}
	}
}
