package partition_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

const policy = `
(implies (and (installed ?h ?p) (bad ?p)) (vulnerable ?h ?p))
(implies (and (host ?h) (unknown (installed ?h agent))) (unwatched ?h))
(implies (and (bad ?p) (agg/count ?n ?h (vulnerable ?h ?p))) (spread ?p ?n))
(bad xz)`

var byHost = placement.Keys{"installed": 1}

// newFleet has two members, and gives a key of each.
func newFleet(t *testing.T, spares ...string) (c *cluster, one, two string) {
	t.Helper()
	t.Parallel()
	c = newCluster(t, append(spares, "policy", "m1", "m2")...)
	c.create(byHost, "m1", "m2")
	c.state(policy)
	return c, c.keysOf("m1", 1)[0], c.keysOf("m2", 1)[0]
}

func installs(hosts int, packages ...string) string {
	var text strings.Builder
	for i := range hosts {
		for _, p := range packages {
			fmt.Fprintf(&text, "(installed h%d %s)\n", i, p)
		}
	}
	return text.String()
}

func TestEachShardTakesOnlyItsShare(t *testing.T) {
	c, one, two := newFleet(t)
	ctx := t.Context()
	reply := c.state(fmt.Sprintf("(installed %s xz) (installed %s xz) (host %[1]s)", one, two))
	if shards := slices.Sorted(maps.Keys(reply.Revisions)); !slices.Equal(shards, []string{"m1", "m2", "policy"}) || len(reply.Warnings) > 0 {
		t.Errorf("the reply is %+v", reply)
	}
	c.answers(c.Shard("m1").Reader, "(vulnerable ?h ?p)", "(vulnerable "+one+" xz)")
	c.answers(c.fleet.Reader, "(spread ?p ?n)", "(spread xz 2)")

	for _, bad := range []struct{ shard, text, mention string }{
		{"m1", "(installed " + two + " vim)", "belongs to m2"},
		{"m1", "(bad vim)", "takes only keyed facts"},
		{"policy", "(installed " + one + " vim)", "live on the members"},
		{"policy", "(sameAs " + one + " " + two + ")", "would merge the key"},
		{"policy", "(functionalInArg installed 1)", "could merge two keys"},
		{"policy", "(implies (installed ?a ?b) (genl ?a ?b))", "concludes genl"},
	} {
		_, err := c.Shard(bad.shard).Write(ctx, client.Write{Text: bad.text})
		c.refused(err, transport.CodeMalformed, bad.mention)
	}
	_, err := c.fleet.Write(ctx, client.Write{Text: "(installed h9 vim) (sameAs h9 b)"})
	c.refused(err, transport.CodeMalformed, "the key of (installed h9 vim)")
	_, err = c.fleet.Write(ctx, client.Write{Text: installs(9, "vim") + "(bad ?x)"})
	c.refused(err, transport.CodeUnboundVariable, "?x")
	_, err = c.fleet.Write(ctx, client.Write{Text: "(installed)"})
	c.refused(err, transport.CodeMalformed, "no term in position 1")
	c.answers(c.fleet.Reader, "(installed ?h vim)")

	// A pattern on a member takes nothing of its copy, and one on the common shard nothing of the definition.
	_, err = c.Shard("m1").Write(ctx, client.Write{Where: parse("(bad ?p)")})
	c.ok(err)
	_, err = c.Shard("policy").Write(ctx, client.Write{Where: parse("(ist CxTenetView (tenetView ?a ?b ?c))")})
	c.ok(err)
	c.answers(c.fleet.Reader, "(vulnerable "+one+" ?p)", "(vulnerable "+one+" xz)")

	c.ok(c.fleet.Delete(ctx))
	c.eventually("m1 to hold only its own fact", func() bool {
		stated, err := premises(c.Shard("m1").Premises(ctx, transport.PremisesRequest{}))
		return err == nil && len(stated) == 1
	})
	_, err = c.try(c.fleet.Reader, "(vulnerable "+one+" ?p)")
	c.refused(err, transport.CodeNotFound, "no view named fleet")
	_, err = c.fleet.Define(ctx, transport.ViewCreateRequest{Common: "policy", Keys: byHost, Shards: leaves("m2")})
	c.ok(err)
	_, err = c.fleet.Update(ctx, transport.ViewUpdateRequest{Shards: leaves("m1", "m2")})
	c.refused(err, transport.CodeCondition, "use an empty shard")
}

