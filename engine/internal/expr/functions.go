package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// function is one row of the table.
type function struct {
	// operands are checked before apply runs. The last optional ones may be left out, or the last may repeat.
	operands []operand
	optional int
	repeats  bool
	// tolerant says that apply itself deals with operands that are bad or no match.
	tolerant bool
	gives    result
	apply    func(operands []Value) Value
}

// result is what kind of term a function gives.
type result uint8

const (
	givesNumber result = iota
	givesText
	givesTruth
	givesTerm
)

func fixed(gives result, apply func([]Value) Value, operands ...operand) function {
	return function{operands: operands, gives: gives, apply: apply}
}

func (f function) repeating() function {
	f.repeats = true
	return f
}

func (f function) lastOptional() function {
	f.optional = 1
	return f
}

func (f function) tolerating() function {
	f.tolerant = true
	return f
}

func (f *function) operand(i int) operand { return f.operands[min(i, len(f.operands)-1)] }

// The functions that other parts of this package know by name.
const (
	concatName  = "concat"
	replaceName = "replace"
	versionName = vocab.Version
	captureName = "capture"
)

var functions = index(map[string]function{
	"+":       arithmetic("+", number).repeating(),
	"-":       arithmetic("-", number).repeating(),
	"*":       arithmetic("*", number).repeating(),
	"/":       arithmetic("/", number, number).repeating(),
	"mod":     arithmetic("mod", number, number),
	"min":     arithmetic("min", number).repeating(),
	"max":     arithmetic("max", number).repeating(),
	"abs":     arithmetic("abs", number),
	"floor":   fixed(givesNumber, floor, number),
	"ceiling": fixed(givesNumber, ceiling, number),
	"round":   fixed(givesNumber, round, number, places).lastOptional(),

	concatName:  fixed(givesText, concat, text).repeating(),
	"lower":     fixed(givesText, mapText(strings.ToLower), text),
	"upper":     fixed(givesText, mapText(strings.ToUpper), text),
	"trim":      fixed(givesText, mapText(strings.TrimSpace), text),
	replaceName: fixed(givesText, replace, text, text.named("OLD"), text.named("NEW")),
	"substring": fixed(givesText, substring, text, position.named("FROM"), count.named("LENGTH")).lastOptional(),
	"field":     fixed(givesText, field, text, separator, position),
	captureName: fixed(givesText, capture, text, regex, count.named("GROUP")),

	"length": fixed(givesNumber, length, text),
	"number": fixed(givesNumber, toNumber, term),
	"symbol": fixed(givesTerm, func(x []Value) Value { return Of(sentence.Symbol(x[0].text())) }, term),
	"string": fixed(givesText, func(x []Value) Value { return Of(sentence.String(x[0].text())) }, term),

	"startsWith": fixed(givesTruth, testText(strings.HasPrefix), text, text.named("START")),
	"endsWith":   fixed(givesTruth, testText(strings.HasSuffix), text, text.named("END")),
	"contains":   fixed(givesTruth, testText(strings.Contains), text, text.named("PART")),
	"glob":       fixed(givesTruth, testText(glob), text, text.named("PATTERN")),
	"matches":    fixed(givesTruth, matches, text, regex),
	InNetwork:    fixed(givesTruth, inNetwork, network.named("ADDRESS"), network),

	vocab.Not:  fixed(givesTruth, func(x []Value) Value { return truth(!x[0].True()) }, test),
	vocab.And:  fixed(givesTruth, junction(no), test).repeating().tolerating(),
	vocab.Or:   fixed(givesTruth, junction(yes), test).repeating().tolerating(),
	"isNumber": fixed(givesTruth, func(x []Value) Value { return truth(x[0].fault == nil && x[0].isNumber()) }, tried).tolerating(),
	"valid":    fixed(givesTruth, func(x []Value) Value { return truth(x[0].fault == nil && !x[0].missing()) }, tried).tolerating(),

	vocab.LessThan:             comparison(func(order int) bool { return order < 0 }),
	vocab.LessThanOrEqualTo:    comparison(func(order int) bool { return order <= 0 }),
	vocab.GreaterThan:          comparison(func(order int) bool { return order > 0 }),
	vocab.GreaterThanOrEqualTo: comparison(func(order int) bool { return order >= 0 }),
	vocab.Different:            fixed(givesTruth, different, term, term).repeating(),

	versionName:  fixed(givesText, toVersion, schemeName, versionText),
	"time":       fixed(givesNumber, toSeconds, term.named("TIME")),
	"duration":   fixed(givesNumber, duration, term.named("DURATION")),
	"formatTime": fixed(givesText, formatTime, number.named("SECONDS")),
})

func index(rows map[string]function) map[string]*function {
	byName := make(map[string]*function, len(rows))
	for name, f := range rows {
		byName[name] = &f
	}
	return byName
}

// Names lists the functions in byte order.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// IsFunction reports whether an expression can start with name.
func IsFunction(name string) bool { return functions[name] != nil }

// OnlyNumbers reports whether a function both takes and gives numbers alone, so that no merge of symbols bears on it.
func OnlyNumbers(name string) bool {
	f := functions[name]
	return f.gives == givesNumber && f.operands[0].numeric
}

// TakesNames reports whether a function's symbols name things, which a merge can rename. To any other they are text, as a pattern is.
func TakesNames(name string) bool {
	return name == vocab.Different || vocab.IsComparison(name) || name == "symbol" || name == "string"
}

// GivesNumber reports whether a function never gives a symbol.
func GivesNumber(name string) bool { return functions[name].gives == givesNumber }

// Lengthens reports whether a function, fed its own result, can give ever longer text.
func Lengthens(name string) bool { return name == concatName || name == replaceName }

// Apply calls a function on as many operands as Check allows. It does not keep the slice.
// An operand that is no match makes the result so, whatever the others are.
func Apply(name string, operands ...Value) Value {
	f := functions[name]
	if f.tolerant {
		return f.apply(operands)
	}
	var first *Fault
	for i := range operands {
		switch v := &operands[i]; {
		case v.missing():
			return Value{}
		case first != nil:
		case v.fault != nil:
			first = v.fault
		default:
			first = f.operand(i).check(*v)
		}
	}
	if first != nil {
		return bad(first)
	}
	return f.apply(operands)
}

// Eval is the value of a checked expression that holds no variable.
func Eval(e sentence.Expr) Value {
	if e.Kind() != sentence.KindList {
		return Of(e)
	}
	operands := make([]Value, len(e.Items())-1)
	for i, item := range e.Items()[1:] {
		operands[i] = Eval(item)
	}
	return Apply(e.Head(), operands...)
}

// junction is and or or. One operand that decides it excuses the others, in any order.
func junction(decides Value) func([]Value) Value {
	return func(operands []Value) Value {
		result := truth(!decides.True())
		for _, v := range operands {
			switch {
			case v.is(decides):
				return decides
			case result.fault != nil:
			case v.missing():
				result = Value{}
			case v.fault != nil:
				result = bad(v.fault)
			case test.check(v) != nil:
				result = bad(test.check(v))
			}
		}
		return result
	}
}

func different(operands []Value) Value {
	result := yes
	for i, a := range operands {
		for _, b := range operands[:i] {
			if a.version == nil && b.version == nil {
				if a.term.Equal(b.term) {
					return no
				}
				if result.fault == nil {
					result.fault = lookalikes(a, b)
				}
			} else if order, f := compare(a, b); f != nil {
				return bad(f)
			} else if order == 0 {
				return no
			}
		}
	}
	return result
}
