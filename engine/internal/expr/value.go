// Package expr holds the functions that expressions are made of, in one table.
//
// Every function is pure, so replicas agree. Each gives a term, or no match (a zero
// divisor, a missing field), or a Fault, which is a sign that a rule or its data is wrong.
package expr

import (
	"fmt"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Value is what an expression comes to. The zero Value is no match. True and false are those two symbols.
type Value struct {
	term    sentence.Expr // beside a fault, the lenient value if there is one
	version *version      // how the term is to be ordered, if by a scheme
	fault   *Fault
}

// FaultKind sorts faults by their cause.
type FaultKind uint8

// The kinds of fault.
const (
	WrongKind    FaultKind = iota // such as a symbol where a number is wanted
	BadVersion                    // no version in its scheme, or no scheme
	BadRegex                      // no RE2 expression, or too large a one
	BadAddress                    // no IP address or network
	BadTime                       // no time or duration, or a time against a non-time
	VersionOrder                  // the plain order of two symbols that look like versions
	Lookalike                     // two terms that different tells apart, and a person would not
	TooLong                       // a result past the limit of a term
)

// Fault says which operands are bad, why, and what to do.
type Fault struct {
	Kind          FaultKind
	Operands      []sentence.Expr
	Cause, Remedy string
}

var (
	yes = Of(sentence.Symbol("true"))
	no  = Of(sentence.Symbol("false"))
)

// Of is the value of a term.
func Of(term sentence.Expr) Value { return Value{term: term} }

// Term returns the term that v is, unless it is no match or a fault.
func (v Value) Term() (sentence.Expr, bool) {
	if v.fault != nil {
		return sentence.Expr{}, false
	}
	return v.term, !v.term.IsZero()
}

// True reports whether a test of v holds.
func (v Value) True() bool { return v.is(yes) }

// Fault is nil unless v has a bad operand.
func (v Value) Fault() *Fault { return v.fault }

// Lenient is v with its fault overlooked. Two symbols then go by their plain order, and all else is no match.
func (v Value) Lenient() Value {
	v.fault = nil
	return v
}

func (v Value) is(truth Value) bool {
	return v.fault == nil && v.term.Kind() == sentence.KindSymbol && v.term.Text() == truth.term.Text()
}

func (v Value) missing() bool  { return v.fault == nil && v.term.IsZero() }
func (v Value) isNumber() bool { return v.term.Kind() == sentence.KindNumber }
func (v Value) text() string   { return v.term.Text() }

func truth(holds bool) Value {
	if holds {
		return yes
	}
	return no
}

// fault fills the cause's verbs with the operands.
func fault(kind FaultKind, cause, remedy string, operands ...Value) *Fault {
	f := &Fault{Kind: kind, Remedy: remedy}
	var shown []any
	for _, operand := range operands {
		f.Operands, shown = append(f.Operands, operand.term), append(shown, operand.term.Brief())
	}
	f.Cause = fmt.Sprintf(cause, shown...)
	return f
}

func bad(f *Fault) Value { return Value{fault: f} }
