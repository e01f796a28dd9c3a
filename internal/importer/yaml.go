package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"

	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	// maxYAMLBytes is lower than JSON's limit, since the parser's tree takes about 40 times the text.
	maxYAMLBytes = 32 << 20
	// Aliases may make a document this much larger than it is written, or this many times.
	aliasBytes, aliasFactor = 16 << 20, 10
	// nodeBytes is what any value counts for, besides its text.
	nodeBytes = 8
)

var (
	yamlPlace = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// Other spellings, such as 0644, 0x1F and 12e345, are as often names, and stay as they are written.
	yamlDecimal = regexp.MustCompile(`^(-?)(0|[1-9]\d*|)(\.\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+|)$`)
)

// yamlReader reads the documents of one file.
type yamlReader struct {
	input   input
	from    io.Reader
	skipped int

	// The rest is of the present document.
	number int
	// anchored values are shared by their aliases, and not copied. A nil one is still being read.
	anchored   map[*yaml.Node]*yamlValue
	size, most int
}

// yamlValue is a node as jq sees it.
type yamlValue struct {
	content any
	keys    []string // of an object, as written
	size    int      // with aliases written out
}

// each yields the top of every document that is not empty.
func (y *yamlReader) each(yield func(*yaml.Node, int) error) error {
	limited := &meter{from: y.from, most: maxYAMLBytes}
	decoder := yaml.NewDecoder(limited)
	for y.number = 1; ; y.number++ {
		var node yaml.Node
		limited.taken = 0
		switch err := decoder.Decode(&node); {
		case errors.Is(err, io.EOF):
			return nil
		case limited.taken > limited.most:
			return y.refuse(0, sentence.Limit, "it is larger than %s: split it with --- lines, or write it as JSON", humanize.IBytes(maxYAMLBytes))
		case err != nil:
			return y.explain(err)
		case len(node.Content) == 0 || node.Content[0].ShortTag() == "!!null":
			continue
		}
		y.anchored, y.size, y.most = map[*yaml.Node]*yamlValue{}, 0, aliasBytes+aliasFactor*limited.taken
		if err := yield(node.Content[0], limited.taken); err != nil {
			return err
		}
	}
}

func (y *yamlReader) placeOf(node *yaml.Node) place {
	return place{line: y.skipped + node.Line, document: y.number}
}

func (y *yamlReader) documents(yield func(document) error) error {
	return y.each(func(top *yaml.Node, size int) error {
		v, err := y.convert(top)
		if err != nil {
			return err
		}
		return yield(document{v.content, y.placeOf(top), size})
	})
}

// records takes each item of a list for a row, and any other document for one.
func (y *yamlReader) records(yield func(record) error) error {
	return y.each(func(top *yaml.Node, _ int) error {
		nodes := []*yaml.Node{top}
		switch top.Kind { //nolint:exhaustive // The rest is one row.
		case yaml.SequenceNode:
			nodes = top.Content
		case yaml.ScalarNode:
			return y.refuse(top.Line, sentence.Malformed, notARow)
		}
		for _, node := range nodes {
			v, err := y.convert(node)
			if err != nil {
				return err
			}
			r, isRow := recordOf(v.content, v.keys, yamlNumber)
			if !isRow {
				r.cells = []value{valueOf(v.content, yamlNumber)}
			}
			r.place = y.placeOf(node)
			if err := yield(r); err != nil {
				return err
			}
		}
		return nil
	})
}

func (y *yamlReader) convert(node *yaml.Node) (v yamlValue, err error) {
	if node.Kind == yaml.AliasNode {
		return y.follow(node)
	}
	if node.Anchor != "" {
		y.anchored[node] = nil
	}
	before := y.size
	y.size += nodeBytes + len(node.Value)
	switch node.Kind { //nolint:exhaustive // The rest are scalars.
	case yaml.MappingNode:
		v, err = y.mapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			v, err = y.convert(node.Content[i])
			items[i] = v.content
		}
		v = yamlValue{content: items}
	default:
		v.content = scalar(node)
	}
	if v.size = y.size - before; node.Anchor != "" {
		kept := v
		y.anchored[node] = &kept
	}
	return v, err
}

