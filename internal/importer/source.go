package importer

import (
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// The formats of tables.
const (
	formatCSV   = "csv"
	formatTSV   = "tsv"
	formatJSONL = "jsonl"
)

var formatByExtension = map[string]string{
	".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
	".jsonl": formatJSONL, ".ndjson": formatJSONL, ".json": formatJSONL,
}

// Source is a file of sentences, or a table that has been checked.
type Source struct {
	Text
	// Predicate is that of a table's facts. It is empty for a file of sentences.
	Predicate string
	// Warnings name what was read as the rules say, but perhaps not as the user meant.
	Warnings []string

	table *table
}

// Open reads sources as users name them: FILE.kb, or predicate=FILE for a table.
func Open(names []string, stdin io.Reader, options Options) ([]*Source, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	sources := make([]*Source, len(names))
	var predicates []string
	stdinTaken := false
	for i, name := range names {
		predicate, path, err := splitName(name)
		if err != nil {
			return nil, err
		}
		if path == Stdin {
			if stdinTaken {
				return nil, fmt.Errorf("%s: standard input can be read only once", name)
			}
			stdinTaken = true
		}
		text, err := ReadText(path, stdin, options.Encoding)
		if err != nil {
			return nil, err
		}
		sources[i] = &Source{Text: text, Predicate: predicate}
		if predicate != "" {
			predicates = append(predicates, predicate)
		}
	}
	for _, source := range sources {
		if source.Predicate == "" {
			continue
		}
		var err error
		if source.table, err = openTable(source, predicates, options); err != nil {
			return nil, err
		}
		source.Warnings = source.table.warnings
	}
	return sources, nil
}

func splitName(name string) (predicate, path string, err error) {
	predicate, path, isTable := strings.Cut(name, "=")
	if _, err := os.Stat(name); err == nil || !isTable {
		if formatByExtension[strings.ToLower(filepath.Ext(name))] != "" {
			return "", "", fmt.Errorf("%s is a table: name the predicate of its facts, as in PREDICATE=%s", name, name)
		}
		return "", name, nil
	}
	if predicate == "" || path == "" {
		return "", "", fmt.Errorf("%q is not a source: write FILE.kb, or PREDICATE=FILE for a table", name)
	}
	return predicate, path, nil
}

// Rows counts the facts of a table.
func (s *Source) Rows() int { return s.table.count - s.table.skipped }

// Sentences yields the source's sentences in order, and stops after an error.
func (s *Source) Sentences() iter.Seq2[sentence.Expr, error] {
	if s.table != nil {
		return s.table.facts
	}
	return s.Text.Sentences()
}

// Sentences reads t as a .kb file. It stops after an error.
func (t Text) Sentences() iter.Seq2[sentence.Expr, error] {
	return func(yield func(sentence.Expr, error) bool) {
		for s, err := range sentence.Read(strings.NewReader(t.Content)) {
			if !yield(s, t.Locate(err)) || err != nil {
				return
			}
		}
	}
}

func formatOf(text Text, options Options) (string, error) {
	if options.Format != "" {
		return options.Format, nil
	}
	if format := formatByExtension[strings.ToLower(filepath.Ext(text.Name))]; format != "" {
		return format, nil
	}
	first, _, _ := strings.Cut(strings.TrimLeft(text.Content, " \n"), "\n")
	switch {
	case strings.HasPrefix(first, "{") || strings.HasPrefix(first, "["):
		return formatJSONL, nil
	case first == "" || strings.Contains(first, "\t"):
		return formatTSV, nil
	case options.Header || options.NoHeader:
		return formatCSV, nil
	}
	return "", text.errorf(0, "its name does not say whether it has a header row: give --from csv (it has) or --from tsv (it has not)")
}
