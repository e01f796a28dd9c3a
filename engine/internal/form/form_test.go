package form_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func parse(t *testing.T, text string) sentence.Expr {
	t.Helper()
	e, err := sentence.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func check(t *testing.T, text string) form.Statement {
	t.Helper()
	s, err := form.Sentence(parse(t, text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

// repeat fills pattern in with 0, 1, … n-1.
func repeat(n int, pattern string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(pattern, "#", fmt.Sprint(i)) + " ")
	}
	return b.String()
}

func TestWrappersComeOff(t *testing.T) {
	s := check(t, "(set/monotonic (ist CxA (except (except (not (not (not (p a 1.0))))))))")
	if s.Context != "CxA" || !s.Monotonic || s.Expr().String() != "(except (except (not (p a 1))))" {
		t.Errorf("got %+v", s)
	}
	r := check(t, "(set/softConstraint 3 (exceptWhen [(a ?x) (b ?x)] (set/defaultRule (implies (and (p ?x)) (and (q ?x) (r))))))").Rule
	if r.Mode != form.SoftConstraint || r.Bound != 3 || !r.Default || len(r.Heads) != 2 ||
		r.Body.Written.String() != "(and (p ?x) (unknown [(a ?x) (b ?x)]))" || r.Body.Goals[1].Goals[0].Kind != form.And {
		t.Errorf("got %+v", r)
	}
	r = check(t, "(asp/atMost 2 ?v (on ?h ?v))").Rule
	if r.Mode != form.AtMost || r.Bound != 2 || r.Counted.Text() != "v" || r.Body.Kind != form.Match {
		t.Errorf("got %+v", r)
	}
}

func TestAPlainFactAllocatesNothing(t *testing.T) {
	for _, text := range []string{"(p a 1 \"s\")", "(not (genl a b))", "(ist CxA (set/monotonic (arity p 2)))"} {
		e := parse(t, text)
		if n := testing.AllocsPerRun(10, func() { _, _ = form.Sentence(e) }); n != 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, texts := range map[sentence.Code][]string{
		"": {
			"(p)", "(arity p 0)", "(partition w a b c)", "(genl unknown or)", "(a/b c)", "(implies (agg/max v2 ?v (p ?v)) (q))",
			"(implies (and (lessThan ?z 9) (evaluate ?z (+ ?y 1)) (evaluate ?y (abs ?x)) (p ?x)) (q ?z))",
			"(implies (and (unknown (r ?x ?y)) (unknown (s ?y)) (p ?x)) (q ?x))",
			"(implies (or (p ?x ?y) (and (q ?x) (unknown (r ?y)))) (s ?x))",
			"(implies (thereExists ?y (and (p ?x ?y) (unknown (r ?y)))) (q ?x))",
			"(implies (unknown (and (p ?x) (unknown (and (q ?y) (lessThan ?x ?y))))) (r))",
			"(implies (and (agg/count ?n ?m (p ?m)) (agg/sum ?t [?m ?k] (q ?n ?k ?m))) (r ?t))",
			"(implies (a ?p) (implies (?p ?q) (set/backwardRule (implies (unknown (?q ?p)) (?p ?q)))))",
		},
		sentence.Malformed: {
			"p", "()", "[p]", "(1 a)", "((p a))", "(p (f a))", "(not (p) (q))", "(not p)", "(and (p) (q))", "(unknown (p))",
			"(genl a)", "(genl a 1)", "(arity p x)", "(arg p 0 t)", "(unique p 1.5)", "(covering w)", `(sameAs a "b")`,
			"(set/strong a)", "(do/it)", "(ist (p))", "(ist ?c (p))", "(except p)", "(except (ist A (p)))", "(not (except (p)))",
			"(set/defaultRule (p))", "(implies (p))", "(implies (and) (q))", "(implies (p) (or (q) (r)))", "(implies (p) (except (q)))",
			"(implies (not (lessThan 1 2)) (q))", "(implies (different a) (q))", "(implies (evaluate ?x (pow 2 3)) (q))",
			"(implies (evaluate ?x (mod 2)) (q))", "(implies (agg/median ?n ?v (p ?v)) (q))", "(implies (bravely (p)) (q))",
			"(implies (agg/sum v2 ?v (p ?v)) (q))", "(implies (agg/max (f) ?v (p ?v)) (q))",
			"(implies (p ?x) (?x a))", "(implies (p ?x) (implies (?y ?x) (q)))", "(implies (p) (and (q) (implies (r) (s))))",
			"(set/inertRule (set/backwardRule (implies (p) (q))))", "(set/backwardRule (implies (p) (implies (q) (r))))",
			"(set/softConstraint high (implies (p) (q)))", "(asp/atMost -1 ?v (p ?v))", "(set/defaultRule (asp/atMost 1 ?v (p ?v)))",
		},
		sentence.UnboundVariable: {
			"(p ?x)", "(except (not (p a ?x)))", "(implies (p ?x) (q ?y))", "(implies (unknown (p ?x)) (q ?x))",
			"(implies (or (p ?x) (r ?y)) (q ?x))", "(implies (and (or (p ?x) (r)) (unknown (s ?x))) (q))",
			"(implies (and (p ?x) (different ?x ?y)) (q))", "(implies (thereExists ?x (p ?x)) (q ?x))",
			"(implies (and (evaluate ?x ?y) (evaluate ?y ?x)) (q))", "(implies (unknown (lessThan ?x 1)) (q))",
			"(implies (thereExists ?x (unknown (p ?x))) (q))", "(implies (agg/count ?n ?v (p ?c ?v)) (q ?c))",
			"(implies (agg/count ?n ?v (p ?w)) (q))", "(implies (agg/count ?n ?v (p ?n ?v)) (q))",
			"(implies (or (p ?x) (q)) (implies (r ?x) (s)))", "(implies (p ?x) (implies (q) (r ?y)))", "(asp/atLeast 1 ?v (p ?w))",
		},
		sentence.Limit: {
			"(p " + repeat(65, "a") + ")",
			"(implies (and " + repeat(33, "(p#)") + ") (implies (and " + repeat(32, "(p#)") + ") (q)))",
			"(implies (and " + repeat(33, "(unknown (p#))") + ") (q))",
			"(implies (and " + repeat(33, "(p ?x# ?y#)") + ") (q))",
			"(implies (and " + repeat(11, "(or (p#) (q#))") + ") (q))",
			"(implies (p) (and " + repeat(65, "(q#)") + "))",
			"(p " + repeat(9, strings.Repeat("a", 60_000)) + ")",
		},
	} {
		for _, text := range texts {
			refusal := &sentence.Error{Line: 1}
			if _, err := form.Sentence(parse(t, text)); (err != nil && !errors.As(err, &refusal)) || refusal.Code != want || refusal.Line != 1 {
				t.Errorf("%.200s: got %v, want %q with a place", text, err, want)
			}
		}
	}
}

func TestAQueryListsWhatEveryAnswerBinds(t *testing.T) {
	for text, want := range map[string][]string{
		"(and (lessThan ?b ?a) (p ?a ?b) (unknown (q ?c)))": {"b", "a"},
		"(or (p ?a ?b) (cautiously (q ?b)))":                {"b"},
		"[(thereExists ?a (p ?a ?b)) (q ?a)]":               {"b", "a"},
		"(not (p ?b A ?a ?b))":                              {"b", "a"},
		"(agg/count ?n ?v (p ?k ?v))":                       {"n"},
	} {
		if q, err := form.Ask(parse(t, text)); err != nil || !slices.Equal(q.Variables, want) {
			t.Errorf("%s binds %v, %v; want %v", text, q.Variables, err, want)
		}
	}
}

func TestLocalsAreRenamedApart(t *testing.T) {
	goals := check(t, "(implies (and (p ?x) (thereExists ?x (q ?x)) (unknown (r ?y ?x)) (unknown (r ?y ?x))) (s ?x))").Rule.Body.Goals
	var got []string
	for _, g := range goals[1:] {
		got = append(got, g.Goals[0].Literal.Expr().String())
	}
	if want := []string{"(q ?x~2)", "(r ?y ?x)", "(r ?y~2 ?x)"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFilledRuleIsTheStatedOne(t *testing.T) {
	inner := check(t, "(implies (a ?p) (implies (and (?p ?x) (thereExists ?p (b ?p))) (c ?x ?p)))").Rule.Inner
	filled, err := inner.Fill(map[string]sentence.Expr{"p": sentence.Symbol("role")})
	if want := check(t, "(implies (and (thereExists ?z (b ?z)) (role ?y)) (c ?y role))").Rule.Key; err != nil || filled.Key != want {
		t.Errorf("got %v, %v; want %s", filled, err, want)
	}
	if _, err := inner.Fill(map[string]sentence.Expr{"p": sentence.Int(1)}); err == nil {
		t.Error("a number became a predicate")
	}
}
