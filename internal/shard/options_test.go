package shard

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

func (c *cluster) client() client.Shard {
	return must(client.New(c.nc, client.Options{RetryFor: patience})).Shard("main")
}

func TestHeadersAndExpiriesGoThroughABackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"text": "(owns Web Ops) (set/table staff [id symbol])", "headers": {"owns": ["host", "team"]}}`)
	described := func(c *cluster, verb string) string {
		return fmt.Sprint(call[transport.WriteReply](c, verb, `{"describe": ["owns", "staff", "other"]}`).Tables)
	}
	want := described(c, "write")
	same(t, "what is described", "map[owns:{ [[host team]]} staff:{(set/table staff [id symbol]) []}]", want)
	same(t, "the revision", 1, c.status().Revision)
	c.refuses("malformed", "write", `{"describe": ["owns"], "text": "(p A)"}`)
	c.restart("1")
	same(t, "after a restart", want, described(c, "facts.CxScan"))

	until := time.Now().Add(time.Second)
	c.assert(fmt.Sprintf("(set/until %s (waived Web)) (set/until 2200-01-01 (waived Db))", until.UTC().Format(time.RFC3339Nano)))
	var backup bytes.Buffer
	must(c.client().Backup(t.Context(), &backup))
	other := newCluster(t, 1)
	other.write(`{"headers": {"other": ["a"]}}`)
	eventually(t, "the time passes", func() bool { return time.Now().After(until) })
	restored := must(other.client().Restore(t.Context(), backup.Bytes(), true))
	same(t, "after a restore", want, described(other, "preview"))
	first := call[transport.QueryReply](other, "past.query", map[string]any{"query": "(waived ?h)", "at": restored.Revision})
	same(t, "what the restore believes", []string{"(waived Db)"}, sentences(first))
	same(t, "its expiry", 2200, call[transport.PremisesReply](other, "premises", `{"predicate": "waived"}`).Premises[0].Expires.Year())
}

func TestTheSubjectOfOneSource(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.write(`{"source": "hr", "text": "(staff Amy)"}`)
	own := func(w client.Write) { must(c.client().Load(t.Context(), w, client.Bulk{OwnSource: true})) }
	own(client.Write{Source: "scan.1", Text: "(staff Bob) (staff Cy)"})
	own(client.Write{Source: "scan.1", Replace: true, Text: "(staff Bob)"})
	c.refuses("malformed", "facts.CxUniverse.scan", `{"source": "hr", "replace": true, "assert": []}`)
	same(t, "premises", []string{"CxUniverse hr (staff Amy)", "CxUniverse scan.1 (staff Bob)"}, c.stated(nil))
	own(client.Write{Source: "scan.1", Replace: true, Assert: []sentence.Expr{}})
	c.expect("(staff ?x)", "(staff Amy)")
}

func TestAnIDIsNotTakenOnTrustWhenItsPartsAreLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	last := c.upload("one", "(on A)")
	c.write(last)
	same(t, "the last message again", 1, c.write(last).Revision)
	last.Upload = "two"
	c.refuses("not-found", "write", last)
	c.upload("two", "(on B)")
	c.refuses("condition", "write", last)
	c.expect("(on ?x)", "(on A)")
}

func TestStatusCountsDoubts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.assert("(implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))")
	preview := call[transport.WriteReply](c, "preview", "(cvss web2 high)")
	same(t, "doubts in a preview, and in the status", []int{1, 1, 0}, []int{len(preview.Doubts), len(preview.DoubtsOpened), c.status().Counts.Doubts})
	c.assert("(cvss web2 high)")
	same(t, "doubts", 1, c.status().Counts.Doubts)
}

const endless = "(implies (and (host ?a) (host ?b) (host ?c) (host ?d) (test (and (startsWith ?a ?b) (endsWith ?c ?d) (contains ?d none)))) (crowded ?a))"

func TestASlowWriteEndsWhenItIsCancelledOrLeft(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.assert(rows("host", 0, 1200))
	c.refuses("limit", "write", `{"text": "(p A)", "budget": "6m"}`)
	slow := client.Write{Text: endless, Budget: transport.Duration(5 * time.Minute)}
	running := func(want int) (all []transport.RunningRequest) {
		eventually(t, fmt.Sprint(want, " requests run"), func() bool {
			all = c.status().Running
			return len(all) == want
		})
		return all
	}

	outcome := c.send(string(must(transport.Marshal(slow))))
	listed := running(1)[0]
	same(t, "its kind", "write", listed.Kind)
	same(t, "a read meanwhile", 1200, c.count("(host ?h)"))
	must(c.client().Cancel(t.Context(), listed.ID))
	if err := outcome().err; !transport.HasCode(err, "limit") || !strings.Contains(err.Error(), "cancelled") {
		t.Fatalf("the write got %v", err)
	}

	ctx, leave := context.WithCancel(t.Context())
	go c.client().Write(ctx, slow) //nolint:errcheck // It is given up.
	running(1)
	leave()
	running(0)
	same(t, "the next revision", 2, c.assert("(p A)"))
}
