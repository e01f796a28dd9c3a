package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// The types of a column, and the choices for empty cells and decimal marks.
const (
	typeAuto   = "auto"
	typeSymbol = "symbol"
	typeString = "string"
	typeNumber = "number"

	emptySkip = "skip"
	emptyKeep = "keep"

	decimalPoint = "point"
	decimalComma = "comma"
)

// Numbers as people write them, with separators between the thousands.
var (
	withPoint = regexp.MustCompile(`^-?([1-9]\d{0,2}([,' \x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(\.\d+)?$`)
	withComma = regexp.MustCompile(`^-?([1-9]\d{0,2}([.' \x{a0}\x{202f}]\d{3})+|0|[1-9]\d*)(,\d+)?$`)

	fromPoint = strings.NewReplacer(",", "", "'", "", " ", "", "\u00a0", "", "\u202f", "")
	fromComma = strings.NewReplacer(",", ".", ".", "", "'", "", " ", "", "\u00a0", "", "\u202f", "")

	// As spreadsheets write it. Without the sign, 12e345 is more often a hash.
	scientific = regexp.MustCompile(`^-?\d(\.\d+)?[eE][+-]\d+$`)

	localDate = regexp.MustCompile(`^\d{1,2}([/.-]\d{1,2}[/.-]| \pL{3,9}\.? )\d{4}$`)
)

// sample is one cell, kept to show in a message.
type sample struct {
	line int
	text string
}

// tally counts cells of one sort, and keeps the first.
type tally struct {
	count int
	first sample
}

func (t *tally) add(line int, text string) {
	if t.count++; t.count == 1 {
		t.first = sample{line, text}
	}
}

// column is one place of the facts, and what has been seen in it.
type column struct {
	place   int    // in a row
	label   string // as --types would name it
	kind    string
	decimal string
	// declared says that the user asked for numbers, so any spelling of one will do.
	declared bool

	numbers, separated, others tally
	fractions                  map[int]bool // the lengths of the numbers' fractions
	padded                     tally        // numbers such as 1.10
}

// choose finds columns by name, whatever its case, or by number from 1.
func choose(wanted, names []string, width int) ([]int, error) {
	places := make([]int, len(wanted))
	for i, name := range wanted {
		var matches []int
		for place, have := range names {
			if strings.EqualFold(norm.NFC.String(have), norm.NFC.String(name)) {
				matches = append(matches, place)
			}
		}
		number, err := strconv.Atoi(name)
		switch {
		case len(matches) == 1:
			places[i] = matches[0]
		case len(matches) > 1:
			return nil, fmt.Errorf("%d columns are called %q: choose one by its number", len(matches), name)
		case err == nil && number >= 1 && number <= width:
			places[i] = number - 1
		case names == nil:
			return nil, fmt.Errorf("there is no column %q: use a number from 1 to %d, or give --header", name, width)
		default:
			return nil, fmt.Errorf("there is no column %q: the columns are %q", name, names)
		}
	}
	return places, nil
}

// setTypes applies --types: one type for all, one for each in order, or column=type.
func setTypes(columns []*column, types, names []string, width int) error {
	inOrder := !slices.ContainsFunc(types, func(t string) bool { return strings.Contains(t, "=") })
	if inOrder && len(types) == 1 {
		types = slices.Repeat(types, len(columns))
	}
	if inOrder && len(types) > 0 && len(types) != len(columns) {
		return fmt.Errorf("--types gives %d types for %d columns: give one for each, or put PREDICATE: before the list", len(types), len(columns))
	}
	for i, entry := range types {
		name, kind, named := strings.Cut(entry, "=")
		if !named {
			kind = name
		}
		if !slices.Contains([]string{typeAuto, typeSymbol, typeString, typeNumber}, kind) {
			return fmt.Errorf("--types %q is unknown: use symbol, string, number or auto", kind)
		}
		if named {
			places, err := choose([]string{name}, names, width)
			if err != nil {
				return fmt.Errorf("--types: %w", err)
			}
			i = slices.IndexFunc(columns, func(c *column) bool { return c.place == places[0] })
		}
		if i < 0 || i >= len(columns) {
			return fmt.Errorf("--types %q is for a column that is not taken", entry)
		}
		columns[i].kind, columns[i].declared = kind, kind == typeNumber
	}
	return nil
}

