package transport

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Code names the kind of an error.
type Code string

// The codes that replies carry.
const (
	CodeSyntax                = Code(sentence.Syntax)
	CodeUnboundVariable       = Code(sentence.UnboundVariable)
	CodeMalformed             = Code(sentence.Malformed)
	CodeNotStratified         = Code(sentence.NotStratified)
	CodeNotOnBoundary         = Code(sentence.NotOnBoundary)
	CodeNotHorn               = Code(sentence.NotHorn)
	CodeLimit                 = Code(sentence.Limit)
	CodeRevisionMismatch Code = "revision-mismatch"
	CodeDoubtful         Code = "doubtful"
	CodeCondition        Code = "condition"
	CodeNotFound         Code = "not-found"
	CodeOverloaded       Code = "overloaded"
	CodeUnavailable      Code = "unavailable"
	CodeInternal         Code = "internal"
)

// CodeForbidden is in no reply. Call gives it when NATS refuses the user a subject.
const CodeForbidden Code = "forbidden"

// Error is a refusal or a failure, as a reply carries it.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Line and Column count from 1. They are 0 where the error has no place in a text.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Retryable says that the same request may succeed later. Repeat a write only with its id.
	Retryable bool `json:"retryable"`
	// Revisions are those of the shards that took their share of a write to a partitioned view, though another did not.
	Revisions map[string]uint64 `json:"revisions,omitempty"`

	cause error
}

// ErrorReply is the body of a reply that reports an error.
type ErrorReply struct {
	Error *Error `json:"error"`
}

// Errorf returns an error with this code. The format may wrap a cause with %w.
func Errorf(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{
		Code:      code,
		Message:   cause.Error(),
		Retryable: code == CodeOverloaded || code == CodeUnavailable,
		cause:     errors.Unwrap(cause),
	}
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %s", e.Code, e.Message)
	}
	return fmt.Sprintf("%d:%d: %s: %s", e.Line, e.Column, e.Code, e.Message)
}

// Unwrap returns the local cause, if there is one. Causes do not travel.
func (e *Error) Unwrap() error { return e.cause }

// AsError gives err as it would travel. It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*sentence.Error](err); ok {
		return &Error{Code: Code(e.Code), Message: e.Message, Line: e.Line, Column: e.Column, cause: err}
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return Errorf(CodeUnavailable, "%w", err)
	}
	return Errorf(CodeInternal, "%w", err)
}

// HasCode reports whether err would travel with this code.
func HasCode(err error, code Code) bool { return err != nil && AsError(err).Code == code }
