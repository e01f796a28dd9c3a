// Package importer turns users' files into sentences: .kb files as they are,
// and tables as one fact a row.
//
// A table is checked whole before its first fact is made. Where it could be
// read in two ways, it is refused with the line and the flag that settles it.
package importer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = 1 << 30

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Text is a named piece of UTF-8 whose lines end in \n.
type Text struct {
	Name    string
	Content string
}

// Error is a refusal at a place in a Text. Line and Column are 0 where unknown.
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

// ReadText reads a file, or stdin for the path "-". A byte-order mark overrules
// the named encoding, and no name means UTF-8.
func ReadText(path string, stdin io.Reader, encoding string) (Text, error) {
	decoder := transform.Transformer(transform.Nop)
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return Text{}, fmt.Errorf("--encoding %q is unknown: try windows-1252, utf-16le or shift_jis", encoding)
		}
		decoder = named.NewDecoder()
	}
	var content strings.Builder
	text, from := Text{Name: "<stdin>"}, stdin
	tooLarge := func() error {
		return &Error{Name: text.Name, Code: sentence.Limit, Message: "the file is larger than 1 GiB: split it"}
	}
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return Text{}, err
		}
		defer file.Close()
		text.Name, from = path, file
		if info, err := file.Stat(); err == nil {
			if info.Size() > MaxFileBytes {
				return Text{}, tooLarge()
			}
			content.Grow(int(info.Size()))
		}
	}
	decoded := transform.NewReader(from, unicode.BOMOverride(decoder))
	if _, err := io.Copy(&content, io.LimitReader(decoded, MaxFileBytes+1)); err != nil {
		return Text{}, err
	}
	if content.Len() > MaxFileBytes {
		return Text{}, tooLarge()
	}
	text.Content = strings.ReplaceAll(strings.ReplaceAll(content.String(), "\r\n", "\n"), "\r", "\n")
	return text, text.checkEncoding()
}

func (t Text) checkEncoding() error {
	if utf8.ValidString(t.Content) && !strings.Contains(t.Content, "\x00") {
		return nil
	}
	number := 0
	for line := range strings.Lines(t.Content) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			break
		}
	}
	return t.errorf(number, "this line has a NUL or is not UTF-8 text: save the file as UTF-8 text, "+
		"or name its encoding, as in --encoding windows-1252")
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

func (t Text) errorf(line int, format string, args ...any) *Error {
	return t.At(line, 0, sentence.Malformed, fmt.Sprintf(format, args...))
}
