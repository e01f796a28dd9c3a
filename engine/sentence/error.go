package sentence

import "fmt"

// Code names the kind of a refusal. The same words travel on the wire.
type Code string

// The refusals that reading and reasoning can give.
const (
	Syntax          Code = "syntax"
	UnboundVariable Code = "unbound-variable"
	Malformed       Code = "malformed"
	NotStratified   Code = "not-stratified"
	NotOnBoundary   Code = "not-on-boundary"
	NotHorn         Code = "not-horn"
	Doubtful        Code = "doubtful"
	Limit           Code = "limit"
)

// Error is a refusal of some input. Line and Column are 0 where it has no place in a text.
type Error struct {
	Code         Code
	Message      string
	Line, Column int
}

// Errorf returns a refusal placed at e.
func (e Expr) Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Line: int(e.line), Column: int(e.column)}
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Code, e.Message)
	}
	return fmt.Sprintf("%d:%d: %s: %s", e.Line, e.Column, e.Code, e.Message)
}
