package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxJSONBytes is the largest document that a filter is given, and the largest row.
const maxJSONBytes = 256 << 20

// jsonReader reads any number of JSON values, one after another.
type jsonReader struct {
	input   input
	decoder *jsontext.Decoder
	meter   *meter
	lines   *lineCounter
	// arraysAreRows says that ["a", 1] is one row, even if it is the only value.
	arraysAreRows bool
}

func newJSONReader(in input, from io.Reader, skipped int, arraysAreRows bool) *jsonReader {
	lines := &lineCounter{from: from, line: skipped + 1}
	limited := &meter{from: lines, most: maxJSONBytes}
	return &jsonReader{input: in, decoder: jsontext.NewDecoder(limited), meter: limited, lines: lines, arraysAreRows: arraysAreRows}
}

// lineCounter tells the line of an offset. It is asked in rising order, so it keeps only the line ends ahead.
type lineCounter struct {
	from  io.Reader
	read  int64
	ahead []int64
	line  int
}

func (c *lineCounter) Read(b []byte) (int, error) {
	n, err := c.from.Read(b)
	for at := 0; ; at++ {
		next := bytes.IndexByte(b[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		c.ahead = append(c.ahead, c.read+int64(at))
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	for len(c.ahead) > 0 && c.ahead[0] < offset {
		c.ahead, c.line = c.ahead[1:], c.line+1
	}
	return c.line
}

// start reads the first token of a value, and returns its line.
func (j *jsonReader) start() (jsontext.Token, int, error) {
	j.meter.taken = 0
	token, err := j.decoder.ReadToken()
	return token, j.lines.lineAt(j.decoder.InputOffset()), err
}

func (j *jsonReader) documents(yield func(document) error) error {
	for number := 1; ; number++ {
		began := j.decoder.InputOffset()
		token, line, err := j.start()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a document cut short
			return nil
		}
		var content any
		if err == nil {
			content, err = j.whole(token)
		}
		if err != nil {
			return j.explain(err)
		}
		if err := yield(document{content, place{line: line, document: number}, int(j.decoder.InputOffset() - began)}); err != nil {
			return err
		}
	}
}

// whole reads the rest of the value that starts with token. Numbers keep their spelling.
func (j *jsonReader) whole(token jsontext.Token) (any, error) {
	next := func() (any, error) {
		token, err := j.decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		return j.whole(token)
	}
	switch token.Kind() {
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	case '[':
		items := []any{}
		for j.decoder.PeekKind() != ']' {
			item, err := next()
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err := j.decoder.ReadToken()
		return items, err
	case '{':
		fields := map[string]any{}
		for {
			key, err := j.decoder.ReadToken()
			if err != nil || key.Kind() == '}' {
				return fields, err
			}
			name := key.String()
			if fields[name], err = next(); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

// records streams the rows of a flat table, so that one long array is never held.
func (j *jsonReader) records(yield func(record) error) error {
	for first := true; ; first = false {
		token, line, err := j.start()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a document cut short
			return nil
		}
		if err != nil {
			return j.explain(err)
		}
		kind := token.Kind()
		if next := j.decoder.PeekKind(); kind == '[' && (next == '{' || next == '[' || next == ']') {
			if err := j.elements(yield); err != nil {
				return err
			}
			continue
		}
		r, err := j.record(kind, line)
		if err != nil {
			return err
		}
		if kind == '[' && first && !j.arraysAreRows && j.decoder.PeekKind() == 0 {
			err = r.asColumn(yield)
		} else {
			err = yield(r)
		}
		if err != nil {
			return err
		}
	}
}

func (j *jsonReader) elements(yield func(record) error) error {
	for {
		token, line, err := j.start()
		if err != nil || token.Kind() == ']' {
			return j.explain(err)
		}
		r, err := j.record(token.Kind(), line)
		if err == nil {
			err = yield(r)
		}
		if err != nil {
			return err
		}
	}
}

// record reads the rest of an object or an array.
func (j *jsonReader) record(kind jsontext.Kind, line int) (record, error) {
	r := record{place: place{line: line}, isObject: kind == '{'}
	if kind != '{' && kind != '[' {
		return r, j.input.errorf(line, notARow)
	}
	for depth := j.decoder.StackDepth(); ; {
		token, err := j.decoder.ReadToken()
		if err == nil && j.decoder.StackDepth() < depth {
			return r, nil
		}
		if err == nil && r.isObject {
			r.keys = append(r.keys, token.String())
			token, err = j.decoder.ReadToken()
		}
		var content any
		if err == nil {
			content, err = j.whole(token)
		}
		if err != nil {
			return r, j.explain(err)
		}
		r.cells = append(r.cells, valueOf(content, jsonNumber))
	}
}

func (j *jsonReader) explain(err error) error {
	if errors.Is(err, errTooLong) {
		return j.input.refuse(j.lines.line, 0, sentence.Limit, fmt.Sprintf("this document is larger than %s: split it, as in one value a line", humanize.IBytes(maxJSONBytes)))
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	line := j.lines.lineAt(broken.ByteOffset)
	refusal := j.input.refuse(line, 0, sentence.Syntax, fmt.Sprintf("this is not JSON: %v", broken.Err))
	switch text := strings.TrimSpace(refusal.Excerpt); {
	case errors.Is(err, jsontext.ErrDuplicateName):
		refusal.Message = fmt.Sprintf("the key %q comes twice in one object: keep one", broken.JSONPointer.LastToken())
	case errors.Is(err, io.ErrUnexpectedEOF):
		refusal.Message = "the JSON ends in the middle of a value, so the file may have been cut short: export it again"
	case strings.HasPrefix(text, "```"):
		refusal.Message = fenceMessage
	case strings.HasPrefix(text, "//") || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "/*"):
		refusal.Message = "JSON has no comments: remove this line, or at the top of a file leave it out with --skip"
	case strings.Contains(refusal.Message, "','"):
		refusal.Message += ": JSON has a comma between items, and none after the last; --from yaml allows that one"
	}
	return refusal
}
