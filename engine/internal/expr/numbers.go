package expr

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func arithmetic(operator string, operands ...operand) function {
	return fixed(givesNumber, func(values []Value) Value { return compute(operator, values) }, operands...)
}

func compute(operator string, values []Value) Value {
	terms := make([]sentence.Expr, 0, 4) // on the stack
	for i := range values {
		terms = append(terms, values[i].term)
	}
	if result, ok := arith.Apply(operator, terms); ok {
		return Of(result)
	}
	if (operator == "/" || operator == "mod") && slices.ContainsFunc(values[1:], func(v Value) bool { return v.text() == "0" }) {
		return Value{}
	}
	return tooManyDigits()
}

func tooManyDigits() Value {
	return bad(fault(TooLong, fmt.Sprintf("a result has more than %d digits", sentence.MaxDigits),
		"shorten the operands with (round NUMBER PLACES), or bound them with a comparison"))
}

func floor(x []Value) Value   { return rounded(x[0], 0, apd.RoundFloor) }
func ceiling(x []Value) Value { return rounded(x[0], 0, apd.RoundCeiling) }

func round(x []Value) Value {
	if len(x) == 1 {
		return rounded(x[0], 0, apd.RoundHalfUp)
	}
	return rounded(x[0], x[1].integer(), apd.RoundHalfUp)
}

func rounded(v Value, places int, how apd.Rounder) Value {
	if result, ok := arith.Round(v.term, places, how); ok {
		return Of(result)
	}
	return tooManyDigits()
}

// numeral is wider than a number in a sentence: it takes 007, +1, .5 and 1e3.
var numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)

func toNumber(x []Value) Value {
	if n, ok := sentence.Number(x[0].text()); ok {
		return Of(n)
	}
	if !numeral.MatchString(x[0].text()) {
		return bad(fault(WrongKind, "%s does not spell a number", skipOrMend, x[0]))
	}
	if n, ok := arith.Parse(x[0].text()); ok {
		return Of(n)
	}
	return tooManyDigits()
}
