package importer

import (
	"fmt"
	"path/filepath"
	"strings"
)

// The formats of tables and documents.
const (
	formatCSV   = "csv"
	formatTSV   = "tsv"
	formatJSONL = "jsonl"
	formatJSON  = "json"
	formatYAML  = "yaml"
)

var formatByExtension = map[string]string{
	".csv": formatCSV, ".tsv": formatTSV, ".tab": formatTSV,
	".jsonl": formatJSONL, ".ndjson": formatJSONL, ".json": formatJSON, ".yaml": formatYAML, ".yml": formatYAML,
}

// otherFormats are files that people take for tables, and the way to make one of each.
var otherFormats = map[string]string{
	".xlsx": "save it as CSV", ".xls": "save it as CSV", ".ods": "save it as CSV", ".parquet": "convert it to CSV",
	".gz": "unpack it, as in zcat FILE | tenet load PREDICATE=- --from csv", ".zip": "unpack it, and name the folder",
}

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

func isDocument(format string) bool { return format != formatCSV && format != formatTSV }

// formatOf goes by the user's word, or the file's name, or else by its first line.
func formatOf(in input, options Options, hasFilter bool) (string, error) {
	if options.Format != "" {
		return options.Format, nil
	}
	if format := formatByExtension[extension(in.name)]; format != "" {
		return format, nil
	}
	if remedy := otherFormats[extension(in.name)]; remedy != "" {
		return "", in.errorf(0, "tenet does not read %s files: %s", extension(in.name), remedy)
	}
	from, err := in.text()
	if err != nil {
		return "", err
	}
	defer from.Close()
	from.skipLines(options.Skip)
	start, _ := from.Peek(from.Size()) // An error is met again when it is all read.
	first, _, _ := strings.Cut(strings.TrimLeft(string(start), " \n"), "\n")
	switch {
	case strings.HasPrefix(first, "{") || strings.HasPrefix(first, "[") || first == "" && hasFilter:
		if hasFilter {
			return formatJSON, nil
		}
		return formatJSONL, nil
	case hasFilter || first == "---":
		return formatYAML, nil
	case first == "" || strings.Contains(first, "\t"):
		return formatTSV, nil
	case options.Header || options.NoHeader:
		return formatCSV, nil
	}
	return "", in.errorf(0, "its name does not give its format: give --from csv (it has a header row), --from tsv (it has none) or --from yaml")
}

func noFilterFor(name string) error {
	return fmt.Errorf("%s is a table, and a filter reads only JSON and YAML: choose its columns with --columns or set/table", name)
}
