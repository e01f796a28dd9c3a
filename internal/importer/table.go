package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

var totalLabel = regexp.MustCompile(`(?i)^((grand|sub) ?)?(totals?|sum|summe|gesamt):?$`)

// table makes one fact of each row of a grid. Types depend on whole columns, so the rows are read more than once.
type table struct {
	grid
	text      Text
	options   Options
	predicate sentence.Expr
	columns   []*column
	width     int // cells in a row, less the empty ones at the end
	count     int // rows above the footer
	skipped   int // those of them left out for an empty cell
	warnings  []string
}

func openTable(source *Source, predicates []string, options Options) (*table, error) {
	t := &table{text: source.Text, options: options, predicate: sentence.Symbol(source.Predicate)}
	wanted := listFor(source.Predicate, predicates, options.Columns)
	format, err := formatOf(t.text, options)
	if err != nil {
		return nil, err
	}
	if format == formatJSONL {
		t.grid, err = readJSONLines(t.text, options.Skip, wanted)
		if len(t.names) > 1 && wanted == nil {
			t.warnings = append(t.warnings, fmt.Sprintf("%s: JSON gives keys no order, so they are taken as the first object has them: "+
				"fix the order with --columns %s", t.text.Name, strings.Join(t.names, ",")))
		}
		if t.names != nil {
			wanted = nil // They have been chosen already.
		}
	} else {
		t.grid, err = readDelimited(t.text, format, options)
	}
	if err != nil {
		return nil, err
	}
	if err := t.measure(); err != nil {
		return nil, err
	}
	if t.count == 0 {
		t.warnings = append(t.warnings, t.text.Name+": the table has no rows")
		return t, nil
	}
	if err := t.pickColumns(wanted, listFor(source.Predicate, predicates, options.Types)); err != nil {
		return nil, t.text.errorf(t.headerLine, "%v", err)
	}
	return t, t.survey()
}

// used is the length of a row without the empty cells at its end.
func used(cells []string) int {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

// measure counts the rows, and takes the table's width from its header or else its first row.
func (t *table) measure() error {
	t.width = used(t.names)
	room := len(t.names)
	var last sample
	totals := 0
	for r, err := range t.rows {
		if err != nil {
			return err
		}
		if t.count++; t.count == 1 && t.names == nil {
			room = len(r.cells)
		}
		t.width = max(t.width, min(used(r.cells), room))
		last = sample{line: r.line}
		if i := slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" }); i >= 0 && len(r.cells[i]) <= len("grand totals:") {
			if first := r.cells[i][0] | 0x20; (first == 't' || first == 's' || first == 'g') && totalLabel.MatchString(r.cells[i]) {
				last.text = r.cells[i]
				totals++
			}
		}
	}
	if t.options.Footer != nil {
		t.count = max(0, t.count-*t.options.Footer)
	} else if last.text != "" && totals == 1 && t.count > 1 && t.width > 1 {
		return t.text.errorf(last.line, "the last row, %q, looks like a row of totals: give --footer 1 to leave it out, or --footer 0 to keep it", last.text)
	}
	return nil
}

func (t *table) pickColumns(wanted, types []string) error {
	places, err := choose(wanted, t.names, t.width)
	if err != nil {
		return fmt.Errorf("--columns: %w", err)
	}
	if wanted == nil {
		for place := range t.width {
			places = append(places, place)
		}
	}
	for _, place := range places {
		label := strconv.Itoa(place + 1)
		if place < len(t.names) && t.names[place] != "" && !strings.ContainsAny(t.names[place], " ,=") {
			label = t.names[place]
		}
		t.columns = append(t.columns, &column{
			place: place, label: label, kind: typeAuto, decimal: t.options.Decimal, fractions: map[int]bool{},
		})
	}
	return setTypes(t.columns, types, t.names, t.width)
}

// body yields the rows above the footer, which measure has read without error.
func (t *table) body(yield func(row) bool) {
	left := t.count
	for r := range t.rows {
		if left--; left < 0 || !yield(r) {
			return
		}
	}
}

// gap returns the first column that is empty in r, or nil.
func (t *table) gap(r row) *column {
	for _, c := range t.columns {
		if c.place >= len(r.cells) || r.cells[c.place] == "" {
			return c
		}
	}
	return nil
}

// survey checks every row, and settles the type of each column.
func (t *table) survey() error {
	var skipped tally
	firstLine := 0
	for r := range t.body {
		if firstLine == 0 {
			firstLine = r.line
		}
		if err := t.checkRow(r); err != nil {
			return err
		}
		if t.options.Empty == emptySkip && t.gap(r) != nil {
			skipped.add(r.line, "")
			continue
		}
		for _, c := range t.columns {
			if cell := r.cells[c.place]; cell != "" {
				c.observe(r.line, cell)
			}
		}
	}
	if t.skipped = skipped.count; t.skipped > 0 {
		t.warnings = append(t.warnings, fmt.Sprintf("%s: left out %d of %d rows for an empty cell, first this one",
			Place(t.text.Name, skipped.first.line, 0), skipped.count, t.count))
	}
	for _, c := range t.columns {
		warning, err := c.settle(t.text, firstLine)
		if err != nil {
			return err
		}
		if warning != "" {
			t.warnings = append(t.warnings, warning)
		}
	}
	return t.checkHeader()
}

func (t *table) checkRow(r row) error {
	if cells := max(used(r.cells), min(len(r.cells), t.width)); cells != t.width {
		return t.text.errorf(r.line, "this row has %d cells and the table has %d: quote a cell that holds the delimiter, "+
			"or leave out lines above the table with --skip and below it with --footer", cells, t.width)
	}
	if t.names != nil && t.headerLine > 0 && slices.Equal(r.cells, t.names) {
		return t.text.errorf(r.line, "this row repeats the header: remove it, or give --no-header if both are data")
	}
	if t.options.Empty == "" {
		if c := t.gap(r); c != nil {
			return t.text.errorf(r.line, "column %s is empty in this row: give --empty skip to leave such rows out, "+
				"--empty keep to read the cell as the symbol ||, or --columns to take other columns", c.label)
		}
	}
	return nil
}

// checkHeader refuses to drop a first row that looks like the data below it.
func (t *table) checkHeader() error {
	if t.headerLine == 0 || t.options.Header {
		return nil
	}
	for _, c := range t.columns {
		if c.kind != typeNumber || c.place >= len(t.names) || t.names[c.place] == "" {
			continue
		}
		if _, ok := c.number(t.names[c.place]); ok {
			return t.text.errorf(t.headerLine, "the header has the number %s above a column of numbers: "+
				"give --no-header if this row is data, or --header if it is not", t.names[c.place])
		}
	}
	return nil
}

func (t *table) facts(yield func(sentence.Expr, error) bool) {
	for r := range t.body {
		if t.options.Empty == emptySkip && t.gap(r) != nil {
			continue
		}
		items := make([]sentence.Expr, 1+len(t.columns))
		items[0] = t.predicate
		for i, c := range t.columns {
			items[1+i] = c.term(r.cells[c.place])
		}
		if !yield(sentence.List(items...), nil) {
			return
		}
	}
}
