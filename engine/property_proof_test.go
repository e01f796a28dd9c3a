package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// identify is the same for every spelling of a sentence.
func identify(e sentence.Expr) string {
	s, err := form.Sentence(e)
	switch {
	case err != nil:
		return err.Error()
	case s.Rule != nil:
		return strings.Repeat("except ", s.Excepts) + s.Rule.Key
	}
	return s.Expr().String()
}

func TestEveryExplanationChecks(t *testing.T) { forAll(t, explainsItself) }

func explainsItself(h history) error {
	questions := h.questions()
	// An explanation depends on the premises alone, so reading at a few of the steps is enough.
	h.steps = slices.Clone(h.steps)
	for i := range h.steps {
		if i%8 != 7 {
			h.steps[i].readers = nil
		}
	}
	_, err := h.play(func(s state, context string) error {
		m, err := s.premises.Read(context)
		if err != nil {
			return err
		}
		r, err := s.value.Reader(context)
		if err != nil {
			return err
		}
		a := auditor{m, s.premises, context, m.Facts()}
		for _, text := range a.subjects(questions) {
			if err := a.explain(r.Lenient(), mustParse(text)); err != nil {
				return fmt.Errorf("why %s: %w", text, err)
			}
		}
		for _, q := range questions {
			if !engine.IsPattern(q) {
				continue
			}
			if err := a.explainPattern(r.Lenient(), q); err != nil {
				return fmt.Errorf("why %s: %w", q, err)
			}
		}
		return a.checkReport(r.Clashes())
	})
	return err
}

// auditor holds explanations to the premises and to the reference.
type auditor struct {
	*reference.Model
	premises reference.Premises
	context  string
	facts    map[string]bool
}

// subjects are what is believed, what is not for each kind of reason, and some literals at random.
func (a auditor) subjects(questions []sentence.Expr) []string {
	all := slices.Concat(a.Defeated(), a.Void(), a.Undecided())
	for fact := range a.facts {
		all = append(all, fact)
	}
	for _, p := range a.premises.All() {
		if p.Rule == nil {
			all = append(all, p.Fact.Expr().String())
		}
	}
	for _, q := range questions {
		if parsed, _ := form.Ask(q); parsed.Body.Kind == form.Match {
			answers, _ := a.Query(q)
			for answer := range answers {
				all = append(all, answer)
			}
			all = append(all, q.Substitute(map[string]sentence.Expr{"x": sentence.Symbol("A"), "y": sentence.Symbol("B")}).String())
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(text string) bool { return !mustParse(text).IsGround() })
}

// holds asks the reference a goal that has one answer at most.
func holds(m *reference.Model, goal sentence.Expr) (believed bool, strength engine.Class) {
	answers, _ := m.Query(goal)
	for _, monotonic := range answers {
		return true, class(monotonic)
	}
	return false, engine.Default
}

func (a auditor) explain(r *engine.Reader, e sentence.Expr) error {
	why, err := r.Why(e, 2)
	if err != nil {
		return err
	}
	switch believed, strength := holds(a.Model, e); {
	case why.Believed != believed || (believed && why.Strength != strength):
		err = fmt.Errorf("the reference has believed %v, %s", believed, strength)
	case !believed:
		err = a.checkReason(a.Rewrite(e), why)
	case len(why.Proof) == 0 || why.Proof[0].Strength != strength:
		err = errors.New("there is no proof at the class of the belief")
	default:
		for _, proof := range append(why.Supports, why.Proof) {
			err = errors.Join(err, a.checkProof(e, proof))
		}
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, asJSON(why))
	}
	return nil
}

