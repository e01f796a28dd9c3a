package shard

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

func (c *cluster) shard() client.Shard {
	return must(client.New(c.nc, client.Options{RetryFor: patience})).Shard("main")
}

func (c *cluster) answersAt(moment any, query string) []string {
	c.t.Helper()
	return sentences(call[transport.QueryReply](c, "past.query", map[string]any{"query": query, "at": moment}))
}

// logged spells the log, oldest first.
func (c *cluster) logged(request transport.LogRequest) (lines []string) {
	c.t.Helper()
	for w, err := range c.shard().Log(c.t.Context(), request) {
		check(c.t, err)
		line := strings.Fields(fmt.Sprint(w.Revision, " ", w.Kind, " ", w.Author))
		for _, p := range w.Removed {
			line = append(line, "-"+p.Sentence.String())
		}
		for _, p := range w.Added {
			line = append(line, "+"+p.Sentence.String())
		}
		lines = append(lines, strings.Join(line, " "))
	}
	slices.Reverse(lines)
	return lines
}

func TestEachWriteOfAGroupHasItsOwnRevision(t *testing.T) {
	t.Parallel()
	var proposing gate
	c := newCluster(t, 3, func(c *Config) { c.probes.beforePropose = proposing.pass })
	late := c.follower()
	c.kill(late)
	proposing.shut(t)
	first := c.send(`{"text": "(first)"}`)
	proposing.await(t)
	grouped := []func() outcome{
		c.send(`{"text": "(alert A)", "author": "amy"}`), c.send(`{"retract": ["(alert A)"], "author": "bob"}`), c.send(`{"text": "(alert B)", "ttl": "50ms"}`),
	}
	_, l := c.leader()
	eventually(t, "the group has gathered", func() bool { return l.writer.Waiting() >= len(grouped) })
	proposing.release()
	for _, reply := range append(grouped, first) {
		check(t, reply().err)
	}
	eventually(t, "the alert expires", func() bool { return c.status().Revision == 5 })

	// The replica that missed it all learns the history from a snapshot, and then leads.
	call[transport.AdminReply](c, "admin.snapshot", nil)
	c.start(late)
	c.allReady()
	call[transport.AdminReply](c, "admin.transfer", transport.ReplicaRequest{ID: late})
	eventually(t, "it leads", func() bool { return c.status().Leader == late })
	same(t, "the log", []string{"1 +(first)", "2 amy +(alert A)", "3 bob -(alert A)", "4 +(alert B)", "5 expiry -(alert B)"}, c.logged(transport.LogRequest{}))
	for revision, want := range [][]string{nil, nil, {"(alert A)"}, nil, {"(alert B)"}, nil} {
		same(t, fmt.Sprint("the alerts at ", revision), want, c.answersAt(revision, "(alert ?x)"))
	}
}

