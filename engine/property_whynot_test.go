package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// fits reports whether a fact is a literal of a checked rule, whose bindings leave only ?_ open.
func fits(literal, fact sentence.Expr) bool {
	if literal.Kind() == sentence.KindVariable {
		return form.Anonymous(literal.Text())
	}
	return literal.Equal(fact) || len(literal.Items()) > 0 && slices.EqualFunc(literal.Items(), fact.Items(), fits)
}

// checkCause holds what a why-not says has held, failed or blocked to the reference.
func (a auditor) checkCause(cause *engine.Cause) (err error) {
	for _, proof := range cause.Proofs {
		if !slices.ContainsFunc(cause.Matched, func(fact sentence.Expr) bool { return a.checkProof(fact, proof) == nil }) {
			err = errors.Join(err, fmt.Errorf("no fact that blocks it has the proof %s", asJSON(proof)))
		}
	}
	for _, miss := range cause.Nearest {
		for _, fact := range miss.Matched {
			if believed, _ := holds(a.Model, fact); !believed {
				err = errors.Join(err, fmt.Errorf("%s does not hold", fact))
			}
		}
		for _, failed := range append(miss.Branches, miss.Failed) {
			m := a.Model
			if strings.Contains(cause.Message, failed.String()+" without what backward rules conclude") {
				m = m.Forward()
			}
			if believed, _ := holds(m, failed); believed {
				err = errors.Join(err, fmt.Errorf("%s does not fail", failed))
			}
		}
	}
	return err
}

// explainPattern holds the explanation of a query to its answers.
func (a auditor) explainPattern(r *engine.Reader, query sentence.Expr) error {
	answers, err := a.Query(query)
	if err != nil {
		return err
	}
	why, err := r.Why(query, 0)
	switch {
	case err != nil:
		return err
	case why.Answers != len(answers) || why.Believed != (len(answers) > 0) || why.Believed && 1+len(why.Others) != min(len(answers), engine.MaxExplainedAnswers):
		err = fmt.Errorf("the reference has %d answers", len(answers))
	case !why.Believed:
		err = a.checkCause(why.Cause)
	case why.Proof[0].By != engine.ByQuery:
		err = a.checkProof(why.Sentence, why.Proof)
	default:
		for _, step := range why.Proof[1:] {
			err = errors.Join(err, a.checkStep(step, why.Proof))
		}
	}
	if err != nil {
		return fmt.Errorf("%w\n%s", err, asJSON(why))
	}
	return nil
}
