package expr

import (
	"cmp"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// comparison holds if each operand stands so to the next. A bad pair anywhere makes it bad, and never false.
func comparison(inOrder func(order int) bool) function {
	return fixed(givesTruth, func(operands []Value) Value {
		holds := true
		var first *Fault
		for i := 1; i < len(operands); i++ {
			order, f := compare(operands[i-1], operands[i])
			holds = holds && inOrder(order) && (f == nil || plainly(operands[i-1], operands[i]))
			first = cmp.Or(first, f)
		}
		if first != nil && !holds {
			return bad(first)
		}
		return Value{term: truth(holds).term, fault: first}
	}, term.named("A"), term.named("B")).repeating()
}

// plainly reports whether two values have a plain order to fall back on.
func plainly(a, b Value) bool {
	return a.version == nil && b.version == nil && a.isNumber() == b.isNumber()
}

// compare gives the plain order beside a fault, where there is one.
func compare(a, b Value) (int, *Fault) {
	if a.version != nil || b.version != nil {
		return compareVersions(a, b)
	}
	order, ordered := arith.Order(a.term, b.term)
	switch {
	case !ordered:
		return 0, numberAgainstText(a, b)
	case a.term.Kind() != sentence.KindSymbol || b.term.Kind() != sentence.KindSymbol:
		return order, nil
	}
	s, aTime := sentence.ParseTime(a.text())
	t, bTime := sentence.ParseTime(b.text())
	if aTime || bTime {
		if !aTime {
			s, aTime = timeOrMonth(a.text())
		} else if !bTime {
			t, bTime = timeOrMonth(b.text())
		}
		if aTime && bTime {
			return s.Compare(t), nil
		}
		if bTime {
			a, b = b, a
		}
		return order, fault(BadTime, "%s is a time and %s is not",
			"correct the fact, or leave such values out with (test (valid (time ?x))); where any order will do, compare (string ?x)", a, b)
	}
	if startsLikeVersion(a.text()) && startsLikeVersion(b.text()) && pattern(a.text()) != pattern(b.text()) {
		return order, fault(VersionOrder, "%s and %s look like versions, whose order depends on their scheme",
			"compare (version SCHEME ?x) on each side, as in (version semver ?x) or (version deb ?x); where any order will do, compare (string ?x)", a, b)
	}
	return order, quantities(a, b)
}

func numberAgainstText(a, b Value) *Fault {
	if b.isNumber() {
		a, b = b, a
	}
	remedy := numberRemedy(b)
	if startsLikeVersion(b.text()) && !numeral.MatchString(b.text()) {
		remedy = "if both are versions, state the number as a symbol, between bars, or declare its column a symbol with set/table; else " + remedy
	}
	return fault(WrongKind, "%s is a number and %s is not, so they have no order", remedy, a, b)
}

const digits = "0123456789"

// startsLikeVersion is true of 2.0, v1.9 and 1:2.3.
func startsLikeVersion(text string) bool {
	text = strings.TrimPrefix(text, "v")
	for _, next := range [...]string{":", "."} {
		rest := strings.TrimLeft(text, digits)
		if rest == text {
			return false
		}
		if strings.HasPrefix(rest, ".") {
			return true
		}
		text = strings.TrimPrefix(rest, next)
	}
	return false
}

// pattern is the same for versions that every scheme orders as the plain order does:
// those that differ only in their digits, and those of digits and dots alone.
func pattern(text string) string {
	if strings.Trim(text, digits+".") == "" {
		return ""
	}
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, text)
}

// SortKey is a term's place in the one order of all terms: numbers, then times, then other text.
type SortKey struct {
	term    sentence.Expr
	instant time.Time
	group   uint8
}

// KeyOf parses a term once, for many comparisons.
func KeyOf(term sentence.Expr) SortKey {
	if term.Kind() == sentence.KindNumber {
		return SortKey{term: term}
	}
	if term.Kind() == sentence.KindSymbol {
		if instant, ok := sentence.ParseTime(term.Text()); ok {
			return SortKey{term, instant, 1}
		}
	}
	return SortKey{term: term, group: 2}
}

// Compare orders as the comparisons do where they can, and breaks ties by bytes. Only equal terms tie.
func (k SortKey) Compare(other SortKey) int {
	order := cmp.Or(cmp.Compare(k.group, other.group), k.instant.Compare(other.instant))
	if order == 0 && k.group != 1 {
		order, _ = arith.Order(k.term, other.term)
	}
	if order != 0 {
		return order
	}
	return byBytes(k.term, other.term)
}

func byBytes(a, b sentence.Expr) int {
	return cmp.Or(strings.Compare(a.Text(), b.Text()), sentence.Compare(a, b))
}