func TestTheLogIsFilteredAndPaged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"source": "a", "text": "(p 1) (q 1)"}`)
	between := time.Now()
	c.write(`{"source": "b", "text": "(not (p 2)) (implies (r ?x) (p ?x))"}`)
	c.write(`{"retract": ["(q 1)"]}`)
	same(t, "by source", []string{"1 +(p 1) +(q 1)", "3 -(q 1)"}, c.logged(transport.LogRequest{Source: "a", Paging: transport.Paging{Limit: 1}}))
	same(t, "by predicate", []string{"1 +(p 1)", "2 +(not (p 2)) +(implies (r ?x) (p ?x))"}, c.logged(transport.LogRequest{Predicate: "p"}))
	same(t, "by both, since a time", []string{"3 -(q 1)"}, c.logged(transport.LogRequest{Source: "a", Predicate: "q", Since: transport.MomentAt(between)}))
	same(t, "at that time", []string{"(q 1)"}, c.answersAt(transport.MomentAt(between), "(q ?x)"))

	const rows = 30_000
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "(row %d)", i)
	}
	c.assert(text.String())
	seen, parts := map[string]bool{}, 0
	for w, err := range c.shard().Log(t.Context(), transport.LogRequest{Since: "3"}) {
		check(t, err)
		parts++
		for _, p := range w.Added {
			seen[p.Sentence.String()] = true
		}
	}
	same(t, "a large write comes whole, in parts", []any{rows, true}, []any{len(seen), parts > 1})
}

func TestRevert(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"source": "a", "text": "(p 1) (ist Cx (set/monotonic (p 2))) (set/named up (implies (p ?x) (q ?x))) (set/until 2099-01-01 (p 3)) (genlCx Cx Cy)"}`)
	c.write(`{"source": "b", "text": "(p 1)"}`)
	withExpiries := func() (lines []string) {
		for _, p := range call[transport.PremisesReply](c, "premises", nil).Premises {
			lines = append(lines, fmt.Sprint(p.Premise, p.Expires))
		}
		return lines
	}
	before := withExpiries()

	c.write(`{"retract": ["(p 1)", "(p 3)", "(ist Cx (p 2))"], "named": ["up"], "text": "(p 4)"}`)
	c.assert("(unrelated)")
	preview := call[transport.WriteReply](c, "preview", `{"revert": 3}`)
	same(t, "the preview", []int{4, 1}, []int{preview.AddedCount, preview.RemovedCount})
	same(t, "a repeat", c.write(`{"revert": 3, "id": "undo"}`).Revision, c.write(`{"revert": 3, "id": "undo"}`).Revision)
	c.refuses(transport.CodeCondition, "write", `{"revert": 3}`)
	c.write(`{"revert": 4}`)
	c.restart("1")
	same(t, "after the reverts", before, withExpiries())

	c.write(`{"source": "a", "replace": true, "text": "(set/monotonic (p 1)) (p 3) (p 9)"}`)
	c.refuses(transport.CodeCondition, "write", `{"source": "a", "revert_to": 2, "max_removed": 0}`)
	c.write(`{"source": "a", "revert_to": 2}`)
	same(t, "after the source has gone back", before, withExpiries())
	c.write(`{"source": "a", "revert_to": 0}`)
	same(t, "at first it stated nothing", []string{"CxUniverse b (p 1)"}, c.stated(nil))

	for _, wrong := range []string{`{"revert_to": 2}`, `{"revert": 1, "text": "(p 5)"}`, `{"revert": 1, "revert_to": 1, "source": "a"}`, `{"draft": "x"}`} {
		c.refuses(transport.CodeMalformed, "write", wrong)
	}
	c.refuses(transport.CodeMalformed, "facts.CxUniverse", `{"revert": 1}`)
	c.refuses(transport.CodeNotFound, "write", `{"revert": 99}`)
	c.refuses(transport.CodeNotFound, "write", `{"revert": 0}`)
}

func TestHistoryKeepsExpiriesButNotRenewals(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	const rows = 30_000 // enough for several batches of the store
	var text strings.Builder
	for i := range rows {
		fmt.Fprintf(&text, "(row %d)", i)
	}
	for _, w := range []client.Write{{}, {TTL: transport.Duration(time.Hour)}, {TTL: transport.Duration(2 * time.Hour)}} {
		w.Source, w.Text = "scan", text.String()
		must(c.shard().Write(t.Context(), w))
	}
	var counts []int
	for w, err := range c.shard().Log(t.Context(), transport.LogRequest{Sample: 1}) {
		check(t, err)
		counts = append(counts, w.AddedCount, w.RemovedCount)
	}
	same(t, "what each write changed, newest first", []int{0, 0, rows, rows, rows, 0}, counts)
	c.write(`{"source": "scan", "revert_to": 1}`)
	same(t, "they last again", true, call[transport.PremisesReply](c, "premises", `{"limit": 1}`).Premises[0].Expires.IsZero())
}

