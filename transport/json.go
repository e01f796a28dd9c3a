package transport

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	str2duration "github.com/xhit/go-str2duration/v2"
)

// The limits of a request body. NATS itself stops at 1 MiB unless its max_payload is raised.
const (
	maxBodyBytes = 8 << 20
	maxBodyDepth = 1000
	// maxFields is more than any request has, so a body with more is refused for an unknown one.
	maxFields = 48
)

// Shorthand is a request whose main field may be sent alone, as text that starts with "(" or a comment.
type Shorthand interface{ SetShorthand(text string) error }

// PlainText is a request that may be sent as any text that does not start with "{".
type PlainText interface{ SetPlainText(text string) error }

// Decode reads a request body into a pointer to a request. An empty body is an empty request.
// It refuses unknown and repeated fields, so that a misspelt condition cannot be ignored.
// Every error is an *Error.
func Decode(body []byte, into any) error {
	if err := decode(body, into); err != nil {
		return AsError(err)
	}
	return nil
}

func decode(body []byte, into any) error {
	if len(body) > maxBodyBytes {
		return Errorf(CodeLimit, "the request is %d bytes and the limit is %d: send it in parts", len(body), maxBodyBytes)
	}
	if !utf8.Valid(body) {
		return Errorf(CodeSyntax, "the request is not UTF-8 text: convert it")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	start := bytes.TrimSpace(body)
	if len(start) == 0 {
		return nil
	}
	if start[0] == '{' {
		return decodeObject(body, into)
	}
	if request, ok := into.(PlainText); ok {
		return request.SetPlainText(string(body))
	}
	request, ok := into.(Shorthand)
	switch {
	case !ok:
		return Errorf(CodeSyntax, "the request must be a JSON object")
	case start[0] != '(' && start[0] != ';':
		return Errorf(CodeSyntax, `the request must be a JSON object, or text that starts with "("`)
	}
	return request.SetShorthand(string(body))
}

func decodeObject(body []byte, into any) error {
	if err := checkShape(body, into); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		if rest, ok := withoutStrict(err, body); ok {
			return decodeObject(rest, into)
		}
		return explain(err, body, into)
	}
	if rest := bytes.TrimSpace(body[decoder.InputOffset():]); len(rest) > 0 {
		return Errorf(CodeSyntax, "text follows the JSON object: send one request in a message").at(body, int(decoder.InputOffset()))
	}
	return nil
}

// withoutStrict lets any request be strict. One that has no such field raises no warning, so it asks for nothing.
func withoutStrict(err error, body []byte) ([]byte, bool) {
	var fields map[string]json.RawMessage
	if err.Error() != `json: unknown field "strict"` || json.Unmarshal(body, &fields) != nil || json.Unmarshal(fields["strict"], new(bool)) != nil {
		return nil, false
	}
	delete(fields, "strict")
	rest, err := json.Marshal(fields)
	return rest, err == nil
}

// noTime is what a sender gives who works out the time that is left, and has none. It must not pass for no ttl at all.
var noTime = regexp.MustCompile(`^\s*"[-+]?[0.]*0[0.a-zµ]*"`)

// exacting is a request that tells a field given as "" from one left out.
type exacting interface{ noteEmpty(field string) }

// checkShape finds what encoding/json lets pass: deep nesting, and a request's field given twice or as "".
func checkShape(body []byte, into any) error {
	depth, textStart, textEnd := 0, 0, 0
	fields := make([][]byte, 0, 8)
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			textStart = i + 1
			for i++; i < len(body) && body[i] != '"'; i++ {
				if body[i] == '\\' {
					i++
				}
			}
			textEnd = i
		case '{', '[':
			if depth++; depth > maxBodyDepth {
				return Errorf(CodeLimit, "the request is nested more than %d deep", maxBodyDepth).at(body, i)
			}
		case '}', ']':
			if depth--; depth == 0 {
				return nil
			}
		case ':':
			if depth != 1 || textStart == textEnd {
				continue
			}
			field := body[textStart:textEnd]
			if slices.ContainsFunc(fields, func(earlier []byte) bool { return bytes.EqualFold(earlier, field) }) {
				return Errorf(CodeMalformed, "the field %.64q is given twice: give it once", bytes.ToLower(field)).at(body, textStart)
			}
			if request, ok := into.(exacting); ok && bytes.HasPrefix(bytes.TrimLeft(body[i+1:], " \t\r\n"), []byte(`""`)) {
				request.noteEmpty(strings.ToLower(string(field)))
			}
			if _, isWrite := into.(exacting); isWrite && bytes.EqualFold(field, []byte("ttl")) && noTime.Match(body[i+1:]) {
				return Errorf(CodeMalformed, "the ttl is zero: give a longer time, or leave it out to keep the premises for good").at(body, textStart)
			}
			textStart = textEnd
			if len(fields) < maxFields {
				fields = append(fields, field)
			}
		}
	}
	return nil
}

// explain words an error of encoding/json for someone who knows the wire and not Go.
func explain(err error, body []byte, into any) error {
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return Errorf(CodeSyntax, "the request is not JSON: %v", e).at(body, int(e.Offset)-1)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Errorf(CodeSyntax, "the JSON object is not closed").at(body, len(body))
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Errorf(CodeMalformed, "the field %q wants %s, but has a JSON %.64s", e.Field, describe(e.Type), e.Value)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return Errorf(CodeMalformed, "the field %.64s is unknown: this request takes %s", field, fieldNames(into))
	}
	if e := AsError(err); e.Code != CodeInternal {
		return e
	}
	return Errorf(CodeMalformed, "%w", err)
}

func describe(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		return "an object"
	case t.Implements(reflect.TypeFor[fmt.Stringer]()):
		return "a string"
	case zero.CanUint():
		return "a whole number, 0 or more"
	case zero.CanInt():
		return "a whole number"
	}
	return "a string"
}

func fieldNames(request any) string {
	var names []string
	if t := reflect.TypeOf(request).Elem(); t.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return "no fields"
	}
	return strings.Join(names, ", ")
}

// at places e at a byte of the body.
func (e *Error) at(body []byte, offset int) *Error {
	before := body[:max(0, min(offset, len(body)))]
	e.Line = 1 + bytes.Count(before, []byte("\n"))
	e.Column = 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return e
}

// Marshal writes a body. It leaves <, > and & as they are, since rules are full of them.
func Marshal(v any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(body.Bytes(), []byte("\n")), nil
}

// Duration travels as text, such as "90s", "24h" or "30d".
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText spells d as String does.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a duration that is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := str2duration.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return Errorf(CodeMalformed, `%.64q is not a length of time: write it as "90s", "15m", "24h" or "30d"`, text)
	}
	*d = Duration(parsed)
	return nil
}