func (a auditor) checkReason(e sentence.Expr, why engine.Explanation) error {
	var possible []engine.Reason
	for reason, applies := range map[engine.Reason]bool{
		engine.Defeated: slices.Contains(a.Defeated(), e.String()),
		engine.Void:     slices.Contains(a.Void(), e.String()),
	} {
		if applies {
			possible = append(possible, reason)
		}
	}
	switch {
	case why.Reason == "" || why.Cause == nil || why.Cause.Message == "":
		return errors.New("there is no reason with a cause")
	case why.Reason == engine.Excepted && why.Cause.Guard.IsZero():
		return errors.New("it names no guard or except")
	case why.Reason == engine.Excepted && !slices.Contains(possible, engine.Defeated):
		// One rule's guard can fail while another's firing is void, and either is a true reason.
		if passes, _ := holds(a.Model, why.Cause.Guard); passes {
			return errors.New("its guard holds")
		}
	case len(possible) > 0 && !slices.Contains(possible, why.Reason) && !a.Hidden(e):
		return fmt.Errorf("the reason should be one of %v", possible)
	case why.Reason == engine.Defeated && why.Cause.Nogood == nil && a.Forced() == 0:
		return errors.New("the defeat names no nogood")
	}
	return a.checkCause(why.Cause)
}

func (a auditor) checkReport(report engine.Report) error {
	for _, c := range slices.Concat(report.Dilemmas, report.Conflicts) {
		// The members and grounds must make the clash on their own. As defaults they merge nothing.
		m, err := alone(slices.Concat(c.Members, c.Grounds), false)
		if err != nil {
			return err
		}
		for _, ground := range c.Grounds {
			if believed, _ := holds(a.Model, ground); !believed {
				return fmt.Errorf("the ground %s is not believed: %s", ground, asJSON(c))
			}
		}
		same := func(other reference.Clash) bool { return slices.Equal(other.Members, printed(c.Members)) }
		if c.Kind != "inherited" && len(m.Defeated()) == 0 && !slices.ContainsFunc(m.Clashes(), same) {
			return fmt.Errorf("the grounds do not convict the members: %s", asJSON(c))
		}
	}
	return nil
}

// alone is what follows from these sentences and nothing else.
func alone(sentences []sentence.Expr, monotonic bool) (*reference.Model, error) {
	var p reference.Premises
	for _, e := range sentences {
		if monotonic {
			e = sentence.Literal("set/monotonic", e)
		}
		var err error
		if p, err = p.Assert(e, engine.Universe, ""); err != nil {
			return nil, err
		}
	}
	return p.Read(engine.Universe)
}

func (a auditor) checkProof(e sentence.Expr, proof []engine.Step) error {
	if identify(a.Rewrite(proof[0].Sentence)) != identify(a.Rewrite(e)) {
		return fmt.Errorf("it proves %s", proof[0].Sentence)
	}
	checked := make([]bool, len(proof))
	for range proof {
		i := -1
		for j, step := range proof {
			if !checked[j] && !slices.ContainsFunc(step.From, func(from int) bool { return !checked[from] }) {
				i = j
			}
		}
		if i < 0 {
			return errors.New("the proof is circular")
		}
		if err := a.checkStep(proof[i], proof); err != nil {
			return fmt.Errorf("step %d, %s: %w", i, proof[i].Sentence, err)
		}
		checked[i] = true
	}
	return nil
}

func isMerge(e sentence.Expr) bool {
	return e.Head() == "sameAs" || e.Head() == "equals" || e.Head() == "rewriteOf"
}

func (a auditor) checkStep(step engine.Step, proof []engine.Step) error {
	var from []sentence.Expr
	weakest := engine.Monotonic
	for _, i := range step.From {
		// Merging caps no class.
		if from = append(from, a.Rewrite(proof[i].Sentence)); !isMerge(proof[i].Sentence) {
			weakest = min(weakest, proof[i].Strength)
		}
	}
	s, err := form.Sentence(a.Rewrite(step.Sentence))
	if err != nil {
		return err
	}
	if believed, _ := holds(a.Model, step.Sentence); s.Rule == nil && !believed && !isMerge(step.Sentence) {
		return errors.New("it is not believed")
	}
	switch step.By {
	case engine.ByPremise:
		return a.checkStated(step.Sentence, step.Stated, step.Strength)
	case engine.ByMerge:
		if sides := s.Fact.Args; len(sides) != 2 || !sides[0].Equal(sides[1]) {
			return errors.New("the symbols are not merged")
		}
		return nil
	case engine.ByRule:
		err = a.checkFiring(step, from)
	default:
		var m *reference.Model
		if m, err = alone(from, true); err == nil {
			if follows, _ := holds(m, s.Expr()); !follows {
				err = fmt.Errorf("it does not follow from %v", from)
			}
		}
	}
	if err == nil && step.Strength > weakest {
		return errors.New("it is stronger than what it rests on")
	}
	return err
}

