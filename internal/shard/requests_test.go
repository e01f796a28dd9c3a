package shard

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

const birds = "(set/defaultRule (implies (bird ?x) (flies ?x))) (bird Pingu) (bird Tweety)"

func TestAssertTakesASentenceAsJSON(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	for _, body := range []string{`["down", "Db) (down Web"]`, `"(down Mail) (down Dns)"`} {
		call[transport.WriteReply](c, "assert", body)
	}
	call[transport.WriteReply](c, "retract", `["down", "Dns"]`)
	c.refuses(transport.CodeMalformed, "assert", `["(down Web)"]`)
	c.expect("(down ?x)", "(down |Db) (down Web|)", "(down Mail)")
}

func TestAPlainClientWritesAndReads(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t)
	c := &cluster{t: t, nc: natstest.Connect(t, url)}
	s := must(Start(t.Context(), Config{Name: "main", Conn: natstest.Connect(t, url), NoStreams: true}))
	defer s.Close()
	check(t, s.WaitReady(t.Context()))

	same(t, "revision", 1, call[transport.WriteReply](c, "assert", birds).Revision)
	c.expect("(flies ?x)", "(flies Pingu)", "(flies Tweety)")

	denial := `{"assert": [["not", ["flies", "Pingu"]]], "strength": "monotonic"}`
	preview := call[transport.WriteReply](c, "preview", denial)
	same(t, "what the preview removes", "(flies Pingu)", preview.Removed[0].Sentence.String())
	c.expect("(flies Pingu)", "(flies Pingu)")

	c.write(denial)
	c.expect("(flies ?x)", "(flies Tweety)")
	same(t, "why", engine.ByRule, call[transport.WhyReply](c, "why", "(flies Tweety)").Proof[0].By)

	c.assert("(not (flies Tweety))")
	same(t, "dilemmas", 1, len(call[transport.ClashesReply](c, "clashes", nil).Dilemmas))
	same(t, "absent", 1, call[transport.WriteReply](c, "retract", "(bird Tweety) (bird Nobody)").Absent)
	c.expect("(flies ?x)")

	status := c.status()
	same(t, "status", []any{"1", uint64(4), 4}, []any{status.Leader, status.Revision, status.Counts.Premises})
	same(t, "rules in the profile", 1, len(call[transport.ProfileReply](c, "profile", nil).Rules))
	if _, err := c.nc.Request("tenet.shard.other.status", nil, patience); !errors.Is(err, nats.ErrNoResponders) {
		t.Fatalf("an unknown shard's status gave %v", err)
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(c *Config) { c.MaxFacts = 1000 })
	c.assert("(n 0)")
	for _, bad := range []struct {
		code       transport.Code
		verb, body string
	}{
		{"syntax", "assert", "(p A)\n(q"},
		{"unbound-variable", "assert", "(p A) (implies (p ?x) (q ?y))"},
		{"not-stratified", "assert", "(implies (and (p ?x) (unknown (q ?x))) (q ?x))"},
		{"limit", "assert", strings.Repeat("(not ", 500) + "(p)" + strings.Repeat(")", 500)},
		{"limit", "assert", "(implies (and (n ?x) (evaluate ?y (+ ?x 1))) (n ?y))"},
		{"limit", "write", `{"id": "` + strings.Repeat("x", 2000) + `"}`},
		{"malformed", "write", `{"assert": ["(p A)"], "if_revison": 1}`},
		{"malformed", "write", `{"assert": [""]}`},
		{"malformed", "write", `{"replace": true}`},
		{"malformed", "write", `{"max_removed": 1}`},
		{"malformed", "write", `{"assert": ["(p A)"], "more": true}`},
		{"malformed", "assert", `{"retract": ["(n 0)"]}`},
		{"malformed", "query", `{}`},
		{"malformed", "query", `{"cursor": "nonsense"}`},
		{"malformed", "premises", `{"kind": "facts"}`},
	} {
		c.refuses(bad.code, bad.verb, bad.body)
	}
	same(t, "the line of a slip", 2, c.refuses("unbound-variable", "assert", "(p A)\n(q ?x)").Line)
	same(t, "premises", []string{"CxUniverse  (n 0)"}, c.stated(nil))
	same(t, "revision", 1, c.status().Revision)
}

