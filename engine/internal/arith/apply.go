// Package arith orders terms and computes with numbers. Numbers are exact
// decimals, so every replica gets the same digits; only division rounds.
package arith

import (
	"math"
	"slices"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// DivisionDigits is how many significant digits a quotient keeps, rounding half to even.
const DivisionDigits = 34

var (
	exact    = &apd.BaseContext
	rounding = apd.Context{
		Precision: DivisionDigits, Rounding: apd.RoundHalfEven, Traps: apd.DefaultTraps,
		MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent,
	}
	// wide holds the whole quotient of the largest number by the smallest.
	wide = apd.BaseContext.WithPrecision(2 * sentence.MaxDigits)
)

// Operands says how few and how many operands an operator takes; both are 0 if it is no operator.
func Operands(operator string) (least, most int) {
	switch operator {
	case "+", "-", "*", "min", "max":
		return 1, math.MaxInt
	case "/":
		return 2, math.MaxInt
	case "mod":
		return 2, 2
	case "abs":
		return 1, 1
	}
	return 0, 0
}

// Apply folds operator over the operands from the left. The value is undefined
// for a non-number, a zero divisor, or a result past sentence.MaxDigits.
// (- x) negates, and mod has the sign of its divisor.
func Apply(operator string, operands []sentence.Expr) (sentence.Expr, bool) {
	least, most := Operands(operator)
	if least == 0 || len(operands) < least || len(operands) > most ||
		slices.ContainsFunc(operands, func(e sentence.Expr) bool { return e.Kind() != sentence.KindNumber }) {
		return sentence.Expr{}, false
	}
	switch first := operands[0]; {
	case operator == "min":
		return slices.MinFunc(operands, sentence.Compare), true
	case operator == "max":
		return slices.MaxFunc(operands, sentence.Compare), true
	case len(operands) > 1:
	case operator == "+" || operator == "*":
		return first, true
	case first.Text()[0] == '-':
		return sentence.Number(first.Text()[1:])
	case operator == "abs":
		return first, true
	default:
		return sentence.Number("-" + first.Text())
	}
	if n, ok := foldIntegers(operator, operands); ok {
		return sentence.Int(n), true
	}
	return foldDecimals(operator, operands)
}

// foldIntegers gives up wherever int64 might not be exact.
func foldIntegers(operator string, operands []sentence.Expr) (int64, bool) {
	const half = 1 << 62
	var a int64
	for i, operand := range operands {
		b, err := strconv.ParseInt(operand.Text(), 10, 63)
		switch {
		case err != nil || a >= half || a <= -half:
			return 0, false
		case i == 0:
			a = b
		case operator == "+":
			a += b
		case operator == "-":
			a -= b
		case operator == "*" && (b == 0 || a*b/b == a):
			a *= b
		case operator == "/" && b != 0 && a%b == 0:
			a /= b
		case operator == "mod" && b != 0:
			a = (a%b + b) % b
		default:
			return 0, false
		}
	}
	return a, true
}

func foldDecimals(operator string, operands []sentence.Expr) (sentence.Expr, bool) {
	var a, b apd.Decimal
	for i, operand := range operands {
		_, _, err := b.SetString(operand.Text())
		switch {
		case err != nil:
		case i == 0:
			a.Set(&b)
		case operator == "+":
			_, err = exact.Add(&a, &a, &b)
		case operator == "-":
			_, err = exact.Sub(&a, &a, &b)
		case operator == "*":
			_, err = exact.Mul(&a, &a, &b)
		case operator == "/":
			_, err = rounding.Quo(&a, &a, &b)
		default:
			if _, err = wide.Rem(&a, &a, &b); err == nil && !a.IsZero() && a.Negative != b.Negative {
				_, err = exact.Add(&a, &a, &b)
			}
		}
		if err != nil {
			return sentence.Expr{}, false
		}
	}
	return term(&a)
}
