package importer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// rowNumber is the name, and rowNumberPlace the place, of a column that counts the rows.
const (
	rowNumber      = "#"
	rowNumberPlace = -1
)

// Column is the name and the type of one place in a table's facts.
type Column struct {
	// Name is empty in a table that has no header.
	Name string `json:"name"`
	// Type is symbol, string, number, time or oneOf. An undeclared column with both numbers and symbols is mixed.
	Type  string          `json:"type"`
	OneOf []sentence.Expr `json:"one_of,omitempty"`
}

// Known is what has been said of a predicate's columns before its file is read.
type Known struct {
	// Declared is from its set/table, if it has one.
	Declared []Column
	// Headers are those that it was loaded under, newest first, each in the order of its facts.
	Headers [][]string
}

func (k Known) declaredNames() []string {
	var names []string
	for _, c := range k.Declared {
		names = append(names, c.Name)
	}
	return names
}

// isHeader reports whether a row has every declared name, or is a remembered header.
func (k Known) isHeader(cells []string) bool {
	if k.Declared != nil {
		return hasAll(cells, k.declaredNames())
	}
	return k.remembered(cells) != nil
}

// remembered returns the header that has these names, in whatever order, or nil.
func (k Known) remembered(names []string) []string {
	for _, header := range k.Headers {
		if sameNames(header, names) {
			return header
		}
	}
	return nil
}

// fold is the spelling under which names are compared.
func fold(name string) string {
	return cases.Fold().String(norm.NFC.String(strings.Join(strings.Fields(name), " ")))
}

func folded(names []string) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = fold(name)
	}
	return all
}

func sameNames(a, b []string) bool {
	return len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values(folded(a))), slices.Sorted(slices.Values(folded(b))))
}

func hasAll(names, wanted []string) bool {
	have := folded(names)
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(have, fold(name)) })
}

// areDistinct reports whether each column can be told by its name.
func areDistinct(names []string) bool {
	sorted := slices.Sorted(slices.Values(folded(names)))
	return len(names) > 0 && sorted[0] != "" && len(slices.Compact(sorted)) == len(names)
}

