package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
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
		for _, i := range random.Perm(len(facts))[:min(len(facts), 1+random.IntN(2))] {
			stated := facts[i]
			choices := doubtsOf(stated.Assert[0])
			if all := fmt.Sprint(h, h.queries); !tellsStringsApart.MatchString(all) && !inheritsAFunction(all) {
				choices = append(choices, lookalikesOf(stated.Assert[0])...)
			}
			rules := pick(random, choices)
			doubtful, mended = append(doubtful, replacing(stated, rules.doubtful)), append(mended, replacing(stated, rules.mended))
		}
		if err := h.compareMended(s.value, doubtful, mended); err != nil {
			return fmt.Errorf("after %s: %w", asJSON(doubtful), err)
		}
	}
	return nil
}

func isLiteral(e sentence.Expr) bool {
	e, _ = atomOf(e)
	return e.IsGround() && e.Head() != "genlCx" && !slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return len(item.Items()) > 0 })
}

// doubtfulRule is a rule with a doubt, or a fact with a lookalike, and what it may have been meant as.
type doubtfulRule struct{ doubtful, mended string }

// doubtsOf could each conclude a fact: as it is, or with its first term, its last or both unknown.
func doubtsOf(fact sentence.Expr) []doubtfulRule {
	surely := fmt.Sprintf("(implies (suspect ?r) %s)", fact)
	rules := []doubtfulRule{
		{fmt.Sprintf("(implies (and (suspect ?r) (greaterThan ?r 7)) %s)", fact), surely},
		{fmt.Sprintf("(implies (and (suspect ?r) (greaterThan ?r 2.0.0)) %s)", fact), fmt.Sprintf("(implies (suspect none) %s)", fact)},
	}
	atom, polarity := atomOf(fact)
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

// tellsStringsApart matches what treats a string otherwise than a symbol without joining the two, which is no doubt.
var tellsStringsApart = regexp.MustCompile(`"|\((arg|genlArg|interArg|evaluate|test|lessThan|greaterThan|agg/)`)

// inheritsAFunction is true where a fact could lose to one of another predicate, by having a lookalike for its value.
func inheritsAFunction(sentences string) bool {
	return regexp.MustCompile(`\(genl [pqr]`).MatchString(sentences) && regexp.MustCompile(`functional|unique|jection`).MatchString(sentences)
}

// lookalikesOf give a fact its first term, or its last, as a string.
func lookalikesOf(fact sentence.Expr) (rules []doubtfulRule) {
	atom, polarity := atomOf(fact)
	for place, last := 1, len(atom.Items())-1; place <= last; place += max(1, last-1) {
		if items := slices.Clone(atom.Items()); items[place].Kind() == sentence.KindSymbol && slices.Contains(strings.Fields("A B C D k l m"), items[place].Text()) {
			items[place] = sentence.String(items[place].Text())
			rules = append(rules, doubtfulRule{fmt.Sprintf(polarity, sentence.List(items...)), fact.String()})
		}
	}
	return rules
}

// atomOf also returns the format that makes the fact of it again.
func atomOf(fact sentence.Expr) (atom sentence.Expr, polarity string) {
	if fact.Head() == "not" {
		return fact.Items()[1], "(not %s)"
	}
	return fact, "%s"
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
		if slices.ContainsFunc(doubtful, func(w engine.Write) bool { return meetsNoLookalike(w.Assert[0], inDoubt, sure) }) {
			continue
		}
		if err := h.compareAnswers(inDoubt, sure.Lenient()); err != nil {
			return fmt.Errorf("in %s: %w", context, err)
		}
	}
	return nil
}

// meetsNoLookalike reports whether a fact's string could change an answer other than by meeting its lookalike in believed facts,
// which is no doubt: it may meet one that is undecided, or merge once it is a symbol.
func meetsNoLookalike(fact sentence.Expr, inDoubt, mended *engine.Reader) bool {
	if !strings.Contains(fact.String(), `"`) {
		return false
	}
	return inDoubt.MergedByMarks() || mended.MergedByMarks() ||
		slices.ContainsFunc(slices.Concat(inDoubt.Clashes().Violations, mended.Clashes().Violations), func(v engine.Violation) bool { return v.Kind == "undecided" })
}

func (h history) compareAnswers(inDoubt, mended *engine.Reader) error {
	delta, err := mended.Changes(inDoubt, 0)
	if err != nil {
		return err
	}
	questions, unquoted := h.questions(), unquoting(mended)
	for _, b := range slices.Concat(delta.Added, delta.Removed) {
		questions = append(questions, mustParse(unquoted(b.Sentence)))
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
				into.add("%s answers %s", q, unquoted(answers.Sentence(i)))
			}
		}
	}
	return differ("what is answered, beside what holds once the doubt is mended", want, got)
}

// unquoting spells a string as a reader reads the symbol that it looks like.
func unquoting(r *engine.Reader) func(sentence.Expr) string {
	var pairs []string
	for _, merge := range r.Clashes().Merges {
		for _, symbol := range merge.Symbols {
			pairs = append(pairs, sentence.String(symbol.Text()).String(), merge.Representative.String())
		}
	}
	replacer := strings.NewReplacer(append(pairs, `"`, "")...)
	return func(e sentence.Expr) string { return replacer.Replace(e.String()) }
}
