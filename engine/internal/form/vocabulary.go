package form

import (
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

type traits uint8

const (
	declares traits = 1 << iota
	onRoster
	premisesOnly
)

// builtin describes a built-in predicate. Its slots are named for messages:
// POSITION counts from 1, LENGTH from 0, PART… repeats, and the rest are symbols.
type builtin struct {
	slots  []string
	traits traits
}

var builtins = func() map[string]builtin {
	all := map[string]builtin{}
	add := func(t traits, slots, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = builtin{strings.Fields(slots), t}
		}
	}
	add(declares, "SUB SUPER", "genl")
	add(declares, "PREDICATE", "transitive symmetric")
	add(declares, "PREDICATE PREDICATE", "inverse")
	add(declares, "TYPE", "disjoint_metatype")
	add(declares, "PREDICATE POSITION TYPE", "arg genlArg")
	add(declares, "PREDICATE POSITION TYPE POSITION TYPE", "interArg")
	add(declares, "PREDICATE POSITION RELATION", "transitiveInArg transitiveInArgInverse")
	add(declares|onRoster, "PREDICATE", `unary unary_predicate unary_function binary binary_predicate binary_function
		ternary ternary_predicate ternary_function variable_arity irreflexive anti_symmetric asymmetric anti_transitive
		functional injection surjection bijection`)
	add(declares|onRoster, "PREDICATE LENGTH", "arity arityMin")
	add(declares|onRoster, "PREDICATE POSITION", "functionalInArg unique")
	add(declares|onRoster, "TYPE TYPE", "disjoint orthogonal siblingDisjointException")
	add(declares|onRoster, "TYPE", "sibling_disjoint")
	add(declares|onRoster, "WHOLE PART…", "covering separating partition")
	add(declares|onRoster|premisesOnly, "PREDICATE", "forced_monotonic_predicate")
	add(onRoster, "SYMBOL SYMBOL", "sameAs equals")
	add(onRoster, "PREFERRED RETIRED", "rewriteOf")
	add(onRoster|premisesOnly, "CONTEXT CONTEXT", "genlCx")
	add(onRoster|premisesOnly, "SENTENCE", "except")
	return all
}()

// Builtin reports whether the language gives this predicate a meaning.
func Builtin(name string) bool { return builtins[name].traits != 0 }

// Declaration reports whether name is a built-in predicate about predicates.
func Declaration(name string) bool { return builtins[name].traits&declares != 0 }

// Roster reports whether name is on the roster without being forced onto it.
func Roster(name string) bool { return builtins[name].traits&onRoster != 0 }

// PremisesOnly reports whether every firing that concludes this predicate is void.
func PremisesOnly(name string) bool { return builtins[name].traits&premisesOnly != 0 }

// Reserved reports whether name is a word of the syntax, and so never a predicate.
func Reserved(name string) bool {
	switch name {
	case "not", "and", "or", "implies", "exceptWhen", "except", "ist", "unknown", "thereExists", "different",
		"lessThan", "greaterThan", "lessThanOrEqualTo", "greaterThanOrEqualTo", "evaluate", "cautiously", "bravely":
		return true
	}
	switch family, _, found := strings.Cut(name, "/"); family {
	case "set", "do", "agg", "asp", "expect", "in":
		return found
	}
	return false
}

// WellShaped reports whether args fit a built-in predicate. A stated literal
// always does; a derived one that does not declares nothing.
func WellShaped(name string, args []sentence.Expr) bool {
	b, ok := builtins[name]
	return !ok || b.misfit(args) < 0
}

// misfit is the index of the first argument that does not fit, len(args) if their number is wrong, or -1.
func (b builtin) misfit(args []sentence.Expr) int {
	last := len(b.slots) - 1
	if len(args) < len(b.slots) || (len(args) > len(b.slots) && b.slots[last] != "PART…") {
		return len(args)
	}
	for i, arg := range args {
		fits := arg.Kind() == sentence.KindSymbol
		if slot := b.slots[min(i, last)]; slot == "POSITION" || slot == "LENGTH" {
			n, whole := integer(arg)
			fits = whole && (n > 0 || (n == 0 && slot == "LENGTH"))
		}
		if !fits && arg.Kind() != sentence.KindVariable {
			return i
		}
	}
	return -1
}

func checkShape(literal sentence.Expr, name string, args []sentence.Expr) error {
	b, ok := builtins[name]
	if !ok {
		return nil
	}
	i := b.misfit(args)
	if i < 0 {
		return nil
	}
	usage := "(" + name + " " + strings.Join(b.slots, " ") + ")"
	if i == len(args) {
		return malformed(literal, "%s has the wrong number of terms for the built-in %s: write %s, or give your own predicate another name", brief(literal), name, usage)
	}
	slot, wanted := b.slots[min(i, len(b.slots)-1)], "a symbol"
	switch slot {
	case "POSITION":
		wanted = "a whole number, counting from 1"
	case "LENGTH":
		wanted = "a whole number, 0 or more"
	}
	return malformed(args[i], "%s cannot be the %s of the built-in %s: write %s", brief(args[i]), slot, usage, wanted)
}

func integer(e sentence.Expr) (int, bool) {
	if e.Kind() != sentence.KindNumber {
		return 0, false
	}
	n, err := strconv.ParseInt(e.Text(), 10, 32)
	return int(n), err == nil
}
