package form

import (
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Builtin is vocab.Builtin.
func Builtin(name string) bool { return vocab.Builtin(name) }

// Declaration is vocab.Declarations.Has.
func Declaration(name string) bool { return vocab.Declarations.Has(name) }

// Roster is vocab.Roster.Has.
func Roster(name string) bool { return vocab.Roster.Has(name) }

// PremisesOnly is vocab.PremisesOnly.Has.
func PremisesOnly(name string) bool { return vocab.PremisesOnly.Has(name) }

// Reserved is vocab.Reserved.
func Reserved(name string) bool { return vocab.Reserved(name) }

// WellShaped reports whether args fit a built-in predicate. A stated literal
// always does; a derived one that does not declares nothing.
func WellShaped(name string, args []sentence.Expr) bool {
	slots := vocab.Shape(name)
	return slots == nil || misfit(slots, args) < 0
}

// misfit is the index of the first argument that does not fit, len(args) if their number is wrong, or -1.
func misfit(slots []string, args []sentence.Expr) int {
	last := len(slots) - 1
	if len(args) < len(slots) || (len(args) > len(slots) && slots[last] != vocab.Parts) {
		return len(args)
	}
	for i, arg := range args {
		fits := arg.Kind() == sentence.KindSymbol
		if slot := slots[min(i, last)]; slot == vocab.Position || slot == vocab.Length {
			n, whole := integer(arg)
			fits = whole && (n > 0 || (n == 0 && slot == vocab.Length))
		}
		if !fits && arg.Kind() != sentence.KindVariable {
			return i
		}
	}
	return -1
}

func checkShape(literal sentence.Expr, name string, args []sentence.Expr) error {
	slots := vocab.Shape(name)
	if slots == nil {
		return nil
	}
	i := misfit(slots, args)
	if i < 0 {
		return nil
	}
	usage := "(" + name + " " + strings.Join(slots, " ") + ")"
	if i == len(args) {
		return malformed(literal, "%s has the wrong number of terms for the built-in %s: write %s, or give your own predicate another name", literal.Brief(), name, usage)
	}
	slot, wanted := slots[min(i, len(slots)-1)], "a symbol"
	switch slot {
	case vocab.Position:
		wanted = "a whole number, counting from 1"
	case vocab.Length:
		wanted = "a whole number, 0 or more"
	}
	return malformed(args[i], "%s cannot be the %s of the built-in %s: write %s", args[i].Brief(), slot, usage, wanted)
}

func integer(e sentence.Expr) (int, bool) {
	if e.Kind() != sentence.KindNumber {
		return 0, false
	}
	n, err := strconv.ParseInt(e.Text(), 10, 32)
	return int(n), err == nil
}