func TestARefusedWriteDropsOutOfItsGroupAlone(t *testing.T) {
	t.Parallel()
	var propose gate
	c := newCluster(t, 1, func(c *Config) { c.probes.beforePropose = propose.pass })
	_, l := c.leader()
	propose.shut(t)
	outcomes := []func() outcome{c.send("(p 0)")}
	propose.await(t)
	for i := 1; i < 20; i++ {
		outcomes = append(outcomes, c.send(map[bool]string{true: "(p ?x)", false: fmt.Sprintf("(p %d)", i)}[i%7 == 3]))
	}
	eventually(t, "the writes wait", func() bool { return l.writer.Waiting() == 19 })
	step := c.replicas["1"].store.State().Step
	propose.release()

	var revision uint64
	for i, outcome := range outcomes {
		if o := outcome(); i%7 == 3 {
			same(t, "a bad write is refused", true, transport.HasCode(o.err, "unbound-variable"))
		} else {
			revision++
			check(t, o.err)
			same(t, "revision", revision, o.Revision)
		}
	}
	same(t, "facts", 17, len(c.answers("(p ?x)")))
	same(t, "entries", step+2, c.replicas["1"].store.State().Step)
}

func TestOverloadIsAnsweredAtOnce(t *testing.T) {
	t.Parallel()
	var propose gate
	c := newCluster(t, 1, func(c *Config) { c.probes.beforePropose = propose.pass })
	propose.shut(t)
	first := c.send("(p First)")
	propose.await(t)
	for i := range writer.MaxQueued {
		check(t, c.nc.Publish("tenet.shard.main.write", fmt.Appendf(nil, "(p %d)", i)))
	}
	same(t, "retryable", true, c.refuses("overloaded", "write", "(p Last)").Retryable)
	propose.release()
	check(t, first().err)
	eventually(t, "the queue is served", func() bool { return c.status().Counts.Premises == writer.MaxQueued+1 })
}

func TestARepeatedIDGetsTheFirstReply(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	write := `{"id": "a", "assert": ["(p A)"], "report": true}`
	first := must(try[json.RawMessage](c, "write", write))
	c.write(`{"retract": ["(p A)"]}`)
	conditional := `{"id": "b", "assert": ["(q)"], "if_revision": 3}`
	c.refuses("revision-mismatch", "write", conditional)
	c.assert("(r)")

	c.restart("1")
	same(t, "the reply", string(first), string(must(try[json.RawMessage](c, "write", write))))
	c.expect("(p ?x)")
	c.refuses("revision-mismatch", "write", conditional)
	same(t, "a corrected write", 4, c.write(`{"id": "b", "assert": ["(q)"]}`).Revision)
}

func TestConditions(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.assert("(implies (and (pays ?x) (audits ?x)) (risk ?x)) (pays Ann)")
	c.refuses("revision-mismatch", "write", `{"assert": ["(pays Bob)"], "if_revision": 0}`)
	refusal := c.refuses("condition", "write", `{"assert": ["(audits Ann)"], "refuse_if": "(risk ?who)"}`)
	same(t, "the refusal names an answer", true, strings.Contains(refusal.Message, "(risk Ann)"))
	reply := c.write(`{"assert": ["(audits Bob)"], "refuse_if": "(risk ?who)", "if_revision": 1, "report": true}`)
	same(t, "the report", "(audits Bob)", reply.Added[0].Sentence.String())
	c.expect("(audits ?x)", "(audits Bob)")
}

func rows(predicate string, from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "(%s host-%06d-of-a-fleet-with-long-names)\n", predicate, i)
	}
	return text.String()
}

// upload stages parts, and returns the message that would apply them.
func (c *cluster) upload(name string, parts ...string) transport.WriteRequest {
	for i, text := range parts {
		c.write(transport.WriteRequest{Text: text, UploadPart: transport.UploadPart{Upload: name, Part: i, More: true}})
	}
	return transport.WriteRequest{ID: name, Source: "scan", Replace: true, UploadPart: transport.UploadPart{Upload: name, Part: len(parts)}}
}

func (c *cluster) count(query string) int {
	return call[transport.QueryReply](c, "query", map[string]any{"query": query, "count": true}).Total
}

