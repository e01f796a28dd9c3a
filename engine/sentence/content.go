package sentence

import (
	"cmp"
	"slices"
	"strings"
)

// Literal returns (predicate args…).
func Literal(predicate string, args ...Expr) Expr {
	items := make([]Expr, 0, 1+len(args))
	return List(append(append(items, Symbol(predicate)), args...)...)
}

// Head is the symbol that a list starts with, or "" if e is anything else.
func (e Expr) Head() string {
	if e.kind != KindList || len(e.items) == 0 || e.items[0].kind != KindSymbol {
		return ""
	}
	return e.items[0].text
}

// Equal reports whether e and other have the same content, wherever they were read from.
func (e Expr) Equal(other Expr) bool {
	return e.kind == other.kind && e.text == other.text && slices.EqualFunc(e.items, other.items, Expr.Equal)
}

// IsGround reports whether e holds no variable.
func (e Expr) IsGround() bool {
	for i := range e.items {
		if !e.items[i].IsGround() {
			return false
		}
	}
	return e.kind != KindVariable
}

// Substitute replaces each variable that bindings names, without its question mark.
func (e Expr) Substitute(bindings map[string]Expr) Expr {
	if e.kind == KindVariable {
		if value, ok := bindings[e.text]; ok {
			return value
		}
	}
	if len(e.items) > 0 {
		items := make([]Expr, len(e.items))
		for i, item := range e.items {
			items[i] = item.Substitute(bindings)
		}
		e.items = items
	}
	return e
}

var kindOrder = [...]int{None: 0, KindNumber: 1, KindSymbol: 2, KindString: 3, KindVariable: 4, KindList: 5, KindVector: 6}

// Compare is content order: numbers by value, then symbols, strings and
// variables by bytes, then lists and vectors item by item.
func Compare(a, b Expr) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(kindOrder[a.kind], kindOrder[b.kind])
	case a.kind == KindNumber:
		return compareNumbers(a.text, b.text)
	case a.kind == KindList || a.kind == KindVector:
		return slices.CompareFunc(a.items, b.items, Compare)
	}
	return strings.Compare(a.text, b.text)
}
