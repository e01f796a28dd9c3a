package expr

import (
	"regexp"
	"strings"
)

var (
	size = regexp.MustCompile(`^[$€£]?\d+(\.\d+)?([kKMGTP]i?B?|B)$`)
	span = regexp.MustCompile(`^(\d+(\.\d+)?(ns|us|µs|ms|s|m|h|d|w))+$`)
)

func isSize(text string) bool { return endsInUnit(text) && size.MatchString(text) }
func isSpan(text string) bool { return endsInUnit(text) && span.MatchString(text) }

// endsInUnit spares most symbols the patterns.
func endsInUnit(text string) bool {
	return len(text) > 1 && text[len(text)-1] > '9' && (text[0] <= '9' || text[0] >= 0x80)
}

// quantities doubts the plain order of two sizes or two durations, unless both are whole numbers of one unit.
func quantities(a, b Value) *Fault {
	const anyOrder = "; where any order will do, compare (string ?x)"
	x, y := a.text(), b.text()
	var remedy string
	switch {
	case x == y:
		return nil
	case isSpan(x) && isSpan(y):
		remedy = "compare (duration ?x) on each side"
	case isSize(x) && isSize(y):
		remedy = "state them as numbers of one unit"
	default:
		return nil
	}
	if pattern(x) == pattern(y) && !strings.Contains(x, ".") {
		return nil
	}
	return fault(WrongKind, "%s and %s are quantities, whose text does not order by size", remedy+anyOrder, a, b)
}
