//go:build linux

package systemtest

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/natstest"
)

// wire makes requests as a program with no tenet library does, and holds both sides to the published schema.
type wire struct {
	t        *testing.T
	nc       *nats.Conn
	Defs     map[string]*jsonschema.Schema              `json:"$defs"`
	Subjects map[string]struct{ Request, Reply string } `json:"x-subjects"`
	seen     map[string]bool
}

func (w *wire) conforms(reference string, body []byte) error {
	schema, err := (&jsonschema.Schema{Ref: reference, Defs: w.Defs}).Resolve(nil)
	check(w.t, err)
	var value any
	check(w.t, json.Unmarshal(body, &value))
	return schema.Validate(value)
}

func (w *wire) pattern(subject string) string {
	slashed := strings.NewReplacer(".", "/")
	for pattern := range w.Subjects {
		if matched, _ := path.Match(slashed.Replace(pattern), slashed.Replace(subject)); matched {
			return pattern
		}
	}
	w.t.Fatalf("the schema has no subject %s", subject)
	return ""
}

func (w *wire) received(subject string, body []byte) {
	w.t.Helper()
	w.seen[w.pattern(subject)] = true
	if err := w.conforms(w.Subjects[w.pattern(subject)].Reply, body); err != nil {
		w.t.Errorf("%s: %v\n%s", subject, err, body)
	}
}

// ask checks one exchange, and returns the reply's fields.
func (w *wire) ask(subject, request string) (fields map[string]any) {
	w.t.Helper()
	if strings.HasPrefix(request, "{") {
		if err := w.conforms(w.Subjects[w.pattern(subject)].Request, []byte(request)); err != nil {
			w.t.Errorf("%s: the schema refuses %s: %v", subject, request, err)
		}
	}
	reply, err := w.nc.Request("tenet."+subject, []byte(request), patience)
	check(w.t, err)
	w.received(subject, reply.Data)
	check(w.t, json.Unmarshal(reply.Data, &fields))
	return fields
}

// listen returns a function that checks the next message on a subject.
func (w *wire) listen(subject string) func() {
	sub, err := w.nc.SubscribeSync("tenet." + subject)
	check(w.t, err)
	return func() {
		message, err := sub.NextMsg(patience)
		check(w.t, err)
		w.received(subject, message.Data)
	}
}

func TestRepliesFitTheSchema(t *testing.T) {
	s := site{t: t, url: natstest.Start(t)}
	nc, c := s.connect()
	trio := s.shard("trio", 3)
	parts := slices.Concat(s.shard("policy", 1), s.shard("member", 1))
	s.startPair(c)
	w := &wire{t: t, nc: nc, seen: map[string]bool{"ingest.*": true}}
	check(t, json.Unmarshal([]byte(readFile(t, root+"/docs/wire.schema.json")), w))

	w.resolve()
	w.writeAndListen()
	for _, reader := range []string{"shard.main", "shard.main.replica.any", "view.all"} {
		w.read(reader, "")
	}
	w.recall("shard.main")
	w.recall("view.all")
	w.ask("shard.main.past.log", "")
	w.compose()
	awaitReady(parts...)
	w.partition()
	awaitReady(trio...)
	w.administer()

	for subject, body := range map[string]string{"shard.main.query": "(runs", "shard.main.write": `{"assret":[]}`, "view.none.status": ""} {
		reply, err := nc.Request("tenet."+subject, []byte(body), patience)
		check(t, err)
		check(t, w.conforms("#/$defs/ErrorReply", reply.Data))
		if w.conforms(w.Subjects[w.pattern(subject)].Reply, reply.Data) == nil {
			t.Errorf("%s: an error passes for a reply", subject)
		}
	}
	for pattern := range w.Subjects {
		if !w.seen[pattern] {
			t.Errorf("%s was not tried", pattern)
		}
	}
}

