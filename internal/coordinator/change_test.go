package coordinator

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

func TestAViewIsUpdatedInPlaceOrNotAtAll(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.startCoordinator()
	update := c.front.View("ops", transport.VerbUpdate)
	c.refused(update, `{"boundary": ["down"]}`, transport.CodeNotFound, "no view named ops")
	c.view("ops", "infra apps", "impacted")
	c.expect("ops", "(impacted ?a)", "")
	c.refused(update, `{"shards": ["infra", "nowhere"]}`, transport.CodeNotFound, "nowhere")
	c.refused(update, `{"private": ["impacted"]}`, transport.CodeMalformed, "both")

	ask[transport.ViewCreateReply](c, update, `{"private": ["down", "spared"]}`)
	for range 2 {
		ask[transport.ViewCreateReply](c, update, `{"boundary": ["impacted", "down"]}`)
		c.expect("ops", "(impacted ?a)", "(impacted Shop) default")
	}
	status := ask[transport.ViewStatusReply](c, c.front.View("ops", transport.VerbStatus), nil)
	if len(status.Shards) != 2 || !slices.Equal(status.Private, []string{"spared"}) {
		t.Errorf("the view is defined as %v", status.ViewCreateRequest)
	}
	c.assert("apps", "(needs Mail Db)")
	last := c.query("ops", "(impacted ?a)").Revisions
	if facts, _ := c.replayFeed("ops", last); !slices.Equal(facts, []string{"(down Db)", "(down Rack1)", "(impacted Mail)", "(impacted Shop)"}) {
		t.Errorf("the feed ends at %v", facts)
	}
}

func TestAShardFoundedAnewIsNotMistakenForItsFormerSelf(t *testing.T) {
	c := newCluster(t, "s", "other")
	first := c.startCoordinator()
	c.assert("s", "(p Old)")
	old := c.handle("(leaf s)", "p").Handle
	c.replayFeed("all", c.view("all", "s other", "p").Revisions)
	c.stopShard("s")
	c.dirs["s"] = t.TempDir()
	c.startShard("s")
	c.assert("s", "(p New)")
	c.expect(c.handle("(leaf s)", "p").Handle, "(p ?x)", "(p New) default")
	c.expect("all", "(p ?x)", "(p New) default")

	c.assert("other", "(p Other)")
	if facts, _ := c.replayFeed("all", c.query("all", "(p ?x)").Revisions); !slices.Equal(facts, []string{"(p New)", "(p Other)"}) {
		t.Errorf("the view's feed ends at %v", facts)
	}
	c.expect(old, "(p ?x)", "(p Old) default")
	first.Close()
	c.startCoordinator()
	c.refused(c.front.Handle(transport.VerbRenew), transport.HandleRequest{Handle: old}, transport.CodeNotFound, "founded anew")
	c.refused(c.front.Handle(transport.VerbCreate), "(pin "+old+" (p More))", transport.CodeNotFound, "founded anew")
	c.refused(c.front.Handle(transport.VerbQuery), `{"handle": "`+old+`", "query": "(p ?x)"}`, transport.CodeNotFound, "founded anew")
}

func TestACoordinatorNeedsNoMemoryStore(t *testing.T) {
	c := newClusterOn(t, &server.Options{JetStreamMaxMemory: 1, JetStreamMaxStore: 1 << 30}, "s")
	c.startCoordinator()
	c.assert("s", "(p A)")
	c.view("all", "s", "p")
	c.expect("all", "(p ?x)", "(p A) default")
	js, _ := c.conn.JetStream()
	for stream := range js.Streams() {
		if stream.Config.Storage != nats.FileStorage {
			t.Errorf("%s is kept in memory", stream.Config.Name)
		}
	}
}

