package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/itchyny/gojq"

	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	notARow      = "this is a single value, and a row is an object or an array: make rows of it with --jq, or name the file's format with --from"
	fenceMessage = "this is a Markdown code fence, not data: remove it and the closing one"
)

// document is one value of a JSON or YAML file.
type document struct {
	content any
	place
	size int // in bytes, as written
}

// documentReader reads one file, as documents for filters or as the rows of a flat table.
type documentReader interface {
	documents(yield func(document) error) error
	records(yield func(record) error) error
}

// documentSet is the files of one path, and the tables that are made of them. Each file is parsed once for all the filters.
type documentSet struct {
	inputs   []input
	formats  []string
	skip     int
	inMemory bool
	tables   []*table
	// progress hears of each file that is done.
	progress func(done, total int)
}

// collect gives each table its grid.
func (s documentSet) collect(ctx context.Context) error {
	collectors, filters := make([]*collector, len(s.tables)), make([]*filter, len(s.tables))
	for i, t := range s.tables {
		t.inputs = s.inputs
		if collectors[i] = newCollector(t, s.inMemory); t.filter == "" {
			continue
		}
		var err error
		if filters[i], err = compileFilter(t.filter); err != nil {
			return &Error{Name: s.inputs[0].name, Code: sentence.Syntax, Message: err.Error()}
		}
	}
	var empty []int
	err := watch(ctx, func(w *watchdog) error {
		for file := range s.inputs {
			if w.stopped.Load() {
				return context.Canceled
			}
			found, err := s.read(w, file, collectors, filters)
			if err != nil {
				return err
			}
			if !found && s.formats[file] == formatJSON {
				empty = append(empty, file)
			}
			if s.progress != nil {
				s.progress(file+1, len(s.inputs))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, t := range s.tables {
		t.grid = collectors[i].finish()
	}
	if len(empty) > 0 && filters[0] != nil {
		return s.inputs[empty[0]].errorf(0, "the file is empty, as a failed export leaves one: export it again, or remove it")
	}
	return nil
}

// read runs a set's filters on a file, or reads it as a flat table: a set has one such table, or only filters.
// It reports whether the file held anything.
func (s documentSet) read(w *watchdog, file int, collectors []*collector, filters []*filter) (found bool, err error) {
	in := s.inputs[file]
	from, err := in.text()
	if err != nil {
		return false, err
	}
	defer from.Close()
	from.skipLines(s.skip)
	var reader documentReader = &yamlReader{input: in, from: from, skipped: s.skip}
	numbers := yamlNumber
	if s.formats[file] != formatYAML {
		reader, numbers = newJSONReader(in, from, s.skip, s.formats[file] == formatJSONL), jsonNumber
	}
	if filters[0] == nil {
		return true, reader.records(func(r record) error {
			if r.file = file; w.stopped.Load() {
				return context.Canceled
			}
			return collectors[0].add(r)
		})
	}
	err = reader.documents(func(d document) error {
		found, d.file = true, file
		for i, f := range filters {
			f.file = in.name
			if err := collectors[i].addOutputs(w, f, d, numbers); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func (c *collector) addOutputs(w *watchdog, f *filter, d document, numbers origin) error {
	// The watchdog calls this from its own goroutine, so it reads nothing that adding rows changes.
	placed := grid{inputs: c.inputs, filter: c.filter}
	refuse := func(err error) error {
		if _, located := errors.AsType[*Error](err); located {
			return err
		}
		if _, ok := errors.AsType[runaway](err); ok {
			return placed.refuse(d.place, sentence.Limit, "%v", err)
		}
		return placed.errorf(d.place, "%s%s", shortened(err.Error()), jqHint(err))
	}
	most := int64(filterOutput + outputPerByte*d.size)
	end := c.spool.size() + most
	return w.run(f, d, refuse, func(output any) error {
		r, isRow := recordOf(output, nil, numbers)
		switch {
		case !isRow:
			return fmt.Errorf("it gives %s, which is no row: put each row in an array, as in [.name]", gojq.Preview(output))
		case r.isObject && !c.hasNames:
			return errors.New("it gives an object, whose keys have no order: give an array, as in [.name, .version], or declare the columns with set/table")
		case len(r.cells) == 0 && !r.isObject:
			return errors.New("it gives an empty array, which is no row: to leave a row out, use select( )")
		case c.spool.size() > end:
			return runaway{humanize.IBytes(uint64(most)) + " for its rows"} //nolint:gosec // It is positive.
		}
		r.place = d.place
		return c.add(r)
	})
}

func jqHint(err error) string {
	if text := err.Error(); text == "cannot iterate over: null" {
		return "; if only some documents have that key, write []? for [], or choose the documents with select( )"
	}
	return ""
}

// shortened cuts a message that may quote a whole document.
func shortened(message string) string {
	const most = 300
	if runes := []rune(message); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return message
}