func TestARevertIsCheckedLikeAnyWrite(t *testing.T) {
	t.Parallel()
	var proposing gate
	c := newCluster(t, 1, func(c *Config) { c.probes.beforePropose = proposing.pass })
	c.assert("(implies (and (a ?x) (unknown (b ?x))) (c ?x))")
	c.write(`{"retract": ["(implies (and (a ?x) (unknown (b ?x))) (c ?x))"]}`)
	c.assert("(implies (c ?x) (b ?x))")
	c.refuses(transport.CodeNotStratified, "write", `{"revert": 2}`)

	c.write(`{"text": "(pass Amy)", "ttl": "20ms"}`)
	eventually(t, "the pass expires", func() bool { return c.status().Revision == 5 })
	same(t, "the warnings of undoing an expiry", 1, len(c.write(`{"revert": 5}`).Warnings))
	c.expect("(pass ?x)")

	stated := c.assert("(flag)")
	proposing.shut(t)
	later := c.send(`{"retract": ["(flag)"]}`)
	proposing.await(t)
	again, revert := c.send(`{"text": "(flag)"}`), c.send(fmt.Sprintf(`{"revert": %d}`, stated))
	_, l := c.leader()
	eventually(t, "both wait", func() bool { return l.writer.Waiting() >= 2 })
	proposing.release()
	check(t, later().err)
	check(t, again().err)
	same(t, "writes that are not stored yet stand in its way", true, transport.HasCode(revert().err, transport.CodeCondition))
}

// holding names the files that have some text.
func holding(fs vfs.FS, dir, text string) (names []string) {
	for _, name := range must(fs.List(dir)) {
		path := fs.PathJoin(dir, name)
		info, err := fs.Stat(path)
		if err != nil {
			continue // It has just been deleted.
		}
		if info.IsDir() {
			names = append(names, holding(fs, path, text)...)
		} else if file, err := fs.Open(path); err == nil {
			if bytes.Contains(must(io.ReadAll(file)), []byte(text)) {
				names = append(names, path)
			}
			_ = file.Close()
		}
	}
	return names
}

// streamsHolding names the streams that have a message with some text.
func (c *cluster) streamsHolding(text string) (names []string) {
	js, ctx := must(jetstream.New(c.nc)), c.t.Context()
	for info := range js.ListStreams(ctx).Info() {
		stream := must(js.Stream(ctx, info.Config.Name))
		for sequence := info.State.FirstSeq; sequence <= info.State.LastSeq; sequence++ {
			if m, err := stream.GetMsg(ctx, sequence); err == nil && bytes.Contains(m.Data, []byte(text)) {
				names = append(names, info.Config.Name)
			}
		}
	}
	return slices.Compact(names)
}

func TestForgetErasesFilesFeedsAndDeadLetters(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, withStreams)
	secret := "S" + rand.Text() // It does not compress, so a search of the files can find it.
	c.assert("(implies (email ?who ?address) (reachable ?address))")
	c.write(transport.WriteRequest{ID: "a", Text: "(email Amy " + secret + ")", Report: true, Note: secret, Source: "from-" + secret})
	c.refuses(transport.CodeCondition, "write", transport.WriteRequest{ID: "b", Text: "(x)", RefuseIf: must(sentence.Parse("(reachable ?a)"))})
	must(must(jetstream.New(c.nc)).Publish(t.Context(), "tenet.ingest.main", []byte("(email ?unbound "+secret+")")))
	eventually(t, "a feed and a dead letter have it", func() bool { return len(c.streamsHolding(secret)) >= 2 })
	retracted := c.write(`{"where": "(email Amy ?_)"}`).Revision
	c.agree("(reachable ?a)")
	for id, disk := range c.disks {
		same(t, "replica "+id+" has it at first", true, len(holding(disk, "data", secret)) > 0)
	}

	_, l := c.leader()
	check(t, l.writer.Change(t.Context(), func(d *writer.Draft) error { return d.Hold("h123.2", 2, nil, time.Hour) }))
	refusal := c.refuses(transport.CodeCondition, "admin.forget", `{"before": "now"}`)
	same(t, "the handle is named", true, strings.Contains(refusal.Message, "h123"))
	check(t, l.writer.Change(t.Context(), func(d *writer.Draft) error { d.Release("h123.2"); return nil }))

	down := c.follower()
	c.kill(down)
	same(t, "the reply", transport.ForgetReply{Oldest: retracted, Pending: []string{down}}, must(c.shard().Forget(t.Context(), "now")))
	for id := range c.replicas {
		same(t, "the files of replica "+id, nil, holding(c.disks[id], "data", secret))
	}
	same(t, "the streams", nil, c.streamsHolding(secret))
	c.refuses(transport.CodeNotFound, "past.query", `{"query": "(email ?a ?b)", "at": 2}`)
	same(t, "a repeat is still known", 2, c.write(transport.WriteRequest{ID: "a", Text: "(email Amy " + secret + ")", Source: "from-" + secret}).Revision)

	back := c.start(down)
	eventually(t, "the replica that was down erases it", func() bool { return must(back.store.Erased()) > 0 })
	same(t, "its files", nil, holding(c.disks[down], "data", secret))
	c.assert("(email Bob b)")
	c.expect("(reachable ?a)", "(reachable b)")
}

