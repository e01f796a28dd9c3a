package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// This needs no second account of taint: it puts premises in doubt, and looks at what each way of mending that would change.
func TestAnAnswerStandsHoweverADoubtIsMended(t *testing.T) { forAll(t, standsOnceMended) }

func standsOnceMended(h history) error {
	const tries = 16
	s, err := h.play(settleOnly)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(h.seed, 6))
	facts := slices.DeleteFunc(slices.Concat(s.restate(random)...), func(w engine.Write) bool { return !isLiteral(w.Assert[0]) })
	for try := 0; try < tries && len(facts) > 0; try++ {
		var doubtful, mended []engine.Write
		for range 1 + random.IntN(2) {
			stated := pick(random, facts)
			rules := pick(random, doubtsOf(stated.Assert[0]))
			doubtful, mended = append(doubtful, replacing(stated, rules.doubtful)), append(mended, replacing(stated, rules.mended))
		}
		if err := h.compareMended(s.value, doubtful, mended); err != nil {
			return fmt.Errorf("after %s: %w", asJSON(doubtful), err)
		}
	}
	return nil
}

func isLiteral(e sentence.Expr) bool {
	if e.Head() == "not" {
		e = e.Items()[1]
	}
	return e.IsGround() && e.Head() != "genlCx" && !slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return len(item.Items()) > 0 })
}

// doubtfulRule has a doubt, and mended is what it may have been meant as: it concludes just where the other does not.
type doubtfulRule struct{ doubtful, mended string }

// doubtsOf are rules that could conclude a fact: as it is, or with its first term, its last or both unknown.
func doubtsOf(fact sentence.Expr) []doubtfulRule {
	surely := fmt.Sprintf("(implies (suspect ?r) %s)", fact)
	rules := []doubtfulRule{
		{fmt.Sprintf("(implies (and (suspect ?r) (greaterThan ?r 7)) %s)", fact), surely},
		{fmt.Sprintf("(implies (and (suspect ?r) (greaterThan ?r 2.0.0)) %s)", fact), fmt.Sprintf("(implies (suspect none) %s)", fact)},
	}
	atom, polarity := fact, "%s"
	if fact.Head() == "not" {
		atom, polarity = fact.Items()[1], "(not %s)"
	}
	last := len(atom.Items()) - 1
	for _, places := range [][]int{{1}, {last}, {1, last}}[:min(3, max(0, 2*last-1))] {
		items := slices.Clone(atom.Items())
		for i, place := range places {
			items[place] = mustParse([]string{"?v", "?w"}[i])
		}
		head := fmt.Sprintf(polarity, sentence.List(items...))
		rules = append(rules, doubtfulRule{"(implies (and (suspect ?r) (evaluate ?v (+ ?r 1)) (evaluate ?w (+ ?r 2))) " + head + ")", surely})
	}
	return rules
}

func replacing(stated engine.Write, rule string) engine.Write {
	stated.Retract, stated.Assert = stated.Assert, []sentence.Expr{mustParse(rule), mustParse("(suspect 2.0.0-rc1)")}
	return stated
}

func (h history) compareMended(v *engine.Value, doubtful, mended []engine.Write) error {
	before, _, doubtErr := v.Apply(doubtful...)
	after, _, mendedErr := v.Apply(mended...)
	if doubtErr != nil || mendedErr != nil {
		return nil //nolint:nilerr // No rule may conclude such a fact, or one would close a cycle.
	}
	for _, context := range h.contexts() {
		inDoubt, doubtErr := before.Reader(context)
		sure, mendedErr := after.Reader(context)
		if err := errors.Join(doubtErr, mendedErr); err != nil {
			return err
		}
		if err := h.compareAnswers(inDoubt, sure.Lenient()); err != nil {
			return fmt.Errorf("in %s: %w", context, err)
		}
	}
	return nil
}

func (h history) compareAnswers(inDoubt, mended *engine.Reader) error {
	delta, err := mended.Changes(inDoubt, 0)
	if err != nil {
		return err
	}
	questions := h.questions()
	for _, b := range slices.Concat(delta.Added, delta.Removed) {
		questions = append(questions, b.Sentence)
	}
	want, got := lines{}, lines{}
	for _, q := range questions {
		given, err := inDoubt.Query(q)
		if err != nil {
			continue // It is no answer, and the other properties check that it is the right refusal.
		}
		right, err := mended.Query(q)
		if err != nil {
			return err
		}
		for into, answers := range map[*lines]*engine.Answers{&want: right, &got: given} {
			for i := range answers.Len() {
				into.add("%s answers %s", q, answers.Sentence(i))
			}
		}
	}
	return differ("what is answered, beside what holds once the doubt is mended", want, got)
}