func (y *yamlReader) follow(alias *yaml.Node) (yamlValue, error) {
	v, seen := y.anchored[alias.Alias]
	switch {
	case !seen: // It is in an earlier document, or is a key.
		return y.convert(alias.Alias)
	case v == nil:
		return yamlValue{}, y.refuse(alias.Line, sentence.Malformed, "the alias *%s is inside its own anchor, so it has no end: remove it", alias.Value)
	}
	if y.size += v.size; y.size > y.most {
		return yamlValue{}, y.refuse(alias.Line, sentence.Limit, "its aliases would make it larger than %s: use fewer aliases of aliases", humanize.IBytes(uint64(y.most))) //nolint:gosec // It is positive.
	}
	return *v, nil
}

// mapping lets a mapping's own keys overrule merged ones, and earlier merges later ones.
func (y *yamlReader) mapping(node *yaml.Node) (yamlValue, error) {
	fields, own := make(map[string]any, len(node.Content)/2), make(map[string]bool, len(node.Content)/2)
	var keys []string
	set := func(key string, content any, overrule bool) {
		_, had := fields[key]
		if !had {
			keys = append(keys, key)
		}
		if !had || overrule {
			fields[key] = content
		}
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, values := node.Content[i], node.Content[i+1:i+2]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		merges := key.ShortTag() == "!!merge"
		switch {
		case key.Kind != yaml.ScalarNode:
			return yamlValue{}, y.refuse(key.Line, sentence.Malformed, "this key is a list or a mapping: if it is a template's {{ }}, render the template first")
		case merges && values[0].Kind == yaml.SequenceNode:
			values = values[0].Content
		case !merges && own[key.Value]:
			return yamlValue{}, y.refuse(key.Line, sentence.Malformed, "the key %q comes twice in one mapping: keep one, or put --- between two documents", key.Value)
		}
		y.size += len(key.Value)
		for _, held := range values {
			v, err := y.convert(held)
			if err != nil {
				return v, err
			}
			if !merges {
				own[key.Value] = true
				set(key.Value, v.content, true)
				continue
			}
			merged, ok := v.content.(map[string]any)
			if !ok {
				return v, y.refuse(key.Line, sentence.Malformed, "<< merges only mappings: give it one, or a list of them")
			}
			for _, name := range v.keys {
				set(name, merged[name], false)
			}
		}
	}
	return yamlValue{content: fields, keys: keys}, nil
}

// scalar keeps the spelling of a number, and leaves a time as text.
func scalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		if truth, err := strconv.ParseBool(node.Value); err == nil {
			return truth
		}
	case "!!int", "!!float":
		if m := yamlDecimal.FindStringSubmatch(node.Value); m != nil && m[2] != "" {
			return json.Number(node.Value)
		} else if m != nil && strings.HasPrefix(m[3], ".") {
			return json.Number(m[1] + "0" + m[3])
		}
	}
	return node.Value
}

func (y *yamlReader) refuse(line int, code sentence.Code, format string, args ...any) *Error {
	if line > 0 {
		line += y.skipped
	}
	return y.input.refuse(line, 0, code, fmt.Sprintf("document %d: ", y.number)+fmt.Sprintf(format, args...))
}

func (y *yamlReader) explain(err error) error {
	// The parser keeps only the words of a reader's error.
	if _, failed := y.from.Read(make([]byte, 1)); strings.Contains(err.Error(), "input error") && failed != nil {
		return failed
	}
	match := yamlPlace.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	line, _ := strconv.Atoi(match[1]) // The first line is not named.
	refusal := y.refuse(line, sentence.Syntax, "this is not YAML: %s", err.Error()[len(match[0]):])
	if strings.HasPrefix(y.input.line(y.skipped+1), "```") {
		refusal.Message = fenceMessage
	} else if strings.Contains(refusal.Message, "cannot start any token") {
		refusal.Message += ": indent with spaces and not tabs, and quote text that starts with @, ` or %"
	}
	return refusal
}
