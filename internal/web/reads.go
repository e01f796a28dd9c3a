package web

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/transport"
)

// readRoute serves a read whose fields are in its URL.
func readRoute(s catalog.Subject) route {
	r := route{Subject: s, method: http.MethodGet, handle: get}
	if strings.HasSuffix(s.Pattern, "."+transport.VerbQuery) {
		format := inQuery("format", "string", "csv and rows give every answer, or the first `limit`, with no pages")
		format.Schema = &jsonschema.Schema{Enum: []any{"json", "csv", "rows"}}
		r.extras, r.produces = []parameter{format}, []string{mediaCSV}
	}
	return r
}

func get(ctx context.Context, x *exchange) error {
	request, extras, err := x.parameters()
	if err != nil {
		return err
	}
	switch format := extras.Get("format"); format {
	case "", "json":
	case "csv":
		return x.sendTable(ctx, request, &csvTable{selected: request["select"] != nil})
	case "rows":
		return x.sendTable(ctx, request, &rowsTable{})
	default:
		return transport.Errorf(transport.CodeMalformed, "the format %.64q is unknown: use json, csv or rows", format)
	}
	reply, err := x.read(ctx, request)
	if err != nil {
		return err
	}
	return x.response.sendJSON(reply)
}

func (x *exchange) read(ctx context.Context, request fields) (json.RawMessage, error) {
	body, err := transport.Marshal(request)
	if err != nil {
		return nil, err
	}
	return x.caller.client.Relay(ctx, x.subject, body)
}
