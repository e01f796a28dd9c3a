package catalog

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// spelled are the types that have a JSON spelling of their own.
var spelled = map[reflect.Type]string{
	reflect.TypeFor[sentence.Expr]():      `{"$ref": "#/$defs/Sentence"}`,
	reflect.TypeFor[sentence.Value]():     `{"$ref": "#/$defs/Term"}`,
	reflect.TypeFor[engine.Decision]():    `{"enum": ["yes", "no", "contested", "doubtful"]}`,
	reflect.TypeFor[engine.Class]():       `{"enum": ["default", "monotonic"]}`,
	reflect.TypeFor[transport.Duration](): `{"type": "string", "examples": ["90s", "30d"]}`,
	reflect.TypeFor[transport.Moment]():   `{"anyOf": [{"type": "string"}, {"type": "integer"}], "examples": [7, "2026-03-01", "2h"]}`,
	reflect.TypeFor[transport.SlotSet]():  `{"type": "string", "examples": ["0-1023,2048-3071"]}`,
	reflect.TypeFor[transport.Position](): `{"anyOf": [{"type": "integer"}, {"type": "object", "additionalProperties": {"type": "integer"}}]}`,
	reflect.TypeFor[transport.ViewLeaf](): `{"anyOf": [{"type": "string"}, {"type": "object", "required": ["shard"],
		"properties": {"shard": {"type": "string"}, "context": {"type": "string"}}, "additionalProperties": false}]}`,
}

const sentenceDefinitions = `{
	"Sentence": {"description": "Text, or in a request also an array of terms.",
		"anyOf": [{"type": "string"}, {"type": "array", "items": {"$ref": "#/$defs/Term"}}]},
	"Term": {"description": "A string is one symbol, and is never parsed.", "anyOf": [
		{"type": "string"}, {"type": "number"}, {"type": "array", "items": {"$ref": "#/$defs/Term"}},
		{"type": "object", "minProperties": 1, "maxProperties": 1, "additionalProperties": false, "properties": {
			"text": {"type": "string"}, "var": {"type": "string"}, "vector": {"type": "array", "items": {"$ref": "#/$defs/Term"}}}}]}
}`

func mustRead[T any](text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

// Definitions are the JSON Schemas of bodies, by the name of their type.
type Definitions jsonschema.Definitions

// NewDefinitions starts with the sentence and the error, which every subject has.
func NewDefinitions() Definitions {
	d := mustRead[Definitions](sentenceDefinitions)
	d.Define(reflect.TypeFor[transport.ErrorReply]())
	return d
}

// Define adds a type and those that it holds, and returns the reference to it. For nil that is empty.
func (d Definitions) Define(body reflect.Type) string {
	if body == nil {
		return ""
	}
	var structs []reflect.Type
	reflector := jsonschema.Reflector{Mapper: func(t reflect.Type) *jsonschema.Schema {
		if text, ok := spelled[t]; ok {
			return mustRead[*jsonschema.Schema](text)
		}
		if t.Kind() == reflect.Struct {
			structs = append(structs, t)
		}
		return nil
	}}
	schema := reflector.ReflectFromType(body)
	for _, t := range structs {
		if definition := schema.Definitions[t.Name()]; definition != nil {
			definition.Required = slices.DeleteFunc(definition.Required, func(name string) bool { return behindPointer(t, name) })
		}
	}
	maps.Copy(d, schema.Definitions)
	return schema.Ref
}

// behindPointer reports whether a field is in an embedded pointer, which the reflector does not see is optional.
func behindPointer(t reflect.Type, name string) bool {
	field, ok := Fields(t)[name]
	for depth := 1; ok && depth < len(field.Index); depth++ {
		if t.FieldByIndex(field.Index[:depth]).Type.Kind() == reflect.Pointer {
			return true
		}
	}
	return false
}

// Fields are those of a body, by their names in JSON. A nil type has none.
func Fields(body reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	if body == nil {
		return fields
	}
	for _, field := range reflect.VisibleFields(body) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}

// Schema describes the body of every subject.
func Schema() *jsonschema.Schema {
	type references struct {
		Request string `json:"request,omitempty"`
		Reply   string `json:"reply,omitempty"`
	}
	definitions, subjects := NewDefinitions(), map[string]references{}
	for _, s := range Subjects {
		tokens := s.Tokens()
		for i, token := range tokens {
			if _, ok := Placeholder(token); ok {
				tokens[i] = "*"
			}
		}
		subjects[strings.Join(tokens, ".")] = references{definitions.Define(s.Request), definitions.Define(s.Reply)}
	}
	return &jsonschema.Schema{
		Version:     jsonschema.Version,
		Title:       "tenet's wire",
		Description: "x-subjects names the bodies of each subject. Any reply may be an ErrorReply instead.",
		Definitions: jsonschema.Definitions(definitions),
		Extras:      map[string]any{"x-subjects": subjects},
	}
}
