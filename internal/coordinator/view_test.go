package coordinator

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

func TestAViewFollowsShardsThatWereEmpty(t *testing.T) {
	c := newCluster(t, "infra", "apps")
	c.startCoordinator()
	if warnings := c.view("ops", "infra apps", outageBoundary...).Warnings; len(warnings) > 0 {
		t.Errorf("empty shards gave the warnings %v", warnings)
	}
	c.stateOutage()
	revision := c.assert("infra", "(down Rack2)")
	if reply := c.expect("ops", "(impacted ?a)", "(impacted Blog) default, (impacted Shop) default"); reply.Revisions["infra"] != revision {
		t.Errorf("the reply names the revisions %v, want infra at %d", reply.Revisions, revision)
	}
	frozen := c.handle("ops").Handle
	c.retract("infra", "(down Rack1)")
	c.eventually("the view to follow unasked", func() bool { return c.query("ops", "(impacted ?a)", stale).Total == 1 })
	c.expect(frozen, "(paged Shop)", "(paged Shop) default", inside("apps"))
}

func TestAViewOfTwoContextsOfOneShard(t *testing.T) {
	c := newCluster(t, "s")
	c.startCoordinator()
	ask[transport.ViewCreateReply](c, c.front.View("v", transport.VerbCreate), `{"shards":[{"shard":"s","context":"CxA"},{"shard":"s","context":"CxB"}],"boundary":["p"]}`)
	c.assert("s", "(ist CxA (p K)) (ist CxB (implies (p ?x) (q ?x)))")
	in := func(context string) option {
		return func(q *transport.ComposedQueryRequest) { q.Shard, q.Context = "s", context }
	}
	c.expect("v", "(q ?x)", "(q K) default", in("CxB"))
	c.expect("v", "(q ?x)", "", in("CxA"))
	c.refused(c.front.View("v", transport.VerbQuery), `{"query":"(q ?x)","shard":"s"}`, transport.CodeNotFound, "CxA, CxB")
}

func TestWhatIfLeavesTheViewAlone(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	before := c.view("ops", "infra apps", outageBoundary...).Revisions
	c.expect("ops", "(impacted ?a)", "(impacted Blog) default", assuming(parseAll("(down Cache) (spared Shop)")...))
	preview := ask[transport.ViewPreviewReply](c, c.front.View("ops", transport.VerbPreview),
		`{"writes":{"infra":{"retract":["(down Rack1)"],"assert":["(down Rack2)"]},"apps":{"assert":["(not (impacted Blog))"]}}}`)
	got := fmt.Sprint(preview.Added, preview.Removed, len(preview.Clashes.Opened))
	if want := "[{(down Cache) default} {(down Rack2) default} {(impacted Blog) default} {(not (impacted Blog)) default}] " +
		"[{(down Db) default} {(down Rack1) default} {(impacted Shop) default}] 1"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if after := c.expect("ops", "(impacted ?a)", "(impacted Shop) default").Revisions; !maps.Equal(before, after) {
		t.Errorf("the revisions went from %v to %v", before, after)
	}
	c.refused(c.front.View("ops", transport.VerbQuery), `{"query":"(down ?x)","assume":["(needs A B)"]}`, transport.CodeNotOnBoundary, "needs")
	c.refused(c.front.View("ops", transport.VerbPreview), `{"writes":{"other":{}}}`, transport.CodeNotFound, "other")
	c.refused(c.front.View("ops", transport.VerbPreview), `{"writes":{"apps":{"assert":["(p ?x)"]}}}`, transport.CodeUnboundVariable, "shard apps")
}

