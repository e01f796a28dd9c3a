package engine_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestRealGraphsCloseToTheirKnownCounts(t *testing.T) {
	for file, pairs := range map[string]int{"debian-depends.tsv": 2_835_849, "wordnet-hypernyms.tsv": 663_508} {
		v := applied(t, knowing(t, "(transitive edge)"), engine.Write{Assert: binaryFacts("edge", dataRows(t, file))})
		if got := countOf(t, v, "(edge ?a ?b)"); got != pairs {
			t.Errorf("%s closes to %d pairs, want %d", file, got, pairs)
		}
	}
}

func TestWordNetAsATaxonomy(t *testing.T) {
	edges, instances := dataRows(t, "wordnet-hypernyms.tsv"), dataRows(t, "wordnet-instances.tsv")
	premises, hyponyms := binaryFacts("genl", edges), map[string][]string{}
	for _, edge := range edges {
		hyponyms[edge[1]] = append(hyponyms[edge[1]], edge[0])
	}
	for _, row := range instances {
		premises = append(premises, sentence.Literal(row[1], sentence.Symbol(row[0])))
	}
	// typed lists, by a plain walk, each instance's stated types at or below one.
	typed := func(top string) map[string][]string {
		below := map[string]bool{}
		for open := []string{top}; len(open) > 0; open = open[1:] {
			if !below[open[0]] {
				below[open[0]], open = true, append(open, hyponyms[open[0]]...)
			}
		}
		types := map[string][]string{}
		for _, row := range instances {
			if below[row[1]] {
				types[row[0]] = append(types[row[0]], row[1])
			}
		}
		return types
	}
	v := applied(t, engine.New(engine.Options{}), engine.Write{Assert: premises})
	if facts := readerIn(t, v, "").Size(); facts != len(premises) {
		t.Errorf("%d facts for %d premises: readings must not be stored as facts", facts, len(premises))
	}
	if pairs := countOf(t, v, "(genl ?a ?b)"); pairs != 663_508 {
		t.Errorf("genl holds of %d pairs", pairs)
	}
	const writer, scientist = "writer_10794014", "scientist_10560637"
	for _, top := range []string{"entity_00001740", "person_00007846", "city_08524735", writer, scientist} {
		if got, want := countOf(t, v, "("+top+" ?x)"), len(typed(top)); got != want || want == 0 {
			t.Errorf("%s has %d instances, want %d", top, got, want)
		}
	}

	// A nogood takes two distinct facts, so a type that lies under both does not clash with itself.
	pairs, scientists := map[[3]string]bool{}, typed(scientist)
	for instance, types := range typed(writer) {
		for _, a := range types {
			for _, b := range scientists[instance] {
				if a != b {
					pairs[[3]string{instance, min(a, b), max(a, b)}] = true
				}
			}
		}
	}
	want := len(pairs)
	const apart = "(disjoint " + writer + " " + scientist + ")"
	clashing := stating(t, v, apart)
	if got := len(readerIn(t, clashing, "").Clashes().Dilemmas); got != want || want == 0 {
		t.Errorf("%d dilemmas, want %d", got, want)
	}
	if left := readerIn(t, retracting(t, clashing, apart), "").Clashes().Dilemmas; len(left) > 0 {
		t.Errorf("after the retraction there stand %v", left)
	}
}
