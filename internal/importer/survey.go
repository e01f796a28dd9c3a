package importer

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/internal/cell"
)

var (
	totalLabel = regexp.MustCompile(`(?i)^(((grand|sub) ?)?(totals?|sum|summe|gesamt):?|\(\d+ rows?( affected)?\))$`)
	unitLabel  = regexp.MustCompile(`^(\(.+\)|\[.+\]|[%\p{Sc}]|°[CF]|[kKMGT]i?B|[mk]?g|[mck]?m|m?s|EUR|USD|GBP)$`)
)

// surveyor is one pass over a table, which checks each row and shows its cells to their columns.
type surveyor struct {
	*table
	rows          int
	first         row
	lastTotal     place
	lastIsTotal   bool
	totals        int
	leftOut       tally
	headerIsKnown bool
}

func (t *table) survey(ctx context.Context) error {
	s := surveyor{table: t, headerIsKnown: t.named || t.options.Header}
	err := t.body(func(number int, r *row) error {
		if number%rowsPerLook == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		return s.add(number, r)
	})
	// A row of totals or of units is often also short, or of the wrong type. Its own remedy is the better one.
	if s.lastIsTotal && s.totals == 1 && s.rows > 1 && t.width > 1 {
		return t.errorf(s.lastTotal, "this looks like a row of totals: give --footer 1 to leave it out, or --footer 0 to keep it")
	}
	if s.rows == 1 && err != nil || err == nil {
		if refusal := s.checkFirstRow(err == nil); refusal != nil {
			return refusal
		}
	}
	if err != nil {
		return err
	}
	if t.count = s.rows - s.leftOut.count; s.leftOut.count > 0 {
		t.warnf(s.leftOut.first.place, "left out %d of %d rows for an empty cell, first this one", s.leftOut.count, s.rows)
	}
	if t.until != nil && t.count > 0 && t.until.dates.count == 0 {
		t.warnf(s.first.place, "no row has a time in column %s, so none of these facts expires: check the --until-column, and any filter", t.until.label)
	}
	for _, c := range t.allColumns() {
		if err := c.settle(); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) add(number int, r *row) error {
	if s.rows = number; number == 1 {
		s.first = row{r.place, slices.Clone(r.cells)}
	}
	if s.lastIsTotal = s.options.Footer == nil && s.isDelimited() && isTotal(r); s.lastIsTotal {
		s.totals, s.lastTotal = s.totals+1, r.place
	}
	if err := s.checkAgainstHeader(r); err != nil {
		return err
	}
	if err := s.checkLength(r); err != nil {
		return err
	}
	if gap := s.gap(number, r); gap != nil {
		if s.options.Empty == skip {
			s.leftOut.add(sample{place: r.place})
			return nil
		}
		if err := s.refuseGaps(number, r); err != nil {
			return err
		}
	}
	for _, c := range s.columns {
		if v := s.value(c, number, r); v.origin != absent {
			if err := c.observe(r.place, v); err != nil {
				return err
			}
		}
	}
	if s.until != nil {
		if v := s.value(s.until, number, r); v.origin != absent {
			return s.until.observe(r.place, v)
		}
	}
	return nil
}

func isTotal(r *row) bool {
	label := r.cells[slices.IndexFunc(r.cells, func(v value) bool { return v.origin != absent })].text
	switch label[0] {
	case 't', 'T', 's', 'S', 'g', 'G':
		return len(label) >= len("sum") && strings.IndexByte("oure", label[1]|0x20) >= 0 && totalLabel.MatchString(label)
	}
	return label[0] == '(' && totalLabel.MatchString(label)
}

func (s *surveyor) checkLength(r *row) error {
	switch length := r.used(); {
	case length <= s.width:
		return nil
	case s.filter != "":
		return s.errorf(r.place, "this row has %d items and the first has %d: in a filter, a list inside [ ] makes one long row, "+
			"so spread it first, as in .tags[] as $tag | [.name, $tag]", length, s.width)
	case s.names == nil:
		return s.errorf(r.place, "this row has %d cells and the first has %d: quote a cell that holds the delimiter, "+
			"take some columns with --columns, or fill short rows with --empty keep", length, s.width)
	default:
		return s.errorf(r.place, "this row has %d cells and the header has %d: quote a cell that holds the delimiter, leave out lines above the table with --skip, "+
			"or take columns by number with --skip %d --no-header --columns", length, s.width, s.headerLine)
	}
}

// refuseGaps lets an empty cell pass only if the user keeps them, and the column can hold a symbol.
func (s *surveyor) refuseGaps(number int, r *row) error {
	for _, c := range s.columns {
		if s.value(c, number, r).origin != absent {
			continue
		}
		_, isMember := c.member("")
		fits := !c.declared || c.Type == typeSymbol || c.Type == typeString || isMember
		switch {
		case !fits:
			return s.errorf(r.place, "column %s is empty in this row, and is declared as %s: give --empty skip to leave such rows out", c.label, c.Type)
		case s.options.Empty == keep:
		case s.filter != "":
			return s.errorf(r.place, "column %s is null or missing in a row: give it a value in the filter, as in (.name // \"none\"), "+
				"or give --empty skip to leave such rows out, or --empty keep to read it as the symbol ||", c.label)
		default:
			return s.errorf(r.place, "column %s is empty or missing in this row: give --empty skip to leave such rows out, "+
				"--empty keep to read the cell as the symbol ||, or --columns to take other columns", c.label)
		}
	}
	return nil
}

// checkHeaderShape refuses to drop a first row that looks like data.
func (t *table) checkHeaderShape() error {
	if t.headerLine == 0 || t.named || t.options.Header {
		return nil
	}
	for _, name := range t.names {
		if shape := cell.Shape(name); shape != "" {
			return t.errorf(place{line: t.headerLine}, "the first row has %s, %s, so it may be no header: "+
				"give --no-header if this row is data, or --header if it is not", shape, brief(name))
		}
	}
	return nil
}

func (t *table) isHeaderAgain(r *row) bool {
	return t.headerLine > 0 && slices.EqualFunc(r.cells[:min(len(r.cells), t.width)], t.names[:t.width],
		func(v value, name string) bool { return strings.EqualFold(v.text, name) })
}

func (s *surveyor) checkAgainstHeader(r *row) error {
	if s.headerLine == 0 {
		return nil
	}
	names := s.names[:s.width]
	if s.options.RepeatedHeader != keep && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, r.cells[0].text) }) {
		switch {
		case s.isHeaderAgain(r):
			return s.errorf(r.place, "this row repeats the header: give --repeated-header skip if files were joined, --no-header if both rows are data, "+
				"or --repeated-header keep if only this one is")
		case sameNames(r.texts()[:r.used()], names):
			return s.errorf(r.place, "this row repeats the header in another order: load the files that were joined one by one, "+
				"give --no-header if both rows are data, or give --header --repeated-header keep if only this one is")
		}
	}
	if s.headerIsKnown || s.options.RepeatedHeader == keep {
		return nil
	}
	for i, name := range names {
		if text := r.at(i).text; name != "" && cell.Alike(name, text) {
			return s.errorf(place{line: s.headerLine}, "%s in the first row is like %s in its column, on line %d, so that row may be no header: "+
				"give --no-header if it is data, or --header if it is not", brief(name), brief(text), r.line)
		}
	}
	return nil
}

