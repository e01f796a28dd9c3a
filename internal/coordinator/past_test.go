package coordinator

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

func momentOf(revisions map[string]uint64) transport.Moment {
	return transport.MomentOf(transport.Position{Revisions: revisions})
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (list []T) {
	t.Helper()
	for item, err := range items {
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, item)
	}
	return list
}

// applied returns the answers, as histories.Describe gives them, that a change leaves.
func applied(answers []string, change transport.AnswerChanges) []string {
	describe := func(a transport.ChangedAnswer) string {
		return histories.Describe([]engine.Answer{{Sentence: a.Sentence, Strength: a.Strength, Contested: a.Contested}})[0]
	}
	answers = slices.Clone(answers)
	for _, gone := range change.Removed {
		answers = slices.DeleteFunc(answers, func(a string) bool { return a == describe(gone) })
	}
	for _, added := range change.Added {
		answers = append(answers, describe(added))
	}
	slices.Sort(answers)
	return answers
}

// watched has the changes that a watch gives between two positions.
func watched(t *testing.T, view client.View, query sentence.Expr, from, to map[string]uint64) map[transport.Moment]transport.AnswerChanges {
	t.Helper()
	changes := map[transport.Moment]transport.AnswerChanges{}
	for reply, err := range view.Changes(t.Context(), query, transport.Follow{From: momentOf(from)}) {
		if err != nil {
			t.Fatal(err)
		}
		for _, change := range reply.Changes {
			changes[transport.MomentOf(change.At)] = change.AnswerChanges
		}
		if maps.Equal(reply.At.Revisions, to) {
			break
		}
	}
	return changes
}

// heldAt lists the sentences whose spans cover one of the positions.
func heldAt(spans []transport.Span, positions []map[string]uint64, step int) (held []string) {
	stepOf := func(p transport.Position) int {
		return slices.IndexFunc(positions, func(known map[string]uint64) bool { return maps.Equal(known, p.Revisions) })
	}
	for _, span := range spans {
		if stepOf(span.From) <= step && (span.To == nil || step < stepOf(*span.To)) {
			held = append(held, span.Sentence.String())
		}
	}
	slices.Sort(held)
	return held
}

func TestAViewsPastIsThatOfOneEngine(t *testing.T) {
	shards := []string{"s1", "s2", "s3"}
	for seed := range histories.Seeds(2) {
		c, history := newCluster(t, shards...), histories.New(seed, shards...)
		c.startCoordinator()
		ask[struct{}](c, c.front.View("v", transport.VerbCreate), transport.ViewCreateRequest{
			Shards: []transport.ViewLeaf{{Shard: "s1"}, {Shard: "s2"}, {Shard: "s3"}}, Boundary: histories.Boundary, Private: histories.Private,
		})
		positions, times, wholes := []map[string]uint64{{"s1": 0, "s2": 0, "s3": 0}}, []time.Time{time.Now()}, []*engine.Reader{history.Whole()}
		for step := range 50 {
			shard, w := history.Next()
			next := maps.Clone(positions[step])
			next[shard] = c.write(shard, transport.WriteRequest{Assert: w.Assert, Retract: w.Retract})
			positions, times, wholes = append(positions, next), append(times, time.Now()), append(wholes, history.Whole())
		}
		c.stopShard("s2") // so that it has no old value in memory
		c.startShard("s2")
		view := c.client().View("v")
		for i, pattern := range histories.Patterns(histories.Boundary) {
			if (i+int(seed))%3 != 0 {
				continue
			}
			want := func(step int) []string { return slices.Sorted(slices.Values(histories.Read(wholes[step], pattern))) }
			check := func(what string, step int, got []string) {
				if slices.Sort(got); !slices.Equal(got, want(step)) {
					t.Fatalf("seed %d: after %d writes %s of %s gives %v, and one knowledge base %v\n%s", seed, step, what, pattern, got, want(step), history)
				}
			}
			early, late := 5+i, 45-i
			check("a read at revisions", early, histories.Describe(collect(t, view.At(momentOf(positions[early])).Query(t.Context(), pattern))))
			check("a read at a time", late, histories.Describe(collect(t, view.At(transport.MomentAt(times[late])).Query(t.Context(), pattern))))
			diff := collect(t, view.Diff(t.Context(), transport.DiffRequest{From: momentOf(positions[early]), To: momentOf(positions[late]), Query: pattern}))
			check("a diff", late, applied(want(early), diff[0].AnswerChanges))

			changes := watched(t, view, pattern, positions[0], positions[50])
			spans := collect(t, view.History(t.Context(), transport.HistoryRequest{Query: pattern}))[0].Spans
			for step := 1; step <= 50; step++ {
				check("a watch", step, applied(want(step-1), changes[momentOf(positions[step])]))
				var believed []string
				for _, line := range want(step) {
					believed = append(believed, line[:strings.LastIndexByte(line, ')')+1])
				}
				if held := heldAt(spans, positions, step); !slices.Equal(held, believed) {
					t.Fatalf("seed %d: after %d writes the history has %v, and one knowledge base %v\n%s", seed, step, held, believed, history)
				}
			}
		}
	}
}

