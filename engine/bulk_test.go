package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// graphOf has edges among n nodes, most of them into a few hubs. It also gives each node's successors.
func graphOf(random *rand.Rand, n, edges int) (string, []map[int]bool) {
	var text strings.Builder
	next := make([]map[int]bool, n)
	for i := range next {
		next[i] = map[int]bool{}
	}
	for range edges {
		from := random.IntN(n)
		to := min(random.IntN(1+random.IntN(from+1))+random.IntN(20)/19*(1+from/50), n-1)
		next[from][to] = true
		fmt.Fprintf(&text, pick(random, []string{"(edge N%d N%d)", "(set/monotonic (edge N%d N%d))"}), from, to)
	}
	return text.String(), next
}

// pathsAndTriangles counts them plainly. No path goes on from a held node.
func pathsAndTriangles(next []map[int]bool, held int) (paths, triangles int) {
	for a := range next {
		reached, open := make([]bool, len(next)), []int{a}
		for i := 0; i < len(open); i++ {
			for c := range next[open[i]] {
				if !reached[c] && (i == 0 || open[i] != held) {
					reached[c], open = true, append(open, c)
				}
			}
		}
		paths += len(open) - 1
		for b := range next[a] {
			for c := range next[b] {
				if next[a][c] {
					triangles++
				}
			}
		}
	}
	return paths, triangles
}

const bulkRules = `(implies (edge ?a ?b) (path ?a ?b)) (implies (and (edge ?a ?b) (path ?b ?c) (unknown (held ?b))) (path ?a ?c))
	(implies (and (edge ?a ?b) (edge ?b ?c) (edge ?a ?c)) (triangle ?a ?b ?c)) (held N7)`

// These tables are large enough for lanes, halved sorts and merges, and indexes in slices.
func TestBulkWorkGivesWhatAPlainSearchDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(setting(t, "TENET_SEED", 1), 7))
	edges, next := graphOf(random, 2000, 7000)
	check := func(what string, v *engine.Value) {
		t.Helper()
		paths, triangles := pathsAndTriangles(next, 7)
		if got, also := countOf(t, v, "(path ?a ?b)"), countOf(t, v, "(triangle ?a ?b ?c)"); got != paths || also != triangles {
			t.Fatalf("%s: %d paths and %d triangles, want %d and %d", what, got, also, paths, triangles)
		}
	}
	v := knowing(t, bulkRules+edges)
	check("loaded with the rules", v)
	before := runtime.GOMAXPROCS(1)
	alone := stating(t, knowing(t, bulkRules), edges)
	runtime.GOMAXPROCS(before)
	if changes, err := readerIn(t, alone, "").Changes(readerIn(t, v, ""), 0); err != nil || len(changes.Added)+len(changes.Removed) > 0 {
		t.Fatalf("loaded after the rules on one core, %d facts come and %d go: %v", len(changes.Added), len(changes.Removed), err)
	}
	for from := 20; from < 2000; from += 19 {
		for to := range next[from] {
			v = retracting(t, v, fmt.Sprintf("(edge N%d N%d)", from, to))
			delete(next[from], to)
		}
		into := 0
		for _, successors := range next {
			if successors[from] {
				into++
			}
		}
		if got, paths := countOf(t, v, fmt.Sprintf("(and (path ?a N%d) (edge ?a N%[1]d))", from)), countOf(t, v, fmt.Sprintf("(path ?a N%d)", from)); got != into || paths < into {
			t.Fatalf("%d edges and %d paths lead to N%d, want %d edges", got, paths, from, into)
		}
	}
	check("after retractions", v)
}

// Each round takes a hundred tokens one step round a ring, so the rounds are thin and their rows wait in a backlog.
func TestThinRoundsLoseNoRow(t *testing.T) {
	const tokens, places = 100, 200
	const move = "(implies (and (at ?t ?p) (next ?p ?q)) (at ?t ?q))"
	ring := chainOf("next", places-1) + fmt.Sprintf("(next N%d N0) (next N3 N5)", places-1)
	firmly := strings.NewReplacer("(", "(set/monotonic (", ")", "))").Replace
	starts := repeated("(at T# N0)", tokens)
	for name, c := range map[string]struct {
		text, goal string
		want       int
	}{
		"defaults":      {move + ring + starts, "(at ?t ?p)", tokens * places},
		"both classes":  {move + firmly(ring+starts) + repeated("(at U# N7) (at T# N150)", tokens), "(at ?t ?p)", 2 * tokens * places},
		"a firm rule":   {"(set/monotonic " + move + ")" + firmly(ring+starts), "(at ?t ?p)", tokens * places},
		"a later guard": {move + ring + starts + "(at U N9) (implies (and (at ?t N0) (unknown (at ?t N199))) (short ?t))", "(short ?t)", 0},
		"a defeat":      {move + ring + starts + "(set/monotonic (not (at T1 N150)))", "(at ?t ?p)", tokens*places - 50},
		"a late read of the table": {
			move + ring + starts + "(implies (and (at ?t N190) (at ?t ?p) (prize ?p)) (won ?t)) (implies (won ?t) (at ?t Home)) (prize N180)",
			"(at ?t ?p)", tokens * (places + 1),
		},
	} {
		v := knowing(t, c.text)
		if got := countOf(t, v, c.goal); got != c.want {
			t.Errorf("%s: %d answers, want %d", name, got, c.want)
		}
		if got := countOf(t, retracting(t, v, "(next N99 N100)"), "(at T2 N120)"); got != 0 {
			t.Errorf("%s: a token still passes a gap in the ring", name)
		}
	}
}

