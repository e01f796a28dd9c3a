package composite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
)

func inside(t *testing.T, j *composite.Judgement, leaf composite.Leaf) *engine.Reader {
	t.Helper()
	qualified, _ := must(j.Leaf(t.Context(), leaf)).(*composite.Local)
	return qualified.Reader()
}

func wantVerdicts(t *testing.T, reader *engine.Reader, sentences, want string) {
	t.Helper()
	if got := fmt.Sprint(must(reader.Decide(must(sentence.ParseAll(sentences))...))); got != "["+want+"]" {
		t.Errorf("the verdicts on %s are %s, want [%s]", sentences, got, want)
	}
}

func TestAVerdictIsThatOfOneEngineOrIsDoubtful(t *testing.T) {
	shards, seen, needless := []string{"s1", "s2", "s3"}, map[engine.Decision]int{}, 0
	for seed := range histories.Seeds(10) {
		history, b := histories.New(seed, shards...).Doubting(), must(composite.NewBoundary(histories.Boundary...))
		values := map[string]*engine.Value{"s1": value(""), "s2": value(""), "s3": value("")}
		view := join(openThin(t, b, "s1", values["s1"]), openThin(t, b, "s2", values["s2"]), openThin(t, b, "s3", values["s3"]))
		for range 60 {
			shard, w := history.Next()
			values[shard] = write(values[shard], w)
			view = must(advance(view, shard, values[shard]))
			judgement, whole := view.Judge(composite.Terms{Private: histories.Private}), history.Whole()
			compare := func(reader *engine.Reader, asked, apart []sentence.Expr) {
				got, alone := must(reader.Decide(asked...)), must(whole.Decide(apart...))
				want, otherwise := must(whole.Lenient().Decide(apart...)), must(history.Otherwise().Decide(apart...))
				for i := range got {
					seen[got[i]]++
					if got[i] == engine.Doubtful && alone[i] != engine.Doubtful {
						needless++
					}
					if got[i] != engine.Doubtful && (got[i] != want[i] || (want[i] == engine.No) != (otherwise[i] == engine.No)) {
						t.Fatalf("seed %d: %s is %s; in one knowledge base it is %s, or %s once mended\n%s", seed, apart[i], got[i], want[i], otherwise[i], history)
					}
				}
			}
			shared, private := history.Literals(histories.Boundary), history.Literals(histories.Private)
			compare(must(judgement.Read(t.Context())), shared, shared)
			compare(inside(t, judgement, local(view, shard)), private, histories.Apart(shard, private))
		}
	}
	if len(seen) < 4 || needless > seen[engine.Doubtful]/10 {
		t.Errorf("the histories gave the verdicts %v, and %d are doubtful only in the composition", seen, needless)
	}
}

func TestAGuardOverAnotherLeafsPrivatePredicateIsADoubt(t *testing.T) {
	const rule = "(implies (and (user ?u) (unknown (suspended ?u))) (allowed ?u))"
	b := must(composite.NewBoundary("user", "allowed"))
	hr := leaf(b, "hr", "(user amy) (user bob) (suspended amy)")
	both := join(hr, leaf(b, "k8s", rule))
	reader := must(both.Reader())
	wantVerdicts(t, reader, "(allowed amy) (allowed cy) (user amy) (and (user bob) (unknown (suspended bob)))", "doubtful no yes doubtful")
	_, err := reader.Query(parse("(allowed ?u)"))
	wantRefusal(t, err, sentence.Doubtful, "put suspended on the boundary")
	_, err = both.Why(t.Context(), nil, parse("(allowed amy)"), 0)
	wantRefusal(t, err, sentence.Doubtful, "on k8s, in the rule (implies")
	if listed := reader.Clashes().Violations; len(listed) != 1 || listed[0].Kind != "off-boundary" || reader.DoubtCount() != 1 {
		t.Errorf("the violations are %v", listed)
	}
	wantVerdicts(t, must(both.Judge(composite.Terms{Private: []string{"suspended"}}).Read(t.Context())), "(allowed amy)", "yes")
	for _, own := range []string{"(suspended cy)", "(implies (fired ?u) (suspended ?u))", "(set/table suspended [who symbol])", "(unary suspended)"} {
		wantVerdicts(t, must(join(hr, leaf(b, "k8s", rule+own)).Reader()), "(allowed amy)", "yes")
	}
	wantVerdicts(t, must(join(leaf(b, "hr", "(user amy)"), leaf(b, "k8s", rule)).Reader()), "(allowed amy)", "yes")
}

func TestAForwardRuleOverAnotherLeafsBackwardRuleIsADoubt(t *testing.T) {
	b := must(composite.NewBoundary("user", "banned", "allowed"))
	k8s := leaf(b, "k8s", "(implies (and (user ?u) (unknown (banned ?u))) (allowed ?u))")
	const rule = "(implies (flagged ?u) (banned ?u))"
	wantVerdicts(t, must(join(k8s, leaf(b, "hr", "(user amy) (flagged amy) (set/backwardRule "+rule+")")).Reader()), "(allowed amy) (user amy) (banned amy)", "doubtful yes no")
	wantVerdicts(t, must(join(k8s, leaf(b, "hr", "(user amy) (flagged amy)"+rule)).Reader()), "(allowed amy)", "no")
}

func TestAConstantThatMisfitsAnotherLeafsTableIsADoubt(t *testing.T) {
	b := must(composite.NewBoundary("staff", "allowed", "known"))
	hr := leaf(b, "hr", "(set/table staff [who symbol] [status (oneOf active suspended)]) (staff amy suspended) (staff bob active)")
	const rules = "(user amy) (implies (and (user ?u) (unknown (staff ?u %s))) (allowed ?u)) (implies (staff ?u active) (known ?u))"
	slipped := must(join(hr, leaf(b, "k8s", fmt.Sprintf(rules, "suspnded"))).Reader())
	wantVerdicts(t, slipped, "(allowed amy) (known bob) (known amy) (staff amy suspended)", "doubtful yes no yes")
	_, err := slipped.Query(parse("(allowed ?u)"))
	wantRefusal(t, err, sentence.Doubtful, "the table that hr declares")
	wantVerdicts(t, must(join(hr, leaf(b, "k8s", fmt.Sprintf(rules, "suspended"))).Reader()), "(allowed amy)", "no")
}

func TestTaintThatCountsUpwardAcrossLeavesEnds(t *testing.T) {
	b := must(composite.NewBoundary("odd", "even", "other"))
	s := join(
		leaf(b, "left", "(other 1) (score high) (implies (and (score ?s) (lessThan ?s 5)) (even 0)) (implies (and (even ?n) (evaluate ?m (+ ?n 1))) (odd ?m))"),
		leaf(b, "right", "(implies (and (odd ?n) (evaluate ?m (+ ?n 1))) (even ?m))"))
	wantVerdicts(t, must(s.Reader()), "(even 1000) (other 1)", "doubtful yes")
}

func TestManyTaintsOfOnePredicateSpareTheOthers(t *testing.T) {
	b := must(composite.NewBoundary("urgent", "up"))
	var text strings.Builder
	for i := range composite.MaxTaints + 1 {
		fmt.Fprintf(&text, "(cvss h%d high)", i)
	}
	reader := must(leaf(b, "scan", text.String()+"(up h1) (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))").Reader())
	wantVerdicts(t, reader, "(urgent h9999) (up h1)", "doubtful yes")
	if reader.DoubtCount() != composite.MaxTaints+1 || !reader.Clashes().Truncated {
		t.Errorf("%d doubts are counted", reader.DoubtCount())
	}
}