func TestReplaceOverManyMessagesIsAtomicAndFollowsTheDifference(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	last := c.upload("one", rows("open", 0, 10000), rows("open", 10000, 20000))
	same(t, "facts before the last message", 0, c.count("(open ?h)"))
	last.Report = true
	reply := c.write(last)
	same(t, "a report too long for a message", []any{20000, true}, []any{reply.AddedCount, reply.Truncated})
	same(t, "the last message again", 1, c.write(last).Revision)

	last = c.upload("cut short", rows("open", 0, 10000))
	last.MaxRemoved = new(100)
	c.refuses("condition", "write", last)

	last = c.upload("lost", rows("open", 0, 10))
	c.restart("1")
	c.refuses("not-found", "write", last)
	same(t, "facts", 20000, c.count("(open ?h)"))

	reply = c.write(c.upload("lost", rows("open", 3, 10000), rows("open", 10000, 20002)))
	same(t, "removed", 3, reply.Replaced)
	same(t, "facts", 19999, c.count("(open ?h)"))
	store := must(c.replicas["1"].store.View())
	defer store.Close()
	same(t, "edits in the log", 5, func() int { w, _, _ := store.Write(2); return w.Added + w.Removed }())
}

func TestTheFactsSubjectReachesOnlyItsOwnContextsFacts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"id": "x", "source": "s", "context": "CxScan", "text": "(implies (p ?x) (q ?x)) (p Old) (ist CxOther (p Far)) (except (p Hid))"}`)
	before := c.stated(nil)
	for _, body := range []string{
		"(implies (p ?x) (r ?x))", "(ist CxOther (p A))", "(genlCx CxOther CxScan)", "(except (p Old))", "(transitive p)",
		`{"retract": ["(implies (p ?x) (q ?x))"]}`, `{"context": "CxOther", "assert": ["(p A)"]}`,
		`{"upload": "u", "more": true, "text": "(implies (p ?x) (r ?x))"}`,
	} {
		c.refuses("malformed", "facts.CxScan", body)
	}
	c.write(`{"upload": "u", "more": true, "text": "(implies (p ?x) (r ?x))"}`)
	c.refuses("not-found", "facts.CxScan", `{"upload": "u", "part": 1}`)
	same(t, "premises", before, c.stated(nil))

	reply := call[transport.WriteReply](c, "facts.CxScan", `{"id": "x", "source": "s", "replace": true, "max_removed": 1, "assert": ["(p New)"]}`)
	same(t, "replaced", 1, reply.Replaced)
	same(t, "premises", strings.Replace(strings.Join(before, "\n"), "Old", "New", 1), strings.Join(c.stated(nil), "\n"))
	c.expect(`{"query": "(q ?x)", "context": "CxScan"}`, "(q New)")
}

func TestPremisesExpireThroughTheLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"source": "other", "assert": ["(up Shared)"]}`)
	c.write(`{"ttl": "1h", "assert": ["(up Soon)", "(implies (up ?x) (seen ?x))"]}`)
	for _, p := range call[transport.PremisesReply](c, "premises", nil).Premises {
		same(t, "expires: "+p.Sentence.String(), p.Source == "", time.Until(p.Expires) > 50*time.Minute)
	}
	c.write(`{"ttl": "1s", "assert": ["(up Soon)", "(up Shared)", "(up Kept)", "(up Renewed)", "(implies (up ?y) (seen ?y))"]}`)
	c.write(`{"assert": ["(up Kept)"]}`)
	c.write(`{"ttl": "1h", "assert": ["(up Renewed)"]}`)
	c.restart("1")
	eventually(t, "the premise expires", func() bool { return len(c.answers("(up Soon)")) == 0 })
	c.restart("1")
	same(t, "premises", []string{"CxUniverse  (up Kept)", "CxUniverse  (up Renewed)", "CxUniverse other (up Shared)"}, c.stated(nil))
}

func TestACursorStaysOnOneRevision(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.assert("(p 1) (p 2) (p 3) (p 4) (p 5)")
	page := call[transport.QueryReply](c, "query", `{"query": "(p ?x)", "limit": 2}`)
	got := sentences(page)
	c.write(`{"assert": ["(p 0)", "(p 6)"], "retract": ["(p 3)", "(p 5)"]}`)
	c.refuses("malformed", "query", map[string]any{"query": "(q ?x)", "cursor": page.Cursor})
	for page.Cursor != "" {
		page = call[transport.QueryReply](c, "query", map[string]any{"cursor": page.Cursor, "limit": 2})
		got = append(got, sentences(page)...)
		c.restart("1")
	}
	same(t, "answers", []string{"(p 1)", "(p 2)", "(p 3)", "(p 4)", "(p 5)"}, got)
}

