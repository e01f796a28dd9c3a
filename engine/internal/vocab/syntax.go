// Package vocab spells each built-in word once, and says what kind of word it is.
// The words of the syntax are never predicates. The built-in predicates have facts, as users' own do.
package vocab

import (
	"slices"
	"strings"
)

// The words that make sentences and goals.
const (
	Not         = "not"
	And         = "and"
	Or          = "or"
	Implies     = "implies"
	ExceptWhen  = "exceptWhen"
	Except      = "except"
	Ist         = "ist"
	Unknown     = "unknown"
	ThereExists = "thereExists"
	Different   = "different"
	Evaluate    = "evaluate"
	Cautiously  = "cautiously"
	Bravely     = "bravely"

	// Test is a goal only round a list. Stores hold a predicate of that name, so it is not Reserved.
	Test = "test"
	// Version is a function, and may also be a predicate.
	Version = "version"
)

// The comparisons.
const (
	LessThan             = "lessThan"
	GreaterThan          = "greaterThan"
	LessThanOrEqualTo    = "lessThanOrEqualTo"
	GreaterThanOrEqualTo = "greaterThanOrEqualTo"
)

// The aggregates.
const (
	Count = "agg/count"
	Sum   = "agg/sum"
	Min   = "agg/min"
	Max   = "agg/max"
	Avg   = "agg/avg"
)

// The forms that wrap a sentence, or declare something of it.
const (
	Monotonic       = "set/monotonic"
	DefaultRule     = "set/defaultRule"
	ForwardRule     = "set/forwardRule"
	ForwardOnlyRule = "set/forwardOnlyRule"
	BackwardRule    = "set/backwardRule"
	InertRule       = "set/inertRule"
	AssumptionRule  = "set/assumptionRule"
	HardConstraint  = "set/hardConstraint"
	SoftConstraint  = "set/softConstraint"
	Named           = "set/named"
	Table           = "set/table"
	Until           = "set/until"
	Load            = "do/load"
	AtMost          = "asp/atMost"
	AtLeast         = "asp/atLeast"
)

// Aggregates and Forms list those words, for messages. Do not change them.
var (
	Aggregates = []string{Count, Sum, Min, Max, Avg}
	Forms      = []string{
		Monotonic, DefaultRule, ForwardRule, ForwardOnlyRule, BackwardRule, InertRule,
		AssumptionRule, HardConstraint, SoftConstraint, Named, Table, Until, AtMost, AtLeast,
	}
)

// IsAggregate reports whether word is one of the Aggregates.
func IsAggregate(word string) bool { return slices.Contains(Aggregates, word) }

// IsComparison reports whether word is one of the four comparisons.
func IsComparison(word string) bool {
	return word == LessThan || word == GreaterThan || word == LessThanOrEqualTo || word == GreaterThanOrEqualTo
}

// Reserved reports whether name is a word of the syntax, and so never a predicate.
func Reserved(name string) bool {
	switch name {
	case Not, And, Or, Implies, ExceptWhen, Except, Ist, Unknown, ThereExists, Different,
		LessThan, GreaterThan, LessThanOrEqualTo, GreaterThanOrEqualTo, Evaluate, Cautiously, Bravely:
		return true
	}
	switch prefix, _, found := strings.Cut(name, "/"); prefix {
	case "set", "do", "agg", "asp", "expect", "in":
		return found
	}
	return false
}

// IsOperand reports whether item i of a goal that has so many items, its word included, is an expression.
func IsOperand(word string, items, i int) bool {
	return i > 0 && (word == Evaluate || IsComparison(word) || word == Test && items == 2 || IsAggregate(word) && i <= 2)
}

// WantsText reports whether a function reads its operand i, counting from 1, as text.
func WantsText(function string, i int) bool {
	switch function {
	case "concat", "lower", "upper", "trim", "replace", "length", "startsWith", "endsWith", "contains", "glob", "matches":
		return true
	case "field", "capture":
		return i <= 2
	case "substring":
		return i == 1
	}
	return function == Version && i == 2
}
