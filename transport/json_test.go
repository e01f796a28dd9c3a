package transport_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

type probe struct {
	Query    sentence.Expr      `json:"query"`
	Limit    uint               `json:"limit"`
	TTL      transport.Duration `json:"ttl"`
	Strength engine.Class       `json:"strength"`
}

func (p *probe) SetShorthand(text string) (err error) {
	p.Query, err = sentence.Parse(text)
	return err
}

func TestDecodeReadsEverySpellingAlike(t *testing.T) {
	for _, body := range []string{
		`{"query":"(down Db)"}`, `{"query":["down","Db"]}`, "\uFEFF {\"query\":\"(down Db)\"}\r\n",
		"(down Db)", "\n  (down Db)\n", "; a comment\n(down Db)",
	} {
		var got probe
		if err := transport.Decode([]byte(body), &got); err != nil || got.Query.String() != "(down Db)" {
			t.Errorf("%q: got %v, %v", body, got.Query, err)
		}
	}
	var got probe
	if err := transport.Decode([]byte(`{"ttl":"90s"}`), &got); err != nil || time.Duration(got.TTL) != 90*time.Second {
		t.Errorf("ttl: got %v, %v", got.TTL, err)
	}
}

func TestAnyRequestMayBeStrict(t *testing.T) {
	var got transport.LogRequest
	if err := transport.Decode([]byte(`{"strict":true,"source":"git"}`), &got); err != nil || got.Source != "git" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDecodeNamesTheFault(t *testing.T) {
	for _, c := range []struct {
		body string
		code transport.Code
		want string
	}{
		{`{"qeury":"(a)"}`, transport.CodeMalformed, `"qeury" is unknown: this request takes query, limit, ttl, strength`},
		{`{"strict":true,"qeury":"(a)"}`, transport.CodeMalformed, `"qeury" is unknown`},
		{`{"limit":1,"Limit":2}`, transport.CodeMalformed, "given twice"},
		{`{"limit":-1}`, transport.CodeMalformed, `"limit" wants a whole number, 0 or more`},
		{`{"ttl":90}`, transport.CodeMalformed, `"ttl" wants a string`},
		{`{"ttl":"soon"}`, transport.CodeMalformed, "not a length of time"},
		{`{"strength":"firm"}`, transport.CodeMalformed, `"firm" is unknown`},
		{"{\n  \"limit\": x}", transport.CodeSyntax, "2:12: "},
		{`{"limit":1`, transport.CodeSyntax, "not closed"},
		{`{"limit":1} {"limit":2}`, transport.CodeSyntax, "text follows"},
		{`{"query":"(down"}`, transport.CodeSyntax, "1:"},
		{"down Db", transport.CodeSyntax, `starts with "("`},
		{"{\"query\":\"(a \xff)\"}", transport.CodeSyntax, "UTF-8"},
		{`{"query":` + strings.Repeat("[", 5000), transport.CodeLimit, "nested"},
		{strings.Repeat(" ", 9<<20), transport.CodeLimit, "in parts"},
	} {
		err := transport.Decode([]byte(c.body), new(probe))
		if !transport.HasCode(err, c.code) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s with %q", c.body, err, c.code, c.want)
		}
	}
}

// FuzzDecode checks that a body is refused with a user's error, or survives a round trip.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{`{"query":["not",["a",{"text":"b"},{"var":"x"},1.5]],"ttl":"1h"}`, "(a ?x)", `{"a":"\`, `{:"":}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second probe
		if err := transport.Decode(body, &first); err != nil {
			if transport.HasCode(err, transport.CodeInternal) {
				t.Fatal(err)
			}
			return
		}
		again, err := transport.Marshal(first)
		if err != nil {
			t.Fatal(err)
		}
		if err := transport.Decode(again, &second); err != nil || !first.Query.Equal(second.Query) || first.TTL != second.TTL {
			t.Fatalf("%q came back as %q: %v", body, again, err)
		}
	})
}

func TestAWritesTTLIsNotZero(t *testing.T) {
	for ttl, refused := range map[string]bool{"0": true, "0s": true, "0h0m0.0s": true, "0.5s": false, "0h1m": false, "10s": false} {
		err := transport.Decode([]byte(`{"assert":["(a)"],"ttl": "`+ttl+`"}`), &transport.WriteRequest{})
		if refused != (err != nil) || refused && !strings.Contains(err.Error(), "the ttl is zero") {
			t.Errorf("a ttl of %s gives %v", ttl, err)
		}
	}
}