func TestAPageEndsWhereAMessageIsFull(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	for i := range 30 {
		c.assert(fmt.Sprintf("(p %d %s) (not (p %[1]d %s))", i, strings.Repeat("x", 30000)))
	}
	answers, dilemmas := 0, 0
	for page := (transport.QueryReply{}); answers == 0 || page.Cursor != ""; answers += len(page.Answers) {
		page = call[transport.QueryReply](c, "query", map[string]any{"query": "(p ?i ?x)", "cursor": page.Cursor})
	}
	for page := (transport.ClashesReply{}); dilemmas == 0 || page.Cursor != ""; dilemmas += len(page.Dilemmas) {
		page = call[transport.ClashesReply](c, "clashes", map[string]any{"cursor": page.Cursor})
	}
	same(t, "items", []int{30, 30}, []int{answers, dilemmas})
}

func TestHoldsOutliveHistoryAndRestarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, func(c *Config) { c.History = 50 * time.Millisecond })
	ctx := context.Background()
	host := func() *leaves {
		_, l := c.leader()
		return l.leaves
	}
	program := []byte(strings.Repeat("1 -2 0\n", 100000))
	check(t, host().PutBlob(ctx, "horn", program))
	digest := must(host().BlobDigest(ctx, "horn"))
	held := c.assert("(p 1) (p 2)")
	check(t, host().Hold(ctx, "h", held, []string{digest}, time.Hour))
	check(t, host().PutBlob(ctx, "horn", []byte("another")))
	passed := c.write(`{"retract": ["(p 1)"], "assert": ["(p 3)"]}`).Revision
	cursor := call[transport.QueryReply](c, "query", `{"query": "(p ?x)", "limit": 1}`).Cursor
	newest := c.write(`{"retract": ["(p 2)"]}`).Revision
	eventually(t, "history is given up", func() bool { return c.replicas["1"].store.State().Floor == newest })
	must(c.replicas["1"].store.Reclaim(ctx))

	c.restart("1")
	same(t, "premises at the held revision", 2, must(host().At(ctx, held)).Size())
	same(t, "the held program", string(program), string(must(host().Blob(ctx, digest))))
	c.refuses("not-found", "query", map[string]any{"cursor": cursor})
	same(t, "a late hold is refused", true, transport.HasCode(host().Hold(ctx, "late", passed, nil, time.Hour), "not-found"))

	check(t, host().Hold(ctx, "h", held, []string{digest}, time.Millisecond))
	eventually(t, "the hold expires", func() bool {
		_, err := host().Blob(ctx, digest)
		return transport.HasCode(err, "not-found")
	})
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	from, to := newCluster(t, 1), newCluster(t, 1)
	from.assert(birds)
	from.write(`{"source": "s", "context": "Cx", "strength": "monotonic", "ttl": "1h", "assert": ["(not (flies Pingu))"]}`)
	_, l := from.leader()
	program := make([]byte, 2*backupPage)
	must(rand.Read(program))
	check(t, l.leaves.PutBlob(t.Context(), "horn", program))
	// A restore is the write that states them from then on.
	stated := func(c *cluster) string {
		return regexp.MustCompile(`,"revision":\d+(,"time":"[^"]*")?`).ReplaceAllString(string(must(try[json.RawMessage](c, "premises", nil))), "")
	}
	want := stated(from)

	var pieces [][]byte
	for page := (transport.BackupReply{}); pieces == nil || page.Cursor != ""; pieces = append(pieces, page.Data) {
		page = call[transport.BackupReply](from, "admin.backup", transport.BackupRequest{Cursor: page.Cursor})
		from.assert("(later)")
	}
	same(t, "the backup takes several messages", true, len(pieces) > 1)
	restore := func(replace bool, pieces ...[]byte) (reply transport.WriteReply, err error) {
		for i, data := range pieces {
			place := transport.UploadPart{Upload: "r", Part: i, More: i+1 < len(pieces)}
			reply, err = try[transport.WriteReply](to, "admin.restore", transport.RestoreRequest{Data: data, Replace: replace, UploadPart: place})
		}
		return reply, err
	}
	to.assert("(bird Other)")
	_, err := restore(false, pieces...)
	same(t, "restoring over premises is refused", true, transport.HasCode(err, "condition"))
	_, err = restore(true, pieces[0])
	same(t, "a part of a backup is refused", true, transport.HasCode(err, "malformed"))
	to.expect("(bird ?x)", "(bird Other)")

	same(t, "revision", 3, must(restore(true, pieces...)).Revision)
	to.restart("1")
	same(t, "premises", want, stated(to))
	to.expect(`{"query": "(flies ?x)", "context": "Cx"}`, "(flies Tweety)")
	_, l = to.leader()
	same(t, "the program", hexDigest(program), hexDigest(must(l.leaves.Blob(t.Context(), must(l.leaves.BlobDigest(t.Context(), "horn"))))))
}
