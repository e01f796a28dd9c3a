package web

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/transport"
)

func TestStatusesFitTheRefusal(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	s.state("main", "(score Web high) (implies (and (score ?h ?s) (greaterThan ?s 7)) (urgent ?h))")
	for _, c := range []struct {
		status     int
		code       transport.Code
		line, body string
	}{
		{400, "syntax", "POST /v1/shard/main/query", "(score"},
		{400, "malformed", "POST /v1/shard/main/write", `{"assret":[]}`},
		{400, "malformed", "POST /v1/shard/main/write?if_revision=0", `{"assert":["(a)"]}`},
		{400, "unbound-variable", "POST /v1/shard/main/assert", "(implies (a ?x) (b ?y))"},
		{400, "malformed", "GET /v1/shard/main/query" + with("qeury", "(a)"), ""},
		{400, "malformed", "GET /v1/shard/main/query" + with("query", "(a)", "query", "(b)"), ""},
		{400, "malformed", "GET /v1/shard/main/query" + with("query", "(a)", "limit", "ten"), ""},
		{400, "malformed", "GET /v1/shard/main/query" + with("query", "(a)", "format", "xml"), ""},
		{400, "malformed", "GET /v1/shard/main/query?query=(a);stale=true", ""},
		{400, "syntax", "GET /v1/shard/main/query?query=(a%FF)", ""},
		{404, "not-found", "POST /v1/shard/nowhere/query", "(a)"},
		{404, "not-found", "POST /v1/shard/nowhere/assert", "(a)"},
		{404, "not-found", "GET /v1/view/nowhere/status", ""},
		{404, "not-found", "GET /v1/shard/main/nothing", ""},
		{405, "malformed", "GET /v1/shard/main/assert", ""},
		{409, "revision-mismatch", "POST /v1/shard/main/write", `{"assert":["(a)"],"if_revision":99}`},
		{409, "doubtful", "GET /v1/shard/main/query" + with("query", "(urgent ?h)", "format", "csv"), ""},
		{413, "limit", "POST /v1/shard/main/assert", strings.Repeat("(a) ", 1<<18)},
		{422, "limit", "POST /v1/shard/main/facts/" + strings.Repeat("é", 700), "(a)"},
	} {
		if got := s.do(c.line, c.body); got.status != c.status || got.code() != c.code {
			t.Errorf("%.100s gave %d %.300s, want %d %s", c.line, got.status, got.body, c.status, c.code)
		}
	}
	s.expect(http.StatusBadRequest, `"line":2,"column":3`, "POST /v1/shard/main/assert", "(a)\n  )")

	s.nats.Shutdown()
	s.expect(http.StatusServiceUnavailable, `"retryable":true`, "POST /v1/shard/main/query", "(a)")
}

func TestReadsTakeTheirFieldsFromTheURL(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	s.state("main", `(pays |Ana Díaz| 12345678901234567890.5) (pays Bo 5) (pays |=1+1| 7) (pays |a) (b| 1) (says Bo "hi, \"you\"")
		(open Gate) (not (open Gate))`)
	const query = "GET /v1/shard/main/query"
	for want, parameters := range map[string]string{
		"[\n{\"who\":\"Ana Díaz\",\"n\":12345678901234567890.5},\n{\"who\":\"=1+1\",\"n\":7}\n]\n": with("query", "(pays ?who ?n)", "order", "-n,who", "limit", "2", "format", "rows"),
		"[\n{\"n\":1}\n]\n":                              with("query", "(pays ?who ?n)", "params[who]", "a) (b", "select", "n", "format", "rows"),
		"[\n{\"who\":\"Bo\"}\n]\n":                       with("query", "(pays ?who ?n)", "param", "n=5", "select", "who", "format", "rows"),
		"[\n{\"text\":\"hi, \\\"you\\\"\"}\n]\n":         with("query", "(says Bo ?text)", "format", "rows"),
		"[\n{\"what\":\"Gate\",\"contested\":true}\n]\n": with("query", "(open ?what)", "format", "rows"),
		"[\n{\"n\":5}\n]\n":                              with("query", "(pays ?who ?n)", "params.who", "Bo", "format", "rows"),
		"[\n{\"n\":7}\n]\n":                              with("query", "(pays ?who ?n)", "params", `{"who":"=1+1"}`, "format", "rows"),
		"[\n]\n":                                         with("query", "(pays Cy ?n)", "format", "rows"),
		"who,strength,contested\n'=1+1,default,false\n":  with("query", "(pays ?who 7)", "format", "csv"),
	} {
		if got := s.do(query+parameters, ""); got.body != want {
			t.Errorf("%s gave %q, want %q", parameters, got.body, want)
		}
	}
	s.expect(http.StatusOK, `"total":4`, query+with("query", "(pays ?who ?n)", "count", "true", "stale", "1", "budget", "1m"), "")
	s.expect(http.StatusOK, `["yes","no","contested"]`, "GET /v1/shard/main/decide"+with("sentences", "(pays Bo 5)", "sentences", "(pays Bo 6)", "sentences", "(open Gate)"), "")
	s.expect(http.StatusOK, `"total":0`, "GET /v1/shard/main/past/query"+with("query", "(pays ?who ?n)", "at", "0"), "")
	if got := s.do(query+with("query", "(pyas ?who ?n)", "format", "csv"), ""); !strings.Contains(got.header.Get("Tenet-Warning"), "pays") {
		t.Errorf("a table hides its warning: %v", got.header)
	}
}

func TestATableHasEveryPage(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	var facts strings.Builder
	const side = 120
	for i := range side {
		fmt.Fprintf(&facts, "(row %d) ", i)
	}
	s.state("main", facts.String())
	for limit, want := range map[string]int{"0": side * side, "7000": 7000} {
		var rows []struct{ A, B int }
		got := s.do("GET /v1/shard/main/query"+with("query", "(and (row ?a) (row ?b))", "format", "rows", "limit", limit), "")
		check(t, json.Unmarshal([]byte(got.body), &rows))
		for i, row := range rows {
			if row.A*side+row.B != i {
				t.Fatalf("row %d is %v", i, row)
			}
		}
		if len(rows) != want {
			t.Errorf("with limit %s there are %d rows, want %d", limit, len(rows), want)
		}
	}
}

func TestHTTPS(t *testing.T) {
	t.Parallel()
	s := openSite(t, "main")
	lender := httptest.NewTLSServer(nil) // for its certificate, which is for example.com and loopback
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	check(t, err)
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	s.server = s.listen(Config{}, Listening{Cert: save("CERTIFICATE", lender.Certificate().Raw), Key: save("PRIVATE KEY", key)})
	authorities := x509.NewCertPool()
	authorities.AddCert(lender.Certificate())
	secure := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authorities}, ForceAttemptHTTP2: true}
	defer secure.CloseIdleConnections()
	response, err := secure.RoundTrip(s.request("POST /v1/shard/main/assert", "(seen A)", func(r *http.Request) { r.Host = "example.com" }))
	check(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.ProtoMajor != 2 {
		t.Errorf("got %s over %s", response.Status, response.Proto)
	}
}