func TestAWatchOfAViewSaysWhenItStallsAndEndsWithIt(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	view := c.client().View("ops")
	next, stop := iter.Pull2(view.Watch(t.Context(), parseAll("(impacted ?a)")[0]))
	defer stop()
	expect := func(want string) {
		t.Helper()
		change, err, _ := next()
		if got := fmt.Sprint(change.Added, change.Removed, len(change.Answers.DoubtsOpened), len(change.Answers.DoubtsClosed)); err != nil || got != want {
			t.Fatalf("the watch gives %s (%v), want %s", got, err, want)
		}
	}
	expect("[{(impacted Shop) default}] [] 0 0")
	const cycle = "(implies (impacted ?a) (spared ?a))"
	c.assert("infra", cycle)
	expect("[] [] 1 0")
	during := momentOf(map[string]uint64{"apps": 1, "infra": c.retract("infra", "(down Rack1)")})
	c.retract("infra", cycle)
	expect("[] [{(impacted Shop) default}] 0 1")
	c.refused(c.front.View("ops", "past.query"), fmt.Sprintf(`{"query": "(impacted ?a)", "at": %q}`, during), transport.CodeDoubtful, "stalled")
	if stretches := collect(t, view.History(t.Context(), transport.HistoryRequest{Query: parseAll("(impacted ?a)")[0]}))[0].Doubtful; len(stretches) != 1 || stretches[0].Began.Shard != "infra" {
		t.Errorf("the doubtful stretches are %+v", stretches)
	}
	ask[struct{}](c, c.front.View("ops", transport.VerbDelete), nil)
	if _, err, _ := next(); !transport.HasCode(err, transport.CodeNotFound) {
		t.Errorf("once the view is deleted the watch gives %v", err)
	}
}

