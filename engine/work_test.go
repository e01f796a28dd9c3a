package engine_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Each background stands beside the same small knowledge base, and must not change what using that one costs.
func TestWorkIsFlatInWhatAWriteDoesNotTouch(t *testing.T) {
	const rules = `
		(implies (link ?a ?b) (reach ?a ?b))
		(implies (and (link ?a ?b) (reach ?b ?c)) (reach ?a ?c))
		(exceptWhen (closed ?b) (implies (reach ?a ?b) (open ?b)))
		(implies (open ?x) (lit ?x))
		(disjoint lit dark) (functional owner) (genl lamp lit)
		(link B C) (link C D) (closed D) (set/monotonic (owner A Ada))`
	const write = `(link A B) (set/monotonic (dark B)) (dark C) (owner A Bo) (sameAs Ada Zed) (except (link C D))
		(set/monotonic (owner C Cy)) (set/monotonic (owner C Di))`
	backgrounds := map[string]string{
		"unrelated facts":   "(link P# Q#) (other P#)",
		"standing dilemmas": "(lit P#) (dark P#) (owner P# 1) (owner P# 2) (up P#) (not (up P#))",
		"standing defeats":  "(link P# Q#) (set/monotonic (dark Q#)) (set/monotonic (not (reach P# Q#))) (lamp R#) (set/monotonic (dark R#))",
		"stated merges":     "(sameAs P# Q#) (link Q# R#)",
		"derived merges":    "(set/monotonic (owner P# Q#)) (set/monotonic (owner P# R#))",
		"excepts":           "(link P# Q#) (except (link P# Q#))",
		"contexts, unread":  "(ist Cx# (link P# A)) (genlCx Cx# CxTenants)",
	}
	for name, background := range backgrounds {
		t.Run(name, func(t *testing.T) {
			cost := func(size int) map[string]int {
				before := knowing(t, rules+repeated(background, size))
				// The first use of a predicate, or of an index, is paid for once.
				before = retracting(t, stating(t, before, write), write)
				written := stating(t, before, write)
				answers, err := readerIn(t, written, "").Query(sentencesOf(t, "(and (reach A ?x) (lit ?x))")[0])
				if err != nil || answers.Len() != 1 || !answers.At(0).Contested {
					t.Fatalf("want one contested answer, got %v, %v", answers, err)
				}
				return map[string]int{
					"assertion": written.Work().Steps, "retraction": retracting(t, written, write).Work().Steps, "read": answers.Work().Steps,
				}
			}
			small, large := cost(50), cost(50*32)
			for operation, steps := range small {
				if steps == 0 || large[operation] > 2*steps {
					t.Errorf("the %s took %d steps, and %d beside 32 times as much", operation, steps, large[operation])
				}
			}
		})
	}
}

func TestAFactCostsNothingForTheRulesThatItCannotMatch(t *testing.T) {
	steps := func(rules int) int {
		v := knowing(t, repeated("(implies (has ?x Tag#) (kind# ?x)) (implies (from# ?x) (to# ?x)) (has A Tag#)", rules))
		return stating(t, v, "(has B Tag7) (from3 B) (brandNew B)").Work().Steps
	}
	if few, many := steps(20), steps(640); many != few {
		t.Errorf("%d steps beside 40 rules, and %d beside 1280", few, many)
	}
}

func TestManyRivalsForOnePlaceCostLinearWork(t *testing.T) {
	for _, c := range []struct {
		first, each string
		believed    int
	}{
		{"", "(port Web #)", 3200},
		{"(set/monotonic (port Web Known))", "(port Web #)", 1},
		{"", "(set/monotonic (port Web #))", 3200},
		{"", "(set/monotonic (port Web P#))", 1},
	} {
		steps := func(n int) (*engine.Value, int) {
			early := stating(t, knowing(t, "(functional port)"+c.first), repeated(c.each, n))
			late := stating(t, knowing(t, c.first+repeated(c.each, n)), "(functional port)")
			return late, early.Work().Steps + late.Work().Steps + retracting(t, early, repeated(c.each, n)).Work().Steps
		}
		_, few := steps(100)
		if v, many := steps(3200); many > 2*32*few || countOf(t, v, "(port Web ?p)") != c.believed {
			t.Errorf("%s %s: %d steps for 100 rivals, and %d for 3200, of which %d are believed", c.first, c.each, few, many, countOf(t, v, "(port Web ?p)"))
		}
	}
}

