package form_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestKeysTellRulesApart(t *testing.T) {
	seen := map[string]string{}
	for _, spellings := range [][]string{
		{"(implies (and (p ?x ?y) (q ?y)) (r ?x))", "(set/forwardRule (implies [(q ?a) (and (not (not (p ?b ?a))))] (and (r ?b))))"},
		{"(implies (and (p ?x ?y) (q ?x)) (r ?x))"},
		{"(implies (or (p ?x) (q ?x)) (and (r ?x) (s 1)))", "(implies (or (q ?y) (p ?y)) (and (s 1.0) (r ?y)))"},
		{"(implies (or (p ?x) (q ?x)) (and (r ?x) (s |1|)))"},
		{"(implies (and (p) (unknown (q ?x)) (unknown (s ?x))) (r))", "(implies (and (unknown (s ?y)) (p) (unknown (q ?x))) (r))"},
		{"(exceptWhen (q ?x) (exceptWhen (s ?x) (implies (p) (r))))", "(exceptWhen (s ?y) (exceptWhen (q ?x) (implies (p) (r))))"},
		{"(implies (p) (r))"},
		{"(implies (p) (not (r)))"},
		{"(set/defaultRule (implies (p) (r)))"},
		{"(set/defaultRule (set/backwardRule (implies (p) (r))))", "(set/backwardRule (set/defaultRule (implies (p) (r))))"},
		{"(set/softConstraint 1 (implies (p) (r)))"},
		{"(set/softConstraint 2 (implies (p) (r)))"},
		{"(asp/atMost 1 ?x (p ?x ?y))", "(asp/atMost 1 ?y (p ?y ?x))"},
		{"(asp/atMost 1 ?y (p ?x ?y))"},
		{"(implies (agg/sum ?n [?v ?k] (p ?k ?v)) (r ?n))"},
		{"(implies (agg/sum ?n [?k ?v] (p ?k ?v)) (r ?n))"},
		{"(implies (p ?x ?y) (implies (?x ?z) (r ?y ?z)))", "(implies (p ?z ?x) (implies (?z ?y) (r ?x ?y)))"},
		{"(implies (p ?x ?y) (implies (?y ?z) (r ?x ?z)))"},
	} {
		key := check(t, spellings[0]).Rule.Key
		if other, taken := seen[key]; taken {
			t.Errorf("%s has the key of %s", spellings[0], other)
		}
		seen[key] = spellings[0]
		for _, text := range spellings[1:] {
			if got := check(t, text).Rule.Key; got != key {
				t.Errorf("%s has the key %s, want %s", text, got, key)
			}
		}
	}
}

func TestKeysAreAStoredFormat(t *testing.T) {
	got := check(t, "(exceptWhen (s ?w ?x) (set/defaultRule (implies (and (p ?x ?y) (p ?y ?z) (p ?z ?x) (different ?y ?z)) (r ?x))))").Rule.Key
	if want := "(set/defaultRule (exceptWhen (unknown (s ?2 ?0)) (implies (and (different ?1 ?3) (p ?0 ?1) (p ?1 ?3) (p ?3 ?0)) (r ?0))))"; got != want {
		t.Errorf("the key is %s, and stores hold %s", got, want)
	}
}

// These bodies are graphs in which colour refinement alone tells few variables apart.
func TestKeysOfSymmetricBodies(t *testing.T) {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, 0))
	cycles := func(lengths ...int) (edges [][2]int) {
		for _, n := range lengths {
			for first, i := len(edges), 0; i < n; i++ {
				edges = append(edges, [2]int{first + i, first + (i+1)%n})
			}
		}
		return edges
	}
	var star, clique, loops [][2]int
	for i := range 63 {
		star, clique, loops = append(star, [2]int{63, i}), append(clique, [2]int{i / 8, i % 8}), append(loops, [2]int{i, i})
	}
	graphs := [][][2]int{star, clique, loops, cycles(64), cycles(6), cycles(3, 3), cycles(2, 3, 4, 5, 6, 7, 8, 9, 10), cycles(3, 3, 3, 3, 3, 3, 3, 3, 6, 6, 6, 6, 4, 4, 4, 4)}
	for n := 9; n <= 32; n++ {
		regular := cycles(n)
		for from, to := range random.Perm(n) {
			regular = append(regular, [2]int{from, to})
		}
		graphs = append(graphs, regular)
	}
	keys := map[string]bool{}
	for _, edges := range graphs {
		for range 4 {
			names := random.Perm(64)
			var body strings.Builder
			for _, i := range random.Perm(len(edges)) {
				fmt.Fprintf(&body, "(e ?v%d ?v%d)", names[edges[i][0]], names[edges[i][1]])
			}
			keys[check(t, "(implies (and "+body.String()+") (found))").Rule.Key] = true
		}
	}
	if len(keys) != len(graphs) {
		t.Errorf("seed %d: %d graphs have %d keys", seed, len(graphs), len(keys))
	}
}