// restoreFrom restores a backup of another shard, with its history.
func (c *cluster) restoreFrom(from *cluster, replace bool) transport.WriteReply {
	c.t.Helper()
	var file bytes.Buffer
	must(must(client.New(from.nc, client.Options{})).WithHistory().Shard("main").Backup(c.t.Context(), &file))
	return call[transport.WriteReply](c, "admin.restore", transport.RestoreRequest{Data: file.Bytes(), Replace: replace})
}

func TestABackupCanCarryItsHistory(t *testing.T) {
	t.Parallel()
	from, fresh, used, refounded := newCluster(t, 1), newCluster(t, 3), newCluster(t, 1), newCluster(t, 1)
	from.write(`{"text": "(p 1)", "author": "amy"}`)
	between := transport.MomentAt(time.Now())
	from.write(`{"text": "(p 2)", "retract": ["(p 1)"], "author": "bob"}`)

	next, stop := iter.Pull2(fresh.shard().Watch(t.Context(), must(sentence.Parse("(p ?x)"))))
	defer stop()
	change := func() client.Change {
		change, err, _ := next()
		check(t, err)
		return change
	}
	change()
	fresh.restoreFrom(from, false)
	restored := change()
	same(t, "a watch is reset, and hears nothing of the past", "true [+ (p 2) default contested=false]", fmt.Sprint(restored.Reset, linesOf(restored.Answers)))
	leader, _ := fresh.leader()
	fresh.restart(leader)
	same(t, "the log", []string{"1 amy +(p 1)", "2 bob -(p 1) +(p 2)", "3 restore"}, fresh.logged(transport.LogRequest{}))
	same(t, "the past by its time", []string{"(p 1)"}, fresh.answersAt(between, "(p ?x)"))
	fresh.refuses(transport.CodeForbidden, "watch", `{"query": "(p ?x)", "watch": {"from": 0}}`)

	used.assert("(p 7)")
	same(t, "a shard with a history warns", 1, len(used.restoreFrom(from, true).Warnings))
	same(t, "and keeps its own", []string{"1 +(p 7)", "3 restore -(p 7) +(p 2)"}, used.logged(transport.LogRequest{}))

	_, l := refounded.leader()
	check(t, l.writer.Change(t.Context(), func(d *writer.Draft) error {
		d.EnterStage(writer.Keeping, writer.Founded, writer.Own)
		d.SkipTo(10)
		return nil
	}))
	refounded.restoreFrom(from, false)
	same(t, "the log under a name that has been used", []string{"12 amy +(p 1)", "13 bob -(p 1) +(p 2)", "14 restore"}, refounded.logged(transport.LogRequest{}))
	same(t, "its past by its time", []string{"(p 1)"}, refounded.answersAt(between, "(p ?x)"))
}

