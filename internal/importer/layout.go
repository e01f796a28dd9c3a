package importer

import (
	"regexp"
	"slices"
	"strings"
)

// headRows is how many rows are looked at to tell the delimiter and find the header.
const headRows = 20

var separatorLine = regexp.MustCompile(`^"?sep=(.)"?$`)

// readDelimited finds where a table of CSV or TSV starts, and what separates its cells.
// isHeader tells a row that is known to be a header.
func readDelimited(in input, format string, options Options, isHeader func([]string) bool) (grid, error) {
	d := &delimited{input: in, format: format, options: options, skipped: options.Skip, delimiter: options.delimiter()}
	if match := separatorLine.FindStringSubmatch(in.line(d.skipped + 1)); match != nil {
		d.skipped++
		if d.delimiter == 0 {
			d.delimiter = []rune(match[1])[0]
		}
	}
	if d.delimiter == 0 {
		var err error
		if d.delimiter, err = d.findDelimiter(); err != nil {
			return grid{}, err
		}
	}
	g := grid{inputs: []input{in}, rows: d.rows, delimiter: d.delimiter}
	head, _ := d.head() // A broken row is reported when all are read.
	if len(head) == 0 {
		return g, nil
	}
	first := head[0]
	known := !options.NoHeader && isHeader(first.texts()[:first.used()])
	hasHeader := known || options.Header || format == formatCSV && !options.NoHeader
	if !known {
		if err := d.checkTop(head, hasHeader); err != nil {
			return grid{}, err
		}
	}
	if hasHeader {
		g.names, g.headerLine = first.texts(), first.line
		g.rows = func(yield func(*row, error) bool) {
			for r, err := range d.rows {
				if (err != nil || r.line != first.line) && !yield(r, err) {
					return
				}
			}
		}
	}
	return g, nil
}

func (d *delimited) head() ([]row, error) {
	var head []row
	for r, err := range d.rows {
		if err != nil || len(head) == headRows {
			return head, err
		}
		head = append(head, row{r.place, slices.Clone(r.cells)})
	}
	return head, nil
}

// findDelimiter picks the one that splits the first rows evenly, or failing that the first row, or most rows.
func (d *delimited) findDelimiter() (rune, error) {
	var even, inFirst, inMost []rune
	for _, d.delimiter = range []rune{'\t', ',', ';', '|'} {
		head, err := d.head()
		split := slices.DeleteFunc(slices.Clone(head), func(r row) bool { return len(r.cells) == 1 })
		switch {
		case len(split) == 0:
		case d.format == formatTSV && d.delimiter == '\t':
			return '\t', nil
		case err == nil && !slices.ContainsFunc(head, func(r row) bool { return len(r.cells) != len(head[0].cells) }):
			if d.delimiter != '|' || len(even)+len(inFirst) == 0 {
				even = append(even, d.delimiter)
			}
		case d.delimiter == '|':
		case len(head[0].cells) > 1:
			inFirst = append(inFirst, d.delimiter)
		case 2*len(split) >= len(head):
			inMost = append(inMost, d.delimiter)
		}
	}
	switch {
	case len(even) > 0 && (d.format == formatTSV || even[0] == '|'):
		return 0, d.input.errorf(d.skipped+1, "every row has %q: give --delimiter '%c' to split there, or --delimiter tab to keep one column", even[0], even[0])
	case d.format == formatTSV:
		return '\t', nil
	case len(even) > 1:
		return 0, d.input.errorf(d.skipped+1, "both %q and %q could separate the cells: choose one with --delimiter", even[0], even[1])
	}
	return slices.Concat(even, inFirst, inMost, []rune{','})[0], nil
}

// checkTop refuses a title, a note or a code fence where the table should start.
func (d *delimited) checkTop(head []row, hasHeader bool) error {
	first, options := head[0], d.options
	if strings.HasPrefix(first.cells[0].text, "```") {
		return d.input.errorf(first.line, "this is a Markdown code fence, not a row: give --skip %d --footer 1 to leave out both", first.line)
	}
	widest := slices.MaxFunc(head, func(a, b row) int { return a.filled() - b.filled() })
	sameLength := len(first.cells) == len(widest.cells)
	switch {
	case first.filled() == widest.filled():
		return nil
	case options.Skip > 0 && sameLength:
		return nil
	case hasHeader && sameLength && (options.Header || len(options.Columns) > 0 && first.filled() > 1):
		return nil
	case hasHeader && !sameLength && first.filled() > 1 && len(head) > 1 && len(head[len(head)-1].cells) != len(widest.cells):
		return nil // More likely a stray delimiter further down, which is reported there.
	case !hasHeader && (first.filled() > 1 || options.Empty != "" && sameLength || options.NoHeader && options.Empty+strings.Join(options.Columns, "") != ""):
		return nil
	}
	remedy := "or give --delimiter if the rows were split wrongly"
	switch {
	case hasHeader && sameLength:
		remedy = "or give --header if it is the header"
	case hasHeader && first.filled() > 1:
		remedy = "or quote a cell there that holds the delimiter"
	case !hasHeader:
		remedy = "or give --no-header --empty keep if it is a row"
	}
	// The table starts at the first row that is as long as its widest.
	start := head[slices.IndexFunc(head, func(r row) bool { return r.filled() == widest.filled() })]
	return d.input.errorf(first.line, "this looks like a title above the table, since it fills %d of the %d cells that line %d does: "+
		"give --skip %d to start there, %s", first.filled(), widest.filled(), start.line, start.line-1, remedy)
}
