//go:build linux

package systemtest

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

var roles = []string{"reader", "auditor", "tenant", "scanner", "author", "operator"}

// job is something that the roles in allowed can do, and that the others cannot.
type job struct {
	name, allowed string
	try           func(ctx context.Context, nc *nats.Conn, c *client.Client) error
}

func request(allowed, subject, body string) job {
	return job{subject, allowed, func(ctx context.Context, nc *nats.Conn, _ *client.Client) error {
		for {
			_, err := transport.Call[struct{}](ctx, nc, subject, []byte(body))
			if ctx.Err() != nil || !transport.HasCode(err, transport.CodeUnavailable) { // Two roles can race to make one view.
				return err
			}
		}
	}}
}

func follow(name, allowed string, reader func(*client.Client) client.Reader) job {
	return job{name, allowed, func(ctx context.Context, _ *nats.Conn, c *client.Client) error {
		for _, err := range reader(c).Follow(ctx, transport.Position{}) {
			return err
		}
		return errors.New("the feed is empty")
	}}
}

// eavesdrop is allowed to nobody. It ends when NATS refuses it.
func eavesdrop(subject string) job {
	return job{"listen on " + subject, "", func(ctx context.Context, nc *nats.Conn, _ *client.Client) error {
		if _, err := nc.SubscribeSync(subject); err != nil {
			return err
		}
		if err := nc.FlushWithContext(ctx); err != nil {
			return err
		}
		return nc.LastError()
	}}
}

// whatIf makes a handle as the Go client does, and reads it.
func whatIf(allowed, term string) job {
	return job{term, allowed, func(ctx context.Context, _ *nats.Conn, c *client.Client) error {
		handle, _, err := c.CreateHandle(ctx, parse("%s", term), []string{"vulnerable", "exposed"}, time.Minute)
		if err == nil {
			_, err = answers(ctx, handle.Reader, "(exposed ?h)")
		}
		return err
	}}
}

// The tenant is a reader that has been narrowed to the shard "main".
const (
	readers     = "reader auditor author operator"
	mainReaders = readers + " tenant"
	authors     = "author operator"
	auditors    = "auditor operator"
)

var jobs = []job{
	request(mainReaders, "tenet.shard.main.query", "(runs ?h ?p)"),
	request(mainReaders, "tenet.shard.main.why", "(runs Web Zlib)"),
	request(mainReaders, "tenet.shard.main.replica.any.query", "(runs ?h ?p)"),
	request(readers, "tenet.shard.security.query", "(advisory ?p)"),
	request(readers, "tenet.view.all.query", "(exposed ?h)"),
	request(mainReaders, "tenet.shard.main.decide", `{"sentences":["(runs Web Zlib)"]}`),
	request(readers, "tenet.view.all.decide", `{"sentences":["(exposed Web)"]}`),
	whatIf(mainReaders, "(pin (leaf main) (vulnerable Curl))"),
	whatIf(readers, "(join (leaf main) (leaf security))"),
	whatIf(readers, "(pin all (vulnerable Curl))"),
	follow("follow a shard", "reader auditor tenant operator", func(c *client.Client) client.Reader { return c.Shard("main").Reader }),
	follow("follow a view", "reader auditor operator", func(c *client.Client) client.Reader { return c.View("all").Reader }),

	request("scanner "+authors, "tenet.shard.main.facts.CxScanner.scan", "(runs Mail Zlib)"),
	request(authors, "tenet.shard.main.facts.CxScanner", "(runs Mail Zlib)"),
	request(authors, "tenet.shard.security.facts.CxScanner.scan", "(advisory Curl)"),
	request(authors, "tenet.shard.main.assert", "(implies (exposed ?h) (urgent ?h))"),
	request(authors, "tenet.shard.main.write", `{"retract":["(runs Old Zlib)"]}`),
	request(authors, "tenet.ingest.main", `{"assert":["(runs Mail Curl)"]}`),
	request(authors, "tenet.view.mine.create", `{"shards":["main"],"boundary":["exposed"]}`),
	request(authors, "tenet.view.mine.update", `{"shards":["main"],"boundary":["exposed","urgent"]}`),

	request(auditors, "tenet.shard.main.past.log", "{}"),
	request(auditors, "tenet.shard.main.past.query", `{"query":"(runs ?h ?p)","at":1}`),

	request("operator", "tenet.shard.main.admin.backup", ""),
	request("operator", "tenet.shard.main.admin.snapshot", ""),
	request("operator", "$JS.API.STREAM.INFO.tenet_ingest_main", ""),

	request("", "tenet.feed.view.all", "{}"),
	request("", "tenet.internal.leaf.main.open", "{}"),
	request("", "$KV.tenet_views.all", "{}"),
	eavesdrop("tenet.shard.main.write"),
	eavesdrop("_INBOX_tenet.>"),
}