// checkFirstRow refuses a row of units, and a header in a file that has none by default.
// Unless the survey is whole, it can go only by the row itself.
func (s *surveyor) checkFirstRow(whole bool) error {
	if !s.isDelimited() || s.rows == 0 || s.options.SkipRows != nil || s.options.NoHeader || whole && s.rows == 1 ||
		slices.ContainsFunc(s.first.cells, func(v value) bool { return cell.HasDigit(v.text) }) {
		return nil
	}
	if line := strings.Join(s.first.texts(), ""); s.headerLine > 0 && strings.Trim(line, "-") == "" && len(line) > len(s.first.cells) {
		return s.errorf(s.first.place, "this looks like a line under the header: give --skip-rows 1 to leave it out, or --skip-rows 0 to keep it")
	}
	for _, c := range s.columns {
		if c.place == rowNumberPlace {
			continue
		}
		text, data := s.first.at(c.place).text, c.numbers.count+c.dates.count
		aboveData := whole && c.words.count == 1 && c.words.first.place == s.first.place && data > 0 && c.codes.count == 0
		switch {
		case s.headerLine == 0 && aboveData:
			return s.errorf(s.first.place, "%s stands above a column of numbers or dates, so this row may be a header: "+
				"give --header if it is, or --no-header if it is data", brief(text))
		case s.headerLine > 0 && (aboveData || !whole) && unitLabel.MatchString(text):
			return s.errorf(s.first.place, "this looks like a row of units: give --skip-rows 1 to leave it out, or --skip-rows 0 to keep it")
		}
	}
	return nil
}
