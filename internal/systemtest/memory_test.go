//go:build linux

package systemtest

import (
	"bytes"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// Over a thousand hosts, these take years and give next to nothing.
	fourHosts = "(host ?a) (host ?b) (host ?c) (host ?d) (different ?a ?b) (different ?b ?c) (different ?c ?d)"
	crowded   = "(implies (and " + fourHosts + ") (crowded ?a))"
	fruitless = "(and (host ?a) (host ?b) (host ?c) (host ?d) (evaluate ?s (concat ?a ?b ?c ?d)) (test (endsWith ?s none)))"
	// pairs joins two tables on nothing.
	pairs = "(implies (and (left ?a) (right ?b)) (pair ?a ?b))"
)

func TestSIGTERMEndsAWriteThatWouldRunForMinutes(t *testing.T) {
	t.Parallel()
	c := startCapped(t, 512, 1)
	c.fill("host", 1200)
	patient := fmt.Sprintf(`{"text": "(implies %s (crowded ?a))", "budget": "5m"}`, fruitless)
	refusals, err := c.nc.SubscribeSync(subjects.Refused("main"))
	check(t, err)
	c.ingest(patient)
	last := c.ingest("(host Last)")
	c.awaitRunning("ingest", true)
	c.restart(c.replicas[0], syscall.SIGTERM)

	// The message was neither lost nor refused. It is tried again, until an operator gives it up.
	c.awaitRunning("ingest", true)
	_, err = c.shard.Cancel(t.Context(), c.status().Running[0].ID)
	check(t, err)
	c.awaitIngested(last)
	letter, err := refusals.NextMsg(patience)
	check(t, err)
	if !bytes.Contains(letter.Data, []byte("an operator cancelled")) {
		t.Errorf("the dead letter is %s", letter.Data)
	}
	c.expectCount(c.shard.Reader, "(host ?h)", 1201)
}

func TestPipelinedPartsAreAllAnswered(t *testing.T) {
	t.Parallel()
	c := startCapped(t, 512, 1)
	text := strings.Repeat("(seen host-with-a-rather-long-name package-with-a-rather-long-name)\n", 13_000)
	replies, err := c.nc.SubscribeSync(c.nc.NewInbox())
	check(t, err)
	const parts = 200
	for part := range parts {
		body, err := transport.Marshal(client.Write{Text: text, UploadPart: transport.UploadPart{Upload: "flood", Part: part, More: true}})
		check(t, err)
		check(t, c.nc.PublishRequest(subjects.Shard("main", transport.VerbWrite), replies.Subject, body))
	}
	for range parts {
		message, err := replies.NextMsg(patience)
		check(t, err)
		if _, err := transport.DecodeReply[transport.WriteReply](message.Data); err != nil && !transport.HasCode(err, transport.CodeOverloaded) {
			t.Fatal(err)
		}
	}
	state(t, c.shard, "(still Here)")
}

func TestLargeFruitlessWorkIsRefused(t *testing.T) {
	onlyIfLarge(t)
	c := startCapped(t, 1024, 2)
	c.fill("host", 1200)
	rule := "(implies " + fruitless + " (crowded ?a))"
	_, err := c.shard.Write(t.Context(), client.Write{Text: rule})
	expectLimit(t, err, "crowded")
	_, err = plainly[transport.QueryReply](t.Context(), c.nc, transport.VerbQuery, map[string]any{"query": "(and (host ?a) (host ?b) (host ?c) (host ?d))", "limit": 10})
	expectLimit(t, err, "host")

	// This one is either refused or seen through.
	if _, err = c.shard.Write(t.Context(), client.Write{Text: crowded}); err == nil {
		c.expectHeld("", "(crowded ?h)", 1200)
	} else {
		expectLimit(t, err, "crowded")
	}
	c.ingest(rule)
	c.awaitIngested(c.ingest("(host Last)"))
	c.restartAll()
	c.expectHeld("", "(host ?h)", 1201)
}

func TestLargeAnExpiryReleasesACrossProduct(t *testing.T) {
	onlyIfLarge(t)
	for name, body := range map[string]string{"fruitless": fruitless + " (crowded ?a)", "fruitful": "(and (host ?a) (host ?b) (host ?c)) (crowded ?a ?b ?c)"} {
		t.Run(name, func(t *testing.T) {
			c := startCapped(t, 1024, 2)
			c.fill("host", 1200)
			rule := parse("(implies %s)", strings.Replace(body, "(and ", "(and (unknown (paused)) ", 1))
			state(t, c.shard, "(paused) "+rule.String())
			held, err := c.shard.Write(t.Context(), client.Write{Text: "(paused)", TTL: transport.Duration(time.Millisecond)})
			check(t, err)
			eventually(t, "the expiry", func() error {
				if c.status().Revision == held.Revision {
					return fmt.Errorf("the revision is still %d", held.Revision)
				}
				return nil
			})
			for round := range 2 {
				_, err = c.shard.Count(t.Context(), parse("(host ?h)"))
				expectLimit(t, err, "crowded")
				state(t, c.shard, fmt.Sprintf("(host New%d)", round))
				listed, err := plainly[transport.PremisesReply](t.Context(), c.nc, transport.VerbPremises, map[string]any{"kind": "rule"})
				if err != nil || len(listed.Premises) != 1 {
					t.Fatalf("the rules are %v, %v", listed.Premises, err)
				}
				c.restartAll()
			}
			_, err = c.shard.Retract(t.Context(), rule)
			check(t, err)
			c.expectHeld("", "(host ?h)", 1202)
		})
	}
}

