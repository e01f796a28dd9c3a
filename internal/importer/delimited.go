package importer

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
)

const quoteRemedy = `quote the whole cell and double the quotes in it (""), or give --no-quotes to read quotes as text`

// delimited reads the rows of CSV and TSV.
type delimited struct {
	input     input
	options   Options
	format    string
	skipped   int // lines above the table
	delimiter rune
}

// rows reads strictly until it meets a quote inside a cell, as in 5" disk, and from there takes such quotes as text.
func (d delimited) rows(yield func(row, error) bool) {
	done, err := d.read(0, yield)
	if broken, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrBareQuote) {
		done, err = d.read(broken.StartLine, yield)
	}
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		err = d.input.errorf(d.skipped+broken.StartLine, "a quote is left open, or text follows the closing one: "+quoteRemedy)
	}
	if errors.Is(err, errTooLong) {
		err = d.input.refuse(done+1, 0, sentence.Limit, "a row is longer than "+humanize.IBytes(sentence.MaxSentenceBytes)+": if a quote is left open, "+quoteRemedy)
	}
	if err != nil {
		yield(row{}, err)
	}
}

// read returns the line of the last row. Given lenientFrom, it starts at that line of the table and allows stray quotes.
func (d delimited) read(lenientFrom int, yield func(row, error) bool) (int, error) {
	from, err := d.input.text()
	if err != nil {
		return 0, err
	}
	defer from.Close()
	above := d.skipped + max(lenientFrom-1, 0)
	from.skipLines(above)
	limited := &meter{from: from, most: sentence.MaxSentenceBytes}
	reader := csv.NewReader(limited)
	if d.options.NoQuotes {
		reader = csv.NewReader(quoteHider{limited})
	}
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.LazyQuotes = d.delimiter, -1, true, lenientFrom > 0
	reader.TrimLeadingSpace = d.delimiter != '\t' && d.delimiter != ' ' // It would swallow empty cells.
	for r := (row{place: place{line: above}}); ; limited.taken = 0 {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return r.line, nil
		}
		if err != nil {
			return r.line, err
		}
		line, _ := reader.FieldPos(0)
		r.line, r.cells = above+line, r.cells[:0]
		for i, text := range record {
			if strings.IndexByte(text, '\n') >= 0 && !d.options.Quotes && (reader.LazyQuotes || d.swallowsRows(record, i)) {
				return r.line, d.input.errorf(r.line, "a quote that opens here takes in lines that look like rows: "+
					"give --no-quotes if quotes are only text, or --quotes if it is one cell")
			}
			r.cells = append(r.cells, d.value(text))
		}
		if r.used() > 0 && !yield(r, nil) {
			return r.line, nil
		}
	}
}

// quoteHider puts a NUL, which no text has, in place of each quote.
type quoteHider struct{ from io.Reader }

func (h quoteHider) Read(b []byte) (int, error) {
	n, err := h.from.Read(b)
	for i := range b[:n] {
		if b[i] == '"' {
			b[i] = 0
		}
	}
	return n, err
}

func (d delimited) value(text string) value {
	if d.options.NoQuotes {
		text = strings.ReplaceAll(text, "\x00", `"`)
	}
	v := value{cell.Trim(text), untyped}
	if v.text == "" {
		return value{}
	}
	if d.format == formatCSV {
		var isText bool
		if v.text, isText = cell.Unguard(v.text); isText {
			v.origin = marked
		} else if inner, ok := strings.CutPrefix(v.text, `="`); ok && len(inner) > 1 && strings.IndexByte(inner, '"') == len(inner)-1 {
			v = value{inner[:len(inner)-1], marked} // Exports write ="007" so that a spreadsheet keeps the zeros.
		}
	}
	return v
}

// swallowsRows reports whether a cell of several lines could as well be rows whose quotes are text.
func (d delimited) swallowsRows(record []string, i int) bool {
	delimiter := string(d.delimiter)
	if d.delimiter == '\t' {
		return len(record) == 1 || strings.Contains(record[i], delimiter)
	}
	// Prose has a space after its commas.
	if len(record) == 1 || strings.Contains(record[i], delimiter+" ") {
		return false
	}
	lines := strings.Split(strings.Repeat(delimiter, i)+record[i]+strings.Repeat(delimiter, len(record)-1-i), "\n")
	return !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, delimiter) != len(record)-1 })
}