func TestAWriteToTheCommonShardIsSeenOnceItIsAcknowledged(t *testing.T) {
	c, one, _ := newFleet(t)
	c.state("(installed " + one + " vim)")
	for i := range 40 {
		w, want := client.Write{Text: "(bad vim)"}, 1
		if i%2 == 1 {
			w, want = client.Write{Retract: []sentence.Expr{parse("(bad vim)")}}, 0
		}
		_, err := c.Shard("policy").Write(t.Context(), w)
		c.ok(err)
		if got := c.count(c.fleet.Reader, "(vulnerable "+one+" vim)"); got != want {
			t.Fatalf("after write %d there are %d answers", i, got)
		}
	}
}

func TestAReadNeverMixesTwoVersionsOfTheRules(t *testing.T) {
	c, _, _ := newFleet(t)
	const hosts = 20
	c.state(installs(hosts, "vim"))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 40 {
			_, _ = c.fleet.Assert(t.Context(), parse("(bad vim)"))
			_, _ = c.fleet.Retract(t.Context(), parse("(bad vim)"))
		}
	}()
	for running := true; running; {
		if n := c.count(c.fleet.Reader, "(vulnerable ?h vim)"); n != 0 && n != hosts {
			t.Errorf("%d of %d hosts are vulnerable", n, hosts)
		}
		select {
		case <-done:
			running = false
		default:
		}
	}
}

func TestWithAMemberDownOnlyItsKeysAreLost(t *testing.T) {
	c, one, two := newFleet(t)
	c.fleet = c.connect(client.Options{RetryFor: time.Millisecond}).View("fleet")
	c.stop("m2")
	both := client.Write{ID: "both", Text: fmt.Sprintf("(installed %s vim) (installed %s vim)", one, two)}
	_, err := c.fleet.Write(t.Context(), both)
	c.refused(err, transport.CodeUnavailable, "shard m2")
	if took := transport.AsError(err).Revisions; len(took) != 1 || took["m1"] == 0 {
		t.Errorf("the error says that %v took it", took)
	}
	c.state("(bad vim)")
	c.answers(c.fleet.Reader, "(vulnerable "+one+" ?p)", "(vulnerable "+one+" vim)")
	for _, query := range []string{"(vulnerable " + two + " ?p)", "(vulnerable ?h ?p)", "(spread ?p ?n)"} {
		_, err = c.try(c.fleet.Reader, query)
		c.refused(err, transport.CodeUnavailable, "shard m2")
	}

	_, err = c.fleet.Retract(t.Context(), parse("(installed "+one+" vim)"))
	c.ok(err)
	c.start("m2")
	c.fleet = c.View("fleet")
	_, err = c.fleet.Write(t.Context(), both)
	c.ok(err)
	c.answers(c.fleet.Reader, "(vulnerable ?h ?p)", "(vulnerable "+two+" vim)")

	// One that has lost its store is not taken to own nothing.
	c.stop("m2")
	delete(c.disks, "m2")
	c.start("m2")
	_, err = c.try(c.connect(client.Options{RetryFor: time.Millisecond}).View("fleet").Reader, "(vulnerable "+two+" ?p)")
	c.refused(err, transport.CodeUnavailable, "restore it")
}

func TestTheClientGoesStraightToTheOwner(t *testing.T) {
	c, one, _ := newFleet(t)
	c.state("(installed " + one + " xz)")
	for _, coordinator := range c.coordinators {
		coordinator.Close()
	}
	if reply := c.state("(installed " + one + " vim)"); reply.Revisions["m1"] == 0 {
		t.Errorf("the reply is %+v", reply)
	}
	c.answers(c.fleet.Param("h", sentence.Symbol(one)), "(vulnerable ?h ?p)", "(vulnerable "+one+" xz)")
	verdicts, err := c.fleet.Decide(t.Context(), parse("(installed "+one+" vim)"), parse("(unwatched "+one+")"))
	if c.ok(err); !slices.Equal(verdicts.Verdicts, []engine.Decision{engine.Yes, engine.No}) {
		t.Errorf("the verdicts are %v", verdicts.Verdicts)
	}
}

