package importer

import (
	"fmt"
	"iter"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// origin is what a file's format says of a value.
type origin byte

const (
	// absent is an empty cell, a null, or a key that an object lacks.
	absent origin = iota
	// untyped is a cell of CSV or TSV.
	untyped
	// marked is a cell that an apostrophe marks as text.
	marked
	// quoted is a string in a document.
	quoted
	jsonNumber
	// yamlNumber may be a version that nobody thought to quote.
	yamlNumber
	// nested is an object or an array.
	nested
)

// value is one cell.
type value struct {
	text   string
	origin origin
}

// place is where a row came from.
type place struct {
	file     int // among a grid's inputs
	line     int
	document int // from 1, or 0 where the line says enough
}

// row is a part of a table that is not blank. The next row reuses its memory.
type row struct {
	place
	cells []value
}

// at returns a cell, which a short row lacks.
func (r *row) at(i int) value {
	if i >= len(r.cells) {
		return value{}
	}
	return r.cells[i]
}

// used is the length of a row without the empty cells at its end.
func (r *row) used() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1].origin == absent {
		n--
	}
	return n
}

func (r *row) filled() int {
	count := 0
	for _, v := range r.cells {
		if v.origin != absent {
			count++
		}
	}
	return count
}

func (r *row) texts() []string {
	texts := make([]string, len(r.cells))
	for i, v := range r.cells {
		texts[i] = v.text
	}
	return texts
}

// grid is a table as rows, whatever its format.
type grid struct {
	inputs []input
	names  []string // of the columns; nil if they have none
	rows   iter.Seq2[*row, error]

	// The rest is for CSV and TSV.
	delimiter  rune
	headerLine int
	// The rest is for documents.
	filter string
}

func (g grid) isDelimited() bool { return g.delimiter != 0 }

// where leads a message about a row of a document.
func (g grid) where(at place) string {
	switch {
	case g.filter != "" && at.document > 0:
		return fmt.Sprintf("document %d, filter %s: ", at.document, brief(g.filter))
	case at.document > 1:
		return fmt.Sprintf("document %d: ", at.document)
	}
	return ""
}

func (g grid) refuse(at place, code sentence.Code, format string, args ...any) *Error {
	refusal := g.inputs[at.file].refuse(at.line, 0, code, g.where(at)+fmt.Sprintf(format, args...))
	if g.filter != "" {
		refusal.Excerpt = "" // The line is only where the document starts.
	}
	return refusal
}

func (g grid) errorf(at place, format string, args ...any) *Error {
	return g.refuse(at, sentence.Malformed, format, args...)
}

// remark words a warning or a note.
func (g grid) remark(at place, format string, args ...any) string {
	return Place(g.inputs[at.file].name, at.line, 0) + ": " + g.where(at) + fmt.Sprintf(format, args...)
}
