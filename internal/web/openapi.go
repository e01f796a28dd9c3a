package web

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/invopop/jsonschema"

	"github.com/tenet-kb/tenet/internal/catalog"
)

// The parts of an OpenAPI 3.1 document that the API needs.
type (
	document struct {
		OpenAPI    string                          `json:"openapi"`
		Info       map[string]string               `json:"info"`
		Security   []map[string][]string           `json:"security"`
		Paths      map[string]map[string]operation `json:"paths"`
		Components components                      `json:"components"`
	}
	components struct {
		Schemas         catalog.Definitions          `json:"schemas"`
		SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
	}
	operation struct {
		ID          string          `json:"operationId"`
		Summary     string          `json:"summary"`
		Tags        []string        `json:"tags"`
		Parameters  []parameter     `json:"parameters,omitempty"`
		RequestBody *body           `json:"requestBody,omitempty"`
		Responses   map[string]body `json:"responses"`
	}
	parameter struct {
		Name        string             `json:"name"`
		In          string             `json:"in"`
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Style       string             `json:"style,omitempty"`
		Schema      *jsonschema.Schema `json:"schema"`
	}
	body struct {
		Description string           `json:"description"`
		Content     map[string]media `json:"content"`
	}
	media struct {
		Schema *jsonschema.Schema `json:"schema"`
	}
)

const mediaEvents = "text/event-stream"

func ofType(name string) *jsonschema.Schema { return &jsonschema.Schema{Type: name} }

func inQuery(name, kind, description string) parameter {
	return parameter{Name: name, In: "query", Description: description, Schema: ofType(kind)}
}

func openAPI(routes []route) http.Handler {
	encoded := sync.OnceValues(func() ([]byte, error) {
		text, err := json.Marshal(describe(routes))
		return bytes.ReplaceAll(text, []byte(`"#/$defs/`), []byte(`"#/components/schemas/`)), err
	})
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, err := encoded()
		if err != nil {
			refuse(w, err)
			return
		}
		_ = newResponse(w).sendJSON(slices.Clip(text)) // There is nobody left to tell.
	})
}

func describe(routes []route) document {
	d := document{
		OpenAPI:  "3.1.0",
		Info:     map[string]string{"title": "tenet", "version": "1", "description": "Each route is a NATS subject, and NATS's permissions decide who may use it."},
		Security: []map[string][]string{{"basic": {}}, {"bearer": {}}, {}},
		Paths:    map[string]map[string]operation{},
		Components: components{Schemas: catalog.NewDefinitions(), SecuritySchemes: map[string]map[string]string{
			"basic":  {"type": "http", "scheme": "basic", "description": "A NATS user and password"},
			"bearer": {"type": "http", "scheme": "bearer", "description": "A NATS token"},
		}},
	}
	for _, r := range routes {
		if d.Paths[r.path()] == nil {
			d.Paths[r.path()] = map[string]operation{}
		}
		d.Paths[r.path()][strings.ToLower(r.method)] = r.describe(d.Components.Schemas)
	}
	return d
}

func (r route) describe(schemas catalog.Definitions) operation {
	o := operation{ID: strings.ToLower(r.method), Summary: r.Summary, Tags: r.Tokens()[:1]}
	for _, token := range r.Tokens() {
		name, isName := catalog.Placeholder(token)
		if isName {
			o.Parameters = append(o.Parameters, parameter{Name: name, In: "path", Required: true, Schema: ofType("string")})
		}
		if !strings.HasSuffix(o.ID, "_"+name) {
			o.ID += "_" + name
		}
	}
	request := schemas.Define(r.Request)
	switch {
	case r.consumes != "":
		o.RequestBody = &body{"The file", map[string]media{r.consumes: {ofType("string")}}}
		fallthrough
	case r.method == http.MethodGet && request != "":
		o.Parameters = append(o.Parameters, fieldParameters(r, schemas[path.Base(request)])...)
	case request != "":
		o.RequestBody = &body{"The request", map[string]media{mediaJSON: {&jsonschema.Schema{Ref: request}}}}
	case strings.HasSuffix(r.Pattern, ".assert"), strings.HasSuffix(r.Pattern, ".retract"):
		o.RequestBody = &body{"Sentences", map[string]media{"text/plain": {ofType("string")}}}
	}
	o.Parameters = append(o.Parameters, r.extras...)

	reply := &jsonschema.Schema{Ref: schemas.Define(r.Reply)}
	replies := map[string]media{mediaJSON: {reply}}
	switch {
	case r.streams:
		replies = map[string]media{mediaEvents: {&jsonschema.Schema{Type: "string", Description: "The data of each event is a " + path.Base(reply.Ref)}}}
	case slices.Contains(r.produces, mediaCSV):
		rows := &jsonschema.Schema{Type: "array", Items: ofType("object")}
		replies = map[string]media{mediaJSON: {&jsonschema.Schema{AnyOf: []*jsonschema.Schema{reply, rows}}}, mediaCSV: {ofType("string")}}
	}
	o.Responses = map[string]body{
		"200":     {"The reply", replies},
		"default": {"A refusal or a failure", map[string]media{mediaJSON: {&jsonschema.Schema{Ref: "#/$defs/ErrorReply"}}}},
	}
	return o
}

func fieldParameters(r route, request *jsonschema.Schema) []parameter {
	var parameters []parameter
	for _, name := range slices.Sorted(maps.Keys(catalog.Fields(r.Request))) {
		schema, _ := request.Properties.Get(name)
		p := parameter{Name: name, In: "query", Schema: schema}
		if schema.Type == "object" {
			p.Style = "deepObject"
		}
		parameters = append(parameters, p)
	}
	return parameters
}
