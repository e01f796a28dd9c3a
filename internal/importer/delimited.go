package importer

import (
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

// sniffRows is how many rows are looked at to tell the delimiter and find the header.
const sniffRows = 20

// row is a line of a table that is not blank, with its cells trimmed. The next row reuses cells.
type row struct {
	line  int
	cells []string
}

// grid is a table as rows of text, whatever its format.
type grid struct {
	names      []string // of the columns; nil if they have none
	headerLine int
	rows       iter.Seq2[row, error] // can be read again
}

// delimited reads CSV and TSV.
type delimited struct {
	text      Text
	body      string // below the skipped lines
	skipped   int
	delimiter rune
	noQuotes  bool
}

var (
	separatorLine = regexp.MustCompile(`^"?sep=(.)"?\n`)
	quotedCell    = regexp.MustCompile(`(?m)(^|[,;\t|]) *"`)
)

func readDelimited(text Text, format string, options Options) (grid, error) {
	d := delimited{text: text, delimiter: options.delimiter(), noQuotes: options.NoQuotes}
	d.body, d.skipped = skipLines(text.Content, options.Skip), options.Skip
	if match := separatorLine.FindStringSubmatch(d.body); match != nil {
		d.body, d.skipped = d.body[len(match[0]):], d.skipped+1
		if d.delimiter == 0 {
			d.delimiter = []rune(match[1])[0]
		}
	}
	// With no quoted cell, a quote can only be itself, as in 5" disk.
	if !strings.Contains(d.body, `"`) || options.Delimiter == "" && !quotedCell.MatchString(d.body) {
		d.noQuotes = true
	}
	if d.delimiter == 0 {
		var err error
		if d.delimiter, err = d.findDelimiter(format); err != nil {
			return grid{}, err
		}
	}
	head, _ := d.head() // A broken row is reported when all are read.
	if len(head) == 0 {
		return grid{rows: d.rows}, nil
	}
	hasHeader := options.Header || format == formatCSV && !options.NoHeader
	if err := d.checkTop(head, hasHeader, options); err != nil {
		return grid{}, err
	}
	if !hasHeader {
		return grid{rows: d.rows}, nil
	}
	header := head[0]
	return grid{names: header.cells, headerLine: header.line, rows: func(yield func(row, error) bool) {
		for r, err := range d.rows {
			if (err != nil || r.line != header.line) && !yield(r, err) {
				return
			}
		}
	}}, nil
}

func skipLines(content string, count int) string {
	for ; count > 0 && content != ""; count-- {
		_, content, _ = strings.Cut(content, "\n")
	}
	return content
}

// findDelimiter picks the one that splits the first rows evenly.
func (d delimited) findDelimiter(format string) (rune, error) {
	var even, present []rune
	for _, d.delimiter = range []rune{'\t', ',', ';'} {
		head, err := d.head()
		if !slices.ContainsFunc(head, func(r row) bool { return len(r.cells) > 1 }) {
			continue
		}
		present = append(present, d.delimiter)
		if err == nil && !slices.ContainsFunc(head, func(r row) bool { return len(r.cells) != len(head[0].cells) }) {
			even = append(even, d.delimiter)
		}
	}
	switch {
	case format == formatTSV && len(even) > 0 && !slices.Contains(present, '\t'):
		return 0, d.text.errorf(d.skipped+1, "there is no tab, but every row has %q: give --delimiter '%c' to split there, "+
			"or --delimiter tab to keep one column", even[0], even[0])
	case format == formatTSV:
		return '\t', nil
	case len(even) > 1:
		return 0, d.text.errorf(d.skipped+1, "both %q and %q could separate the cells: choose one with --delimiter", even[0], even[1])
	case len(even) == 1:
		return even[0], nil
	case len(present) == 1:
		return present[0], nil
	}
	return ',', nil
}

// checkTop refuses a title, a note or a code fence where the table should start.
func (d delimited) checkTop(head []row, hasHeader bool, options Options) error {
	first := head[0]
	if strings.HasPrefix(first.cells[0], "```") {
		return d.text.errorf(first.line, "this is a Markdown code fence, not a row: remove it and the closing one")
	}
	widest := slices.MaxFunc(head, func(a, b row) int { return filled(a) - filled(b) })
	switch {
	case filled(first) == filled(widest):
		return nil
	case options.Skip > 0 && len(first.cells) == len(widest.cells):
		return nil
	case hasHeader && len(first.cells) == len(widest.cells) && (options.Header || len(options.Columns) > 0 && filled(first) > 1):
		return nil
	case hasHeader && len(first.cells) != len(widest.cells) && filled(first) > 1:
		return nil // More likely a stray delimiter further down, which is reported there.
	case !hasHeader && (filled(first) > 1 || options.Empty != "" && len(first.cells) == len(widest.cells)):
		return nil
	}
	remedy := "or give --delimiter if the rows were split wrongly"
	if hasHeader && len(first.cells) == len(widest.cells) {
		remedy = "or give --header if it is the header"
	}
	return d.text.errorf(first.line, "this looks like a title above the table, since it fills %d of the %d cells that line %d does: "+
		"give --skip %d to start there, %s", filled(first), filled(widest), widest.line, widest.line-1, remedy)
}

func filled(r row) int {
	count := 0
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

func (d delimited) head() ([]row, error) {
	var head []row
	for r, err := range d.rows {
		if err != nil || len(head) == sniffRows {
			return head, err
		}
		head = append(head, row{r.line, slices.Clone(r.cells)})
	}
	return head, nil
}

func (d delimited) rows(yield func(row, error) bool) {
	records := d.quotedRecords
	if d.noQuotes {
		records = d.plainRecords
	}
	for r, err := range records {
		for i, cell := range r.cells {
			r.cells[i] = strings.TrimSpace(cell)
		}
		if (err != nil || filled(r) > 0) && !yield(r, err) {
			return
		}
	}
}

func (d delimited) plainRecords(yield func(row, error) bool) {
	r, delimiter := row{line: d.skipped}, string(d.delimiter)
	for line := range strings.Lines(d.body) {
		r.line++
		r.cells = slices.AppendSeq(r.cells[:0], strings.SplitSeq(line, delimiter))
		if !yield(r, nil) {
			return
		}
	}
}

func (d delimited) quotedRecords(yield func(row, error) bool) {
	reader := csv.NewReader(strings.NewReader(d.body))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = d.delimiter, -1, true
	reader.TrimLeadingSpace = d.delimiter != '\t' && d.delimiter != ' ' // It would swallow empty cells.
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			err = d.text.errorf(d.skipped+broken.StartLine, `a quote is left open or stands inside a cell: `+
				`quote the whole cell and double the quotes in it (""), or give --no-quotes to read quotes as text`)
		}
		if err != nil {
			yield(row{}, err)
			return
		}
		line, _ := reader.FieldPos(0)
		if !yield(row{d.skipped + line, cells}, nil) {
			return
		}
	}
}
