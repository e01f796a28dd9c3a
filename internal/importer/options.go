package importer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
)

// The choices for empty cells and repeated headers.
const (
	skip = "skip"
	keep = "keep"
)

var (
	marks  = map[string]cell.Mark{"": cell.NoMark, "point": cell.Point, "comma": cell.Comma}
	orders = map[string]cell.Order{"dmy": cell.DayFirst, "mdy": cell.MonthFirst, "ymd": cell.YearFirst}
)

// Options settle how tables and documents are read. The zero value reads clean files.
type Options struct {
	Format         string // empty means by the file's name
	Encoding       string
	Delimiter      string
	Header         bool
	NoHeader       bool
	RepeatedHeader string // skip or keep; empty refuses it
	Quotes         bool
	NoQuotes       bool
	Skip           int    // lines above the table
	SkipRows       *int   // rows below the header; nil if the user has not said
	Footer         *int   // rows below the table; nil if the user has not said
	Empty          string // what to do with an empty cell: skip or keep; empty refuses it
	Missing        []string
	Decimal        string // point or comma, which also allows thousands separators
	// Each of these is for all tables or, after "predicate:", for one. Columns and Types are comma-separated lists.
	Columns     []string
	Types       []string
	Dates       []string
	UntilColumn []string
	// Filters are jq programs, each after "predicate:".
	Filters []string
	// Root is a folder that do/load may reach, besides that of its own file.
	Root string
}

// AddFlags binds the options to command-line flags. Their present values are the defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	count := func(to **int, name, usage string) {
		flags.Func(name, usage, func(value string) error {
			n, err := strconv.Atoi(value)
			*to = &n
			return err
		})
	}
	flags.StringVar(&o.Format, "from", o.Format, "`format` of tables: csv, tsv, jsonl, json or yaml (default: by file name)")
	flags.StringVar(&o.Encoding, "encoding", o.Encoding, "`name` of the files' encoding (default utf-8, or by byte-order mark)")
	flags.StringVar(&o.Delimiter, "delimiter", o.Delimiter, "`character` between cells, or tab")
	flags.BoolVar(&o.Header, "header", o.Header, "tables start with a header row (default for .csv)")
	flags.BoolVar(&o.NoHeader, "no-header", o.NoHeader, "tables have no header row (default for .tsv)")
	flags.StringVar(&o.RepeatedHeader, "repeated-header", o.RepeatedHeader, "`action` for a row that repeats the header: skip it, or keep it as data")
	flags.BoolVar(&o.Quotes, "quotes", o.Quotes, "a quoted cell may hold lines that look like rows")
	flags.BoolVar(&o.NoQuotes, "no-quotes", o.NoQuotes, "double quotes in tables are ordinary characters")
	flags.IntVar(&o.Skip, "skip", o.Skip, "`lines` to skip above each table")
	count(&o.SkipRows, "skip-rows", "`rows` to leave out below the header of each table")
	count(&o.Footer, "footer", "`rows` to leave out at the end of each table")
	flags.StringVar(&o.Empty, "empty", o.Empty, "`action` for an empty cell: skip its row, or keep it as the symbol ||")
	flags.StringArrayVar(&o.Missing, "missing", o.Missing, "`text` that stands for an empty cell, such as n/a")
	flags.StringVar(&o.Decimal, "decimal", o.Decimal, "decimal `mark` of numbers with separators: point (1,234.5) or comma (1.234,5)")
	flags.StringArrayVar(&o.Dates, "dates", o.Dates, "order of dates such as 01/02/2025: `[PREDICATE:]dmy`, mdy or ymd")
	flags.StringArrayVar(&o.Columns, "columns", o.Columns, "columns to take, in order, by name or number, and # for the row's number: `[PREDICATE:]host,3`")
	flags.StringArrayVar(&o.Types, "types", o.Types, "symbol, string, number, time or auto, in order or by column: `[PREDICATE:]symbol,score=number`")
	flags.StringArrayVar(&o.UntilColumn, "until-column", o.UntilColumn, "column that says when each row's fact expires: `[PREDICATE:]NAME`")
	flags.StringArrayVar(&o.Filters, "jq", o.Filters, "jq filter that makes rows of each document: `PREDICATE:FILTER`")
	flags.StringVar(&o.Root, "root", o.Root, "`folder` that do/load may reach, besides that of its own file")
}

