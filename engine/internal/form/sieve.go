package form

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// One n/a makes symbols of all the decimals in a table's column. A (test (isNumber ?x)) that is there to leave out
// the n/a would then drop |9.8| too, in silence. So where ?x must be a number anyway, such a symbol goes on to raise its doubt.

// widenSieves takes the variables that must be numbers for g to count. What was written, and so the key, stays as it is.
func (g *Goal) widenSieves(numeric []sentence.Expr) {
	switch g.Kind {
	case And:
		for i := range g.Goals {
			numeric = append(slices.Clip(numeric), g.Goals[i].numeric()...)
		}
	case Unknown:
		numeric = nil
	case Aggregate:
		if numeric = nil; g.Operator == vocab.Sum || g.Operator == vocab.Avg {
			numeric = g.Terms[:1]
		}
	case Test:
		if test := g.Terms[0]; test.Head() == "isNumber" && isVariable(test.Items()[1]) && slices.ContainsFunc(numeric, test.Items()[1].Equal) {
			x := test.Items()[1]
			decimal := sentence.Literal(vocab.And, sentence.Literal("valid", sentence.Literal("number", x)), sentence.Literal("contains", x, sentence.Symbol(".")))
			g.Terms = []sentence.Expr{sentence.Literal(vocab.Or, test, decimal)}
		}
	default:
	}
	for i := range g.Goals {
		g.Goals[i].widenSieves(numeric)
	}
}

// numeric lists terms that make a goal's operands bad unless they are numbers.
func (g *Goal) numeric() (terms []sentence.Expr) {
	if g.Kind != Compare && g.Kind != Evaluate {
		return nil
	}
	if g.Kind == Compare && slices.ContainsFunc(g.Terms, func(e sentence.Expr) bool { return e.Kind() == sentence.KindNumber }) {
		terms = g.Terms
	}
	for _, e := range g.Terms {
		terms = append(slices.Clip(terms), arithmeticOperands(e)...)
	}
	return terms
}

func arithmeticOperands(e sentence.Expr) (terms []sentence.Expr) {
	if e.Kind() != sentence.KindList || !expr.OnlyNumbers(e.Head()) {
		return nil
	}
	for _, operand := range e.Items()[1:] {
		terms = append(append(terms, operand), arithmeticOperands(operand)...)
	}
	return terms
}
