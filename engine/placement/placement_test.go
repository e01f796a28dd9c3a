package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func parse(t *testing.T, text string) []sentence.Expr {
	t.Helper()
	all, err := sentence.ParseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

var keys = Keys{"installed": 1, "owner": 2}

// Stores hold facts by these slots. Each is the first two bytes of the text's SHA-256, modulo 4,096.
func TestSlotsNeverChangeAndLookalikesShareOne(t *testing.T) {
	for text, want := range map[string]int{`web1 "web1"`: 1434, `3.1 |3.10| "3.100"`: 1519, "Zo\u00eb \"Zoe\u0308\"": 1697} {
		for _, key := range parse(t, text) {
			if got := Slot(key); got != want {
				t.Errorf("%s is in slot %d, want %d", key, got, want)
			}
		}
	}
}

func TestPlaces(t *testing.T) {
	for _, c := range []struct{ rules, want string }{
		{"(implies (bad ?x) (p ?x))", "common"},
		{"(implies (and (installed ?h ?x) (owner ?t ?h) (bad ?x)) (p ?t ?h))", "local 2"},
		{"(implies (and (host ?h) (unknown (installed ?h agent))) (p ?h))", "local 1"},
		{"(implies (and (host ?h) (agg/count ?n ?x (installed ?h ?x))) (p ?h ?n))", "local 1"},
		{"(implies (installed ?h ?x) (p ?h ?x)) (implies (and (p ?h ?x) (needs ?x ?y)) (p ?h ?y)) (unique p 2)", "local 1"},
		{"(genl installed p)", "local 1"},
		{"(inverse installed p)", "local 2"},
		{"(arg installed 1 p)", "local 1"},
		{"(arg installed 2 p)", "global"},
		{"(implies (installed ?h ?x) (p ?x))", "global"},
		{"(implies (agg/count ?n ?h (installed ?h xz)) (p ?n))", "global"},
		{"(implies (and (installed ?a ?x) (installed ?b ?x)) (p ?a ?b))", "global"},
		{"(implies (installed ?h ?x) (p ?h ?x)) (implies (installed ?h ?x) (p ?x ?h))", "global"},
		{"(implies (installed ?h ?x) (p ?h ?x)) (unique installed 1)", "global"},
		{"(implies (installed ?h ?x) (and (p ?h) (q ?x)))", "global"},
		{"(genl installed p) (genl owner p)", "global"},
		{"(implies (kind ?k) (implies (?k ?x) (p ?x)))", "global"},
		{"(sameAs a b)", "common"},
		{"(sameAs p installed)", "local 1"},
		{"(sameAs p installed) (rewriteOf owner p)", "global"},
		{"(genl installed p) (injection p)", "could merge"},
		{"(implies (kind ?k) (implies (host ?h) (?k ?h)))", "a variable names"},
		{"(genlArg installed 2 p)", "makes declarations"},
	} {
		// The order of the premises must not matter.
		premises := parse(t, c.rules)
		for range 2 {
			slices.Reverse(premises)
			plan, err := Analyse(keys, slices.Values(premises))
			if err != nil {
				if !strings.Contains(err.Error(), c.want) {
					t.Errorf("%s: %v, want %s", c.rules, err, c.want)
				}
			} else if got := strings.TrimSuffix(fmt.Sprint(plan.Places.Of("p"), " ", plan.Places["p"]), " 0"); got != c.want {
				t.Errorf("%s: p is %s, want %s", c.rules, got, c.want)
			}
		}
	}
}

func TestOnlyTheColumnsThatAGlobalRuleReadsAreInputs(t *testing.T) {
	plan, err := Analyse(keys, slices.Values(parse(t, `
		(implies (and (installed ?h ?p) (bad ?p)) (exposed ?h ?p))
		(implies (and (exposed ?h ?p) (section ?p ?s)) (affected ?s))`)))
	if err != nil {
		t.Fatal(err)
	}
	for thin, want := range map[bool]string{true: "[affected section] [{(exposed ?p1 ?p2) [p2] false}]", false: "[affected bad exposed installed section] []"} {
		if need := plan.Need(parse(t, "(affected ?s)"), nil, thin); fmt.Sprint(need.Predicates, need.Inputs) != want {
			t.Errorf("thin %v needs %+v, want %s", thin, need, want)
		}
	}
}
