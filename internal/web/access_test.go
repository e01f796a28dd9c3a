package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

func TestEachDocumentedRoleGetsWhatNATSGivesIt(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "main")
	s.state("main", "(runs Web Zlib)")
	s.join("all", []string{"runs"}, "main")
	const readers, authors = "reader auditor author operator", "author operator"
	jobs := []struct{ allowed, line, body string }{
		{readers, "GET /v1/shard/main/query" + with("query", "(runs ?h ?p)"), ""},
		{readers, "POST /v1/shard/main/why", "(runs Web Zlib)"},
		{readers, "POST /v1/view/all/query", "(runs ?h ?p)"},
		{readers, "POST /v1/shard/main/decide", `{"sentences":["(runs Web Zlib)"]}`},
		{"auditor operator", "GET /v1/shard/main/past/log", ""},
		{"auditor operator", "POST /v1/shard/main/past/query", `{"query":"(runs ?h ?p)","at":1}`},
		{"scanner " + authors, "POST /v1/shard/main/facts/CxScanner/scan", "(runs Mail Zlib)"},
		{authors, "POST /v1/shard/main/facts/CxUniverse", "(runs Mail Zlib)"},
		{authors, "POST /v1/shard/main/assert", "(runs Db Zlib)"},
		{authors, "POST /v1/shard/main/preview", "(runs Db Zlib)"},
		{authors, "POST /v1/shard/main/load?name=hosts.csv&predicate=host", "name\nDb\n"},
		{authors, "POST /v1/ingest/main", `{"assert":["(runs Db Curl)"]}`},
		{"auditor " + authors, "POST /v1/handle/create", `{"term":"(pin all (runs Lab Zlib))"}`},
		{"operator", "GET /v1/shards/list", ""},
	}
	// All at once, so that a refusal has every chance to reach the wrong request.
	var all sync.WaitGroup
	for _, role := range []string{"reader", "auditor", "scanner", "author", "operator"} {
		for _, job := range jobs {
			all.Go(func() {
				if slices.Contains(strings.Fields(job.allowed), role) {
					s.expect(http.StatusOK, "", job.line, job.body, as(role))
				} else {
					s.expect(http.StatusForbidden, `"forbidden"`, job.line, job.body, as(role))
				}
			})
		}
	}
	all.Wait()
	s.expect(http.StatusNotFound, "admin", "POST /v1/shard/main/admin/backup", "", as("operator"))
	for _, name := range []string{"main.admin.backup", "main%2Eadmin", "*", "%3E", "a%20b"} {
		s.expect(http.StatusBadRequest, "shard name", "POST /v1/shard/"+name+"/status", "", as("operator"))
	}
}

func TestNoCallerGetsAnothersConnection(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "main")
	const write = "POST /v1/shard/main/assert"
	s.expect(http.StatusOK, "", write, "(seen First)", as("author"))
	for name, login := range map[string]adjust{
		"no login":          func(*http.Request) {},
		"a wrong password":  func(r *http.Request) { r.SetBasicAuth("author", "guess") },
		"no password":       func(r *http.Request) { r.SetBasicAuth("author", "") },
		"a shifted colon":   func(r *http.Request) { r.SetBasicAuth("autho", "r"+password) },
		"a token":           withHeader("Authorization", "Bearer "+password),
		"only the inbox":    withHeader(inboxHeader, "_INBOX_author"),
		"some other scheme": withHeader("Authorization", "Digest author"),
	} {
		if got := s.do(write, "(seen Intruder)", login); got.status != http.StatusUnauthorized || got.header.Get("WWW-Authenticate") == "" {
			t.Errorf("with %s: %d %s", name, got.status, got.body)
		}
	}
	s.expect(http.StatusForbidden, "hear replies", write, "(seen Intruder)", as("reader"), withHeader(inboxHeader, "_INBOX_author"))
	// A write whose reply could not be heard is not sent.
	s.expect(http.StatusForbidden, "hear replies", write, "(seen Unheard)", as("author"), withHeader(inboxHeader, "_INBOX_other"))
	s.expect(http.StatusBadRequest, inboxHeader, write, "(seen Intruder)", as("author"), withHeader(inboxHeader, "a >"))
	s.expect(http.StatusOK, `"total":1`, "POST /v1/shard/main/query", "(seen ?who)", as("reader"))
}