func TestWhySaysWhereEachStepLives(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	got := map[string]string{}
	for _, step := range c.why("ops", "(impacted Shop)").Proof {
		got[step.Sentence.String()] = fmt.Sprint(step.By, " in ", step.Shard)
	}
	want := map[string]string{
		"(impacted Shop)": "rule in apps", "(needs Shop Db)": "premise in apps",
		"(down Db)": "rule in infra", "(runsOn Db Rack1)": "premise in infra", "(down Rack1)": "premise in infra",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if e := c.why("ops", "(impacted Blog)"); e.Reason != engine.NotDerivable || len(e.Cause.Nearest) == 0 {
		t.Errorf("(impacted Blog) is %s, with the cause %+v; want the nearest rule", e.Reason, e.Cause)
	}
}

func TestWarnings(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	expect := func(got []engine.Warning, want string) {
		t.Helper()
		var lines []string
		for _, w := range got {
			lines = append(lines, strings.TrimSpace(w.Kind+" "+w.Name+" "+w.Nearest))
		}
		if got := strings.Join(lines, ", "); got != want {
			t.Errorf("the warnings are %q, want %q", got, want)
		}
	}
	expect(c.view("slip", "infra apps", "dwon", "impacted").Warnings, "private-predicate down, unknown-predicate dwon down")
	expect(c.view("ops", "infra apps", outageBoundary...).Warnings, "")
	expect(c.query("ops", "(and (impactd ?a) (unknown (needs ?a Db)) (different ?a Shop))", lenient).Warnings, "doubt off-boundary, unknown-predicate impactd impacted, private-predicate needs")
	expect(c.query("ops", "(and (down ?a) (pagd ?a))", inside("apps")).Warnings, "unknown-predicate pagd paged")
}

func TestDefiningAndDeletingViews(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.startCoordinator()
	create := c.front.View("ops", transport.VerbCreate)
	c.refused(create, `{"shards":["infra","nowhere"],"boundary":["down"]}`, transport.CodeNotFound, "nowhere")
	c.refused(create, `{"shards":["infra"]}`, transport.CodeMalformed, "no boundary")
	c.refused(create, `{"boundary":["down"]}`, transport.CodeMalformed, "no shards")
	for range 3 {
		c.refused(c.front.View("ops", transport.VerbQuery), "(down ?x)", transport.CodeNotFound, "no view named ops")
		c.view("ops", "infra apps", outageBoundary...)
		c.view("ops", "apps infra", outageBoundary...)
		c.refused(create, `{"shards":["infra"],"boundary":["down"]}`, transport.CodeCondition, "update")
		if views := ask[transport.ViewListReply](c, c.front.Views(), nil).Views; !slices.Equal(views, []string{"ops"}) {
			t.Errorf("the views are %v", views)
		}
		ask[transport.ViewDeleteReply](c, c.front.View("ops", transport.VerbDelete), nil)
		c.view("ops", "apps", "impacted")
		c.expect("ops", "(impacted ?a)", "")
		ask[transport.ViewDeleteReply](c, c.front.View("ops", transport.VerbDelete), nil)
	}
}

func TestAViewsCursorStaysOnItsRevisions(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	first := c.expect("ops", "(down ?x)", "(down Db) default", func(q *transport.ComposedQueryRequest) { q.Limit = 1 })
	c.retract("infra", "(down Rack1)")
	c.expect("ops", "(down ?x)", "")
	second := c.expect("ops", "(down ?x)", "(down Rack1) default", func(q *transport.ComposedQueryRequest) { q.Cursor = first.Cursor })
	if second.Cursor != "" || !maps.Equal(first.Revisions, second.Revisions) {
		t.Errorf("the pages are at %v and %v, and the last has the cursor %q", first.Revisions, second.Revisions, second.Cursor)
	}
	for _, other := range []string{`"query": "(impacted ?x)"`, `"shard": "apps"`, `"assume": ["(down Db)"]`} {
		c.refused(c.front.View("ops", transport.VerbQuery), fmt.Sprintf(`{%s, "cursor": %q}`, other, first.Cursor), transport.CodeMalformed, "another request")
	}
	c.view("other", "infra", "down")
	c.refused(c.front.View("other", transport.VerbQuery), transport.Paging{Cursor: first.Cursor}, transport.CodeMalformed, "another shard, view or handle")
	c.refused(c.front.View("ops", transport.VerbQuery), `{"cursor":"made up"}`, transport.CodeMalformed, "cursor")
}

func TestWithAShardDown(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	c.stopShard("infra")
	c.refused(c.front.View("ops", transport.VerbQuery), "(impacted ?a)", transport.CodeUnavailable, "shard infra")
	c.expect("ops", "(impacted ?a)", "(impacted Shop) default", stale)

	// A leader that is paused still listens, and answers nothing.
	paused, err := c.conn.SubscribeSync(c.subjects.Internal("leaf", "infra", ">"))
	if err != nil {
		t.Fatal(err)
	}
	c.refused(c.front.View("ops", transport.VerbQuery), "(impacted ?a)", transport.CodeUnavailable, "shard infra is unavailable: its leader does not answer")
	if err := paused.Unsubscribe(); err != nil {
		t.Fatal(err)
	}

	c.startShard("infra")
	c.retract("infra", "(down Rack1)")
	c.expect("ops", "(impacted ?a)", "")
}

func TestAViewOutlastsARestartOfNATS(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	c.restartNATS()
	c.retract("infra", "(down Rack1)")
	c.assert("infra", "(down Cache)")
	last := c.expect("ops", "(impacted ?a)", "(impacted Blog) default")
	if facts, _ := c.replayFeed("ops", last.Revisions); !slices.Equal(facts, []string{"(down Cache)", "(impacted Blog)"}) {
		t.Errorf("the feed ends at %v", facts)
	}
}

func TestAStalledViewKeepsItsLastAnswerAndResumes(t *testing.T) {
	const cycle = "(implies (impacted ?a) (spared ?a))"
	c := outage(t)
	first := c.startCoordinator()
	rested := c.view("ops", "infra apps", outageBoundary...).Revisions
	c.assert("infra", cycle)
	c.assert("infra", "(down Rack2)")
	stalled := func() {
		t.Helper()
		c.refused(c.front.View("ops", transport.VerbQuery), `{"query": "(paged ?a)", "shard": "apps"}`, transport.CodeDoubtful, "stalled")
		c.refused(c.front.View("ops", transport.VerbWhy), "(down Db)", transport.CodeDoubtful, "stalled")
		c.decide("ops", "(down Db) (down Rack2)", "doubtful doubtful")
		c.expect("ops", "(impacted ?a)", "(impacted Shop) default", stale)
		reply := c.expect("ops", "(paged ?a)", "(paged Shop) default", inside("apps"), lenient)
		if reply.Stalled == nil || reply.Stalled.Code != transport.CodeNotStratified || !maps.Equal(reply.Revisions, rested) {
			t.Errorf("the view is at %v with stalled = %v, want it stalled at %v", reply.Revisions, reply.Stalled, rested)
		}
	}
	stalled()
	c.refused(c.front.View("again", transport.VerbCreate), `{"shards":["infra","apps"],"boundary":["down","impacted","spared"]}`, transport.CodeNotStratified, "spared")

	first.Close()
	c.stopShard("infra")
	c.startShard("infra")
	c.startCoordinator()
	stalled()

	c.retract("infra", cycle)
	if reply := c.expect("ops", "(impacted ?a)", "(impacted Blog) default, (impacted Shop) default"); reply.Stalled != nil {
		t.Errorf("the view is still stalled: %v", reply.Stalled)
	}
}

// gate is a connection's dialer. While it is locked the connection stays open and carries nothing, as that of a paused process does.
type gate struct{ sync.RWMutex }

type gatedConn struct {
	net.Conn
	gate *gate
}

func (g *gate) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address) //nolint:noctx // The interface has no context.
	return gatedConn{conn, g}, err
}

