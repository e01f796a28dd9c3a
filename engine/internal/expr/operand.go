package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// operand is what a function wants in one place.
type operand struct {
	name    string // in the function's usage
	check   func(Value) *Fault
	numeric bool // only a number will do
	truth   bool // only true or false will do
	tried   bool // the function asks whether it is bad
}

func (o operand) named(name string) operand {
	o.name = name
	return o
}

const skipOrMend = "correct the fact, or leave such values out with (test (valid EXPR)), where EXPR is this expression"

var (
	term        = operand{name: "TERM", check: func(Value) *Fault { return nil }}
	tried       = operand{name: "EXPR", check: term.check, tried: true}
	number      = operand{name: "NUMBER", check: checkNumber, numeric: true}
	position    = whole("POSITION", 1, math.MaxInt32, "a position, which is a whole number counting from 1")
	count       = whole("COUNT", 0, math.MaxInt32, "a whole number, 0 or more")
	places      = whole("PLACES", -sentence.MaxDigits, sentence.MaxDigits, "a number of decimal places")
	text        = operand{name: "TEXT", check: checkText}
	separator   = operand{name: "SEPARATOR", check: checkSeparator}
	test        = operand{name: "TEST", check: checkTruth, truth: true}
	regex       = operand{name: "REGEX", check: checkRegex}
	network     = operand{name: "CIDR", check: checkNetwork}
	schemeName  = operand{name: "SCHEME", check: checkScheme}
	versionText = operand{name: "VERSION", check: checkVersionText}
)

func checkNumber(v Value) *Fault {
	if v.isNumber() {
		return nil
	}
	return fault(WrongKind, "%s is not a number", numberRemedy(v), v)
}

func numberRemedy(v Value) string {
	if _, isTime := sentence.ParseTime(v.text()); isTime {
		return "turn a time into seconds with (time ?x)"
	}
	if numeral.MatchString(v.text()) {
		return "state it as a number, or read it as one with (number ?x); (test (valid (number ?x))) leaves out what spells none"
	}
	return "correct the fact, or leave such values out with the goal (test (isNumber ?x))"
}

func whole(name string, least, most int, wanted string) operand {
	return operand{name: name, numeric: true, check: func(v Value) *Fault {
		if n, err := strconv.Atoi(v.text()); v.isNumber() && err == nil && least <= n && n <= most {
			return nil
		}
		return fault(WrongKind, "%s is not "+wanted, skipOrMend, v)
	}}
}

// integer reads an operand that whole has passed.
func (v Value) integer() int {
	n, _ := strconv.Atoi(v.text())
	return n
}

func (v Value) isDecimal() bool { return v.isNumber() && strings.Contains(v.text(), ".") }

func checkText(v Value) *Fault {
	if !v.isDecimal() {
		return nil
	}
	return fault(WrongKind, "%s is a decimal number where text is wanted, and may have lost a final 0",
		"state it as a symbol, between bars, or spell the number with (string ?x)", v)
}

func checkSeparator(v Value) *Fault {
	if v.text() == "" {
		return fault(WrongKind, "the separator %s is empty", "take single characters with (substring TEXT FROM 1)", v)
	}
	return checkText(v)
}

func checkTruth(v Value) *Fault {
	if v.is(yes) || v.is(no) {
		return nil
	}
	return fault(WrongKind, "%s is neither true nor false", skipOrMend, v)
}