func TestConditionsAreJudgedExactlyOrRefused(t *testing.T) {
	c, one, two := newFleet(t)
	ctx, fact := t.Context(), "(installed "+one+" vim)"
	c.state("(host " + two + ") (installed " + two + " agent)")
	write := func(w client.Write) error { _, err := c.fleet.Write(ctx, w); return err }

	// m1 takes the other host to be unwatched, since it has none of its facts.
	c.ok(write(client.Write{Text: fact, RefuseIf: parse("(unwatched ?h)")}))
	c.refused(write(client.Write{Text: "(installed " + one + " xz)", RefuseIf: parse("(vulnerable " + one + " ?p)")}), transport.CodeCondition, "refuse_if")
	c.state("(installed " + two + " xz)")
	c.refused(write(client.Write{Text: fact, RefuseIf: parse("(vulnerable ?h ?p)")}), transport.CodeCondition, two)
	c.refused(write(client.Write{Text: fact, RefuseIf: parse("(spread xz 5)")}), transport.CodeMalformed, "no one shard")
	c.refused(write(client.Write{Text: installs(9, "vim"), IfRevision: new(uint64(1))}), transport.CodeMalformed, "spans")
	c.refused(write(client.Write{Text: fact, IfRevision: new(uint64(99))}), transport.CodeRevisionMismatch, "99")
	_, err := c.Shard("policy").Write(ctx, client.Write{Text: "(bad vim)", RefuseIf: parse("(vulnerable ?h vim)")})
	c.refused(err, transport.CodeMalformed, "cannot judge")

	c.state("(implies (and (installed ?h ?v) (kernel ?v) (lessThan ?v 6)) (old ?h)) (kernel new)")
	c.refused(write(client.Write{Text: installs(9, "new"), Strict: true}), transport.CodeDoubtful, "new")
	c.answers(c.fleet.Reader, "(installed ?h new)")

	reply, err := c.fleet.Write(ctx, client.Write{Text: "(installed " + one + " xz)", Report: true})
	c.ok(err)
	if got, want := fmt.Sprint(reply.Added, reply.Removed), fmt.Sprintf("[{(installed %s xz) default} {(spread xz 2) default} {(vulnerable %[1]s xz) default}] [{(spread xz 1) default}]", one); got != want {
		t.Errorf("the report is %s, want %s", got, want)
	}
}

func TestAMergeIsRefusedOrStopsEveryRead(t *testing.T) {
	c, one, two := newFleet(t)
	twice := client.Write{Text: fmt.Sprintf("(installed %s xz) (installed %[1]s lzma)", one), Strength: engine.Monotonic}
	c.state("(functional installed)")
	_, err := c.fleet.Write(t.Context(), twice)
	c.refused(err, transport.CodeMalformed, "would merge")

	_, err = c.fleet.Retract(t.Context(), parse("(functional installed)"))
	c.ok(err)
	_, err = c.fleet.Write(t.Context(), twice)
	c.ok(err)
	for text, mention := range map[string]string{"(functional installed)": "would merge", "(set/table installed [host symbol] [package (oneOf xz agent)])": "lzma"} {
		_, err = c.fleet.Assert(t.Context(), parse(text))
		c.refused(err, transport.CodeMalformed, mention)
		_, err = c.Shard("policy").Assert(t.Context(), parse(text))
		c.refused(err, transport.CodeMalformed, mention)
	}

	// A member that is down cannot try it.
	c.stop("m1")
	c.state("(functional installed)")
	c.start("m1")
	c.eventually("m2 to hear of the merge", func() bool { _, err := c.try(c.fleet.Reader, "(vulnerable "+two+" ?p)"); return err != nil })
	_, err = c.try(c.fleet.Reader, "(vulnerable "+two+" ?p)")
	c.refused(err, transport.CodeCondition, "m1 has merged")
	_, err = c.fleet.Retract(t.Context(), parse("(functional installed)"))
	c.ok(err)
	c.answers(c.fleet.Reader, "(vulnerable "+two+" ?p)")
}