func (w *wire) writeAndListen() {
	events := []func(){w.listen("feed.shard.main.CxUniverse"), w.listen("feed.view.all"), w.listen("refused.main")}
	w.ask("shard.main.assert", "(runs Mail Zlib) (not (exposed Mail)) (set/monotonic (not (exposed Web))) (sameAs Db Database)")
	w.ask("shard.main.retract", "(runs Old Zlib)")
	w.ask("shard.main.write", `{"assert":[["note","Web",{"text":"a (b"},1.5]],"source":"notes","ttl":"1h","id":"one","report":true}`)
	w.ask("shard.main.facts.CxScanner", `{"assert":["(runs Web Curl)"],"strength":"monotonic"}`)
	w.ask("shard.main.preview", `{"assert":["(vulnerable Zlib)"]}`)
	w.ask("shard.main.preview", `{"retract":["(runs Old Zlib)"]}`)
	w.ask("shard.main.premises", `{"source":"notes"}`)
	w.ask("shard.main.premises", `{"source":"nobody"}`)
	w.ask("shard.main.query", "(rnus ?h ?p)")
	w.ask("shard.main.facts.CxScanner.scan", "(runs Web Curl)")
	for _, verb := range []string{"profile", "status", "replica.0.premises", "replica.0.profile", "replica.0.status", "replica.0.resolve"} {
		w.ask("shard.main."+verb, "")
	}
	w.ask("shard.main.watch", `{"context":"CxScanner"}`)
	w.ask("shard.main.watch", `{"query":"(exposed ?h)","watch":{}}`)
	check(w.t, w.nc.Publish("tenet.ingest.main", []byte("(unclosed")))
	for _, next := range events {
		next()
	}
}

// read asks questions that have answers and questions that have none. Scope is further fields for each request.
func (w *wire) read(reader, scope string) {
	for _, query := range []string{"(exposed ?h)", "(not (exposed ?h))"} {
		w.ask(reader+".query", fmt.Sprintf(`{%s"query":%q,"limit":1}`, scope, query))
	}
	for _, fact := range []string{"(not (exposed Web))", "(exposed Web)", "(exposed Mail)", "(exposed Db)"} {
		w.ask(reader+".why", fmt.Sprintf(`{%s"sentence":%q}`, scope, fact))
	}
	w.ask(reader+".decide", fmt.Sprintf(`{%s"sentences":["(exposed Web)","(exposed Mail)"]}`, scope))
	w.ask(reader+".clashes", "{"+strings.TrimSuffix(scope, ",")+"}")
}

func (w *wire) recall(reader string) {
	now := fmt.Sprintf(`"at":%q`, time.Now().UTC().Format(time.RFC3339Nano))
	first := `"1"`
	if strings.HasPrefix(reader, "view") {
		first = `"main@1,security@1"`
	}
	w.read(reader+".past", now+",")
	w.ask(reader+".past.premises", "{"+now+"}")
	w.ask(reader+".past.diff", `{"from":`+first+"}")
	w.ask(reader+".past.history", `{"query":"(exposed ?h)"}`)
	w.ask(reader+".past.watch", `{"query":"(exposed ?h)","watch":{"from":`+first+"}}")
}

// resolve comes before any merge, which a solve across leaves refuses.
func (w *wire) resolve() {
	const tie = "(exposed Lab) (not (exposed Lab)) (set/softConstraint 1 (implies (exposed ?h) (risky ?h)))"
	w.ask("shard.main.assert", tie)
	w.ask("shard.main.resolve", "")
	w.ask("view.all.resolve", `{"limit":1}`)
	w.ask("handle.resolve", fmt.Sprintf(`{"handle":%q}`, w.ask("handle.create", `{"term":"(pin all (vulnerable Gzip))"}`)["handle"]))
	w.ask("shard.main.retract", tie)
}