// forTable narrows the options to one of the predicates being loaded.
func (o Options) forTable(predicate string, all []string) (Options, error) {
	for _, values := range []*[]string{&o.Columns, &o.Types, &o.Dates, &o.UntilColumn} {
		*values = listFor(predicate, all, *values)
	}
	return o, o.check()
}

// check is for options that have been narrowed.
func (o Options) check() error {
	oneOf := func(flag, value string, allowed ...string) error {
		if value == "" || slices.Contains(allowed, value) {
			return nil
		}
		return fmt.Errorf("--%s %q is unknown: use %s", flag, value, strings.Join(allowed, " or "))
	}
	if err := errors.Join(
		oneOf("from", o.Format, formatCSV, formatTSV, formatJSONL, formatJSON, formatYAML),
		oneOf("empty", o.Empty, skip, keep),
		oneOf("repeated-header", o.RepeatedHeader, skip, keep),
		oneOf("decimal", o.Decimal, "point", "comma"),
		oneOf("dates", strings.Join(o.Dates, ","), "dmy", "mdy", "ymd"),
	); err != nil {
		return err
	}
	switch {
	case o.Header && o.NoHeader:
		return errors.New("--header and --no-header contradict each other: give one")
	case o.Quotes && o.NoQuotes:
		return errors.New("--quotes and --no-quotes contradict each other: give one")
	case o.Skip < 0 || orZero(o.Footer) < 0 || orZero(o.SkipRows) < 0:
		return errors.New("--skip, --skip-rows and --footer cannot be negative")
	case len(o.UntilColumn) > 1:
		return errors.New("--until-column takes one column of each table")
	case o.Delimiter != "" && (o.delimiter() == 0 || strings.ContainsRune("\"\n\r", o.delimiter())):
		return fmt.Errorf("--delimiter %q is not usable: give one character other than a quote, or tab", o.Delimiter)
	}
	return nil
}

func orZero(n *int) int {
	if n == nil {
		return 0
	}
	return *n
}

// delimiter is the one that the user named, or 0.
func (o Options) delimiter() rune {
	if o.Delimiter == "tab" || o.Delimiter == `\t` {
		return '\t'
	}
	if r, size := utf8.DecodeRuneInString(o.Delimiter); r != utf8.RuneError && size == len(o.Delimiter) {
		return r
	}
	return 0
}

// listFor gathers from a repeated flag the items for one of the predicates being loaded.
// Its own lists overrule those for all.
func listFor(predicate string, all, lists []string) []string {
	var own, shared []string
	for _, list := range lists {
		switch owner, rest := cutPredicate(list, all); {
		case owner == predicate:
			own = append(own, strings.Split(rest, ",")...)
		case owner == "" && list != "":
			shared = append(shared, strings.Split(list, ",")...)
		}
	}
	if own == nil {
		own = shared
	}
	for i := range own {
		own[i] = strings.TrimSpace(own[i])
	}
	return own
}

// cutPredicate takes off the longest "predicate:", since a predicate may hold a colon itself.
func cutPredicate(value string, all []string) (predicate, rest string) {
	rest = value
	value = sentence.Symbol(value).Text()
	for _, candidate := range all {
		if strings.HasPrefix(value, candidate+":") && len(candidate) > len(predicate) {
			predicate = candidate
		}
	}
	if predicate != "" {
		colons := strings.Count(predicate, ":") + 1
		rest = strings.SplitN(rest, ":", colons+1)[colons]
	}
	return predicate, rest
}
