package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/tenet-kb/tenet/transport"
)

// specification is the served document, read by a library that had no part in making it.
type specification struct {
	Paths map[string]map[string]struct {
		Parameters  []struct{ Name string }
		RequestBody content
		Responses   map[string]content
	}
	Components struct{ Schemas map[string]*jsonschema.Schema }
}

type content struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

func (s specification) conforms(t *testing.T, c content, text string) error {
	schema := *c.Content[mediaJSON].Schema
	schema.Defs = s.Components.Schemas
	resolved, err := schema.Resolve(nil)
	check(t, err)
	var value any
	check(t, json.Unmarshal([]byte(text), &value))
	return resolved.Validate(value)
}

// examples are requests, by the end of their path. Those that end a thing come last.
var examples = [][2]string{
	{"assert", "(down Web)"},
	{"retract", "(down Web)"},
	{"shard/main/write", `{"assert":["(down Dns)"],"report":true,"ttl":"1h"}`},
	{"facts/CxUniverse", `{"assert":["(seen Dns)"]}`},
	{"facts/CxUniverse/scan", `{"assert":["(seen Mail)"]}`},
	{"view/fleet/write", `{"assert":["(installed Db Zlib)"]}`},
	{"write/east", `{"assert":["(installed Web Zlib)"],"id":"direct","new":true,"layout":LAYOUT}`},
	{"query/east", `{"query":"(installed Db ?package)"}`},
	{"decide/east", `{"sentences":["(installed Db Zlib)"]}`},
	{"explain", `{}`},
	{"ingest/main", `{"assert":["(seen Db)"]}`},
	{"shard/main/preview", `{"assert":["(down Rack2)"]}`},
	{"view/all/preview", `{"writes":{"main":{"assert":["(down Rack2)"]}}}`},
	{"prepare", `{"name":"policy","dimacs":"c var 1 (down Db)\np cnf 1 1\n-1 0\n"}`},
	{"query", `{"query":"(down ?what)","typed":true,"limit":1}`},
	{"decide", `{"sentences":["(down Db)"]}`},
	{"why", `{"sentence":"(down Db)"}`},
	{"log", `{}`},
	{"diff", `{"from":"1h"}`},
	{"history", `{"query":"(down ?what)"}`},
	{"past/watch", `{"query":"(down ?what)"}`},
	{"watch", `{}`},
	{"handle/create", `{"term":"(pin all (down Rack2))"}`},
	{"shard/main/handle", `{"term":"(pin (leaf main) (down Rack2))","boundary":["down"]}`},
	{"view/all/handle", `{"term":"(pin all (down Rack2))"}`},
	{"derive", ""},
	{"view/all/create", `{"shards":["main"],"boundary":["down"]}`},
	{"update", `{"shards":["main"],"boundary":["down"]}`},
	{"clashes", `{}`}, {"resolve", `{}`}, {"premises", `{}`}, {"profile", `{}`}, {"status", `{}`}, {"list", `{}`}, {"renew", `{}`},
	{"release", `{}`}, {"delete", `{}`},
}

