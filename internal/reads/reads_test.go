package reads_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

// shard keeps every revision, so that only the seal of a cursor stands between a client and the past.
type shard struct {
	t      *testing.T
	secret string
	values []*engine.Value
	reads.Shard
}

const payload = 16 << 10

func newShard(t *testing.T, text string) *shard {
	t.Helper()
	s := &shard{t: t, secret: t.Name(), values: []*engine.Value{engine.New(engine.Options{})}}
	s.Shard = reads.Shard{Server: reads.NewServer(func() int64 { return payload }, solving.Options{}), Versions: s}
	s.write(engine.Write{Assert: s.parse(text)})
	return s
}

func (s *shard) parse(text string) []sentence.Expr {
	s.t.Helper()
	all, err := sentence.ParseAll(text)
	if err != nil {
		s.t.Fatal(err)
	}
	return all
}

func (s *shard) write(w engine.Write) {
	s.t.Helper()
	next, _, err := s.values[len(s.values)-1].Apply(w)
	if err != nil {
		s.t.Fatal(err)
	}
	s.values = append(s.values, next)
}

func (s *shard) Version(ctx context.Context, _ transport.ReadOptions) (reads.Version, error) {
	return s.Resume(ctx, uint64(len(s.values)-1))
}

func (s *shard) Resume(_ context.Context, revision uint64) (reads.Version, error) {
	return reads.Version{Value: s.values[revision], Revision: revision, Secret: s.secret}, nil
}

type handler[Req any] = func(context.Context, string, *Req) (json.RawMessage, error)

func try[Reply, Req any](s *shard, handle handler[Req], format string, args ...any) (reply Reply, err error) {
	req := new(Req)
	if err := transport.Decode(fmt.Appendf(nil, format, args...), req); err != nil {
		return reply, err
	}
	body, err := handle(s.t.Context(), "", req)
	if err != nil {
		return reply, err
	}
	if len(body) > payload {
		s.t.Errorf("a reply takes %d bytes, and a message holds %d", len(body), payload)
	}
	return transport.DecodeReply[Reply](body)
}

func ask[Reply, Req any](s *shard, handle handler[Req], format string, args ...any) Reply {
	s.t.Helper()
	reply, err := try[Reply](s, handle, format, args...)
	if err != nil {
		s.t.Fatalf(format+": %v", append(args, err)...)
	}
	return reply
}

func refused[Req any](s *shard, code transport.Code, mention string, handle handler[Req], format string, args ...any) {
	s.t.Helper()
	if _, err := try[struct{}](s, handle, format, args...); !transport.HasCode(err, code) || !strings.Contains(err.Error(), mention) {
		s.t.Errorf("%s: got %v, want %s mentioning %q", fmt.Sprintf(format, args...), err, code, mention)
	}
}

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

// listed gathers the items of all pages. With forget, nothing cached survives from one to the next, as on another replica.
func listed[Req any](s *shard, handle handler[Req], fields string, limit int, forget bool) (items []string) {
	s.t.Helper()
	for cursor := ""; ; {
		page := ask[map[string]json.RawMessage](s, handle, `{%s "limit": %d, "cursor": %q}`, fields, limit, cursor)
		for _, name := range []string{"answers", "premises", "conflicts", "dilemmas", "merges", "violations", "unmet", "facts"} {
			var list []json.RawMessage
			_ = json.Unmarshal(page[name], &list) // Most replies lack most of the lists.
			for _, item := range list {
				items = append(items, name+string(item))
			}
		}
		if json.Unmarshal(page["cursor"], &cursor) != nil {
			return items
		}
		if forget {
			s.Server.Shed()
		}
	}
}

func TestPagesOfAnySizeGiveTheSameList(t *testing.T) {
	s := newShard(t, numbered(12, `(p %[1]d "a%[1]d") (not (p %[1]d "a%[1]d")) (p x%[1]d 1.5) (sameAs A%[1]d B%[1]d) (ist Cx%[1]d (q))
		(set/monotonic (r %[1]d)) (set/monotonic (not (r %[1]d)))`)+"(set/defaultRule (implies (r ?n) (arity r ?n)))")
	for verb, c := range map[string]struct {
		list func(limit int, forget bool) []string
		want int
	}{
		"query":    {func(n int, forget bool) []string { return listed(s, s.Query, `"query": "(p ?a ?b)",`, n, forget) }, 24},
		"premises": {func(n int, forget bool) []string { return listed(s, s.Premises, "", n, forget) }, 85},
		"clashes":  {func(n int, forget bool) []string { return listed(s, s.Clashes, "", n, forget) }, 48},
		"resolve":  {func(n int, forget bool) []string { return listed(s, s.Resolve, "", n, forget) }, 48},
	} {
		whole := c.list(0, false)
		if len(whole) != c.want {
			t.Errorf("%s lists %d items, want %d", verb, len(whole), c.want)
		}
		for _, limit := range []int{1, 5, 12} {
			if got := c.list(limit, limit == 5); !slices.Equal(got, whole) {
				t.Errorf("%s in pages of %d gives\n%q\nwant\n%q", verb, limit, got, whole)
			}
		}
	}
}

func TestAPageEndsWhereAMessageIsFull(t *testing.T) {
	s := newShard(t, numbered(100, `(p %d "`+strings.Repeat("<", 500)+`")`))
	if got := listed(s, s.Query, `"query": "(p ?a ?b)",`, 0, false); len(got) != 100 {
		t.Errorf("the pages hold %d answers, want 100", len(got))
	}
}

func TestACursorLeadsOnlyToItsOwnNextPage(t *testing.T) {
	s := newShard(t, "(p 1) (p 2) (p Secret)")
	s.write(engine.Write{Retract: s.parse("(p Secret)")})
	cursor := ask[transport.QueryReply](s, s.Query, `{"query": "(p ?x)", "limit": 1}`).Cursor
	s.write(engine.Write{Assert: s.parse("(p 3)")})
	for _, again := range []string{"", `"query": "(p ?x)", "context": "CxUniverse",`} {
		if page := ask[transport.QueryReply](s, s.Query, `{%s "cursor": %q}`, again, cursor); len(page.Answers) != 1 || page.Revision != 2 || page.Cursor != "" {
			t.Errorf("the second page is %+v, want (p 2) at revision 2", page)
		}
	}
	refused(s, transport.CodeMalformed, "another request", s.Query, `{"query": "(q ?x)", "cursor": %q}`, cursor)
	refused(s, transport.CodeMalformed, "another request", s.Query, `{"context": "CxOther", "cursor": %q}`, cursor)
	refused(s, transport.CodeMalformed, "another request", s.Premises, `{"cursor": %q}`, cursor)
	refused(s, transport.CodeMalformed, "not one that a reply gave", s.Query, `{"cursor": "nonsense"}`)

	data, _ := base64.RawURLEncoding.DecodeString(cursor)
	older := base64.RawURLEncoding.EncodeToString(bytes.Replace(data, []byte(`"r":2`), []byte(`"r":1`), 1))
	refused(s, transport.CodeMalformed, "was changed", s.Query, `{"cursor": %q}`, older)
	s.secret = "founded anew"
	refused(s, transport.CodeMalformed, "another shard", s.Query, `{"cursor": %q}`, cursor)
}
