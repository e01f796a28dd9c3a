// Package importer turns users' files into sentences: .kb files as they are,
// and tables and documents as one fact a row.
//
// A table is checked whole before its first fact is made. Where it could be read in two ways,
// it is refused with the line and the flag that settles it. Rows are streamed and read again,
// never held, so memory follows the largest row or document.
package importer

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Text is a named piece of UTF-8 whose lines end in \n.
type Text struct {
	Name    string
	Content string
}

// Error is a refusal at a place in a file. Line and Column are 0 where unknown.
type Error struct {
	Name         string
	Line, Column int
	Code         sentence.Code
	Message      string
	// Excerpt is the text of the line.
	Excerpt string
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s: %s: %s", Place(e.Name, e.Line, e.Column), e.Code, e.Message)
}

// Place spells a position as editors read it, leaving out what is unknown.
func Place(name string, line, column int) string {
	switch {
	case line == 0:
		return name
	case column == 0:
		return fmt.Sprintf("%s:%d", name, line)
	default:
		return fmt.Sprintf("%s:%d:%d", name, line, column)
	}
}

// ReadText reads a whole file, or stdin for the path "-". A byte-order mark overrules
// the named encoding, and no name means UTF-8.
func ReadText(path string, stdin io.Reader, encoding string) (Text, error) {
	in, err := openInput(path, stdin)
	if err != nil {
		return Text{}, err
	}
	in.encoding = encoding
	from, err := in.text()
	if err != nil {
		return Text{}, err
	}
	defer from.Close()
	var content strings.Builder
	_, err = io.Copy(&content, from)
	return Text{Name: in.name, Content: content.String()}, err
}

// Line returns the line with this number, counting from 1.
func (t Text) Line(number int) string {
	for line := range strings.Lines(t.Content) {
		if number--; number == 0 {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}

// At returns a refusal at a place in t.
func (t Text) At(line, column int, code sentence.Code, message string) *Error {
	return &Error{Name: t.Name, Line: line, Column: column, Code: code, Message: message, Excerpt: t.Line(line)}
}

// Locate places in t a refusal of sentences that were read from it. Other errors are returned as they are.
func (t Text) Locate(err error) error {
	if refusal, ok := errors.AsType[*sentence.Error](err); ok {
		return t.At(refusal.Line, refusal.Column, refusal.Code, refusal.Message)
	}
	return err
}