func (c gatedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.gate.RLock()
	defer c.gate.RUnlock()
	return n, err
}

func (c gatedConn) Write(p []byte) (int, error) {
	c.gate.RLock()
	defer c.gate.RUnlock()
	return c.Conn.Write(p)
}

// replayFeed returns the facts that a view's feed leads to once it has reached these revisions, and checks that its events join up.
func (c *cluster) replayFeed(view string, until map[string]uint64) (facts []string, resets int) {
	c.t.Helper()
	js, err := jetstream.New(c.conn)
	if err != nil {
		c.t.Fatal(err)
	}
	events, err := js.OrderedConsumer(c.t.Context(), c.front.ViewFeedStream(view), jetstream.OrderedConsumerConfig{})
	if err != nil {
		c.t.Fatal(err)
	}
	believed := map[string]bool{}
	for at := (transport.Position{}); !maps.Equal(at.Revisions, until); {
		msg, err := events.Next(jetstream.FetchMaxWait(patience))
		if err != nil {
			c.t.Fatal(err)
		}
		var event transport.FeedEvent
		if err := json.Unmarshal(msg.Data(), &event); err != nil {
			c.t.Fatal(err)
		}
		if event.Reset {
			clear(believed)
			resets++
		} else if !event.From.Equal(at) {
			c.t.Fatalf("an event goes on from %v, and the one before ended at %v", event.From, at)
		}
		for _, gone := range event.Removed {
			delete(believed, gone.Sentence.String())
		}
		for _, added := range event.Added {
			believed[added.Sentence.String()] = true
		}
		at = event.To()
	}
	return slices.Sorted(maps.Keys(believed)), resets
}