func TestDocumentedRoles(t *testing.T) {
	config := regexp.MustCompile("(?s)```conf\n(.*?)```").FindStringSubmatch(readFile(t, root+"/docs/security.md"))[1]
	reader := regexp.MustCompile(`(?s)\{user: reader.*?\}\}`).FindString(config)
	narrow := strings.NewReplacer("reader", "tenant", "shard.*", "shard.main", "view.*", "view.none", "view_all", "view_none")
	tryRoles(t, strings.Replace(config, reader, reader+"\n"+narrow.Replace(reader), 1))
}

func TestTheChartsRoles(t *testing.T) {
	all := render(t, "--set-json", `nats.users=[
		{"name":"reader","role":"reader","views":["all"]}, {"name":"auditor","role":"auditor","views":["all"]},
		{"name":"tenant","role":"reader","shards":["main"]}, {"name":"author","role":"author"},
		{"name":"scanner","permissions":{"publish":["tenet.shard.main.facts.CxScanner.scan"],"subscribe":[]}}]`)
	config := find(t, all, "ConfigMap", "kb-tenet-nats").Data["nats.conf"]
	_, users, _ := strings.Cut(config, "authorization")
	tryRoles(t, "authorization"+users)
}

func tryRoles(t *testing.T, config string) {
	config = regexp.MustCompile(`\$PASSWORD_(\w+)`).ReplaceAllString(config, "secret-$1")
	t.Parallel()
	options, err := server.ProcessConfigFile(writeFile(t, filepath.Join(t.TempDir(), "nats.conf"), config))
	check(t, err)
	s := site{t: t, url: natstest.StartWith(t, options).ClientURL(), args: []string{
		"--user=tenet", "--inbox-prefix=_INBOX_tenet", "--password-file", writeFile(t, filepath.Join(t.TempDir(), "password"), "secret-tenet\n"),
	}}
	login := func(role string) []nats.Option {
		return []nats.Option{nats.UserInfo(role, "secret-"+role), nats.CustomInboxPrefix("_INBOX_" + role)}
	}
	_, author := s.connect(login("author")...)
	services := s.startPair(author)

	// Each refusal takes a moment to be noticed, so the roles take their turns side by side.
	for _, j := range jobs {
		var trying sync.WaitGroup
		for _, role := range roles {
			nc, c := s.connect(append(login(role), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
			trying.Go(func() {
				defer nc.Close()
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				err := j.try(ctx, nc, c)
				refused := transport.HasCode(err, transport.CodeForbidden) || errors.Is(err, nats.ErrPermissionViolation)
				if allowed := slices.Contains(strings.Fields(j.allowed), role); allowed && err != nil || !allowed && !refused {
					t.Errorf("%s, %s: allowed is %v, but got %v (%v)", role, j.name, allowed, err, nc.LastError())
				}
			})
		}
		trying.Wait()
	}

	scanner, _ := s.connect(login("scanner")...)
	checkFactsOnly(t, scanner, author.Shard("main"))
	for _, p := range services {
		if strings.Contains(p.log(), "secret-tenet") {
			t.Errorf("%s logged its password", p.Name)
		}
	}
}

// checkFactsOnly sends the facts subject what only an author may do.
func checkFactsOnly(t *testing.T, scanner *nats.Conn, shard client.Shard) {
	_, err := shard.Write(t.Context(), client.Write{Source: "policy", Text: "(trusted Web) (ist CxScanner (seen Db)) (ist CxScanner (implies (seen ?h) (known ?h)))"})
	check(t, err)
	stated := func() (all []string) {
		for premise, err := range shard.Premises(t.Context(), transport.PremisesRequest{}) {
			check(t, err)
			all = append(all, premise.Context+premise.Sentence.String())
		}
		return all
	}
	before := stated()
	for _, body := range []string{
		"(implies (runs ?h ?p) (trusted ?h))",
		"(ist CxUniverse (trusted Db))",
		"(genlCx CxUniverse CxScanner)",
		`{"context":"CxUniverse","assert":["(trusted Db)"]}`,
		`{"retract":["(implies (seen ?h) (known ?h))"]}`,
		`{"source":"policy","replace":true,"max_removed":9}`,
		`{"retract":["(seen Db)"]}`,
	} {
		_, err := transport.Call[struct{}](t.Context(), scanner, subjects.Facts("main", "CxScanner")+".scan", []byte(body))
		if after := stated(); !slices.Equal(before, after) {
			t.Fatalf("a facts-only writer changed %v into %v with %s (%v)", before, after, body, err)
		}
	}
	for _, body := range []string{`{"assert":["(seen Web)"],"report":true}`, `{"assert":["(seen Web)"],"refuse_if":"(trusted ?h)"}`} {
		_, err := transport.Call[struct{}](t.Context(), scanner, subjects.Facts("main", "CxScanner")+".scan", []byte(body))
		if !transport.HasCode(err, transport.CodeMalformed) {
			t.Errorf("a facts-only writer asked about beliefs with %s, and got %v", body, err)
		}
	}
}