// number reads a cell as a number, under the user's decimal mark.
func (c *column) number(cell string) (sentence.Expr, bool) {
	if first := cell[0]; first > '9' {
		return sentence.Expr{}, false
	}
	switch {
	case c.decimal == decimalComma && withComma.MatchString(cell):
		cell = fromComma.Replace(cell)
	case c.decimal == decimalComma && strings.Contains(cell, "."):
		return sentence.Expr{}, false
	case c.decimal == decimalPoint && withPoint.MatchString(cell):
		cell = fromPoint.Replace(cell)
	}
	if number, ok := sentence.Number(cell); ok || !c.declared && !scientific.MatchString(cell) {
		return number, ok
	}
	return sentence.Number(plainDecimal(cell))
}

// plainDecimal respells 007, +1, .5 or 1e3 as a sentence would. Other text is returned as it is.
func plainDecimal(text string) string {
	d, _, err := apd.NewFromString(text)
	if err != nil || d.Exponent > sentence.MaxDigits || d.Exponent < -sentence.MaxDigits {
		return text
	}
	if d.IsZero() {
		return "0"
	}
	return d.Text('f')
}

// observe notes a cell that is not empty.
func (c *column) observe(line int, cell string) {
	if c.kind == typeSymbol || c.kind == typeString {
		return
	}
	if _, ok := c.number(cell); ok {
		c.numbers.add(line, cell)
		if _, fraction, ok := strings.Cut(cell, "."); ok && c.decimal != decimalComma {
			c.fractions[len(fraction)] = true
			if len(fraction) > 1 && strings.HasSuffix(fraction, "0") && !strings.ContainsAny(fraction, "eE") {
				c.padded.add(line, cell)
			}
		}
		return
	}
	if cell[0] <= '9' && (withPoint.MatchString(cell) || withComma.MatchString(cell)) {
		c.separated.add(line, cell)
		return
	}
	c.others.add(line, cell)
}

// settle fixes the column's type once every cell has been observed, and returns a warning if that may surprise.
func (c *column) settle(text Text, firstLine int) (warning string, err error) {
	warn := func(at sample, format string, args ...any) string {
		return Place(text.Name, at.line, 0) + ": " + fmt.Sprintf(format, args...)
	}
	stray := c.others.first
	switch {
	case c.kind == typeSymbol || c.kind == typeString:
		return "", nil
	case c.kind == typeNumber && c.others.count > 0:
		return "", text.errorf(stray.line, "%q in column %s is not a number: mend the cell, or change --types", stray.text, c.label)
	case c.others.count == 0 && c.separated.count > 0:
		return "", text.errorf(c.separated.first.line, "%q in column %s is a number with separators, which can be read in two ways: "+
			"give --decimal point (1,234.5) or --decimal comma (1.234,5), or --types %s=symbol to keep it as text",
			c.separated.first.text, c.label, c.label)
	case c.others.count == 0:
		if c.kind == typeAuto && c.padded.count > 0 && len(c.fractions) > 1 {
			warning = warn(c.padded.first, "column %s is read as numbers, so %s loses its last zero: if these are versions, give --types %s=symbol",
				c.label, c.padded.first.text, c.label)
		}
		c.kind = typeNumber
		return warning, nil
	}
	c.kind = typeSymbol
	switch {
	case c.numbers.count > 0 && c.others.count == 1 && stray.line == firstLine:
		return warn(stray, "column %s is read as symbols because its first cell, %q, is not a number: "+
			"if that row is a header or holds units, give --header or remove it; else give --types %s=symbol", c.label, stray.text, c.label), nil
	case c.numbers.count+c.separated.count >= c.others.count:
		return warn(stray, "column %s is read as symbols because %q is not a number, so its cells will not compare with numbers: "+
			"mend the cell, or give --types %s=symbol", c.label, stray.text, c.label), nil
	case localDate.MatchString(stray.text):
		return warn(stray, "dates such as %q in column %s will not compare in order of time: "+
			"write them as 2024-01-31, or give --types %s=symbol", stray.text, c.label, c.label), nil
	}
	return "", nil
}

// term is the value of a cell in a settled column.
func (c *column) term(cell string) sentence.Expr {
	if c.kind == typeNumber && cell != "" {
		number, _ := c.number(cell)
		return number
	}
	// One spelling of an accent, whichever system saved the file.
	if cell = norm.NFC.String(cell); c.kind == typeString {
		return sentence.String(cell)
	}
	return sentence.Symbol(cell)
}