func TestAHandleReadsOnlyWhatItsMakerMay(t *testing.T) {
	may := []string{"tenet.shard.infra.handle", "tenet.shard.apps.handle", "tenet.view.ops.handle", "tenet.handle.derive", "tenet.handle.query", "tenet.handle.release"}
	c := newClusterOn(t, &server.Options{NoAuthUser: "service", Users: []*server.User{
		{Username: "service"},
		{Username: "narrow", Password: "word", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Allow: may}}},
	}}, "infra", "apps", "vault")
	c.stateOutage()
	c.assert("vault", "(down Secret)")
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	c.view("vaulted", "vault", outageBoundary...)
	for _, subject := range may[:4] {
		c.refused(subject, `{"term": "(leaf vault)", "boundary": ["down"]}`, transport.CodeMalformed, "tenet.shard.vault.handle")
		c.refused(subject, "(join vaulted)", transport.CodeMalformed, "tenet.view.vaulted.handle")
	}

	narrow, err := client.New(natstest.Connect(t, c.url, nats.UserInfo("narrow", "word")), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	term := "(pin " + bothLeaves + " (down Cache))"
	for _, next := range []string{"(pin ops (down Cache))", "", ""} {
		made, _, err := narrow.CreateHandle(t.Context(), parseAll(term)[0], outageBoundary, 0)
		if err != nil {
			t.Fatalf("%s: %v", term, err)
		}
		c.expect(made.ID(), "(impacted ?a)", "(impacted Blog) default, (impacted Shop) default")
		if term = next; next == "" {
			term = "(pin " + made.ID() + " (down Moon))"
		}
	}
	_, _, err = narrow.CreateHandle(t.Context(), parseAll("(join (leaf infra) (leaf vault))")[0], outageBoundary, 0)
	if !transport.HasCode(err, transport.CodeForbidden) || !strings.Contains(err.Error(), "vault") {
		t.Errorf("a handle over a forbidden shard gave %v", err)
	}
}

func TestAReadInsideALeafSeesNamesThatItHadNotHeard(t *testing.T) {
	c := newCluster(t, "fleet", "apps")
	c.startCoordinator()
	c.assert("fleet", "(host A) (host B) (rack R) (not (rack R))")
	c.assert("apps", "(mine A)")
	c.view("all", "fleet apps", "host", "rack")
	made := c.handle("(join (leaf fleet) (leaf apps))", "host", "rack")
	if made.Cost.D != 0 {
		t.Errorf("%d names were passed to leaves that read none", made.Cost.D)
	}
	for _, name := range []string{"all", made.Handle} {
		c.expect(name, "(and (host ?h) (unknown (mine ?h)))", "(and (host B) (unknown (mine B))) default", inside("apps"))
		subject, scope := c.subject(name, transport.VerbClashes)
		scope.Shard = "apps"
		if report := ask[transport.ComposedClashesReply](c, subject, scope); len(report.Dilemmas) != 1 {
			t.Errorf("inside %s the dilemmas are %v", name, report.Dilemmas)
		}
	}
	c.retract("fleet", "(host B)")
	c.expect("all", "(host ?h)", "(host A) default", inside("apps"))
}

func TestABudgetEndsAReadOfAComposition(t *testing.T) {
	c := newCluster(t, "s")
	c.startCoordinator()
	c.assert("s", numbered(1200, "(host h%d)"))
	c.view("all", "s", "host")
	const slow = `"query": "(and (host ?a) (host ?b) (host ?c) (host ?d) (lessThan ?a ?b ?c ?d ?a))"`
	for _, scope := range []string{"", `"shard": "s",`} {
		c.refused(c.front.View("all", transport.VerbQuery), `{`+scope+slow+`, "budget": "300ms"}`, transport.CodeLimit, "300ms")
		c.refused(c.front.View("all", transport.VerbQuery), `{`+scope+slow+`, "budget": "2h"}`, transport.CodeLimit, "--max-budget")
	}
	c.expect("all", "(host h7)", "(host h7) default")
}

func TestASlowRequestIsListedAndCanBeCancelled(t *testing.T) {
	c := newCluster(t, "s")
	c.assert("s", numbered(1200, "(host h%d)"))
	c.startCoordinator()
	c.startCoordinator()
	c.view("all", "s", "host")
	view, ended := c.client().View("all"), make(chan error)
	go func() {
		_, err := view.Within(time.Minute).Count(t.Context(), parseAll(
			"(and (host ?a) (host ?b) (host ?c) (host ?d) (evaluate ?s (concat ?a ?b ?c ?d)) (test (endsWith ?s none)))")[0])
		ended <- err
	}()
	var running []transport.RunningRequest
	c.eventually("the query to be listed", func() bool {
		running = ask[transport.ViewStatusReply](c, c.front.View("all", transport.VerbStatus), nil).Running
		running = slices.DeleteFunc(running, func(r transport.RunningRequest) bool { return r.Kind != transport.VerbQuery })
		return len(running) > 0 && time.Duration(running[0].Age) > 300*time.Millisecond
	})
	for _, r := range running {
		if _, err := view.Cancel(t.Context(), r.ID); err != nil {
			t.Fatal(err)
		}
	}
	if err := <-ended; !strings.Contains(err.Error(), "an operator cancelled") {
		t.Errorf("the query ended with %v", err)
	}
	c.refused(c.front.View("all", transport.VerbCancel), `{"id": "nobody-1"}`, transport.CodeNotFound, "running")
}