func TestAPastThatIsUnknownIsNotEmpty(t *testing.T) {
	t.Parallel()
	from, to := newCluster(t, 1), newCluster(t, 1)
	from.assert("(p 1)")
	same(t, "a shard before its first write", nil, from.answersAt("1h", "(p ?x)"))
	from.refuses(transport.CodeNotFound, "past.query", `{"query": "(p ?x)", "at": "2001-01-01"}`)

	var file bytes.Buffer
	must(from.shard().Backup(t.Context(), &file))
	must(to.shard().Restore(t.Context(), file.Bytes(), false))
	to.refuses(transport.CodeNotFound, "past.query", `{"query": "(p ?x)", "at": "1h"}`)
	same(t, "the oldest time that status gives", []string{"(p 1)"}, to.answersAt(transport.MomentAt(to.status().History.Since), "(p ?x)"))
	same(t, "the log", []string{"2 restore +(p 1)"}, to.logged(transport.LogRequest{Since: "1h"}))
}

// oldPast is a shard that stated a secret at revision 3, and retracted it an hour ago.
func oldPast(t *testing.T, configure ...func(*Config)) *cluster {
	c := newCluster(t, 1, configure...)
	c.assert("(p First)")
	_, l := c.leader()
	store := must(c.replicas["1"].store.View())
	at := store.State()
	store.Close()
	edits := func(e raftfsm.Edit) raftfsm.Edits {
		e.Context = "CxUniverse"
		return raftfsm.Pack(slices.Values([]raftfsm.Edit{e}))
	}
	hourAgo := time.Now().Add(-time.Hour).UnixNano()
	entry := raftfsm.Entry{Term: l.term.Number(), Step: at.Step, Base: 1, Revision: 4, Floor: 2, Time: at.Time, Writes: []raftfsm.Write{
		{Revision: 2, Time: hourAgo, Kind: raftfsm.Restore}, // which lets the clock go back
		{Revision: 3, Time: hourAgo, Edits: edits(raftfsm.Edit{Key: "(p Secret)"})},
		{Revision: 4, Time: hourAgo, Edits: edits(raftfsm.Edit{Key: "(p Secret)", Removed: true})},
	}}
	check(t, l.term.Propose(entry.Commands()[0])())
	c.restart("1")
	return c
}