func TestEveryReadOfAViewHasAPast(t *testing.T) {
	c := outage(t)
	c.write("apps", transport.WriteRequest{Text: "(salary amy 9)", Context: "CxSecret"})
	c.startCoordinator()
	then := momentOf(c.view("ops", "infra apps", outageBoundary...).Revisions)
	c.retract("infra", "(down Rack1)")
	past, paged := c.client().View("ops").At(then), parseAll("(paged Shop)")[0]
	if verdicts, err := past.Inside("apps").Decide(t.Context(), paged); err != nil || verdicts.Verdicts[0] != engine.Yes {
		t.Errorf("decide gives %+v: %v", verdicts, err)
	}
	if why, err := past.Inside("apps").Why(t.Context(), paged, 0); err != nil || !strings.Contains(fmt.Sprint(why.Proof), "(down Rack1)") {
		t.Errorf("why gives %+v: %v", why, err)
	}
	if _, err := past.Clashes(t.Context(), false); err != nil {
		t.Error(err)
	}
	var listed []string
	for cursor := ""; ; {
		page := ask[transport.PremisesReply](c, c.front.View("ops", "past.premises"), fmt.Sprintf(`{"at": %q, "kind": "fact", "limit": 2, "cursor": %q}`, then, cursor))
		for _, p := range page.Premises {
			listed = append(listed, fmt.Sprint(p.Shard, p.Sentence, page.Total))
		}
		if cursor = page.Cursor; cursor == "" {
			break
		}
	}
	if want := "[apps(needs Blog Cache) 5 apps(needs Shop Db) 5 infra(down Rack1) 5 infra(runsOn Cache Rack2) 5 infra(runsOn Db Rack1) 5]"; fmt.Sprint(listed) != want {
		t.Errorf("the premises are %v, want %s", listed, want)
	}
	cursor := collect(t, past.Pages(t.Context(), sentence.Literal("down", sentence.Var("x")), 1))[0].Cursor
	c.refused(c.front.View("ops", transport.VerbQuery), fmt.Sprintf(`{"cursor": %q}`, cursor), transport.CodeMalformed, "cursor")
	c.refused(c.front.View("ops", transport.VerbQuery), `{"query": "(down ?x)", "at": "1h"}`, transport.CodeMalformed, "unknown")
	c.refused(c.front.View("ops", "past.query"), `{"query": "(down ?x)", "at": 1}`, transport.CodeMalformed, "apps@2,infra@2")
	c.refused(c.front.View("ops", "past.query"), `{"query": "(down ?x)", "at": "apps@9,infra@1"}`, transport.CodeNotFound, "revision 9")
}

func TestForgettingEmptiesTheFeedsOfViews(t *testing.T) {
	c := outage(t)
	first := c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	c.retract("infra", "(down Rack1)")
	c.assert("infra", "(down Cache)")
	now := c.query("ops", "(down ?x)").Revisions
	c.replayFeed("ops", now)
	first.Close()
	c.refused(c.subjects.Shard("infra", transport.VerbForget), `{"before": "now"}`, transport.CodeCondition, "no coordinator")
	c.startCoordinator()
	if _, err := c.client().Shard("infra").Forget(t.Context(), "now"); err != nil {
		t.Fatal(err)
	}
	for event, err := range c.client().View("ops").Follow(t.Context(), transport.Position{}) {
		if err != nil || !event.Reset || !maps.Equal(event.Revisions, now) {
			t.Errorf("the feed starts with %+v: %v", event, err)
		}
		break
	}
	c.refused(c.front.View("ops", "past.query"), `{"query": "(down ?x)", "at": "apps@1,infra@1"}`, transport.CodeNotFound, "no longer keeps")
	if spans := collect(t, c.client().View("ops").History(t.Context(), transport.HistoryRequest{Query: parseAll("(down ?x)")[0]}))[0].Spans; len(spans) != 1 {
		t.Errorf("the history has %+v", spans)
	}
}

func TestAWatchOutlastsAViewThatMeetsALimit(t *testing.T) {
	c := newCluster(t, "fleet", "policy")
	c.assert("fleet", numbered(1200, "(host h%d)"))
	started, err := Start(t.Context(), Config{Conn: natstest.Connect(t, c.url), MaxBudget: 2 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	defer started.Close()
	c.view("v", "fleet policy", "host", "crowded")
	next, stop := iter.Pull2(c.client().View("v").Watch(t.Context(), parseAll("(crowded ?h)")[0]))
	defer stop()
	if _, err, _ := next(); err != nil {
		t.Fatal(err)
	}
	const dear = "(implies (and (host ?a) (host ?b) (host ?c) (evaluate ?s (concat ?a ?b ?c)) (test (endsWith ?s none))) (crowded ?a))"
	c.assert("policy", dear)
	c.eventually("the view to stall", func() bool {
		return ask[transport.ViewStatusReply](c, c.front.View("v", transport.VerbStatus), nil).Stalled != nil
	})
	if change, err, _ := next(); err != nil || len(change.Answers.DoubtsOpened) != 1 {
		t.Fatalf("the watch gives %+v: %v", change, err)
	}
	c.retract("policy", dear)
	if change, err, _ := next(); err != nil || len(change.Answers.DoubtsClosed) != 1 {
		t.Fatalf("the watch gives %+v: %v", change, err)
	}
}