func TestLargeQueriesEndWhenTheirClientLeaves(t *testing.T) {
	onlyIfLarge(t)
	c := startCapped(t, 1024, 1)
	c.fill("host", 1200)
	c.leaveSlowQueries()
}

func TestLargeAJoinOnNothingIsHeldOrRefused(t *testing.T) {
	onlyIfLarge(t)
	// The first is about the most that fits.
	for _, rows := range []int{5500, 8000} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			c := startCapped(t, 1024, 2)
			c.fill("left", rows)
			c.fill("right", rows)
			c.awaitIngested(c.ingest(pairs))
			want := 0
			if c.status().Counts.Premises > 2*rows {
				want = rows
			}
			t.Logf("%d facts are derived", want*rows)
			c.expectHeld("", "(pair left7 ?b)", want)
			c.restartAll()
			state(t, c.shard, "(still Here)")
			c.expectHeld("", "(pair left7 ?b)", want)
			_, err := c.shard.Retract(t.Context(), parse(pairs))
			check(t, err)
			c.expectHeld("", "(pair left7 ?b)", 0)
		})
	}
}

func TestLargeLongNamesAreStoredOnce(t *testing.T) {
	onlyIfLarge(t)
	c := startCapped(t, 1024, 1)
	const rows = 2_100_000
	w := client.Write{Source: strings.Repeat("s", 1024), Context: strings.Repeat("C", 1024)}
	check(t, c.load(w, rows, func(i int) sentence.Expr { return parse("(n %d)", i) }))
	c.restartAll()
	c.expectCount(c.shard.In(w.Context), "(n ?i)", rows)
	if disk := c.status().Memory.Disk; disk > 200*rows {
		t.Errorf("the store takes %d bytes for each fact", disk/rows)
	}
}

func TestLargeFirstPagesOfPremisesKeepNothing(t *testing.T) {
	onlyIfLarge(t)
	c := startCapped(t, 512, 1)
	c.fill("host", 500_000)
	for i := range 100 {
		state(t, c.shard, fmt.Sprintf("(seen %d)", i))
		page, err := plainly[transport.PremisesReply](t.Context(), c.nc, transport.VerbPremises, map[string]any{"limit": 10})
		if err != nil || len(page.Premises) != 10 {
			t.Fatalf("got %d premises, %v", len(page.Premises), err)
		}
	}
}

func installed(i int) sentence.Expr {
	return parse("(installed host-%06d package-%05d v%d.%d)", i/40, i*7919%50_000, i%7, i%13)
}

func TestLargeALoadAndItsRestore(t *testing.T) {
	onlyIfLarge(t)
	const rows = 4_000_000
	c := startCapped(t, 1024, 1)
	after := func(step string, err error) {
		check(t, err)
		c.expectHeld("", "(installed ?h ?p ?v)", rows)
		t.Logf("after %s, the most held is %d MiB", step, c.peakMiB.Load())
	}
	after("the load", c.load(client.Write{Source: "scan"}, rows, installed))
	var backup bytes.Buffer
	_, err := c.shard.Backup(t.Context(), &backup)
	after("the backup", err)
	after("a second scan", c.load(client.Write{Source: "scan", Replace: true}, rows, func(i int) sentence.Expr { return installed(i + 1000) }))
	_, err = c.shard.Restore(t.Context(), backup.Bytes(), true)
	after("a restore over it", err)

	c = startCapped(t, 1024, 1)
	_, err = c.shard.Restore(t.Context(), backup.Bytes(), false)
	after("a restore to a new shard", err)
	c.restartAll()
	after("a restart", nil)
}

// Each kind of premise is stated until the shard says that it is full. It must then hold them, and give them back.
func TestLargeAFullShardRefusesAndCanBeEmptied(t *testing.T) {
	onlyIfLarge(t)
	long := strings.Repeat("x", 1000)
	for name, kind := range map[string]struct {
		write client.Write
		batch int
		row   func(i int) sentence.Expr
	}{
		"distinct terms": {batch: 200_000, row: func(i int) sentence.Expr { return parse("(event id-%d digest-%[1]x)", i) }},
		"long terms":     {batch: 10_000, row: func(i int) sentence.Expr { return parse(`(event %d "%[1]d%s")`, i, long) }},
		"expiring": {
			write: client.Write{TTL: transport.Duration(time.Hour)},
			batch: 200_000, row: func(i int) sentence.Expr { return parse("(event host-%d package-%d)", i/1000, i%1000) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := startCapped(t, 512, 2)
			batches := 0
			for ; ; batches++ {
				w := kind.write
				w.Source = fmt.Sprint("batch", batches)
				if err := c.load(w, kind.batch, func(i int) sentence.Expr { return kind.row(batches*kind.batch + i) }); err != nil {
					expectLimit(t, err, "memory")
					break
				}
			}
			t.Logf("it took %d premises", batches*kind.batch)
			c.restartAll()
			c.expectHeld("", "(event ?a ?b)", batches*kind.batch)
			_, err := c.shard.Write(t.Context(), client.Write{Source: "batch0", Replace: true, MaxRemoved: &kind.batch})
			check(t, err)
			c.expectHeld("", "(event ?a ?b)", (batches-1)*kind.batch)
			_, err = c.shard.Write(t.Context(), client.Write{Where: parse("(event ?a ?b)")})
			check(t, err)
			c.expectHeld("", "(event ?a ?b)", 0)
		})
	}
}
