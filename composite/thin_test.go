package composite_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
)

func openThin(t testing.TB, b *composite.Boundary, place string, v *engine.Value) *composite.State {
	return must(b.Open(t.Context(), must(b.OpenThin(place, v, ""))))
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAThinLeafHearsANameOnlyOnceItReadsIt(t *testing.T) {
	b, apps := must(composite.NewBoundary("host", "on call", "down")), value("(implies (down ?x) (paged ?x))")
	s := join(openThin(t, b, "fleet", value(numbered(1000, "(host %[1]d) (|on call| %[1]d)")+"(unique host 1)")), openThin(t, b, "apps", apps))
	if got := s.Cost().D; got != 1 {
		t.Errorf("the leaves were sent %d names, want the declaration alone", got)
	}
	s = must(advance(s, "apps", write(apps, engine.Write{Assert: []sentence.Expr{parse("(implies (unknown (host 7)) (down 7))")}})))
	if got := s.Cost().D; got != 1000 || must(s.Holds(parse("(down 7)"))) {
		t.Errorf("a new guard fetched %d names, want 1,000, or passed without them", got)
	}
	told := must(s.Tell(t.Context(), local(s, "apps"), []string{"on call"}))
	if got := must(local(told, "apps").Reader().Count(parse("(|on call| ?x)"))); got != 1000 {
		t.Errorf("a leaf that was told of 1,000 names reads %d", got)
	}
	if both := []string{"host", "on call"}; s.Hears(local(s, "apps"), both) || !told.Hears(local(told, "apps"), both) {
		t.Error("a leaf hears a predicate before it is told to, or not afterwards")
	}
}

// Each history has few sentences for its many predicates, so that most leaves stay thin, and uses
// every declaration that makes one predicate bear on another, stated in a leaf or pinned.
func TestThinLeavesAgreeWithThoseThatHearEverything(t *testing.T) {
	shapes := []string{
		"(U T)", "(U T)", "(U T)", "(not (U T))", "(B T T)", "(B T T)", "(B T T)", "(not (B T T))",
		"(genl U U)", "(genl B B)", "(disjoint U U)", "(inverse B B)", "(symmetric B)", "(transitive B)", "(arg B 1 U)", "(asymmetric B)",
		"(functional B)", "(unique B 2)", "(partition U U U)", "(transitiveInArg U 1 B)", "(disjoint_metatype u0)", "(u0 U)", "(sibling_disjoint U)",
		"(genl own U)", "(own T)", "(sameAs T T)", "(implies (U ?x) (U ?x))", "(implies (B ?x ?y) (U ?y))",
		"(implies (and (U ?x) (unknown (U ?x))) (last ?x))", "(implies (u0 ?p) (implies (?p ?x) (last ?x)))",
	}
	const pinnable = 23
	boundary, places := []string{"u0", "u1", "u2", "u3", "u4", "b0", "b1", "b2", "last"}, []string{"s1", "s2", "s3"}
	for seed := range histories.Seeds(25) {
		random, b := rand.New(rand.NewPCG(seed, 1)), must(composite.NewBoundary(boundary...))
		draw := func(from []string) (text string) {
			for _, letter := range from[random.IntN(len(from))] {
				text += map[rune]string{'U': boundary[random.IntN(5)], 'B': boundary[5+random.IntN(3)], 'T': fmt.Sprint("K", random.IntN(2))}[letter]
				if !strings.ContainsRune("UBT", letter) {
					text += string(letter)
				}
			}
			return text
		}
		values, log := map[string]*engine.Value{}, ""
		var thins, wholes []*composite.State
		for _, place := range places {
			values[place] = value("")
			thins, wholes = append(thins, openThin(t, b, place, values[place])), append(wholes, open(b, place, values[place]))
		}
		thin, whole := join(thins[0], thins[1:]...), join(wholes[0], wholes[1:]...)
		for range 14 {
			place, stated := places[random.IntN(3)], parse(draw(shapes))
			next, _, err := values[place].Apply(engine.Write{Assert: []sentence.Expr{stated}, Strength: engine.Class(random.IntN(2))})
			if err != nil {
				continue
			}
			pins := draw(shapes[:pinnable]) + draw(shapes[:pinnable]) + draw(shapes[:8])
			values[place], log = next, fmt.Sprintln(log, place, stated)
			if whole, err = advance(whole, place, next); err != nil {
				break // a cycle through a guard
			}
			thin = must(advance(thin, place, next))
			if got, want := beliefs(t, thin, ""), beliefs(t, whole, ""); got != want {
				t.Fatalf("seed %d:\n%sthin leaves give\n%s\nand others\n%s", seed, log, got, want)
			}
			if got, want := beliefs(t, thin, pins), beliefs(t, whole, pins); got != want {
				t.Fatalf("seed %d, under %s:\n%sthin leaves give\n%s\nand others\n%s", seed, pins, log, got, want)
			}
		}
	}
}

func beliefs(t *testing.T, s *composite.State, pins string) string {
	t.Helper()
	s, err := s.Pin(t.Context(), must(sentence.ParseAll(pins))...)
	if err != nil {
		return "refused"
	}
	lines := []string{fmt.Sprint(s.Satisfiable())}
	for _, n := range s.Names() {
		lines = append(lines, fmt.Sprint(n.Literal, n.Label.Class()))
	}
	return strings.Join(lines, ", ")
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestABoundaryNameTakesUnder250Bytes(t *testing.T) {
	const n = 30_000
	b := must(composite.NewBoundary("installed"))
	fleet := must(b.OpenThin("fleet", value(numbered(n, "(installed host-%[1]d.example.org package-%[1]d)")), ""))
	before := liveHeap()
	s := join(must(b.Open(t.Context(), fleet)), openThin(t, b, "idle", value("")))
	size := must(s.Reader()).Size()
	each := (liveHeap() - before) / n
	if estimate := int(s.Bytes()) / n; each > 250 || size != n || estimate < each*2/3 || estimate > each*3/2 {
		t.Errorf("%d names take %d bytes each, and Bytes says %d", size, each, estimate)
	}
	t.Log(each, "bytes a name")
	runtime.KeepAlive(fleet)
}
