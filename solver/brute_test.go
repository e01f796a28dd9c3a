package solver_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Brute force knows nothing of how a problem is stated to a solver. It makes each set of removals
// and choices by stating premises, settles, and reads the result with plain queries.

const maxDecisions = 8

type decision struct {
	fact     sentence.Expr
	removal  bool
	premises string
}

// outcome is what one set of decisions comes to.
type outcome struct {
	made   []string
	reader *engine.Reader
	// cost is dilemmas, hard breaches, soft ones at priorities 2, 1 and 0, and removals.
	cost []int
}

func permit(choice string) string {
	return "(may_" + strings.NewReplacer("(not (", "not_", "(", "", ")", "").Replace(choice) + ")"
}

// decisions lists them in the order that breaks ties.
func (p puzzle) decisions(t *testing.T, now *engine.Reader) []decision {
	t.Helper()
	var removals, choices []decision
	for _, dilemma := range now.Clashes().Dilemmas {
		for i, member := range dilemma.Members {
			if !dilemma.Firm[i] {
				removals = append(removals, decision{member, true, fmt.Sprintf("(except %s) (except (except (except %s)))", member, member)})
			}
		}
	}
	for _, choice := range p.choices {
		for _, thing := range things {
			fact := strings.ReplaceAll(choice.marker, "?x", thing)
			choices = append(choices, decision{parse(t, fact)[0], false, permit(fact)})
		}
	}
	slices.SortFunc(removals, func(a, b decision) int { return sentence.Compare(a.fact, b.fact) })
	slices.SortFunc(choices, func(a, b decision) int { return sentence.Compare(b.fact, a.fact) })
	return slices.CompactFunc(append(removals, choices...), func(a, b decision) bool { return a.premises == b.premises })
}

