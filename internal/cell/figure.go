package cell

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/width"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Mark is the character between a number's whole part and its fraction.
type Mark byte

// With NoMark a point is the mark, and nothing may separate the thousands.
const (
	NoMark Mark = 0
	Point  Mark = '.'
	Comma  Mark = ','
)

const spaces = ` \x{a0}\x{2009}\x{202f}`

var (
	figurePattern = regexp.MustCompile(`^(\(?)([-+−–]?)((?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}[` + spaces + `])[` + spaces + `]?)?([-−]?)` +
		`([.,]?\d(?:[\d.,'’` + spaces + `]*\d)?)([eE][-+]?\d+)?[` + spaces + `]?([%‰]|\p{Sc}|°?\pL{1,5}(?:/\pL{1,3})?)?(-?)(\)?)$`)

	bare = regexp.MustCompile(`^(\d+(\.\d+)?|\.\d+)$`)
	// Groups of two are India's.
	withPoint = regexp.MustCompile(`^([1-9]\d{0,2}(,\d\d)*([,'’` + spaces + `]\d{3})+|\d*)(\.\d+)?$`)
	withComma = regexp.MustCompile(`^([1-9]\d{0,2}([.'’` + spaces + `]\d{3})+|\d*)(,\d+)?$`)
)

// Figure is a number as people write one: -1,234.5, (12), 9.5%, $900 or 3 kg.
type Figure struct {
	// Digits are as written, with their separators.
	Digits   string
	Exponent string
	Negative bool
	// Unit is a currency, a percent sign or a few letters.
	Unit string
	// Odd says that the spelling could also be a code: +44, (3), 3-, 12e345, or full-width digits.
	Odd bool
}

// ReadFigure takes a figure apart.
func ReadFigure(text string) (Figure, bool) {
	if _, ok := sentence.Number(text); ok {
		digits, negative := strings.CutPrefix(text, "-")
		return Figure{Digits: digits, Negative: negative}, true
	}
	if !mayBeFigure(text) {
		return Figure{}, false
	}
	narrow := width.Fold.String(text)
	m := figurePattern.FindStringSubmatch(narrow)
	if m == nil {
		return Figure{}, false
	}
	opens, sign, before, after, trailing, closes := m[1], m[2]+m[4], strings.TrimSpace(m[3]), m[7], m[8], m[9]
	if len(opens) != len(closes) || before != "" && after != "" || utf8.RuneCountInString(opens+sign+trailing) > 1 {
		return Figure{}, false
	}
	f := Figure{Digits: m[5], Exponent: m[6], Unit: before + after, Negative: opens+trailing != "" || sign != "" && sign != "+"}
	// Spreadsheets sign their exponents. With no sign and no fraction, it is more often a hash.
	hash := f.Exponent != "" && !strings.ContainsAny(f.Exponent, "+-") && !strings.ContainsAny(f.Digits, ".,")
	f.Odd = opens+trailing != "" || sign == "+" || hash || narrow != text
	return f, withPoint.MatchString(f.Digits) || withComma.MatchString(f.Digits)
}

// mayBeFigure spares most names the pattern.
func mayBeFigure(text string) bool {
	const longest = 2 * sentence.MaxDigits
	switch {
	case text == "" || len(text) > longest || text[0] >= 'a' && text[0] <= 'z':
		return false
	case text[0] >= 'A' && text[0] <= 'Z' && (len(text) < 3 || text[1] >= 'a' && text[1] <= 'z' || isDigit(text[1])):
		return false
	}
	// Between two points there can only be a group of three digits, so most versions and addresses end here.
	if _, rest, _ := strings.Cut(text, "."); strings.Contains(rest, ".") && strings.IndexByte(rest, '.') < 3 {
		return false
	}
	return HasDigit(text)
}

// IsMeasure reports whether the unit is letters, as in 5kg, 90s and 12B. Such text is as often a name.
func (f Figure) IsMeasure() bool {
	return f.Unit != "" && !strings.ContainsFunc(f.Unit, func(r rune) bool { return r == '%' || r == '‰' || unicode.Is(unicode.Sc, r) })
}

// IsCode reports whether the figure has a leading zero that a number would lose, as 007 has.
func (f Figure) IsCode() bool { return len(f.Digits) > 1 && f.Digits[0] == '0' && isDigit(f.Digits[1]) }

// Fraction returns the digits after the mark.
func (f Figure) Fraction(mark Mark) string {
	if mark == NoMark {
		mark = Point
	}
	_, fraction, _ := strings.Cut(f.Digits, string(rune(mark)))
	return fraction
}

// Value returns the figure's number, without its unit. It fails if the separators do not suit the mark.
func (f Figure) Value(mark Mark) (sentence.Expr, bool) {
	if f.Exponent == "" && !f.Negative && mark != Comma {
		if number, ok := sentence.Number(f.Digits); ok {
			return number, true
		}
	}
	pattern := withPoint
	switch mark {
	case NoMark:
		pattern, mark = bare, Point
	case Comma:
		pattern = withComma
	case Point:
	}
	if !pattern.MatchString(f.Digits) {
		return sentence.Expr{}, false
	}
	d, _, err := apd.NewFromString(strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case r >= '0' && r <= '9':
			return r
		}
		return -1
	}, f.Digits) + f.Exponent)
	switch {
	case err != nil || d.Exponent > sentence.MaxDigits || d.Exponent < -2*sentence.MaxDigits:
		return sentence.Expr{}, false
	case d.IsZero():
		return sentence.Int(0), true
	}
	d.Negative = f.Negative
	return sentence.Number(d.Text('f'))
}
