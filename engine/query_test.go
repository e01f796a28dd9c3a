package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func rowsOf(t *testing.T, r *engine.Reader, query string) (*engine.Answers, [][]sentence.Expr) {
	t.Helper()
	a, err := r.Query(mustParse(query))
	if err != nil {
		t.Fatal(err)
	}
	rows := make([][]sentence.Expr, a.Len())
	for i := range rows {
		for _, name := range a.Variables() {
			rows[i] = append(rows[i], a.At(i).Bindings[name])
		}
	}
	return a, rows
}

func TestAParamCanFillTheKeyOfAnAggregate(t *testing.T) {
	r := readerIn(t, knowing(t, "(pays amy 30) (pays amy 4) (pays bob 5)"), "")
	_, rows := rowsOf(t, r.With(engine.QueryOptions{Params: map[string]sentence.Expr{"who": sentence.Symbol("amy")}}), "(and (pays ?who ?_) (agg/sum ?n [?x ?who] (pays ?who ?x)))")
	if got := fmt.Sprint(rows); got != "[[34]]" {
		t.Errorf("got %s", got)
	}
}

func TestOptionsShapeTheAnswers(t *testing.T) {
	r := readerIn(t, knowing(t, "(pays ops Bo 9) (pays ops Al 10) (pays dev Al 10) (pays dev Cy |2026-01-01|) (pays dev Di none)"), "")
	notAl := func(who sentence.Expr) bool { return who.Text() != "Al" }
	for _, c := range []struct {
		reader *engine.Reader
		want   string
	}{
		{r.With(engine.QueryOptions{Select: []string{"n"}, Order: []string{"n"}}), "[[9] [10] [2026-01-01] [none]]"},
		{r.With(engine.QueryOptions{Select: []string{"who", "n"}, Order: []string{"-n"}}), "[[Di none] [Cy 2026-01-01] [Al 10] [Bo 9]]"},
		{r.With(engine.QueryOptions{Params: map[string]sentence.Expr{"team": sentence.Symbol("ops")}}), "[[Al 10] [Bo 9]]"},
		{r.With(engine.QueryOptions{Params: map[string]sentence.Expr{"team": sentence.Symbol("?x")}}), "[]"},
		{r.Only("who", notAl).With(engine.QueryOptions{Select: []string{"n"}}), "[[9] [2026-01-01] [none]]"},
	} {
		a, rows := rowsOf(t, c.reader, "(pays ?team ?who ?n)")
		if got := fmt.Sprint(rows); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
		for i, row := range rows {
			if a.After(row) != i+1 {
				t.Errorf("in %s, the answer after %v is number %d", c.want, row, a.After(row))
			}
		}
	}
}

func TestDecideGivesEachVerdict(t *testing.T) {
	for facts, want := range map[string][]engine.Decision{
		"(in A)":                {engine.Yes, engine.No, engine.Yes},
		"(in A) (not (in A))":   {engine.Contested, engine.No, engine.Contested},
		"(in A) (score B high)": {engine.Yes, engine.Doubtful, engine.Doubtful},
		"(set/backwardRule (implies (on ?x) (in ?x))) (on B)": {engine.No, engine.Yes, engine.Yes},
	} {
		v := knowing(t, "(implies (and (score ?x ?n) (lessThan 7 ?n)) (in ?x))"+facts)
		if got, err := readerIn(t, v, "").Decide(sentencesOf(t, "(in A) (in B) (in ?x)")...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v, want %v", facts, got, err, want)
		}
	}
}

func TestAProductTooLargeToOrderIsRefusedAtOnce(t *testing.T) {
	r := readerIn(t, knowing(t, repeated("(host H#)", 1200)), "")
	const query = "(and (host ?a) (host ?b) (host ?c) (host ?d))"
	if _, err := r.Query(mustParse(query)); codeOf(err) != sentence.Limit || !strings.Contains(err.Error(), "share no variable") {
		t.Errorf("got %v", err)
	}
	if a, _ := rowsOf(t, r.With(engine.QueryOptions{Select: []string{"c"}}), query); a.Len() != 1200 || a.Work().Steps > 20*1200 {
		t.Errorf("one column has %d answers, after %d steps", a.Len(), a.Work().Steps)
	}
}

