package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestARefusalNamesItsCauseAndChangesNothing(t *testing.T) {
	v := stating(t, engine.New(engine.Options{MaxFacts: 200_000}),
		"(count 0) (implies (and (guest ?g) (unknown (barred ?g))) (admitted ?g))"+repeated("(item I#)", 500))
	for _, c := range []struct {
		text, says string
		code       sentence.Code
		line       int
	}{
		{"(implies (and (count ?n) (evaluate ?m (concat ?n a))) (count ?m))", "(length ?text)", sentence.Limit, 0},
		{"(implies (and (count ?n) (evaluate ?m (concat ?n - ?n))) (count ?m))", "(length ?text)", sentence.Limit, 0},
		{"(implies (and (count ?n) (evaluate ?m (+ ?n 1))) (count ?m))", "seems not to end", sentence.Limit, 0},
		{"(implies (and (item ?a) (item ?b)) (pair ?a ?b))", "more than 200000 facts would follow, the last of them about pair", sentence.Limit, 0},
		{"(guest Bo)\n(genl admitted barred)", "barred is read by a guard of admitted, which feeds barred", sentence.NotStratified, 2},
		{"(guest Bo)\n\n(guest ?who)", "?who", sentence.UnboundVariable, 3},
	} {
		_, _, err := v.Apply(engine.Write{Assert: sentencesOf(t, "%s", c.text)})
		refusal, _ := errors.AsType[*sentence.Error](err)
		if refusal == nil || refusal.Code != c.code || refusal.Line != c.line || !strings.Contains(refusal.Message, c.says) {
			t.Errorf("%s: got %v", c.text, err)
		}
		if next := stating(t, v, "(item Extra)"); readerIn(t, next, "").Size() != 502 || next.Size() != 503 {
			t.Errorf("%s left something behind", c.text)
		}
	}
}

func TestAContextPastALimitBlocksNeitherAnotherNorARetraction(t *testing.T) {
	v := stating(t, engine.New(engine.Options{MaxFacts: 100}),
		"(ist CxPairs (exceptWhen (paused) (implies (and (item ?a) (item ?b)) (pair ?a ?b)))) (ist CxPairs (paused))")
	v = retracting(t, stating(t, v, repeated("(item I#)", 20)), "(ist CxPairs (paused))")
	if _, err := v.Reader("CxPairs"); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("reading the context past its limit gave %v", err)
	}
	if size := readerIn(t, retracting(t, v, repeated("(item I#)", 18)), "CxPairs").Size(); size != 6 {
		t.Errorf("back within the limit it believes %d facts", size)
	}
}

