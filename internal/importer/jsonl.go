package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// jsonLines reads one object or array a line. The keys of the first object are the columns, in its order.
type jsonLines struct {
	text    Text
	skipped int
	names   []string
	chosen  bool // the user named the columns, so other keys do not matter
}

// field is a key, or nothing in an array, and its value.
type field struct {
	key   string
	value json.RawMessage
}

func readJSONLines(text Text, skip int, columns []string) (grid, error) {
	j := jsonLines{text: text, skipped: skip}
	line := skip
	for content := range strings.Lines(skipLines(text.Content, skip)) {
		if line++; strings.TrimSpace(content) == "" {
			continue
		}
		fields, isObject, err := splitJSON(content)
		if err != nil {
			return grid{}, j.explain(line, content, err)
		}
		if !isObject && len(fields) > 0 && bytes.ContainsAny(fields[0].value[:1], "{[") {
			return grid{}, j.explain(line, "[", nil)
		}
		if isObject {
			j.names, j.chosen = make([]string, len(fields)), columns != nil
			for i, f := range fields {
				j.names[i] = f.key
			}
		}
		break
	}
	g := grid{names: j.names}
	if j.chosen {
		// Only the chosen keys are read, so that the others may hold anything.
		places, err := choose(columns, j.names, len(j.names))
		if err != nil {
			return grid{}, text.errorf(line, "%v", err)
		}
		j.names = make([]string, len(places))
		for i, place := range places {
			j.names[i] = g.names[place]
		}
		g.names = j.names
	}
	g.rows = j.rows
	return g, nil
}

func (j jsonLines) rows(yield func(row, error) bool) {
	line := j.skipped
	for content := range strings.Lines(skipLines(j.text.Content, j.skipped)) {
		if line++; strings.TrimSpace(content) == "" {
			continue
		}
		cells, err := j.cells(line, content)
		if !yield(row{line, cells}, err) || err != nil {
			return
		}
	}
}

func (j jsonLines) cells(line int, content string) ([]string, error) {
	fields, isObject, err := splitJSON(content)
	if err != nil {
		return nil, j.explain(line, content, err)
	}
	if isObject != (j.names != nil) {
		return nil, j.text.errorf(line, "objects and arrays are mixed: write every line as the first is")
	}
	if !isObject {
		cells := make([]string, len(fields))
		for i, f := range fields {
			if cells[i], err = scalar(f.value); err != nil {
				return nil, j.text.errorf(line, "item %d %v", i+1, err)
			}
		}
		return cells, nil
	}
	cells := make([]string, len(j.names))
	for _, f := range fields {
		if !j.chosen && !slices.Contains(j.names, f.key) {
			return nil, j.text.errorf(line, "the key %q is not in the first object: name the keys to take with --columns", f.key)
		}
		for i, name := range j.names {
			if name != f.key {
				continue
			}
			if cells[i] != "" {
				return nil, j.text.errorf(line, "the key %q comes twice: keep one", f.key)
			}
			if cells[i], err = scalar(f.value); err != nil {
				return nil, j.text.errorf(line, "the key %q %v, or leave it out with --columns", f.key, err)
			}
		}
	}
	return cells, nil
}

func (j jsonLines) explain(line int, content string, err error) error {
	switch content = strings.TrimSpace(content); {
	case content == "[":
		return j.text.errorf(line, "this is one JSON array, not one record a line: convert it with jq -c '.[]'")
	case strings.HasPrefix(content, "```"):
		return j.text.errorf(line, "this is a Markdown code fence, not a record: remove it and the closing one")
	case strings.HasPrefix(content, "//") || strings.HasPrefix(content, "#"):
		return j.text.errorf(line, "JSON has no comments: remove this line, or give --skip %d", line)
	}
	return j.text.errorf(line, "this is not one JSON object or array (%v): write one whole record a line, as jq -c does", err)
}

// splitJSON keeps the order of keys, which decoding into a map would lose.
func splitJSON(line string) (fields []field, isObject bool, err error) {
	var whole json.RawMessage
	if err := json.Unmarshal([]byte(line), &whole); err != nil {
		return nil, false, err
	}
	if whole[0] != '{' && whole[0] != '[' {
		return nil, false, errors.New("it is a single value")
	}
	decoder := json.NewDecoder(bytes.NewReader(whole))
	if _, err := decoder.Token(); err != nil {
		return nil, false, err
	}
	for isObject = whole[0] == '{'; decoder.More(); {
		var f field
		if isObject {
			key, err := decoder.Token()
			if err != nil {
				return nil, false, err
			}
			f.key = fmt.Sprint(key)
		}
		if err := decoder.Decode(&f.value); err != nil {
			return nil, false, err
		}
		fields = append(fields, f)
	}
	return fields, isObject, nil
}

// scalar is the text of a JSON value, as a cell of a CSV file would hold it.
func scalar(value json.RawMessage) (string, error) {
	switch value[0] {
	case '{', '[':
		return "", errors.New("holds an object or an array, and terms do not nest: flatten it")
	case '"', 'n':
		var text string
		err := json.Unmarshal(value, &text)
		return strings.TrimSpace(text), err
	}
	return plainDecimal(string(value)), nil
}