func TestTheOpenAPIDocumentFitsRealReplies(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main", "policy", "east")
	s.spread("fleet", "policy", "east")
	s.state("main", `(runsOn Db Rack1) (down Rack1) (open Gate) (not (open Gate))
		(set/named outage (implies (and (runsOn ?s ?h) (down ?h)) (down ?s)))`)
	s.join("all", []string{"down"}, "main")
	var created struct{ Handle string }
	check(t, json.Unmarshal([]byte(s.do("POST /v1/handle/create", `{"term":"(pin all (down Rack2))"}`).body), &created))
	var explained transport.ViewExplainReply
	check(t, json.Unmarshal([]byte(s.do("GET /v1/view/fleet/explain", "").body), &explained))
	layout, err := json.Marshal(explained.Layout.LayoutID)
	check(t, err)
	var spec specification
	served := []byte(s.expect(http.StatusOK, `"openapi":"3.1.0"`, "GET /v1/openapi.json", "").body)
	check(t, json.Unmarshal(bytes.ReplaceAll(served, []byte("#/components/schemas/"), []byte("#/$defs/")), &spec))

	names := strings.NewReplacer("{view}/write/{member}", "fleet/write/east", "{view}/query/{member}", "fleet/query/east", "{view}/decide/{member}", "fleet/decide/east",
		"{view}/write", "fleet/write", "{view}/load", "fleet/load", "{view}/premises", "fleet/premises", "{view}/explain", "fleet/explain", "{shard}", "main", "{view}", "all", "{replica}", "any", "{context}", "CxUniverse", "{source}", "scan")
	exampleOf := func(pattern string) int {
		return slices.IndexFunc(examples, func(e [2]string) bool { return strings.HasSuffix(names.Replace(pattern), "/"+e[0]) })
	}
	patterns := slices.SortedFunc(maps.Keys(spec.Paths), func(a, b string) int { return cmp.Or(exampleOf(a)-exampleOf(b), cmp.Compare(a, b)) })
	for _, pattern := range patterns {
		for method, operation := range spec.Paths[pattern] {
			line, body := strings.ToUpper(method)+" "+names.Replace(pattern), ""
			switch i := exampleOf(pattern); {
			case operation.Responses["200"].Content[mediaEvents].Schema != nil:
				continue // The tests of watches read these.
			case path.Base(pattern) == "load":
				line, body = line+"?name=hosts.csv&predicate=host&preview=true", "name\nDb\n"
			case path.Base(pattern) == "derive":
				body = fmt.Sprintf(`{"term":"(pin |%s| (down Rack3))"}`, created.Handle)
			case i < 0:
				t.Fatalf("there is no example for %s", pattern)
			case strings.Contains(pattern, "/handle/") && path.Base(pattern) != "create":
				body = withField(examples[i][1], "handle", created.Handle)
			case strings.Contains(pattern, "/past/") && slices.Contains([]string{"query", "decide", "why", "clashes", "premises"}, path.Base(pattern)):
				body = withField(examples[i][1], "at", "0s")
			default:
				body = strings.Replace(examples[i][1], "LAYOUT", string(layout), 1)
			}
			if _, isJSON := operation.RequestBody.Content[mediaJSON]; isJSON {
				if err := spec.conforms(t, operation.RequestBody, body); err != nil {
					t.Errorf("%s: the document refuses %s: %v", line, body, err)
				}
			}
			if method == "get" {
				parameters := parametersOf(t, body)
				for name := range parameters {
					if !slices.Contains(operation.Parameters, struct{ Name string }{name}) {
						t.Errorf("%s: the document has no parameter %s", line, name)
					}
				}
				line, body = line+"?"+parameters.Encode(), ""
			}
			got := s.expect(http.StatusOK, "", line, body)
			if err := spec.conforms(t, operation.Responses["200"], got.body); err != nil && got.status == http.StatusOK {
				t.Errorf("%s: %v\n%s", line, err, got.body)
			}
		}
	}

	query := spec.Paths["/v1/shard/{shard}/query"]["post"]
	refusal := s.do("POST /v1/shard/main/query", "(down").body
	check(t, spec.conforms(t, query.Responses["default"], refusal))
	if spec.conforms(t, query.Responses["200"], refusal) == nil {
		t.Error("an error passes for a reply")
	}
}

func withField(object, name, value string) string {
	if object != "{}" {
		object = "{," + object[1:]
	}
	return fmt.Sprintf("{%q:%q%s", name, value, object[1:])
}

func parametersOf(t *testing.T, object string) url.Values {
	var request map[string]any
	check(t, json.Unmarshal([]byte(object), &request))
	parameters := url.Values{}
	for name, value := range request {
		if list, ok := value.([]any); ok {
			value = list[0]
		}
		parameters.Set(name, fmt.Sprint(value))
	}
	return parameters
}
