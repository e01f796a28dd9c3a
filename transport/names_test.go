package transport_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenet-kb/tenet/transport"
)

func TestCheckName(t *testing.T) {
	if err := transport.CheckName("shard", "Fleet_eu-1"); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"", "a.b", "*", ">", "a b", "..", "a/b", "é", "a\r\n", strings.Repeat("a", 65)} {
		if err := transport.CheckName("shard", name); !transport.HasCode(err, transport.CodeMalformed) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestPrefix(t *testing.T) {
	subjects, err := transport.NewSubjects("acme.kb")
	if err != nil {
		t.Fatal(err)
	}
	if got := subjects.Facts("main", "Cx.*"); got != "acme.kb.shard.main.facts.Cx%2E%2A" {
		t.Error(got)
	}
	if got := subjects.ShardFeedStream("main"); got != "acme_kb_feed_shard_main" {
		t.Error(got)
	}
	for _, prefix := range []string{"a..b", "a.>", ".a", "$JS"} {
		if _, err := transport.NewSubjects(prefix); err == nil {
			t.Errorf("%q was accepted", prefix)
		}
	}
}

func TestAnyNameIsOneToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringN(1, -1, -1).Draw(t, "name")
		token := transport.EncodeToken(name)
		back, err := transport.DecodeToken(token)
		if err != nil || back != name || strings.ContainsAny(token, ".*> \t\r\n") {
			t.Fatalf("%q became %q, then %q: %v", name, token, back, err)
		}
	})
}

func TestANameHasOneToken(t *testing.T) {
	for _, token := range []string{"%43xSecret", "a%2e", "a%", "é", ""} {
		if name, err := transport.DecodeToken(token); err == nil {
			t.Errorf("%q was read as %q", token, name)
		}
	}
}