func TestAFactWithAnotherSupportStopsARetraction(t *testing.T) {
	v := knowing(t, "(implies (and (live ?x) (wire ?x ?y)) (live ?y)) (live Dam) (live Mill) (wire Dam N0) (wire Mill N0)"+chainOf("wire", 1000))
	if work := retracting(t, v, "(live Dam)").Work(); work.Region != 1 || work.Steps > 50 {
		t.Errorf("one of two feeds went, and the settle did %+v", work)
	}
}

func TestWhereMostFactsGoTheRestAreDerivedAfresh(t *testing.T) {
	const side, rule = 1100, "(implies (and (left ?a ?_) (right ?b ?_)) (pair ?a ?b))"
	v := knowing(t, rule+"(implies (left ?a ?_) (pair ?a ?a))"+chainOf("left", side)+chainOf("right", side))
	if v = retracting(t, v, rule); v.Work().Region != 0 || countOf(t, v, "(pair ?a ?b)") != side {
		t.Errorf("%d pairs are left, and the settle did %+v", countOf(t, v, "(pair ?a ?b)"), v.Work())
	}
}

func TestWithdrawingACountedChainIsLinear(t *testing.T) {
	steps := func(n string) int {
		v := knowing(t, "(implies (and (count ?n) (lessThan ?n "+n+") (evaluate ?m (+ ?n 1))) (count ?m)) (count 0)")
		return retracting(t, v, "(count 0)").Work().Steps
	}
	if short, long := steps("200"), steps("2000"); long > 12*short {
		t.Errorf("%d steps for 200 facts, and %d for 2000", short, long)
	}
}

func TestTheOrderOfGoalsDoesNotChangeTheWork(t *testing.T) {
	facts := repeated("(host H#) (runs H# P#) (package P#)", 2000)
	steps := func(body string) int {
		return stating(t, knowing(t, facts+"(implies (and "+body+") (exposed ?h))"), "(flawed P7)").Work().Steps
	}
	good := steps("(flawed ?p) (runs ?h ?p) (package ?p) (host ?h)")
	if bad := steps("(host ?h) (package ?p) (runs ?h ?p) (flawed ?p)"); bad != good || good > 20 {
		t.Errorf("%d steps in one order, and %d in the other", good, bad)
	}
}

func TestABackwardRuleRunsOnlyForWhatIsAsked(t *testing.T) {
	v := knowing(t, `(set/backwardRule (implies (parent ?a ?b) (ancestor ?a ?b)))
		(set/backwardRule (implies (and (parent ?a ?b) (ancestor ?b ?c)) (ancestor ?a ?c)))`+chainOf("parent", 5000))
	answers, err := readerIn(t, v, "").Query(sentencesOf(t, "(ancestor N4997 ?x)")[0])
	if err != nil || answers.Len() != 3 || answers.Work().Steps > 200 {
		t.Fatalf("want 3 answers at little cost, got %d after %+v, %v", answers.Len(), answers.Work(), err)
	}
}

func TestAChildContextCostsOnlyItsOwnPremises(t *testing.T) {
	v := knowing(t, "(implies (user ?u) (mayRead ?u))"+repeated("(user U#)", 5000))
	child := applied(t, v, engine.Write{Context: "CxTrial", Assert: sentencesOf(t, "(user Guest)")})
	if work := child.Work(); work.Edits != 1 || work.Derived != 2 {
		t.Errorf("the child's first settle did %+v", work)
	}
	if size := readerIn(t, child, "CxTrial").Size(); size != 10_002 {
		t.Errorf("the child believes %d facts", size)
	}
}

// The large load is past the size at which firings are flushed in the middle of a round.
func TestALoadsWorkIsLinearInItsSize(t *testing.T) {
	steps := func(chains int) int {
		facts := sentencesOf(t, "(implies (link ?a ?b) (reach ?a ?b)) (implies (and (link ?a ?b) (reach ?b ?c)) (reach ?a ?c))")
		for chain := range chains {
			for link := range 3 {
				from, to := sentence.Int(int64(4*chain+link)), sentence.Int(int64(4*chain+link+1))
				facts = append(facts, sentence.Literal("link", from, to))
			}
		}
		v, _, err := engine.New(engine.Options{}).Apply(engine.Write{Assert: facts})
		if err != nil {
			t.Fatal(err)
		}
		return v.Work().Steps
	}
	if small, large := steps(1000), steps(100_000); large > 101*small {
		t.Errorf("a load took %d steps, and one a hundred times as large %d", small, large)
	}
}