func TestTheFeedHasEveryStateThatWasRead(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	c.retract("infra", "(down Rack1)")
	quiet := c.query("ops", "(down ?x)").Revisions
	c.assert("infra", "(down Cache)")
	last := c.query("ops", "(down ?x)").Revisions
	if facts, _ := c.replayFeed("ops", quiet); len(facts) > 0 {
		t.Errorf("after the retraction the feed has %v", facts)
	}
	if facts, resets := c.replayFeed("ops", last); !slices.Equal(facts, []string{"(down Cache)", "(impacted Blog)"}) || resets != 1 {
		t.Errorf("the feed ends at %v after %d resets, want only the first", facts, resets)
	}
}

func TestAnotherCoordinatorTakesOver(t *testing.T) {
	for _, fault := range []string{"stopped", "disconnected", "paused"} {
		t.Run(fault, func(t *testing.T) {
			c := outage(t)
			c.lease = 2 * time.Second
			var link gate
			first := c.startCoordinator(nats.SetCustomDialer(&link))
			c.view("ops", "infra apps", outageBoundary...)
			second := c.startCoordinator()
			// NATS spreads these over both, and each must see the write before it.
			writeAndRead := func(round string) (last transport.ComposedQueryReply) {
				for i := range 10 {
					fact := fmt.Sprintf("(down %s%d)", round, i)
					c.assert("infra", fact)
					last = c.expect("ops", fact, fact+" default")
				}
				return last
			}
			writeAndRead("Before")
			switch fault {
			case "stopped":
				first.Close()
			case "disconnected":
				first.Conn.Close()
			case "paused":
				link.Lock()
			}
			c.eventually("the takeover", func() bool { return second.runningView("ops") != nil })
			if fault == "paused" {
				link.Unlock()
				c.eventually("one to give way", func() bool { return first.runningView("ops") == nil || second.runningView("ops") == nil })
			}
			last := writeAndRead("After")
			if facts, _ := c.replayFeed("ops", last.Revisions); len(facts) != 23 {
				t.Errorf("the feed ends at %v, want the first three facts and twenty more", facts)
			}
		})
	}
}

func TestFiftyThousandFactsGoOnlyToTheLeavesThatReadThem(t *testing.T) {
	c := newCluster(t, "left", "right")
	coordinator := c.startCoordinator()
	var text strings.Builder
	for i := range 50_000 {
		fmt.Fprintf(&text, "(first %d)", i)
	}
	c.assert("left", text.String()+"(implies (second ?x) (third ?x))")
	c.assert("right", "(implies (first ?x) (second ?x))")
	c.view("v", "left right", "first", "second", "third")
	expect := func(total, names int) {
		t.Helper()
		got := c.query("v", "(third ?x)", func(q *transport.ComposedQueryRequest) { q.Count = true }).Total
		if cost := coordinator.runningView("v").current.Load().state.Cost(); got != total || cost.Rounds != 2 || cost.D != names {
			t.Errorf("%d facts came back for %+v, want %d for %d names in 2 rounds", got, cost, total, names)
		}
	}
	expect(50_000, 100_000)
	c.retract("left", "(first 7)")
	expect(49_999, 2)
}

// BenchmarkWriteToView compares a write to three replicas with that write and a fresh read of what it brings about in another shard.
func BenchmarkWriteToView(b *testing.B) {
	c := newCluster(b)
	c.replicate("infra")
	c.replicate("apps")
	c.startCoordinator()
	c.assert("infra", "(down Rack)")
	c.assert("apps", "(implies (down ?s) (impacted ?s))")
	written := 0
	b.Run("write", func(b *testing.B) {
		for ; b.Loop(); written++ {
			c.assert("infra", fmt.Sprintf("(down S%d)", written))
		}
	})
	c.view("ops", "infra apps", "down", "impacted")
	b.Run("view", func(b *testing.B) {
		for ; b.Loop(); written++ {
			c.assert("infra", fmt.Sprintf("(down S%d)", written))
			if c.query("ops", fmt.Sprintf("(impacted S%d)", written)).Total != 1 {
				b.Fatal("a fresh read missed the write")
			}
		}
	})
}
