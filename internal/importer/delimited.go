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

// rows splits lines until it meets a quote, and then reads CSV strictly. If it meets a quote inside a cell,
// as in 5" disk, it takes such quotes as text from there on.
func (d *delimited) rows(yield func(*row, error) bool) {
	above, err := d.split(yield)
	done := above
	if errors.Is(err, errQuote) {
		done, err = d.read(above, false, yield)
	}
	if broken, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrBareQuote) {
		above += broken.StartLine - 1
		done, err = d.read(above, true, yield)
	}
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		err = d.input.errorf(above+broken.StartLine, "a quote is left open, or text follows the closing one: "+quoteRemedy)
	}
	if errors.Is(err, errTooLong) {
		err = d.input.refuse(done+1, 0, sentence.Limit, "a row is longer than "+humanize.IBytes(sentence.MaxSentenceBytes)+": if a quote is left open, "+quoteRemedy)
	}
	if err != nil {
		yield(nil, err)
	}
}

// errQuote ends the part of a table that can be split without reading quotes.
var errQuote = errors.New("a quote")

// split returns how many lines it has passed. It is several times quicker than read, since many rows share one string.
func (d *delimited) split(yield func(*row, error) bool) (int, error) {
	from, err := d.input.text()
	if err != nil {
		return 0, err
	}
	defer from.Close()
	from.skipLines(d.skipped)
	r, delimiter := &row{place: place{line: d.skipped}}, string(d.delimiter)
	for lines, err := range from.wholeLines(sentence.MaxSentenceBytes) {
		if err != nil {
			return r.line, err
		}
		hasQuote := !d.options.NoQuotes && strings.Contains(lines, `"`)
		for line := range strings.Lines(lines) {
			if hasQuote && strings.Contains(line, `"`) {
				return r.line, errQuote
			}
			r.line++
			d.cut(r, strings.TrimSuffix(line, "\n"), delimiter)
			if r.used() > 0 && !yield(r, nil) {
				return r.line, nil
			}
		}
	}
	return r.line, nil
}

// cut makes the cells of a line that has no quotes.
func (d *delimited) cut(r *row, line, delimiter string) {
	r.cells = r.cells[:0]
	start, first := 0, delimiter[0]
	for i := range len(line) { // Cells are short, so a call to search each would cost more.
		if line[i] == first && (len(delimiter) == 1 || strings.HasPrefix(line[i:], delimiter)) {
			r.cells = append(r.cells, d.value(line[start:i]))
			start = i + len(delimiter)
		}
	}
	r.cells = append(r.cells, d.value(line[start:]))
}

// read starts below so many lines, and returns the line of the last row.
func (d *delimited) read(above int, strayQuotes bool, yield func(*row, error) bool) (int, error) {
	from, err := d.input.text()
	if err != nil {
		return 0, err
	}
	defer from.Close()
	from.skipLines(above)
	limited := &meter{from: from, most: sentence.MaxSentenceBytes}
	reader := csv.NewReader(limited)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.LazyQuotes = d.delimiter, -1, true, strayQuotes
	reader.TrimLeadingSpace = d.delimiter != '\t' && d.delimiter != ' ' // It would swallow empty cells.
	for r := (&row{place: place{line: above}}); ; limited.taken = 0 {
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

func (d *delimited) value(text string) value {
	v := value{cell.Trim(text), untyped}
	if v.text == "" {
		return value{}
	}
	if d.format == formatCSV {
		var isText bool
		if v.text, isText = cell.Unguard(v.text); isText {
			v.origin = marked
		} else if inner, ok := strings.CutPrefix(v.text, `="`); ok && len(inner) > 1 && strings.IndexByte(inner, '"') == len(inner)-1 {
			v = value{cell.Trim(inner[:len(inner)-1]), marked} // Exports write ="007" so that a spreadsheet keeps the zeros.
		}
	}
	return v
}

// swallowsRows reports whether a cell of several lines could as well be rows whose quotes are text.
func (d *delimited) swallowsRows(record []string, i int) bool {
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