// choose finds columns by name, whatever its case, or by number from 1.
func choose(wanted, names []string, width int) ([]int, error) {
	have, places := folded(names), make([]int, len(wanted))
	for i, name := range wanted {
		var matches []int
		for place := range have {
			if name != "" && have[place] == fold(name) {
				matches = append(matches, place)
			}
		}
		if exact := slices.DeleteFunc(slices.Clone(matches), func(place int) bool { return names[place] != name }); len(exact) == 1 {
			matches = exact
		}
		number, err := strconv.Atoi(name)
		switch {
		case len(matches) == 1:
			places[i] = matches[0]
		case len(matches) > 1:
			return nil, fmt.Errorf("%d columns are called %q: choose one by its number, with --columns", len(matches), name)
		case name == rowNumber:
			places[i] = rowNumberPlace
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

// pickColumns decides which cells make a fact, in what order, and of what types.
func (t *table) pickColumns() error {
	wanted, declared := t.options.Columns, t.known.declaredNames()
	if t.options.UntilColumn != nil {
		places, err := choose(t.options.UntilColumn, t.names, t.width)
		if err != nil {
			return fmt.Errorf("--until-column: %w; to name it for another table alone, put PREDICATE: before it", err)
		}
		t.until = t.newColumn(places[0])
		t.until.Type = typeTime
	}
	byDeclaration := declared != nil && t.names != nil && (wanted == nil || sameNames(wanted, declared))
	if byDeclaration {
		wanted = declared
	}
	places, err := choose(wanted, t.names, t.width)
	switch {
	case err != nil && byDeclaration:
		return fmt.Errorf("%s is declared with the columns %q, and %w; give --columns to take others in their place, or --no-header if this row is data",
			t.predicate, declared, err)
	case err != nil:
		return fmt.Errorf("--columns: %w", err)
	}
	for place := 0; wanted == nil && place < t.width; place++ {
		if t.until == nil || place != t.until.place || len(declared) == t.width {
			places = append(places, place)
		}
	}
	for _, place := range places {
		t.columns = append(t.columns, t.newColumn(place))
	}
	t.named = slices.ContainsFunc(wanted, func(name string) bool {
		_, err := strconv.Atoi(name)
		return err != nil && name != rowNumber
	})
	if declared != nil {
		return t.declare()
	}
	if err := t.setTypes(); err != nil {
		return err
	}
	if wanted == nil {
		t.followHeaders()
	}
	return nil
}

func (t *table) newColumn(place int) *column {
	c := &column{place: place, label: strconv.Itoa(place + 1), table: t, knownCodes: map[value]bool{}}
	if c.Type = typeAuto; place == rowNumberPlace {
		c.Name, c.label = rowNumber, rowNumber
	} else if place < len(t.names) {
		c.Name = t.names[place]
	}
	if plainName.MatchString(c.Name) && slices.Index(t.names, c.Name) == place && !slices.Contains(t.names[place+1:], c.Name) {
		c.label = c.Name
	}
	return c
}

func (t *table) declare() error {
	if len(t.columns) != len(t.known.Declared) {
		return fmt.Errorf("%s is declared with the %d columns %q, and this gives %d: take one for each with --columns",
			t.predicate, len(t.known.Declared), t.known.declaredNames(), len(t.columns))
	}
	for i, c := range t.columns {
		c.Column, c.declared = t.known.Declared[i], true
	}
	return nil
}

// setTypes applies --types: one type for all, one for each in order, or column=type.
func (t *table) setTypes() error {
	types := t.options.Types
	inOrder := !slices.ContainsFunc(types, func(t string) bool { return strings.Contains(t, "=") })
	if inOrder && len(types) == 1 {
		types = slices.Repeat(types, len(t.columns))
	}
	if inOrder && len(types) > 0 && len(types) != len(t.columns) {
		return fmt.Errorf("--types gives %d types for %d columns: give one for each, or put PREDICATE: before the list", len(types), len(t.columns))
	}
	for i, entry := range types {
		cut := strings.LastIndexByte(entry, '=')
		kind := entry[cut+1:]
		if !slices.Contains([]string{typeAuto, typeSymbol, typeString, typeNumber, typeTime}, kind) {
			return fmt.Errorf("--types %q is unknown: use symbol, string, number, time or auto", kind)
		}
		if cut >= 0 {
			places, err := choose([]string{entry[:cut]}, t.names, t.width)
			if err != nil {
				return fmt.Errorf("--types: %w; to give types for another table alone, put PREDICATE: before them", err)
			}
			i = slices.IndexFunc(t.columns, func(c *column) bool { return c.place == places[0] })
		}
		if i < 0 || i >= len(t.columns) {
			return errors.New("--types " + strconv.Quote(entry) + " is for a column that is not taken")
		}
		t.columns[i].Type = kind
	}
	return nil
}

// followHeaders puts the columns in the order of an earlier file with the same names.
func (t *table) followHeaders() {
	names := t.header()
	if names == nil {
		return
	}
	if earlier := folded(t.known.remembered(names)); len(earlier) > 0 {
		slices.SortFunc(t.columns, func(a, b *column) int {
			return slices.Index(earlier, fold(a.Name)) - slices.Index(earlier, fold(b.Name))
		})
		t.named = true
		return
	}
	for _, earlier := range t.known.Headers {
		for i, name := range names {
			if was := slices.Index(folded(earlier), fold(name)); was >= 0 && was != i {
				t.warnf(place{line: t.headerLine}, "the columns are taken by position, so %s is number %d, though it was number %d when %s was loaded as %q: "+
					"give --columns to say their order", name, i+1, was+1, t.predicate, earlier)
				return
			}
		}
	}
}

// header is the names of the facts' places, if each has one of its own.
func (t *table) header() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	if t.known.Declared != nil || !areDistinct(names) {
		return nil
	}
	return names
}