func TestTermsThatAreNoKeysCanBeMerged(t *testing.T) {
	c, one, two := newFleet(t)
	ctx := t.Context()
	c.state(fmt.Sprintf("(installed %s lzma) (installed %s xz) (rewriteOf xz lzma)", one, two))
	c.answers(c.fleet.Reader, "(vulnerable "+one+" ?p)", "(vulnerable "+one+" xz)")
	c.answers(c.fleet.Reader, "(spread ?p ?n)", "(spread xz 2)")
	for _, key := range []string{"lzma", `"xz"`} {
		_, err := c.fleet.Assert(ctx, parse("(installed "+key+" vim)"))
		c.refused(err, transport.CodeMalformed, "a merge of keys")
	}

	c.stop("m1")
	c.state("(sameAs " + one + " elsewhere)")
	c.start("m1")
	c.eventually("m2 to hear of the merge", func() bool { _, err := c.try(c.fleet.Reader, "(vulnerable "+two+" ?p)"); return err != nil })
	_, err := c.try(c.fleet.Reader, "(vulnerable elsewhere ?p)")
	c.refused(err, transport.CodeCondition, "m1 has merged the key")
	_, err = c.fleet.Retract(ctx, parse("(installed "+one+" lzma)"))
	c.ok(err)
	c.eventually("the view to answer again", func() bool { _, err := c.try(c.fleet.Reader, "(spread xz 1)"); return err == nil })
	c.answers(c.fleet.Reader, "(spread ?p ?n)", "(spread xz 1)")
}

func TestAWriteToTheCommonShardNamesTheDoubtsThatItOpensElsewhere(t *testing.T) {
	c, one, _ := newFleet(t)
	c.state("(installed " + one + " new)")
	for _, step := range []struct {
		text   string
		doubts int
	}{
		{"(implies (and (installed ?h ?v) (lessThan ?v 6)) (old ?h))", 1},
		{"(implies (agg/sum ?s [?v ?h] (installed ?h ?v)) (total ?s))", 1},
		{"(bad vim)", 0},
	} {
		if reply := c.state(step.text); len(reply.Doubts) != step.doubts || len(reply.Warnings) != step.doubts {
			t.Errorf("%s opened %v, and warned of %v", step.text, reply.Doubts, reply.Warnings)
		}
	}
}

func TestOnlyWhatAGlobalRuleReadsCrosses(t *testing.T) {
	c, _, _ := newFleet(t)
	const hosts = 12_000
	c.state(installs(hosts, "vim", "bash") + "(installed h1 xz) (implies (installed ?_ ?p) (used ?p))")
	if n := c.count(c.fleet.Reader, "(installed ?h ?p)"); n != 2*hosts+1 {
		t.Fatalf("an upload in parts stated %d facts", n)
	}
	conn := natstest.Connect(t, c.url)
	replies, err := conn.SubscribeSync("_INBOX.>")
	c.ok(err)
	c.ok(conn.Flush())
	c.answers(c.fleet.Reader, "(spread ?p ?n)", "(spread xz 1)")
	c.answers(c.fleet.Reader, "(used ?p)", "(used bash)", "(used vim)", "(used xz)")
	c.ok(conn.Flush())
	if _, bytes, err := replies.Pending(); err != nil || bytes == 0 || bytes > hosts*4 {
		t.Errorf("%d bytes of replies crossed: %v", bytes, err)
	}
}