func TestATableStatesWhatItsSentencesDo(t *testing.T) {
	v := knowing(t, "(set/table sized [name symbol] [size number])")
	long := strings.Repeat("x", 2000)
	for _, c := range []struct{ predicate, terms string }{
		{"p", repeated("A# #", 300) + " A1 1 " + long + " B C D"},
		{"genl", "a b b c"},
		{"sized", "A 1 B 2 C 3"},
		{"sized", "A 1 B 2 C big"},
		{"p", "A B C ?x D E"},
		{"not", "A B"},
	} {
		block := engine.Facts{Predicate: sentence.Symbol(c.predicate), Width: 2, Terms: sentencesOf(t, "(%s)", c.terms)[0].Items()}
		plain := engine.Write{Source: "file"}
		for args := range slices.Chunk(block.Terms, block.Width) {
			plain.Assert = append(plain.Assert, sentence.Literal(c.predicate, args...))
		}
		want, _, refusal := v.Apply(plain)
		twice := func(yield func(engine.Facts, error) bool) {
			if yield(block, nil) {
				yield(block, nil)
			}
		}
		got, _, err := v.Apply(engine.Write{Source: "file", Table: twice})
		if fmt.Sprint(err) != fmt.Sprint(refusal) {
			t.Fatalf("%s: the error is %v, want %v", c.predicate, err, refusal)
		}
		if err != nil {
			continue
		}
		if changes, err := readerIn(t, got, "").Changes(readerIn(t, want, ""), 0); err != nil || len(changes.Added)+len(changes.Removed) > 0 || got.Size() != want.Size() {
			t.Errorf("%s: %d premises, want %d; the beliefs differ by %+v, %v", c.predicate, got.Size(), want.Size(), changes, err)
		}
	}
	ragged := engine.Facts{Predicate: sentence.Symbol("p"), Width: 2, Terms: []sentence.Expr{sentence.Int(1)}}
	if _, _, err := v.Apply(engine.Write{Table: func(yield func(engine.Facts, error) bool) { yield(ragged, nil) }}); codeOf(err) != sentence.Malformed {
		t.Errorf("half a fact gave %v", err)
	}
}

func TestStoppedBulkWorkLeavesNoGoroutine(t *testing.T) {
	v := knowing(t, repeated("(a A# Hub) (b B# Hub)", 5000))
	before := runtime.NumGoroutine()
	rule := engine.Write{Assert: sentencesOf(t, "(implies (and (a ?x ?h) (b ?y ?h)) (pair ?x ?y))")}
	if _, _, err := v.Within(t.Context(), engine.Limits{Memory: 24 << 20}).Apply(rule); codeOf(err) != sentence.Limit {
		t.Errorf("25 million facts in 24 MiB gave %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := v.Within(ended, engine.Limits{}).Apply(rule); !errors.Is(err, context.Canceled) {
		t.Errorf("an ended context gave %v", err)
	}
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines, and %d before", runtime.NumGoroutine(), before)
		}
	}
}

func TestADeeperSupportSavesAllThatRestsOnAFact(t *testing.T) {
	v := knowing(t, `(implies (and (live ?x) (wire ?x ?y)) (live ?y))
		(live Dam) (wire Dam N0) (wire Dam A) (wire A B) (wire B C) (wire C N0) (wire N9 N0)`+chainOf("wire", 1000))
	if v = retracting(t, v, "(wire Dam N0)"); v.Work().Region != 1 || countOf(t, v, "(live ?x)") != 1005 {
		t.Errorf("a short cut went, and the settle did %+v", v.Work())
	}
	if got := countOf(t, retracting(t, v, "(wire A B)"), "(live ?x)"); got != 2 {
		t.Errorf("with only a cycle to hold them up, %d are live", got)
	}
}
