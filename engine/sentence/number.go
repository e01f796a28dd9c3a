package sentence

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// Number returns the exact decimal that text spells, such as 42, -3 or 12.50.
// Text that a number would not keep the look of (007, +1, .5, 1e3, 3.0.9) is
// no number, and neither is one of more than MaxDigits digits.
func Number(text string) (Expr, bool) {
	if !numeric(text) {
		return Expr{}, false
	}
	digits := len(text)
	if strings.IndexByte(text, '.') >= 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		digits = len(text) - strings.Count(text, ".")
	}
	if text[0] == '-' {
		digits--
	}
	if digits > MaxDigits {
		return Expr{}, false
	}
	if text == "-0" {
		text = "0"
	}
	return Expr{kind: KindNumber, text: text}, true
}

// Int returns the number n.
func Int(n int64) Expr { return Expr{kind: KindNumber, text: strconv.FormatInt(n, 10)} }

// Float returns the shortest decimal that reads back as f.
func Float(f float64) (Expr, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Expr{}, Expr{}.Errorf(Malformed, "%v is not a number that can be stated: use a symbol for it", f)
	}
	e, ok := Number(strconv.FormatFloat(f, 'f', -1, 64))
	if !ok {
		return Expr{}, e.Errorf(Limit, "%v has more than %d digits when written out: round or scale it", f, MaxDigits)
	}
	return e, nil
}

// numeric reports whether text has the shape of a number, at any length.
func numeric(text string) bool {
	text = strings.TrimPrefix(text, "-")
	whole := leadingDigits(text)
	if whole == 0 || (whole > 1 && text[0] == '0') {
		return false
	}
	rest := text[whole:]
	return rest == "" || (len(rest) > 1 && rest[0] == '.' && leadingDigits(rest[1:]) == len(rest)-1)
}

func leadingDigits(text string) int {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// compareNumbers orders two canonical spellings by value.
func compareNumbers(a, b string) int {
	switch aNegative, bNegative := a[0] == '-', b[0] == '-'; {
	case aNegative && bNegative:
		a, b = b[1:], a[1:]
	case aNegative:
		return -1
	case bNegative:
		return 1
	}
	return cmp.Or(cmp.Compare(leadingDigits(a), leadingDigits(b)), strings.Compare(a, b))
}