func TestTheUserIsTheAuthor(t *testing.T) {
	t.Parallel()
	s := guardedSite(t, "main")
	s.expect(http.StatusOK, "", "POST /v1/shard/main/assert", "(seen A)", as("author"))
	s.expect(http.StatusOK, "", "POST /v1/shard/main/write", `{"assert":["(seen B)"],"author":"somebody else"}`, as("author"))
	s.expect(http.StatusOK, "", "POST /v1/shard/main/load?name=more.kb", "(seen C)", as("author"))
	s.expect(http.StatusOK, "", "POST /v1/ingest/main", `{"assert":["(seen D)"],"author":"somebody else"}`, as("author"))
	var log reply
	eventually(t, "the ingested write is applied", func() bool {
		log = s.expect(http.StatusOK, "", "GET /v1/shard/main/past/log", "", as("operator"))
		return strings.Contains(log.body, "(seen D)")
	})
	if n := strings.Count(log.body, `"author":"author"`); n != 4 || strings.Contains(log.body, "somebody") {
		t.Errorf("%d of 4 writes have the user as their author: %s", n, log.body)
	}
}

func TestABearerIsATokenAndLoginsAreBounded(t *testing.T) {
	t.Parallel()
	s := newSite(t, &server.Options{Authorization: "s3cret"}, []string{"main"}, nats.Token("s3cret"))
	s.expect(http.StatusUnauthorized, "", "GET /v1/shard/main/status", "", withHeader("Authorization", "Bearer guess"))
	before := s.nats.NumClients()
	for i := range maxCallers + 10 {
		s.expect(http.StatusOK, `"leader"`, "GET /v1/shard/main/status", "",
			withHeader("Authorization", "Bearer s3cret"), withHeader(inboxHeader, fmt.Sprint("_INBOX_", i)))
	}
	eventually(t, "the oldest connections close", func() bool { return s.nats.NumClients() <= before+maxCallers })
}

func TestForeignPagesAreRefused(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	host := func(name string) adjust { return func(r *http.Request) { r.Host = name } }
	for _, line := range []string{"GET /", "GET /v1/shard/main/status", "POST /v1/shard/main/assert"} {
		for _, origin := range []string{"https://evil.example", "null", "http://127.0.0.1:1", "http://localhost.evil.example"} {
			s.expect(http.StatusForbidden, "another origin", line, "(seen Intruder)", withHeader("Origin", origin))
		}
		for _, name := range []string{"evil.example", "localhost.evil.example:4280", "192.0.2.7"} {
			s.expect(http.StatusForbidden, "--allow-host", line, "(seen Intruder)", host(name))
		}
		s.expect(http.StatusOK, "", line, "(seen Own)", withHeader("Origin", s.server.URL()))
		s.expect(http.StatusOK, "", line, "(seen Own)", host("localhost:4280"))
	}
	s.expect(http.StatusForbidden, "another origin", "POST /v1/shard/main/assert", "(seen Intruder)", withHeader("Sec-Fetch-Site", "cross-site"))

	s.server = s.listen(Config{Hosts: []string{"tenet.example"}}, Listening{})
	s.expect(http.StatusOK, `"total":1`, "POST /v1/shard/main/query", "(seen ?who)", host("tenet.example"), withHeader("Origin", "https://tenet.example"))
}

func TestPasswordsDoNotTravelInTheClear(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(Config{}, Listening{Address: address}); err == nil || !strings.Contains(err.Error(), "--behind-proxy") {
			t.Errorf("listening at %s: %v", address, err)
		}
	}
}

func TestAReadOnlyGatewayChangesNothing(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	revision := s.state("main", "(runs Web Zlib)")
	s.server = s.listen(Config{ReadOnly: true}, Listening{})
	for _, path := range []string{
		"shard/main/assert", "shard/main/retract", "shard/main/write", "shard/main/facts/CxUniverse", "shard/main/facts/CxUniverse/scan", "shard/main/prepare",
		"shard/main/watch", "shard/main/load?name=a.kb", "view/all/load?name=a.kb", "ingest/main", "view/all/create", "view/all/update", "view/all/delete", "handle/create", "handle/release",
	} {
		s.expect(http.StatusForbidden, "read-only", "POST /v1/"+path, "(runs Web Zlib)")
	}
	s.expect(http.StatusOK, `"added_count":1`, "POST /v1/shard/main/preview", "(runs Db Zlib)")
	s.expect(http.StatusOK, fmt.Sprintf(`"revision":%d`, revision), "POST /v1/shard/main/query", "(runs ?h ?p)")
}