func (w *wire) compose() {
	w.ask("shard.security.clashes", `{"all_contexts":true}`)
	w.ask("shard.main.prepare", `{"name":"policy","dimacs":"c var 1 (exposed Db)\np cnf 1 1\n-1 0\n"}`)
	handle := fmt.Sprintf(`"handle":%q`, w.ask("handle.create", `{"term":"(pin all (vulnerable Gzip))","ttl":"5m"}`)["handle"])
	w.read("handle", handle+",")
	w.ask("handle.renew", "{"+handle+`,"ttl":"1m"}`)
	w.ask("handle.release", "{"+handle+"}")
	broken := w.ask("handle.create", `{"term":"(pin (horn main policy) (exposed Db))","boundary":["exposed"]}`)["handle"]
	w.ask("handle.why", fmt.Sprintf(`{"handle":%q}`, broken))

	w.ask("view.all.query", `{"query":"(runs ?h ?p)","shard":"main","assume":[["vulnerable","Curl"]]}`)
	w.ask("view.all.preview", `{"writes":{"security":{"assert":["(advisory Curl)"]}}}`)
	w.ask("view.all.status", "")
	w.ask("view.other.create", `{"shards":["security",{"shard":"main","context":"CxScanner"}],"boundary":["vulnerable"]}`)
	w.ask("view.other.update", `{"shards":["security"],"boundary":["vulnerable"]}`)
	w.ask("shard.main.handle", `{"term":"(leaf main)","boundary":["exposed"]}`)
	w.ask("handle.derive", fmt.Sprintf(`{"term":"(pin %s (vulnerable Gzip))"}`, w.ask("view.other.handle", `{"term":"other"}`)["handle"]))
	w.ask("views.list", "")
	w.ask("view.other.delete", "")
}

func (w *wire) partition() {
	w.ask("view.fleet.create", `{"shards":["member"],"common":"policy","keys":{"runs":1}}`)
	w.ask("view.fleet.write", `{"text":"(runs Web Zlib) (implies (runs ?h Zlib) (exposed ?h))"}`)
	w.ask("view.fleet.premises", "")
	w.ask("view.fleet.status", "")
	layout := w.ask("view.fleet.explain", "")["layout"].(map[string]any)
	w.ask("view.fleet.query.member", `{"query":"(exposed Web)"}`)
	w.ask("view.fleet.decide.member", `{"sentences":["(exposed Web)"]}`)
	w.ask("view.fleet.write.member", fmt.Sprintf(`{"text":"(runs Db Zlib)","layout":{"founding":%q,"epoch":%v}}`, layout["founding"], layout["epoch"]))
}

// cancel stops a query that would run for a long time.
func (w *wire) cancel(reader string) {
	const slow = "(and (host ?a) (host ?b) (host ?c) (host ?d) (evaluate ?s (concat ?a ?b ?c ?d)) (test (endsWith ?s none)))"
	check(w.t, w.nc.PublishRequest("tenet."+reader+".query", w.nc.NewRespInbox(), []byte(slow)))
	eventually(w.t, "a request to cancel", func() error {
		running, _ := w.ask(reader+".status", "")["running"].([]any)
		for _, request := range slices.Backward(running) {
			if fields := request.(map[string]any); fields["kind"] == "query" {
				w.ask(reader+".admin.cancel", fmt.Sprintf(`{"id":%q}`, fields["id"]))
				return nil
			}
		}
		return fmt.Errorf("it is not among %v", running)
	})
}

func (w *wire) administer() {
	var hosts strings.Builder
	for i := range 500 {
		fmt.Fprintf(&hosts, "(host h%d) ", i)
	}
	w.ask("shard.security.assert", hosts.String())
	w.ask("view.hosts.create", `{"shards":["security"],"boundary":["host"]}`)
	w.cancel("shard.security")
	w.cancel("view.hosts")
	w.ask("shard.main.admin.unwatch", `{"context":"CxScanner"}`)
	w.ask("shard.main.admin.snapshot", "")
	w.ask("shard.security.admin.forget", `{"before":1}`)
	backup := w.ask("shard.main.admin.backup", "")["data"]
	w.ask("shard.trio.admin.restore", fmt.Sprintf(`{"data":%q}`, backup))
	follower := "0"
	if w.ask("shard.trio.status", "")["leader"] == follower {
		follower = "1"
	}
	w.ask("shard.trio.admin.remove", fmt.Sprintf(`{"id":%q}`, follower))
	w.ask("shard.trio.admin.transfer", "")
}
