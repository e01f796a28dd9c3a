package solver_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/solver"
)

func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "+1", fmt.Sprint(i+1)).Replace(format))
	}
	return text.String()
}

func TestGoals(t *testing.T) {
	const tie = "(up a) (not (up a)) "
	for name, c := range map[string]struct{ premises, query, want string }{
		"a shared member goes":         {"(disjoint a b) (disjoint b c) (a x) (b x) (c x)", "(bravely (b ?x))", ""},
		"a firm member stays":          {"(covering w p q) (set/monotonic (w x)) (not (p x)) (not (q x))", "(agg/count ?n ?x (cautiously (w ?x)))", "1"},
		"a cycle holds nothing up":     {tie + "(implies (up ?x) (p ?x)) (implies (p ?x) (q ?x)) (implies (q ?x) (p ?x))", "(cautiously (q ?x))", ""},
		"goals join and nest":          {tie + "(up b) (host a) (host b)", "(and (host ?h) (bravely (up ?h)) (unknown (cautiously (up ?h))))", "a"},
		"a removal opens a guard":      {tie + "(host a) (implies (and (host ?h) (unknown (up ?h))) (down ?h))", "(bravely (down ?h))", "a"},
		"no dilemma may be brought in": {tie + "(host a) (not (down a)) (implies (and (host ?h) (unknown (up ?h))) (down ?h))", "(cautiously (up ?h))", "a"},
		"nor between two new facts": {tie + "(host a) (implies (and (host ?h) (unknown (up ?h))) (down ?h)) (set/hardConstraint (implies (up ?h) (bad)))" +
			"(set/assumptionRule (implies (host ?h) (not (down ?h))))", "(bravely (not (down ?h)))", ""},
		"a count takes each value":      {tie + "(up b) (implies (agg/count ?n ?h (up ?h)) (alive ?n))", "(bravely (alive ?n))", "1 2"},
		"arithmetic follows":            {"(unique n 1) (n 1) (n 2) (implies (and (n ?a) (evaluate ?b (* ?a 10))) (m ?b))", "(bravely (m ?n))", "10 20"},
		"a higher priority wins":        {tie + "(set/softConstraint 2 (implies (up ?h) (x))) (set/softConstraint 1 (implies (not (up ?h)) (and (y) (z))))", "(bravely (up ?h))", ""},
		"an unrelated failure is apart": {tie + "(set/hardConstraint (implies (host ?h) (bad))) (host a)", "(bravely (up ?h))", "a"},
		"a long chain":                  {repeat(60, "(disjoint t# t+1) (t# x)") + "(t60 x)", "(cautiously (t30 ?x))", "x"},
		"many separate dilemmas":        {"(implies (up ?x) (some one))" + repeat(300, "(up #) (not (up #))"), "(bravely (some ?x))", "one"},
		"many rivals":                   {"(unique n 1) (implies (n ?v) (some one))" + repeat(25, "(n #)"), "(cautiously (some ?x))", "one"},

		"a contested edge":    {"(genl a b) (not (genl a b))", "(bravely (b ?x))", "limit: no exact solve is possible: (genl a b)"},
		"choices in a loop":   {"(set/assumptionRule (implies (unknown (a)) (b))) (set/assumptionRule (implies (unknown (b)) (a)))", "(bravely (a))", "limit: no exact"},
		"too many to sum":     {repeat(13, "(n #) (not (n #))") + "(implies (agg/sum ?s ?v (n ?v)) (total ?s))", "(bravely (total ?s))", "limit: no exact"},
		"no way out of a tie": {tie + "(set/hardConstraint (implies (or (unknown (up a)) (unknown (not (up a)))) (bad)))", "(bravely (up a))", "condition: there is no"},
	} {
		t.Run(name, func(t *testing.T) {
			eachSolver(t, 0, func(t *testing.T, s problem.Solver, _ int) {
				answers, err := believe(t, c.premises).Solve(t.Context(), s, parse(t, c.query)[0])
				if err != nil {
					if !strings.Contains(c.want, ":") || !strings.HasPrefix(err.Error(), c.want) {
						t.Fatal(err)
					}
					return
				}
				var values []string
				for i := range answers.Len() {
					values = append(values, fmt.Sprint(answers.At(i).Bindings[strings.Join(answers.Variables(), "")]))
				}
				if got := strings.Join(values, " "); got != c.want || c.want == "" && len(values) > 0 {
					t.Fatalf("got %q, want %q", values, c.want)
				}
			})
		})
	}
}

// cutOff solves one problem, and then runs out of time.
type cutOff struct{ solved bool }

func (c *cutOff) Solve(ctx context.Context, p *problem.Problem) (problem.Solution, error) {
	if c.solved {
		return problem.Solution{}, context.DeadlineExceeded
	}
	c.solved = true
	return solver.SAT{}.Solve(ctx, p)
}

func TestASolveThatStopsEarlyKeepsWhatItFinishedAndGuessesNothing(t *testing.T) {
	got, err := believe(t, "(a) (not (a)) (unique n 1) (n 1) (n 2) (n 3)").Resolve(t.Context(), &cutOff{})
	if err != nil || got.Resolved || !strings.Contains(got.Stopped, "time ran out") || len(got.Facts) != 5 {
		t.Fatalf("got %+v, %v", got, err)
	}
	for _, f := range got.Facts {
		if unsolved := f.Sentence.Head() == "n"; unsolved != (f.Kept == engine.KeptUnknown) || unsolved && (f.Removed || f.Believed) {
			t.Errorf("got %+v", f)
		}
	}
}

// disputed has two owners for each of 1+unrelated hosts. The same rules, guards and constraint cover them all.
func disputed(t testing.TB, unrelated int) *engine.Reader {
	t.Helper()
	return believe(t, `
		(unique ownedBy 2)
		(implies (ownedBy ?host ?team) (owned ?host))
		(implies (and (seen ?host) (unknown (owned ?host))) (unclaimed ?host))
		(disjoint unclaimed retired)
		(set/softConstraint 1 (implies (unclaimed ?host) (orphan ?host)))`+
		repeat(1+unrelated, "(seen h#) (retired h#) (ownedBy h# Payments) (ownedBy h# Search)"))
}

func askAboutOne(t testing.TB, r *engine.Reader) engine.Work {
	t.Helper()
	answers, err := r.Solve(t.Context(), solver.SAT{}, parse(t, "(cautiously (owned h0))")[0])
	if err != nil || answers.Len() != 1 {
		t.Fatalf("got %v, %v", answers, err)
	}
	return answers.Work()
}

func TestUnrelatedDilemmasCostNothing(t *testing.T) {
	if alone, among := askAboutOne(t, disputed(t, 0)), askAboutOne(t, disputed(t, 10_000)); among != alone || alone.Steps == 0 {
		t.Fatalf("%d steps alone, and %d beside 10,000 other dilemmas", alone.Steps, among.Steps)
	}
}

func BenchmarkCautiouslyBesideUnrelated(b *testing.B) {
	for _, unrelated := range []int{0, 10_000} {
		r := disputed(b, unrelated)
		b.Run(fmt.Sprint(unrelated), func(b *testing.B) {
			work := askAboutOne(b, r)
			for b.Loop() {
				askAboutOne(b, r)
			}
			b.ReportMetric(float64(work.Steps), "steps/op")
		})
	}
}

func BenchmarkResolveTenThousand(b *testing.B) {
	r := disputed(b, 9_999)
	for b.Loop() {
		if got, err := r.Resolve(b.Context(), solver.SAT{}); err != nil || !got.Resolved {
			b.Fatal(got.Stopped, err)
		}
	}
}
