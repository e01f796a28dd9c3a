package composite_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
)

func agrees(t *testing.T, s *composite.State, whole *engine.Reader, explain bool) error {
	t.Helper()
	judgement := s.Judge(composite.Terms{Private: histories.Private})
	reader := must(judgement.Read(t.Context()))
	for _, pattern := range histories.Patterns(histories.Boundary) {
		if got, want := histories.Read(reader, pattern), histories.Read(whole, pattern); !slices.Equal(got, want) {
			return fmt.Errorf("%s gives %v, and one knowledge base %v", pattern, got, want)
		}
	}
	for _, l := range s.Leaves() {
		for _, pattern := range histories.Patterns(histories.Private) {
			if got, want := histories.Read(inside(t, judgement, l), pattern), histories.Expect(whole, l.Place(), pattern); !slices.Equal(got, want) {
				return fmt.Errorf("%s in %s gives %v, and one knowledge base %v", pattern, l.Place(), got, want)
			}
		}
	}
	if got, want := histories.Shared(reader.Clashes()), histories.Shared(whole.Clashes()); !slices.Equal(got, want) || s.Satisfiable() != whole.Satisfiable() {
		return fmt.Errorf("clashes are %v (satisfiable %t), and in one knowledge base %v", got, s.Satisfiable(), want)
	}
	if !explain {
		return nil
	}
	for _, n := range s.Names() {
		if err := checkProof(must(judgement.Why(t.Context(), nil, n.Literal, 0)).Proof); err != nil {
			return fmt.Errorf("why %s: %w", n.Literal, err)
		}
	}
	return nil
}

func TestShardedHistoriesAgreeWithOneEngine(t *testing.T) {
	shards := []string{"s1", "s2", "s3"}
	for seed := range histories.Seeds(12) {
		history, b := histories.New(seed, shards...), must(composite.NewBoundary(histories.Boundary...))
		values := map[string]*engine.Value{"s1": value(""), "s2": value(""), "s3": value("")}
		leaves := func() (s1, s2, s3 *composite.State) {
			if seed%2 == 0 {
				return openThin(t, b, "s1", values["s1"]), openThin(t, b, "s2", values["s2"]), openThin(t, b, "s3", values["s3"])
			}
			return open(b, "s1", values["s1"]), open(b, "s2", values["s2"]), open(b, "s3", values["s3"])
		}
		s1, s2, s3 := leaves()
		view := join(s1, s2, s3)
		var earlier []func()
		for step := range 60 {
			check := func(what string, s *composite.State, whole *engine.Reader) {
				again := func() {
					if err := agrees(t, s, whole, step%10 == 9); err != nil {
						t.Fatalf("seed %d, step %d, %s: %v\n%s", seed, step, what, err, history)
					}
				}
				if again(); step%10 == 0 {
					earlier = append(earlier, again)
				}
			}
			shard, w := history.Next()
			values[shard] = write(values[shard], w)
			view = must(advance(view, shard, values[shard]))
			check("the view", view, history.Whole())
			if pins := history.Pins(); step%5 == 4 {
				check(fmt.Sprint("the view under ", pins), must(view.Pin(t.Context(), pins...)), history.Whole(pins...))
				s1, s2, s3 := leaves()
				overlapping := join(must(join(s1, s2).Pin(t.Context(), pins[0])), must(join(s3, s2).Pin(t.Context(), pins[1:]...)))
				check(fmt.Sprint("overlapping joins under ", pins), overlapping, history.Whole(pins...))
			}
		}
		for _, again := range earlier {
			again()
		}
	}
}

func TestRoundsCountCrossingsAndARetractionMovesOnlyItsNames(t *testing.T) {
	b := must(composite.NewBoundary("first", "second", "third"))
	cross := func(facts int) (*composite.State, *engine.Value) {
		var text strings.Builder
		for i := range facts {
			fmt.Fprintf(&text, "(first %d)", i)
		}
		left := value(text.String() + "(implies (second ?x) (third ?x))")
		return join(open(b, "left", left), leaf(b, "right", "(implies (first ?x) (second ?x))")), left
	}
	one, _ := cross(1)
	many, left := cross(50_000)
	if got := many.Cost(); got.Rounds != 3 || one.Cost().Rounds != 3 || got.D != 150_000 {
		t.Errorf("50,000 facts crossed three times for %+v, and one for %+v", got, one.Cost())
	}
	after := must(advance(many, "left", write(left, engine.Write{Retract: []sentence.Expr{parse("(first 7)")}})))
	if got := after.Cost(); got != (composite.Cost{D: 3, Rounds: 3}) || must(after.Holds(parse("(third 7)"))) || !must(after.Holds(parse("(third 8)"))) {
		t.Errorf("one retraction cost %+v, or left the wrong names", got)
	}
}