func describeEdits(v, since *engine.Value) []string {
	var lines []string
	for e := range v.Edits(since) {
		line := fmt.Sprintf("+ %s %s %s %s", e.Source, e.Context, e.Strength, e.Sentence)
		if e.Removed {
			line = fmt.Sprintf("- %s %s %s", e.Source, e.Context, e.Sentence)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestReplaceMakesASourceStateExactlyTheUpload(t *testing.T) {
	v := applied(t, knowing(t, "(up B)"), engine.Write{Source: "scan", Assert: sentencesOf(t,
		"(set/monotonic (up A)) (up B) (ist CxLab (up C)) (implies (up ?x) (seen ?x)) %s", repeated("(up H#)", 1000))})
	next, outcomes, err := v.Apply(engine.Write{Source: "scan", Replace: true, Assert: sentencesOf(t,
		"(up A) (up D) (set/monotonic (up D)) (implies (up ?h) (seen ?h)) %s", repeated("(up H#)", 1000))})
	if err != nil || outcomes[0].Removed != 2 {
		t.Fatalf("got %v, %v", outcomes, err)
	}
	want := []string{"+ scan CxUniverse default (up A)", "+ scan CxUniverse monotonic (up D)", "- scan CxLab (up C)", "- scan CxUniverse (up B)"}
	if diff := cmp.Diff(want, describeEdits(next, v)); diff != "" {
		t.Errorf("edits (-want +got):\n%s", diff)
	}
	if countOf(t, next, "(seen B)") != 1 || next.Work().Steps > 100 {
		t.Errorf("another source's fact went, or the work was not that of the difference: %+v", next.Work())
	}
}

func TestChurnIsCompactedAndTheValueStaysTheSame(t *testing.T) {
	first := knowing(t, "(implies (login ?u ?s) (active ?u)) (login Ada S) (set/monotonic (not (active Bo))) (active Bo) (ist CxLab (lab Ada))")
	v, compactions := first, 0
	for round := range 200 {
		logins := repeated(fmt.Sprintf("(login Ada S%d-#)", round), 500)
		v = retracting(t, stating(t, v, logins), logins)
		if compact := v.Compact(); compact != v {
			v, compactions = compact, compactions+1
		}
	}
	if compactions != 1 {
		t.Fatalf("100,000 dead terms brought %d compactions", compactions)
	}
	v = stating(t, v, "(login Cy S)")
	if diff := cmp.Diff([]string{"+  CxUniverse default (login Cy S)"}, describeEdits(v, first)); diff != "" {
		t.Errorf("edits across the compaction (-want +got):\n%s", diff)
	}
	delta, err := readerIn(t, v, "").Changes(readerIn(t, first, ""), 0)
	if got := fmt.Sprint(delta.Added, delta.Removed); err != nil || got != "[{(active Cy) default} {(login Cy S) default}] []" {
		t.Errorf("changes across the compaction: %s, %v", got, err)
	}
}

func TestReadersAndForksRunBesideTheWriter(t *testing.T) {
	v := knowing(t, "(transitive link)"+chainOf("link", 60))
	var readers sync.WaitGroup
	for i := range 40 {
		v = stating(t, v, fmt.Sprintf("(link S%d N0) (ist CxLab (link N60 Lab))", i))
		published, last, lab := v, sentencesOf(t, "(link ?x N60)")[0], sentencesOf(t, "(link ?x Lab)")[0]
		cut := engine.Write{Retract: sentencesOf(t, "(link N29 N30)")}
		readers.Go(func() {
			fork, _, err := published.Apply(cut)
			if err != nil {
				t.Error(err)
				return
			}
			for _, c := range []struct {
				value   *engine.Value
				context string
				query   sentence.Expr
				want    int
			}{{published, "", last, 61 + i}, {published, "CxLab", lab, 62 + i}, {fork, "", last, 30}} {
				r, _ := c.value.Reader(c.context)
				if got, err := r.Count(c.query); got != c.want {
					t.Errorf("value %d, %s: %d answers, %v; want %d", i, c.query, got, err, c.want)
				}
			}
		})
	}
	readers.Wait()
}

func TestALargeJoinIsFlushedWhileItReadsItsOwnTable(t *testing.T) {
	v := knowing(t, repeated("(near Hub N#)", 1100))
	v = stating(t, v, "(implies (and (near Hub ?a) (near Hub ?b)) (near ?a ?b))")
	if got := countOf(t, v, "(near ?a ?b)"); got != 1100*1101 {
		t.Errorf("%d facts", got)
	}
}

func TestWarningsNameTheSlip(t *testing.T) {
	v := knowing(t, "(installed Web nginx) (genl laptop device) (ist CxProd (host Web)) (implies (installed ?h ?p) (used ?p))")
	for _, c := range []struct{ context, text, want string }{
		{"", "(instaled ?h ?p)", "unknown-predicate instaled installed"},
		{"", "(implies (and (host ?h) (unknown (Used ?h))) (idle ?h))", "unknown-predicate Used used"},
		{"", "(installed ?h)", "two-lengths installed "},
		{"CxPord", "(host ?h)", "unknown-context CxPord CxProd"},
		{"CxProd", "(and (device ?d) (used ?d) (host ?d) (disjoint ?a ?b))", ""},
	} {
		var got []string
		for _, w := range v.Warnings(c.context, sentencesOf(t, "%s", c.text)...) {
			got = append(got, w.Kind+" "+w.Name+" "+w.Nearest)
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestAReportNamesTheMostGeneralContextsThatReadIt(t *testing.T) {
	report, err := knowing(t, `(ist CxA (up Db)) (ist CxB (not (up Db))) (genlCx CxLow CxBoth)
		(genlCx CxBoth CxA) (genlCx CxBoth CxB) (genlCx CxAlso CxA) (genlCx CxAlso CxB) (ist CxA (sameAs X Y))`).Clashes()
	if err != nil || len(report.Dilemmas) != 1 || len(report.Merges) != 1 {
		t.Fatalf("got %+v, %v", report, err)
	}
	if got := fmt.Sprint(report.Dilemmas[0].Contexts, report.Merges[0].Contexts); got != "[CxAlso CxBoth] [CxA]" {
		t.Errorf("got %s", got)
	}
}

func TestAProfileNamesTheDearestRuleAndPredicate(t *testing.T) {
	const dear = "(implies (and (link ?a ?b) (reach ?b ?c)) (reach ?a ?c))"
	profile := readerIn(t, knowing(t, dear+"(implies (link ?a ?b) (reach ?a ?b))"+chainOf("link", 100)), "").Profile(1)
	if profile.Rules[0].Rule.String() != dear || profile.Predicates[0].Name != "reach" || profile.Predicates[0].Facts != 5050 {
		t.Errorf("got %+v", profile)
	}
}

func TestADifferenceIsInContentOrder(t *testing.T) {
	const ordered = `(a) (a 2) (a 10) (a 10 B) (a B) (a B 1 1) (a "B") (not (a)) (not (a C)) (not (z C)) (o A) (z A)`
	want, shuffled := sentencesOf(t, ordered), sentencesOf(t, ordered)
	slices.Reverse(shuffled)
	r := readerIn(t, applied(t, engine.New(engine.Options{}), engine.Write{Assert: shuffled}), "")
	d, err := r.Difference(nil, 0)
	if err != nil || d.Added.Len() != len(want) || !slices.IsSortedFunc(want, sentence.Compare) {
		t.Fatalf("got %d facts, %v", d.Added.Len(), err)
	}
	for i, belief := range append(d.Added.Slice(0, 5), d.Added.Slice(5, len(want))...) {
		if !belief.Sentence.Equal(want[i]) {
			t.Errorf("fact %d is %s, want %s", i, belief.Sentence, want[i])
		}
	}
	if _, err := r.Difference(nil, len(want)-1); err == nil {
		t.Error("one fact too many was listed")
	}
}