func TestOnlyThePastSubjectsReachThePast(t *testing.T) {
	t.Parallel()
	c := oldPast(t)
	past := call[transport.QueryReply](c, "past.query", `{"query": "(p ?x)", "at": 3, "limit": 1}`)
	next := map[string]string{"query": "(p ?x)", "cursor": past.Cursor}
	same(t, "an auditor's next page", []string{"(p Secret)"}, sentences(call[transport.QueryReply](c, "past.query", next)))
	for _, verb := range []string{"query", "replica.any.query", "replica.1.query"} {
		if reply, err := try[transport.QueryReply](c, verb, next); err == nil {
			t.Errorf("%s takes a cursor of the past, and gives %v", verb, sentences(reply))
		}
		c.refuses(transport.CodeMalformed, verb, `{"query": "(p ?x)", "at": 3}`)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, verb := range []string{"replica.any.past.query", "replica.1.past.log"} {
		if _, err := transport.Call[struct{}](ctx, c.nc, "tenet.shard.main."+verb, []byte(`{}`)); !transport.HasCode(err, transport.CodeUnavailable) {
			t.Errorf("%s is answered: %v", verb, err)
		}
	}

	// A watch's cursor is not sealed, so each place in it is checked.
	genuine := must(timeline.DecodeCursor[map[string]any](call[transport.ChangesReply](c, "watch", `{"query": "(p ?x)"}`).Cursor))
	follows := []transport.Follow{{From: "2"}, {From: "3"}}
	for _, place := range []map[string]any{{"a": 2}, {"a": 4, "t": 3}, {"a": 4, "t": 3, "r": true}} {
		place["i"] = genuine["i"]
		follows = append(follows, transport.Follow{Cursor: timeline.EncodeCursor(place)})
	}
	for _, follow := range follows {
		request := transport.ChangesRequest{Query: must(sentence.Parse("(p ?x)")), Watch: &follow}
		c.refuses(transport.CodeForbidden, "watch", request)
		same(t, "an auditor's watch has it", true, strings.Contains(fmt.Sprint(call[transport.ChangesReply](c, "past.watch", request).Changes), "Secret"))
	}
}

func TestHistoryIsBoundedInTimeAndBytes(t *testing.T) {
	t.Parallel()
	brief := newCluster(t, 1, func(c *Config) { c.History = 100 * time.Millisecond })
	brief.assert("(p 1)")
	brief.assert("(p 2)")
	eventually(t, "the old revisions are given up", func() bool { return brief.status().History.Oldest == 2 })
	brief.refuses(transport.CodeNotFound, "past.query", `{"query": "(p ?x)", "at": 1}`)
	brief.refuses(transport.CodeNotFound, "past.diff", `{"from": "1h"}`)
	same(t, "the newest stays", []string{"(p 1)", "(p 2)"}, brief.answersAt(2, "(p ?x)"))

	const size = 64 << 10
	small := newCluster(t, 1, func(c *Config) { c.HistorySize = size })
	for i := range 40 {
		small.write(transport.WriteRequest{Source: "scan", Replace: true, Text: fmt.Sprintf(`(blob %d "%s")`, i, strings.Repeat(rand.Text(), 200))})
	}
	eventually(t, "history shrinks to its size", func() bool { return small.status().History.Bytes <= size })
	kept := small.status().History
	same(t, "it keeps what fits", true, kept.Bytes > size/2 && !kept.Since.IsZero())
	same(t, "the oldest can be read", 1, len(small.answersAt(kept.Oldest, "(blob ?n ?text)")))
}

// filling is a disk that others can fill.
type filling struct {
	vfs.FS
	full *atomic.Bool
}

func (f filling) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if f.full.Load() {
		return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1 << 20}, nil
	}
	return vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1 << 29}, nil
}

func TestHistoryGivesWayOnAFullDisk(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	c := oldPast(t, func(c *Config) { c.FS = filling{c.FS, &full} })
	c.assert("(p Recent)")
	same(t, "the oldest while there is room", 2, c.status().History.Oldest)
	full.Store(true)
	eventually(t, "all but the last minutes are given up", func() bool { return c.status().History.Oldest == 4 })
}

func TestAWatchSeesEveryShortLivedAnswer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	shard := c.shard()
	next, stop := iter.Pull2(shard.Watch(t.Context(), must(sentence.Parse("(alert ?x)"))))
	defer stop()
	expect := func(want ...string) {
		t.Helper()
		change, err, _ := next()
		check(t, err)
		same(t, "the change", want, linesOf(change.Answers))
	}
	expect()
	c.assert("(set/backwardRule (implies (hot ?x) (alert ?x))) (hot First)")
	expect("+ (alert First) default contested=false")
	const alerts = 50
	for i := range alerts {
		c.send(fmt.Sprintf(`{"text": "(hot H%d)"}`, i))
		c.send(fmt.Sprintf(`{"retract": ["(hot H%d)"]}`, i))
	}
	for i := range alerts {
		expect(fmt.Sprintf("+ (alert H%d) default contested=false", i))
		expect(fmt.Sprintf("- (alert H%d) default contested=false", i))
	}

	// A change of several messages is one change.
	const many = 20_000
	var text strings.Builder
	for i := range many {
		fmt.Fprintf(&text, "(hot Host%d)", i)
	}
	c.assert(text.String())
	change, err, _ := next()
	check(t, err)
	same(t, "the answers of a large change", many, len(change.Added))
}
