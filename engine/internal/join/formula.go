package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// Value is what the formula comes to while the slots hold these values.
func (f *Formula) Value(terms *intern.Terms, values []intern.Term) expr.Value {
	return new(evaluation).value(f, terms, values)
}

// evaluation is room that one formula after another can use, so that a test allocates nothing.
type evaluation struct {
	operands []expr.Value
	bytes    int // of the terms that were read
}

// bytesPerStep is how much text a function reads in about the time of one probe.
const bytesPerStep = 16

func (e *evaluation) value(f *Formula, terms *intern.Terms, values []intern.Term) expr.Value {
	if f.Operator == "" {
		term := terms.Expr(values[f.Slot])
		e.bytes += len(term.Text())
		return expr.Of(term)
	}
	base := len(e.operands)
	for _, operand := range f.Operands {
		v := e.value(operand, terms, values)
		e.operands = append(e.operands, v)
	}
	v := expr.Apply(f.Operator, e.operands[base:]...)
	e.operands = e.operands[:base]
	return v
}

// value is Formula.Value for the match at hand. Long text counts as more steps.
func (r *Runner) value(f *Formula) expr.Value {
	e := &r.evaluation
	e.bytes = 0
	v := e.value(f, r.Terms, r.Values)
	r.Steps += e.bytes / bytesPerStep
	return v
}

// calls reports whether the formula uses a function of which this is true.
func (f *Formula) calls(is func(function string) bool) bool {
	return f != nil && f.Operator != "" &&
		(is(f.Operator) || slices.ContainsFunc(f.Operands, func(operand *Formula) bool { return operand.calls(is) }))
}

// ReadsText reports whether the formula's value could depend on how a symbol is spelled.
func (f *Formula) ReadsText() bool {
	return f.calls(func(function string) bool { return !expr.OnlyNumbers(function) })
}

// MakesSymbols reports whether a goal can bind a symbol that no fact holds.
func (g *Goal) MakesSymbols() bool {
	return g.Kind != Compare && g.Formula != nil && g.Formula.Operator != "" && !expr.GivesNumber(g.Formula.Operator)
}

// GrownText is, during Emit, the length of the longest text that the firing has built by lengthening another.
func (r *Runner) GrownText() (longest int) {
	for _, g := range r.clause.Body.Goals {
		if g.Kind == Evaluate && g.Formula.calls(expr.Lengthens) {
			longest = max(longest, len(r.Terms.Text(r.Values[g.Result])))
		}
	}
	return longest
}

// number gives a goal's result its term, or 0 if it has none.
func (r *Runner) number(goal *Goal, v expr.Value) intern.Term {
	result, ok := v.Lenient().Term()
	if !ok {
		return 0
	}
	term := r.Terms.Term(result)
	if goal.Formula != nil {
		if representative, merged := goal.Formula.Merged[term]; merged {
			return representative
		}
	}
	return term
}