func TestBackwardGoalsCostTheSameInEveryOrder(t *testing.T) {
	r := readerIn(t, knowing(t, `(set/backwardRule (implies (boss ?a ?b) (under ?a ?b)))
		(set/backwardRule (implies (and (under ?b ?c) (boss ?a ?b)) (under ?a ?c)))
		(set/backwardRule (implies (and (under ?a ?b) (owns ?b ?r)) (may ?a ?r)))
		(onCall N290) (secret R295)`+chainOf("boss", 300)+repeated("(owns N# R#) (kind R# disk)", 300)), "")
	goals := []string{"(may ?a ?r)", "(kind ?r disk)", "(under ?a ?b)", "(onCall ?a)", "(secret ?r)"}
	var steps []int
	for range 2 {
		for range goals {
			goals = append(goals[1:], goals[0])
			a, _ := rowsOf(t, r, "(and "+strings.Join(goals, " ")+")")
			if steps = append(steps, a.Work().Steps); a.Len() != 10 {
				t.Errorf("%v has %d answers", goals, a.Len())
			}
		}
		slices.Reverse(goals)
	}
	if slices.Max(steps) > 2*slices.Min(steps) || slices.Max(steps) > 3000 {
		t.Errorf("the orders took %v steps", steps)
	}
}

func TestPagesOfPremisesListThemAllInOrder(t *testing.T) {
	v := knowing(t, repeated("(host H#)", 1500)+"(a 1) (not (host H3)) (except (host H4)) (ist CxB (host H1)) (implies (host ?h) (up ?h))")
	want := slices.SortedFunc(v.Premises(engine.Filter{}), engine.ComparePremises)
	var got []engine.Premise
	for more, after := true, (*engine.Premise)(nil); more; after = &got[len(got)-1] {
		page, err := v.PremisesAfter(engine.Filter{}, after, 100)
		if err != nil || page.Total != len(want) {
			t.Fatalf("a total of %d, %v", page.Total, err)
		}
		got, more = append(got, page.Premises...), page.More
	}
	if asJSON(got) != asJSON(want) {
		t.Errorf("the pages have %d premises, or another order, than the %d stated", len(got), len(want))
	}
}

func TestADifferenceComesInBoundedPieces(t *testing.T) {
	before := knowing(t, "(implies (and (a ?x) (b ?y)) (pair ?x ?y)) (b Old)"+repeated("(a A#)", 50))
	after := readerIn(t, stating(t, retracting(t, before, "(b Old)"), repeated("(b B#)", 20)), "")
	added, removed := 0, 0
	for piece, err := range after.Differences(readerIn(t, before, ""), 64) {
		if err != nil || piece.Added.Len()+piece.Removed.Len() > 64 || added > 0 && piece.Removed.Len() > 0 {
			t.Fatalf("after %d additions, a piece adds %d and removes %d: %v", added, piece.Added.Len(), piece.Removed.Len(), err)
		}
		added, removed = added+piece.Added.Len(), removed+piece.Removed.Len()
	}
	if added != 51*20 || removed != 51 {
		t.Errorf("%d facts came and %d went", added, removed)
	}
}

func TestAQueryThatMeetsADerivedCycleThroughABackwardGuardIsRefused(t *testing.T) {
	r := readerIn(t, knowing(t, "(set/backwardRule (implies (and (user ?u) (unknown (staff ?u))) (guest ?u))) (partition staff guest admin) (user Al)"), "")
	if _, err := r.Query(mustParse("(guest ?u)")); codeOf(err) != sentence.NotStratified {
		t.Errorf("got %v", err)
	}
	if a, _ := rowsOf(t, r, "(user ?u)"); a.Len() != 1 {
		t.Errorf("a query beside the cycle has %d answers", a.Len())
	}
}

func TestLookUpIsSureOnlyOfWhatOneTableShows(t *testing.T) {
	v := knowing(t, "(on A) (id 7) (ist CxLab (on B)) (two A) (two A B) (set/backwardRule (implies (on ?x) (lit ?x)))")
	readerIn(t, v, "")
	for _, c := range []struct {
		context, query string
		answers        int
		sure           bool
	}{
		{"", "(on A)", 1, true}, {"", "(on B)", 0, true}, {"", "(id 7)", 1, true},
		{"", "(on ?x)", 0, false}, {"", "(id |7|)", 0, false}, {"", "(lit A)", 0, false}, {"", "(two A)", 0, false}, {"CxLba", "(on A)", 0, false},
	} {
		if answers, sure := v.LookUp(c.context, mustParse(c.query)); len(answers) != c.answers || sure != c.sure {
			t.Errorf("%s in %q: got %v, sure %t", c.query, c.context, answers, sure)
		}
	}
}
