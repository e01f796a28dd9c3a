//go:build linux

package systemtest

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

var roles = []string{"reader", "scanner", "author", "operator"}

// job is something that the roles in allowed can do, and that the others cannot.
type job struct {
	name, allowed string
	try           func(ctx context.Context, nc *nats.Conn, c *client.Client) error
}

func request(allowed, subject, body string) job {
	return job{subject, allowed, func(ctx context.Context, nc *nats.Conn, _ *client.Client) error {
		_, err := transport.Call[struct{}](ctx, nc, subject, []byte(body))
		return err
	}}
}

func follow(name string, reader func(*client.Client) client.Reader) job {
	return job{name, "reader operator", func(ctx context.Context, _ *nats.Conn, c *client.Client) error {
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

var jobs = []job{
	request("reader author operator", "tenet.shard.main.query", "(runs ?h ?p)"),
	request("reader author operator", "tenet.shard.main.why", "(runs Web Zlib)"),
	request("reader author operator", "tenet.shard.main.replica.any.query", "(runs ?h ?p)"),
	request("reader author operator", "tenet.view.all.query", "(exposed ?h)"),
	request("reader author operator", "tenet.handle.create", "(pin all (vulnerable Curl))"),
	follow("follow a shard", func(c *client.Client) client.Reader { return c.Shard("main").Reader }),
	follow("follow a view", func(c *client.Client) client.Reader { return c.View("all").Reader }),

	request("scanner author operator", "tenet.shard.main.facts.CxScanner", "(runs Mail Zlib)"),
	request("author operator", "tenet.shard.main.facts.CxUniverse", "(runs Mail Zlib)"),
	request("author operator", "tenet.shard.security.facts.CxScanner", "(advisory Curl)"),
	request("author operator", "tenet.shard.main.assert", "(implies (exposed ?h) (urgent ?h))"),
	request("author operator", "tenet.shard.main.write", `{"retract":["(runs Old Zlib)"]}`),
	request("author operator", "tenet.ingest.main", `{"assert":["(runs Mail Curl)"]}`),
	request("author operator", "tenet.view.mine.create", `{"shards":["main"],"boundary":["exposed"]}`),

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
	block := regexp.MustCompile("(?s)```conf\n(.*?)```").FindStringSubmatch(readFile(t, root+"/docs/security.md"))
	for _, user := range append(roles, "tenet") {
		t.Setenv("PASSWORD_"+user, "secret-"+user)
	}
	options, err := server.ProcessConfigFile(writeFile(t, filepath.Join(t.TempDir(), "nats.conf"), block[1]))
	check(t, err)
	s := site{t: t, url: natstest.StartWith(t, options).ClientURL(), args: []string{
		"--user=tenet", "--inbox-prefix=_INBOX_tenet", "--password-file", writeFile(t, filepath.Join(t.TempDir(), "password"), "secret-tenet\n"),
	}}
	login := func(role string) []nats.Option {
		return []nats.Option{nats.UserInfo(role, "secret-"+role), nats.CustomInboxPrefix("_INBOX_" + role)}
	}
	_, author := s.connect(login("author")...)
	services := s.startPair(author)

	for _, role := range roles {
		for _, j := range jobs {
			// NATS reports a refusal on the connection, and never answers the request.
			ctx, refuse := context.WithTimeout(t.Context(), patience)
			nc, c := s.connect(append(login(role), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) { refuse() }))...)
			err := j.try(ctx, nc, c)
			refused := err != nil && errors.Is(nc.LastError(), nats.ErrPermissionViolation)
			if allowed := slices.Contains(strings.Fields(j.allowed), role); allowed && err != nil || !allowed && !refused {
				t.Errorf("%s, %s: allowed is %v, but got %v (%v)", role, j.name, allowed, err, nc.LastError())
			}
			refuse()
			nc.Close()
		}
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
	_, err := shard.Write(t.Context(), client.Write{Source: "policy", Text: "(trusted Web) (ist CxScanner (implies (seen ?h) (known ?h)))"})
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
		`{"source":"policy","replace":true}`,
	} {
		_, err := transport.Call[struct{}](t.Context(), scanner, subjects.Facts("main", "CxScanner"), []byte(body))
		if after := stated(); !slices.Equal(before, after) {
			t.Fatalf("a facts-only writer changed %v into %v with %s (%v)", before, after, body, err)
		}
	}
}
