package transport_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/invopop/jsonschema"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	wire "github.com/tenet-kb/tenet/transport"
)

var update = flag.Bool("update", false, "write the wire's schema again")

const schemaPath = "../docs/wire.schema.json"

type EmptyReply struct{}

// bodies gives the request and the reply, or the event, of each subject, less the prefix.
var bodies = map[string]struct{ request, reply any }{
	"shard.*.assert":         {nil, wire.WriteReply{}},
	"shard.*.retract":        {nil, wire.WriteReply{}},
	"shard.*.write":          {wire.WriteRequest{}, wire.WriteReply{}},
	"shard.*.facts.*":        {wire.WriteRequest{}, wire.WriteReply{}},
	"shard.*.preview":        {wire.WriteRequest{}, wire.WriteReply{}},
	"shard.*.query":          {wire.QueryRequest{}, wire.QueryReply{}},
	"shard.*.why":            {wire.WhyRequest{}, wire.WhyReply{}},
	"shard.*.clashes":        {wire.ClashesRequest{}, wire.ClashesReply{}},
	"shard.*.resolve":        {wire.ResolveRequest{}, wire.ResolveReply{}},
	"shard.*.premises":       {wire.PremisesRequest{}, wire.PremisesReply{}},
	"shard.*.profile":        {wire.ProfileRequest{}, wire.ProfileReply{}},
	"shard.*.status":         {nil, wire.StatusReply{}},
	"shard.*.watch":          {wire.WatchRequest{}, wire.WatchReply{}},
	"shard.*.prepare":        {wire.PrepareRequest{}, wire.PrepareReply{}},
	"shard.*.admin.backup":   {wire.BackupRequest{}, wire.BackupReply{}},
	"shard.*.admin.restore":  {wire.RestoreRequest{}, wire.WriteReply{}},
	"shard.*.admin.remove":   {wire.ReplicaRequest{}, wire.AdminReply{}},
	"shard.*.admin.transfer": {wire.ReplicaRequest{}, wire.AdminReply{}},
	"shard.*.admin.snapshot": {nil, wire.AdminReply{}},
	"shard.*.admin.unwatch":  {wire.WatchRequest{}, EmptyReply{}},
	"handle.create":          {wire.HandleCreateRequest{}, wire.HandleCreateReply{}},
	"handle.query":           {wire.ComposedQueryRequest{}, wire.ComposedQueryReply{}},
	"handle.why":             {wire.ComposedWhyRequest{}, wire.ComposedWhyReply{}},
	"handle.clashes":         {wire.ComposedClashesRequest{}, wire.ComposedClashesReply{}},
	"handle.resolve":         {wire.ComposedResolveRequest{}, wire.ComposedResolveReply{}},
	"handle.renew":           {wire.HandleRequest{}, wire.HandleReply{}},
	"handle.release":         {wire.HandleRequest{}, wire.HandleReply{}},
	"view.*.create":          {wire.ViewCreateRequest{}, wire.ViewCreateReply{}},
	"view.*.delete":          {nil, wire.ViewDeleteReply{}},
	"view.*.status":          {nil, wire.ViewStatusReply{}},
	"view.*.query":           {wire.ComposedQueryRequest{}, wire.ComposedQueryReply{}},
	"view.*.why":             {wire.ComposedWhyRequest{}, wire.ComposedWhyReply{}},
	"view.*.clashes":         {wire.ComposedClashesRequest{}, wire.ComposedClashesReply{}},
	"view.*.resolve":         {wire.ComposedResolveRequest{}, wire.ComposedResolveReply{}},
	"view.*.preview":         {wire.ViewPreviewRequest{}, wire.ViewPreviewReply{}},
	"views.list":             {nil, wire.ViewListReply{}},
	"ingest.*":               {wire.WriteRequest{}, nil},
	"refused.*":              {nil, wire.RefusedIngest{}},
	"feed.shard.*.*":         {nil, wire.FeedEvent{}},
	"feed.view.*":            {nil, wire.FeedEvent{}},
}

// spelled are the types that have a JSON spelling of their own.
var spelled = map[reflect.Type]string{
	reflect.TypeFor[sentence.Expr](): `{"$ref": "#/$defs/Sentence"}`,
	reflect.TypeFor[engine.Class]():  `{"enum": ["default", "monotonic"]}`,
	reflect.TypeFor[wire.Duration](): `{"type": "string", "examples": ["90s", "24h"]}`,
	reflect.TypeFor[wire.Position](): `{"anyOf": [{"type": "integer"}, {"type": "object", "additionalProperties": {"type": "integer"}}]}`,
	reflect.TypeFor[wire.ViewLeaf](): `{"anyOf": [{"type": "string"}, {"type": "object", "required": ["shard"],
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

func wireSchema() *jsonschema.Schema {
	reflector := jsonschema.Reflector{Mapper: func(t reflect.Type) *jsonschema.Schema {
		if text, ok := spelled[t]; ok {
			return mustRead[*jsonschema.Schema](text)
		}
		return nil
	}}
	definitions := mustRead[jsonschema.Definitions](sentenceDefinitions)
	define := func(body any) string {
		if body == nil {
			return ""
		}
		schema := reflector.Reflect(body)
		maps.Copy(definitions, schema.Definitions)
		return schema.Ref
	}
	type references struct {
		Request string `json:"request,omitempty"`
		Reply   string `json:"reply,omitempty"`
	}
	subjects := map[string]references{}
	for subject, body := range bodies {
		subjects[subject] = references{define(body.request), define(body.reply)}
	}
	define(wire.ErrorReply{})
	define(wire.BeliefChanges{})
	// The reflector does not see that an embedded pointer is optional.
	definitions["WriteReply"].Required = slices.DeleteFunc(definitions["WriteReply"].Required, func(field string) bool {
		return slices.Contains(definitions["BeliefChanges"].Required, field)
	})
	delete(definitions, "BeliefChanges")
	return &jsonschema.Schema{
		Version:     jsonschema.Version,
		Title:       "tenet's wire",
		Description: "x-subjects names the bodies of each subject. Any reply may be an ErrorReply instead.",
		Definitions: definitions,
		Extras:      map[string]any{"x-subjects": subjects},
	}
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(wireSchema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("run `go test ./transport -update` (-want +got):\n%s", diff)
	}
}