func (a auditor) checkStated(e sentence.Expr, stated []engine.StatedPremise, strength engine.Class) error {
	if a.Hidden(e) && !isMerge(e) {
		return errors.New("it is hidden")
	}
	for _, p := range stated {
		stands := slices.ContainsFunc(a.premises.All(), func(s reference.Stated) bool {
			return identify(s.Expr()) == identify(p.Sentence) && s.Context == p.Context && s.Source == p.Source && class(s.Monotonic) == p.Strength
		})
		if !stands || !slices.Contains(a.premises.Sees(a.context), p.Context) || identify(a.Rewrite(p.Sentence)) != identify(a.Rewrite(e)) {
			return fmt.Errorf("the reader sees no such premise as %s", asJSON(p))
		}
	}
	if !slices.ContainsFunc(stated, func(p engine.StatedPremise) bool { return p.Strength >= strength }) {
		return fmt.Errorf("nobody states it as %s", strength)
	}
	return nil
}

func (a auditor) checkFiring(step engine.Step, from []sentence.Expr) error {
	// A generated rule is stated by nobody, and is proved by the first step that this one rests on.
	rule := step.Rule
	if len(step.Stated) > 0 || len(from) == 0 {
		if err := a.checkStated(step.Rule, step.Stated, engine.Default); err != nil {
			return fmt.Errorf("its rule: %w", err)
		}
	} else if rule = from[0]; !a.Rewrite(form.Fill(step.Rule, step.Bindings)).Equal(form.Fill(rule, step.Bindings)) {
		return fmt.Errorf("its rule is not %s", rule)
	}
	s, err := form.Sentence(a.Rewrite(rule))
	if err != nil {
		return err
	}
	var heads []string
	for _, head := range s.Rule.Heads {
		heads = append(heads, identify(a.Rewrite(head.Expr().Substitute(step.Bindings))))
	}
	if s.Rule.Inner != nil {
		heads = append(heads, identify(a.Rewrite(form.Fill(s.Rule.Inner.Written, step.Bindings))))
	}
	switch {
	case !slices.Contains(heads, identify(a.Rewrite(step.Sentence))):
		return errors.New("the rule does not conclude it")
	case s.Rule.Mode == form.Inert || (s.Rule.Default && step.Strength == engine.Monotonic):
		return errors.New("the rule cannot give that class")
	case !a.satisfied(s.Rule.Body, step, from):
		return fmt.Errorf("the rule's body is not met by %v", from)
	}
	return nil
}

// satisfied reports whether the literals of g are among from, and its guards and tests hold.
func (a auditor) satisfied(g form.Goal, step engine.Step, from []sentence.Expr) bool {
	met := func(inner form.Goal) bool { return a.satisfied(inner, step, from) }
	switch g.Kind {
	case form.And:
		return !slices.ContainsFunc(g.Goals, func(inner form.Goal) bool { return !met(inner) })
	case form.Or:
		return slices.ContainsFunc(g.Goals, met)
	case form.Match:
		literal := a.Rewrite(g.Literal.Expr().Substitute(step.Bindings))
		return slices.ContainsFunc(from, func(fact sentence.Expr) bool { return fits(literal, fact) })
	case form.Exists:
		m, err := alone(from, true)
		if err != nil {
			return false
		}
		found, _ := holds(m, a.Rewrite(form.Fill(g.Written, step.Bindings)))
		return found
	default:
		passes, _ := holds(a.Model, form.Fill(g.Written, step.Bindings))
		return passes && (step.Strength == engine.Default || len(g.Goals) == 0)
	}
}
