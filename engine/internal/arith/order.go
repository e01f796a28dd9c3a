package arith

import (
	"cmp"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Order compares two terms as lessThan and its family do: numbers by value,
// and symbols and strings by bytes, with each run of digits by value. A number
// and a non-number have no order.
func Order(a, b sentence.Expr) (order int, ordered bool) {
	switch aNumber, bNumber := a.Kind() == sentence.KindNumber, b.Kind() == sentence.KindNumber; {
	case aNumber != bNumber:
		return 0, false
	case aNumber:
		return sentence.Compare(a, b), true
	}
	return compareText(a.Text(), b.Text()), true
}

func compareText(a, b string) int {
	for a != "" && b != "" {
		i, j := digits(a), digits(b)
		var order int
		if i == 0 || j == 0 {
			i, j, order = 1, 1, cmp.Compare(a[0], b[0])
		} else {
			x, y := strings.TrimLeft(a[:i], "0"), strings.TrimLeft(b[:j], "0")
			order = cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		if order != 0 {
			return order
		}
		a, b = a[i:], b[j:]
	}
	return cmp.Compare(len(a), len(b))
}

func digits(text string) int {
	if i := strings.IndexFunc(text, func(r rune) bool { return r < '0' || r > '9' }); i >= 0 {
		return i
	}
	return len(text)
}