func TestACycleAcrossLeavesHoldsNothingUp(t *testing.T) {
	b := must(composite.NewBoundary("a", "b"))
	seeded := value("(set/monotonic (a K)) (implies (b ?x) (a ?x))")
	unseeded := write(seeded, engine.Write{Retract: []sentence.Expr{parse("(a K)")}})
	for _, other := range []*composite.State{leaf(b, "other", "(implies (a ?x) (b ?x))"), horn(b, "other", "a -> b")} {
		s := join(open(b, "seed", seeded), other)
		wantNames(t, s, "(a K) (b K)")
		s = must(advance(s, "seed", unseeded))
		wantNames(t, s, "")
		wantNames(t, must(advance(s, "seed", seeded)), "(a K) (b K)")
	}
}

func TestAPreparedLeafHearsOnlyMonotonicNames(t *testing.T) {
	b := must(composite.NewBoundary("a", "b", "c"))
	s := join(leaf(b, "shard", "(a K) (implies (unknown (b K)) (c K))"), horn(b, "program", "a -> b"))
	wantNames(t, s, "(a K) (c K)")
	wantNames(t, pin(s, "(a K)"), "(a K) (b K)")
}

func TestCompositionsThatCannotRestAreRefused(t *testing.T) {
	b := must(composite.NewBoundary("p", "q", "r"))
	for name, second := range map[string]string{
		"a cycle that oscillates": "(r K) (implies (p ?x) (q ?x))",
		"a cycle with no facts":   "(implies (p ?x) (q ?x))",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := composite.Join(t.Context(), leaf(b, "one", "(implies (and (r ?x) (unknown (q ?x))) (p ?x))"), leaf(b, "two", second))
			wantRefusal(t, err, sentence.NotStratified, "q")
		})
	}
	_, err := composite.Join(t.Context(),
		leaf(b, "one", "(p 0) (implies (q ?n) (p ?n))"), leaf(b, "two", "(implies (and (p ?n) (evaluate ?m (+ ?n 1))) (q ?m))"))
	wantRefusal(t, err, sentence.NotStratified, "did not come to rest")
}

func TestWhyAcrossLeaves(t *testing.T) {
	b := must(composite.NewBoundary("down", "impacted", "paged", "muted"))
	s := pin(join(
		leaf(b, "infra", "(runsOn Db Rack) (down Queue) (implies (and (runsOn ?s ?h) (down ?h)) (down ?s))"),
		leaf(b, "apps", `(needs Shop Db) (needs Mail Queue) (implies (and (needs ?a ?s) (down ?s)) (impacted ?a))
			(implies (down Queue) (late Mail)) (implies (late ?a) (paged ?a)) (implies (and (down Queue) (vip Blog)) (paged Blog))
			(exceptWhen (muted ?a) (implies (impacted ?a) (paged ?a)))`),
	), "(down Rack) (not (down Queue)) (muted Shop)")

	e := must(s.Why(t.Context(), nil, parse("(impacted Shop)"), 0))
	got := strings.Split(outline(e.Proof), "; ")
	slices.Sort(got)
	want := []string{"(down Db) rule infra", "(down Rack) pin", "(impacted Shop) rule apps", "(needs Shop Db) premise apps", "(runsOn Db Rack) premise infra"}
	if !slices.Equal(got, want) || checkProof(e.Proof) != nil {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	for asked, reason := range map[string]engine.Reason{
		"(down Queue)":    engine.Defeated,
		"(impacted Mail)": engine.Withdrawn,
		"(paged Mail)":    engine.Withdrawn,
		"(paged Shop)":    engine.Excepted,
		"(paged Blog)":    engine.NotDerivable,
		"(down Moon)":     engine.NotDerivable,
		"(needs Shop Db)": engine.NotDerivable,
	} {
		if e := must(s.Why(t.Context(), nil, parse(asked), 0)); e.Believed || e.Reason != reason {
			t.Errorf("%s is %s (%+v), want %s", asked, e.Reason, e.Cause, reason)
		}
	}
	if e := must(s.Why(t.Context(), local(s, "apps"), parse("(late Mail)"), 0)); e.Reason != engine.Withdrawn || e.Cause.Nogood == nil {
		t.Errorf("a private fact that rests on one defeated elsewhere is %s: %+v", e.Reason, e.Cause)
	}
}

func TestWhyListsOtherLeavesSupports(t *testing.T) {
	b := must(composite.NewBoundary("a"))
	e := must(join(leaf(b, "one", "(a K)"), leaf(b, "two", "(a K)")).Why(t.Context(), nil, parse("(a K)"), 2))
	if len(e.Supports) != 1 || e.Supports[0][0].Shard == e.Proof[0].Shard {
		t.Errorf("the proof is %s and the others are %v", outline(e.Proof), e.Supports)
	}
}
