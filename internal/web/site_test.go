package web

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/coordinator"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/transport"
)

const password = "open sesame"

// site is a cluster with a gateway in front.
type site struct {
	t      *testing.T
	nats   *server.Server
	client *client.Client
	shards map[string]*shard.Shard
	server *Server
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openSite asks for no credentials.
func openSite(t *testing.T, shards ...string) *site { return newSite(t, &server.Options{}, shards) }

// guardedSite has the roles of the manual, all with one password.
func guardedSite(t *testing.T, shards ...string) *site {
	manual, err := os.ReadFile("../../docs/security.md")
	check(t, err)
	roles := regexp.MustCompile("(?s)```conf\n(.*?)```").FindSubmatch(manual)[1]
	file := filepath.Join(t.TempDir(), "nats.conf")
	check(t, os.WriteFile(file, regexp.MustCompile(`\$PASSWORD_\w+`).ReplaceAll(roles, []byte(`"`+password+`"`)), 0o600))
	options, err := server.ProcessConfigFile(file)
	check(t, err)
	return newSite(t, options, shards, nats.UserInfo("tenet", password))
}

func newSite(t *testing.T, options *server.Options, shards []string, login ...nats.Option) *site {
	s := &site{t: t, nats: natstest.StartWith(t, options), shards: map[string]*shard.Shard{}}
	connect := func() *nats.Conn { return natstest.Connect(t, s.nats.ClientURL(), login...) }
	for _, name := range shards {
		started, err := shard.Start(t.Context(), shard.Config{Name: name, Conn: connect()})
		check(t, err)
		t.Cleanup(func() { check(t, started.Close()) })
		check(t, started.WaitReady(t.Context()))
		s.shards[name] = started
	}
	conn := connect()
	coordinating, err := coordinator.Start(t.Context(), coordinator.Config{Conn: conn})
	check(t, err)
	t.Cleanup(coordinating.Close)
	check(t, conn.Flush())
	s.client, err = client.New(connect(), client.Options{})
	check(t, err)
	s.server = s.listen(Config{}, Listening{})
	return s
}

func (s *site) listen(config Config, l Listening) *Server {
	config.Dial = func(options ...nats.Option) (*nats.Conn, error) { return nats.Connect(s.nats.ClientURL(), options...) }
	l.Address = cmp.Or(l.Address, "127.0.0.1:0")
	listening, err := Listen(config, l)
	check(s.t, err)
	s.t.Cleanup(func() { check(s.t, listening.Close()) })
	return listening
}

func (s *site) write(shard string, w client.Write) uint64 {
	s.t.Helper()
	reply, err := s.client.Shard(shard).Write(s.t.Context(), w)
	check(s.t, err)
	return reply.Revision
}

func (s *site) state(shard, text string) uint64 {
	s.t.Helper()
	return s.write(shard, client.Write{Text: text})
}

func (s *site) join(view string, boundary []string, shards ...string) {
	s.t.Helper()
	var leaves []transport.ViewLeaf
	for _, name := range shards {
		leaves = append(leaves, transport.ViewLeaf{Shard: name})
	}
	_, err := s.client.View(view).Create(s.t.Context(), boundary, leaves...)
	check(s.t, err)
}

// reply is a whole HTTP response.
type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) code() transport.Code {
	var failure transport.ErrorReply
	if json.Unmarshal([]byte(r.body), &failure) != nil || failure.Error == nil {
		return ""
	}
	return failure.Error.Code
}

type adjust func(*http.Request)

func as(user string) adjust { return func(r *http.Request) { r.SetBasicAuth(user, password) } }

func withHeader(name, value string) adjust {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

// request takes a line such as "GET /v1/views/list".
func (s *site) request(line, body string, adjustments ...adjust) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.server.URL()+path, strings.NewReader(body))
	check(s.t, err)
	for _, change := range adjustments {
		change(request)
	}
	return request
}

// do may be called from any goroutine.
func (s *site) do(line, body string, adjustments ...adjust) reply {
	response, err := http.DefaultClient.Do(s.request(line, body, adjustments...))
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{body: err.Error()}
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

// expect makes a request whose reply must have this status, and hold this text.
func (s *site) expect(status int, text, line, body string, adjustments ...adjust) reply {
	s.t.Helper()
	got := s.do(line, body, adjustments...)
	if got.status != status || !strings.Contains(got.body, text) {
		s.t.Errorf("%.200s gave %d %.600s\nwant %d with %s", line, got.status, got.body, status, text)
	}
	return got
}

// with spells parameters, given as names and values in turn.
func with(pairs ...string) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return "?" + values.Encode()
}

const patience = time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
