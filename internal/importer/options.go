package importer

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// Options settle how tables are read. The zero value reads clean files.
type Options struct {
	Format    string // csv, tsv or jsonl; empty means by the file's name
	Encoding  string
	Delimiter string
	Header    bool
	NoHeader  bool
	NoQuotes  bool
	Skip      int    // lines above the table
	Footer    *int   // rows below it; nil if the user has not said
	Empty     string // what to do with an empty cell: skip or keep; empty refuses it
	Decimal   string // point or comma, which also allows thousands separators
	// Columns and Types are comma-separated lists, each for all tables or, after "predicate:", for one.
	Columns []string
	Types   []string
}

// AddFlags binds the options to command-line flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Format, "from", "", "`format` of tables: csv, tsv or jsonl (default: by file name)")
	flags.StringVar(&o.Encoding, "encoding", "", "`name` of the files' encoding (default utf-8, or by byte-order mark)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "`character` between cells, or tab")
	flags.BoolVar(&o.Header, "header", false, "tables start with a header row (default for .csv)")
	flags.BoolVar(&o.NoHeader, "no-header", false, "tables have no header row (default for .tsv)")
	flags.BoolVar(&o.NoQuotes, "no-quotes", false, "double quotes in tables are ordinary characters")
	flags.IntVar(&o.Skip, "skip", 0, "`lines` to skip above each table")
	flags.Func("footer", "`rows` to leave out at the end of each table", func(value string) error {
		o.Footer = new(int)
		_, err := fmt.Sscan(value, o.Footer)
		return err
	})
	flags.StringVar(&o.Empty, "empty", "", "`action` for an empty cell: skip its row, or keep it as the symbol ||")
	flags.StringVar(&o.Decimal, "decimal", "", "decimal `mark` of numbers with separators: point (1,234.5) or comma (1.234,5)")
	flags.StringArrayVar(&o.Columns, "columns", nil, "columns to take, in order, by name or number: `[PREDICATE:]host,3`")
	flags.StringArrayVar(&o.Types, "types", nil, "symbol, string, number or auto, in order or by column: `[PREDICATE:]symbol,score=number`")
}

func (o Options) check() error {
	oneOf := func(flag, value string, allowed ...string) error {
		if value == "" || slices.Contains(allowed, value) {
			return nil
		}
		return fmt.Errorf("--%s %q is unknown: use %s", flag, value, strings.Join(allowed, " or "))
	}
	for _, err := range []error{
		oneOf("from", o.Format, formatCSV, formatTSV, formatJSONL),
		oneOf("empty", o.Empty, emptySkip, emptyKeep),
		oneOf("decimal", o.Decimal, decimalPoint, decimalComma),
	} {
		if err != nil {
			return err
		}
	}
	switch {
	case o.Header && o.NoHeader:
		return fmt.Errorf("--header and --no-header contradict each other: give one")
	case o.Skip < 0 || o.Footer != nil && *o.Footer < 0:
		return fmt.Errorf("--skip and --footer cannot be negative")
	case o.Delimiter != "" && (o.delimiter() == 0 || strings.ContainsRune("\"\n\r", o.delimiter())):
		return fmt.Errorf("--delimiter %q is not usable: give one character other than a quote, or tab", o.Delimiter)
	}
	return nil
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

// listFor picks from a repeated flag the list for one of the predicates being loaded.
func listFor(predicate string, all, lists []string) []string {
	var chosen string
	for _, list := range lists {
		if own, ok := strings.CutPrefix(list, predicate+":"); ok {
			chosen = own
			break
		}
		if !slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(list, other+":") }) {
			chosen = list
		}
	}
	if chosen == "" {
		return nil
	}
	items := strings.Split(chosen, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}