// cheapest returns the best outcomes, the one that breaks ties first. It is nil for a puzzle that is too big, or not stratified.
func (p puzzle) cheapest(t *testing.T) (best []outcome) {
	t.Helper()
	text := strings.Join(p.plain, "\n")
	for _, choice := range p.choices {
		text += fmt.Sprintf("(set/defaultRule (implies (and %s %s) %s))", choice.body, permit(choice.marker), choice.marker)
	}
	base, _, err := engine.New(engine.Options{}).Apply(engine.Write{Assert: parse(t, text)})
	if err != nil {
		return nil
	}
	decisions := p.decisions(t, read(t, base, ""))
	if len(decisions) > maxDecisions {
		return nil
	}
	outcomes := make([]outcome, 1<<len(decisions))
	for subset := range outcomes {
		o, premises := &outcomes[subset], ""
		o.cost = make([]int, 6)
		for i, d := range decisions {
			if subset>>(len(decisions)-1-i)&1 == 1 {
				o.made, premises = append(o.made, fmt.Sprint(d.removal, d.fact)), premises+d.premises
				o.cost[5] += count(d.removal)
			}
		}
		o.reader = read(t, apply(t, base, engine.Write{Assert: parse(t, premises)}), "")
		o.cost[0] = len(o.reader.Clashes().Dilemmas)
	}
	for _, constraint := range p.constraints {
		constraint.charge(t, outcomes)
	}
	least := slices.MinFunc(outcomes, func(a, b outcome) int { return slices.Compare(a.cost, b.cost) }).cost
	return slices.DeleteFunc(outcomes, func(o outcome) bool { return !slices.Equal(o.cost, least) })
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// matches lists the values of ?x, by the value of ?y if the body is a bound's.
func (f form) matches(t *testing.T, r *engine.Reader) map[string][]string {
	t.Helper()
	found := map[string][]string{}
	groups, values := []string{"?y"}, things
	if strings.HasPrefix(f.kind, "asp/") && strings.Contains(f.body, "?y") {
		groups, values = things, []string{"A", "B", "1", "2", "3", "4"}
	}
	for _, y := range groups {
		for _, x := range values {
			unmatched, err := r.Count(parse(t, "(unknown "+strings.NewReplacer("?x", x, "?y", y).Replace(f.body)+")")[0])
			if err != nil {
				t.Fatal(err)
			}
			if unmatched == 0 {
				found[y] = append(found[y], x)
			}
		}
	}
	return found
}

func (f form) charge(t *testing.T, outcomes []outcome) {
	t.Helper()
	matches, groups := make([]map[string][]string, len(outcomes)), map[string][]string{}
	for i, o := range outcomes {
		matches[i] = f.matches(t, o.reader)
		maps.Copy(groups, matches[i])
	}
	if !strings.Contains(f.body, "?y") {
		groups["?y"] = nil // a bound with no other variable has its one group, matched or not
	}
	for i, o := range outcomes {
		for y := range groups {
			n := len(matches[i][y])
			if !strings.HasPrefix(f.kind, "asp/") && !strings.Contains(f.marker, "?x") {
				n = min(n, 1)
			}
			switch f.kind {
			case "asp/atMost":
				o.cost[1] += count(n > f.number)
			case "asp/atLeast":
				o.cost[1] += count(n < f.number)
			case "set/hardConstraint":
				o.cost[1] += n
			default:
				o.cost[4-f.number] += n
			}
		}
	}
}

// arrive states a puzzle in a random order and batching, beside a fact that comes and goes.
func (p puzzle) arrive(t *testing.T, r *rand.Rand) *engine.Value {
	t.Helper()
	all := parse(t, strings.Join(p.sentences(), "\n"))
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	passing := parse(t, dice{r}.literal(r.IntN(types), "A"))
	v := apply(t, engine.New(engine.Options{}), engine.Write{Assert: passing, Source: "passing"})
	for batch := range slices.Chunk(all, 1+r.IntN(len(all))) {
		v = apply(t, v, engine.Write{Assert: batch})
	}
	return apply(t, v, engine.Write{Retract: passing, Source: "passing"})
}

func TestResolutionsAgreeWithBruteForceInAnyOrder(t *testing.T) {
	eachSolver(t, 80, func(t *testing.T, s problem.Solver, seeds int) {
		compared := 0
		for seed := range uint64(seeds) {
			p := randomPuzzle(seed)
			best := p.cheapest(t)
			for order := uint64(0); order < 2 && best != nil; order++ {
				compared += count(agrees(t, s, p.arrive(t, rand.New(rand.NewPCG(seed, order))), best, order == 0))
				if t.Failed() {
					t.Fatalf("seed %d, order %d:\n%s", seed, order, strings.Join(p.sentences(), "\n"))
				}
			}
		}
		if t.Logf("%d of %d were compared", compared, 2*seeds); compared < seeds {
			t.Error("most puzzles were skipped or refused")
		}
	})
}

// agrees reports false for a solve that is refused as inexact.
func agrees(t *testing.T, s problem.Solver, v *engine.Value, best []outcome, queries bool) bool {
	t.Helper()
	reader := read(t, v, "")
	got, err := reader.Resolve(t.Context(), s)
	if refusal, ok := errors.AsType[*sentence.Error](err); ok && strings.HasPrefix(refusal.Message, "no exact solve") {
		return false
	} else if err != nil {
		t.Error(err)
		return false
	}
	unmet := make([]int, 5)
	for _, b := range got.Unmet {
		unmet[map[string]int{"dilemma": 0, "hard": 1, "soft": 4 - b.Priority}[b.Kind]]++
	}
	if want := best[0].cost; want[0]+want[1] > 0 {
		if got.Resolved || !slices.Equal(unmet[:2], want[:2]) {
			t.Errorf("there is no resolution, and the least cost is %v, but got %+v", want, got)
		}
		return true
	} else if !got.Resolved || !slices.Equal(unmet, want[:5]) {
		t.Errorf("the least cost is %v, but got %+v", want, got)
	}
	checkVerdicts(t, v, got, best)
	for level := 0; queries && level < types; level++ {
		checkGoals(t, s, reader, best, fmt.Sprintf([]string{"(t%d ?x)", "(not (t%d ?x))", "(t%d B)"}[(level+len(best))%3], level))
	}
	if queries {
		checkGoals(t, s, reader, best, "(link ?x ?y)")
	}
	return true
}

func facts(r *engine.Reader) map[string]bool {
	believed := map[string]bool{}
	whole, _ := r.Changes(nil, 1<<20) // far more than a puzzle holds
	for _, belief := range whole.Added {
		if text := belief.Sentence.String(); !strings.HasPrefix(text, "(may_") && !strings.HasPrefix(text, "(genlCx") {
			believed[text] = true
		}
	}
	return believed
}

func checkVerdicts(t *testing.T, v *engine.Value, got engine.Resolution, best []outcome) {
	t.Helper()
	keeping := map[string]int{}
	for _, o := range best {
		for fact := range facts(o.reader) {
			keeping[fact]++
		}
	}
	var made []string
	record, listed, first := parse(t, "(genlCx CxResolved CxUniverse)"), map[string]bool{}, facts(best[0].reader)
	for _, f := range got.Facts {
		n := keeping[f.Sentence.String()]
		want := []engine.Kept{engine.KeptInNone, engine.KeptInSome, engine.KeptInAll}[count(n > 0)+count(n == len(best))]
		if f.Kept != want || f.Believed != first[f.Sentence.String()] {
			t.Errorf("%s is kept in %s, but got %+v", f.Sentence, want, f)
		}
		if f.Removed || f.Chosen {
			made = append(made, fmt.Sprint(f.Removed, f.Sentence))
		}
		record, listed[f.Sentence.String()] = append(record, f.Record...), f.Contested
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(best[0].made)), slices.Sorted(slices.Values(made))); diff != "" {
		t.Errorf("removed (true) and chosen (false), -want +got:\n%s", diff)
	}
	for _, dilemma := range read(t, v, "").Clashes().Dilemmas {
		if slices.ContainsFunc(dilemma.Members, func(m sentence.Expr) bool { return !listed[m.String()] }) {
			t.Errorf("not all of %v are listed", dilemma.Members)
		}
	}
	if diff := cmp.Diff(first, facts(read(t, apply(t, v, engine.Write{Assert: record, Context: "CxResolved"}), "CxResolved"))); diff != "" {
		t.Errorf("the recorded resolution believes, -want +got:\n%s", diff)
	}
}

func checkGoals(t *testing.T, s problem.Solver, r *engine.Reader, best []outcome, literal string) {
	t.Helper()
	holding := map[string]int{}
	for _, o := range best {
		answers, err := o.reader.Query(parse(t, literal)[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, answer := range sentences(answers) {
			holding[answer]++
		}
	}
	for word, needed := range map[string]int{"cautiously": len(best), "bravely": 1} {
		want := []string{}
		for _, answer := range slices.Sorted(maps.Keys(holding)) {
			if holding[answer] >= needed {
				want = append(want, "("+word+" "+answer+")")
			}
		}
		if got, err := r.Solve(t.Context(), s, parse(t, "("+word+" "+literal+")")[0]); err != nil {
			t.Errorf("%s %s: %v", word, literal, err)
		} else if diff := cmp.Diff(want, sentences(got)); diff != "" {
			t.Errorf("%s %s, -want +got:\n%s", word, literal, diff)
		}
	}
}
