package importer

import (
	"context"
	"errors"
	"iter"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Source is a file of sentences, or a table that has been checked.
type Source struct {
	Name string
	// Predicate is that of a table's facts. It is empty for a file of sentences.
	Predicate string
	// Warnings name what was read as the rules say, but perhaps not as the user meant.
	Warnings []string
	// Notes say what the user should know, and may well have meant.
	Notes []string

	input input
	table *table
}

// Rows counts the sentences of a table, repeats included.
func (s *Source) Rows() int { return s.table.count }

// Facts counts the different sentences of a table.
func (s *Source) Facts() int { return s.table.count - s.table.repeats }

// CountRepeats reads a table again, and adds a note if some of its rows make the same fact.
// A Loader does that itself unless it has LeaveRepeats.
func (s *Source) CountRepeats(ctx context.Context) error {
	repeats, err := s.table.countRepeats(ctx)
	s.NoteRepeats(repeats)
	return err
}

// NoteRepeats is CountRepeats for a caller that has counted them.
func (s *Source) NoteRepeats(count int) {
	if s.table.repeats = count; count > 0 {
		s.Notes = append(s.Notes, s.Name+": "+s.table.repeatsNote())
	}
}

// Columns are the places of a table's facts.
func (s *Source) Columns() []Column {
	columns := make([]Column, len(s.table.columns))
	for i, c := range s.table.columns {
		columns[i] = c.Column
	}
	return columns
}

// Line returns a line of a file of sentences.
func (s *Source) Line(number int) string {
	if s.table != nil {
		return ""
	}
	return s.input.line(number)
}

// Locate places in the file a refusal of sentences that were read from it. Other errors are returned as they are.
func (s *Source) Locate(err error) error {
	if refusal, ok := errors.AsType[*sentence.Error](err); ok {
		return &Error{Name: s.Name, Line: refusal.Line, Column: refusal.Column, Code: refusal.Code, Message: refusal.Message, Excerpt: s.Line(refusal.Line)}
	}
	return err
}

// Sentences yields the source's sentences in order, and stops after an error. It can be ranged over again.
// A do/load is not among them: what it names is a source of its own.
func (s *Source) Sentences() iter.Seq2[sentence.Expr, error] {
	if s.table != nil {
		return s.table.facts
	}
	return func(yield func(sentence.Expr, error) bool) {
		for form, err := range s.forms {
			if form.Head() != doLoad && !yield(form, err) {
				return
			}
		}
	}
}

// Blocks is a quicker Sentences for a table whose facts do not expire. For any other source it is nil.
// The reader may keep the last few blocks, and the memory of those before them is used again.
func (s *Source) Blocks(few int) iter.Seq2[engine.Facts, error] {
	if s.table == nil || s.table.until != nil || len(s.table.columns) == 0 {
		return nil
	}
	return func(yield func(engine.Facts, error) bool) { s.table.blocks(few+1, yield) }
}

func (s *Source) forms(yield func(sentence.Expr, error) bool) {
	from, err := s.input.text()
	if err != nil {
		yield(sentence.Expr{}, err)
		return
	}
	defer from.Close()
	for form, err := range sentence.Read(from) {
		if refusal, ok := errors.AsType[*Error](err); ok {
			err = refusal
		}
		if !yield(form, s.Locate(err)) {
			return
		}
	}
}

// Sources are what one command reads, in order.
type Sources []*Source

// Sentences yields those of every source.
func (all Sources) Sentences() iter.Seq2[sentence.Expr, error] {
	return func(yield func(sentence.Expr, error) bool) {
		for _, source := range all {
			for s, err := range source.Sentences() {
				if !yield(s, err) || err != nil {
					return
				}
			}
		}
	}
}

// Headers gives, for a shard to remember, the names of the places of each predicate's facts.
func (all Sources) Headers() map[string][]string {
	const longestName, longestHeader = 256, 16 << 10
	var headers map[string][]string
	for _, source := range all {
		if source.table == nil || headers[source.Predicate] != nil {
			continue
		}
		header, size, longest := source.table.header(), 0, 0
		for _, name := range header {
			size, longest = size+len(name), max(longest, len(name))
		}
		if header == nil || size > longestHeader || longest > longestName {
			continue
		}
		if headers == nil {
			headers = map[string][]string{}
		}
		headers[source.Predicate] = header
	}
	return headers
}