func TestAWatchSeesEachCommitAndOutlastsAMove(t *testing.T) {
	c, one, two := newFleet(t, "m3")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	before := time.Now()
	steps := []func(){
		func() {
			c.state("(installed " + one + " xz)")
			c.state("(installed " + two + " xz)")
		},
		func() {},
		func() {
			c.moveTo("m3")
			_, err := c.fleet.Retract(ctx, parse("(bad xz)"))
			c.ok(err)
		},
	}
	var seen []string
	for reply, err := range c.fleet.Changes(ctx, parse("(spread xz ?n)"), transport.Follow{}) {
		c.ok(err)
		for _, change := range reply.Changes {
			seen = append(seen, fmt.Sprint(len(change.Removed), len(change.Added)))
			if len(change.Added) > 0 {
				seen[len(seen)-1] += " " + change.Added[0].Sentence.String()
			}
			if len(seen) <= len(steps) {
				steps[len(seen)-1]()
			}
		}
		if len(seen) > len(steps) {
			break
		}
	}
	if want := []string{"0 1 (spread xz 0)", "1 1 (spread xz 1)", "1 1 (spread xz 2)", "1 0"}; !slices.Equal(seen, want) {
		t.Errorf("the watch saw %q, want %q", seen, want)
	}
	c.answers(c.fleet.At(transport.MomentAt(before)), "(spread xz ?n)", "(spread xz 0)")
	for page, err := range c.fleet.History(ctx, transport.HistoryRequest{Query: parse("(vulnerable " + two + " ?p)")}) {
		if c.ok(err); len(page.Spans) != 1 || page.Spans[0].Began.Shard != "m2" || page.Spans[0].Ended.Shard != "policy" {
			t.Errorf("the history is %+v", page.Spans)
		}
	}
}

func TestAShardDoesNotListItsRoleAmongItsPremises(t *testing.T) {
	c, _, _ := newFleet(t)
	for _, shard := range []string{"policy", "m1"} {
		stated, err := premises(c.Shard(shard).Premises(t.Context(), transport.PremisesRequest{Paging: transport.Paging{Limit: 2}}))
		c.ok(err)
		if want := map[string]int{"policy": 4, "m1": 3}[shard]; len(stated) != want {
			t.Errorf("%s lists %v, want %d premises", shard, stated, want)
		}
		logged := 0
		for w, err := range c.Shard(shard).Log(t.Context(), transport.LogRequest{}) {
			c.ok(err)
			logged += w.AddedCount - w.RemovedCount
		}
		if logged != len(stated) {
			t.Errorf("the log of %s adds %d premises to make %d", shard, logged, len(stated))
		}
	}
}

func TestABackupOfAllHasTheCommonShard(t *testing.T) {
	c, _, _ := newFleet(t)
	manifest, err := c.BackupAll(t.Context(), io.Discard)
	c.ok(err)
	var names []string
	for _, shard := range manifest.Shards {
		names = append(names, shard.Shard)
	}
	if !slices.Equal(names, []string{"m1", "m2", "policy"}) {
		t.Errorf("the archive has %v", names)
	}
}

func TestAdviceNamesWhatTheWholeViewHas(t *testing.T) {
	c, one, two := newFleet(t)
	ctx := t.Context()
	c.state("(installed " + one + " xz) (implies (and (installed ?h ?v) (kernel ?v) (lessThan ?v 6)) (old ?h)) (kernel new)")
	page, err := c.fleet.Count(ctx, parse("(instaled "+one+" ?p)"))
	if c.ok(err); len(page.Warnings) != 1 || page.Warnings[0].Nearest != "installed" {
		t.Errorf("the warnings are %+v", page.Warnings)
	}
	for fact, shard := range map[string]string{"(vulnerable " + one + " xz)": "m1", "(spread xz 1)": "", "(bad xz)": "policy"} {
		why, err := c.fleet.Why(ctx, parse(fact), 0)
		if c.ok(err); why.Proof[0].Shard != shard {
			t.Errorf("%s is said to be on %q", fact, why.Proof[0].Shard)
		}
	}
	preview, err := c.fleet.Preview(ctx, map[string]client.Write{"fleet": {Text: "(installed " + one + " new) (ist CxA (installed " + two + " new))"}})
	c.ok(err)
	var contexts []string
	for _, doubt := range preview.Doubts {
		contexts = append(contexts, doubt.Contexts...)
	}
	if !slices.Equal(contexts, []string{engine.Universe, "CxA"}) {
		t.Errorf("the doubts are %+v", preview.Doubts)
	}
}
