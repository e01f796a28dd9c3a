package arith

import (
	"github.com/cockroachdb/apd/v3"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Round keeps that many decimal places of a number. It fails for a result past sentence.MaxDigits.
func Round(number sentence.Expr, places int, how apd.Rounder) (sentence.Expr, bool) {
	d, _, err := apd.NewFromString(number.Text())
	if err != nil {
		return sentence.Expr{}, false
	}
	// Quantize would give 0 for a number far below the last place, whichever way it should round.
	var whole, fraction apd.Decimal
	d.Exponent += int32(places)
	d.Modf(&whole, &fraction)
	fraction.Negative = false
	if !fraction.IsZero() && how.ShouldAddOne(&whole.Coeff, d.Negative, fraction.Cmp(apd.New(5, -1))) {
		whole.Coeff.Add(&whole.Coeff, apd.NewBigInt(1))
	}
	whole.Exponent -= int32(places)
	return term(&whole)
}

// Parse reads a decimal numeral in any spelling. It fails for one past sentence.MaxDigits.
func Parse(numeral string) (sentence.Expr, bool) {
	if len(numeral) > 2*sentence.MaxDigits {
		return sentence.Expr{}, false
	}
	d, _, err := apd.NewFromString(numeral)
	if err != nil {
		return sentence.Expr{}, false
	}
	return term(d)
}

func term(d *apd.Decimal) (sentence.Expr, bool) {
	if d.IsZero() {
		return sentence.Int(0), true
	}
	return sentence.Number(d.Text('f'))
}
