package coordinator

import (
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

func (c *cluster) client() *client.Client {
	c.t.Helper()
	made, err := client.New(c.conn, client.Options{})
	if err != nil {
		c.t.Fatal(err)
	}
	return made
}

// doubtsFed lists what a view's feed says of doubts, as "+KIND -KIND …", until it has said so many things.
func (c *cluster) doubtsFed(view string, most int) string {
	c.t.Helper()
	var said []string
	for event, err := range c.client().View(view).Follow(c.t.Context(), transport.Position{}) {
		if err != nil {
			c.t.Fatal(err)
		}
		for _, doubt := range event.DoubtsClosed {
			said = append(said, "-"+doubt.Kind)
		}
		for _, doubt := range event.DoubtsOpened {
			said = append(said, "+"+doubt.Kind)
		}
		if len(said) >= most {
			break
		}
	}
	return strings.Join(said, " ")
}

func TestAGuardOffTheBoundaryIsDoubtfulUntilEitherRemedyIsFollowed(t *testing.T) {
	c := newCluster(t, "hr", "k8s")
	c.startCoordinator()
	c.assert("hr", "(user amy) (user bob) (suspended amy)")
	c.assert("k8s", "(implies (and (user ?u) (unknown (suspended ?u))) (allowed ?u))")
	c.refused(c.front.View("access", transport.VerbCreate), `{"shards":["hr","k8s"],"boundary":["user","allowed"],"strict":true}`, transport.CodeCondition, "suspended")
	c.refused(c.front.View("access", transport.VerbStatus), nil, transport.CodeNotFound, "no view")
	c.view("access", "hr k8s", "user", "allowed")
	frozen := c.handle("access").Handle
	for _, name := range []string{"access", frozen} {
		c.decide(name, "(allowed amy) (user amy)", "doubtful yes")
		c.decide(name, "(allowed amy) (user amy)", "doubtful yes", inside("k8s"))
		c.decide(name, "(allowed amy)", "yes", lenient)
		if warnings := c.expect(name, "(allowed ?u)", "(allowed amy) default, (allowed bob) default", lenient).Warnings; len(warnings) != 1 {
			t.Errorf("a lenient read warns %v", warnings)
		}
	}
	c.refused(c.front.View("access", transport.VerbQuery), "(allowed ?u)", transport.CodeDoubtful, "--private")
	c.refused(c.front.View("access", transport.VerbResolve), nil, transport.CodeDoubtful, "--private")
	if status := ask[transport.ViewStatusReply](c, c.front.View("access", transport.VerbStatus), nil); status.Doubts != 1 {
		t.Errorf("the status counts %d doubts", status.Doubts)
	}
	meant := ask[transport.HandleCreateReply](c, c.front.Handle(transport.VerbCreate), `{"term":"access","private":["suspended"]}`).Handle
	c.decide(meant, "(allowed amy)", "yes")
	c.decide("access", "(allowed amy)", "doubtful")
	ask[struct{}](c, c.front.View("access", transport.VerbUpdate), `{"boundary":["user","allowed","suspended"]}`)
	c.decide("access", "(allowed amy) (allowed bob)", "no yes")
}

func TestADoubtInOneLeafTaintsOnlyWhatRestsOnItInAnother(t *testing.T) {
	c := newCluster(t, "scan", "deploy")
	c.startCoordinator()
	c.assert("scan", "(cvss web1 9) (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))")
	c.assert("deploy", "(host web1) (host web2) (host web3) (implies (and (host ?h) (unknown (urgent ?h))) (calm ?h)) (implies (calm ?h) (ships ?h))")
	c.view("v", "scan deploy", "urgent", "ships")
	c.assert("scan", "(cvss web2 high)")
	c.decide("v", "(ships web1) (ships web2) (ships web3)", "no doubtful yes")
	c.decide("v", "(calm web2) (calm web3)", "doubtful yes", inside("deploy"))
	c.refused(c.front.View("v", transport.VerbWhy), "(ships web2)", transport.CodeDoubtful, "on scan")
	c.refused(c.front.View("v", transport.VerbQuery), `{"query":"(calm ?h)","shard":"deploy"}`, transport.CodeDoubtful, "(cvss web2 high)")
	c.retract("scan", "(cvss web2 high)")
	c.decide("v", "(ships web2)", "yes")

	const cycle = "(implies (ships ?h) (urgent ?h))"
	c.assert("scan", cycle)
	c.decide("v", "(ships web2)", "doubtful")
	c.retract("scan", cycle)
	c.decide("v", "(ships web2)", "yes")
	if got, want := c.doubtsFed("v", 4), "+comparison -comparison +stalled -stalled"; got != want {
		t.Errorf("the feed says %s, want %s", got, want)
	}
}

func TestWhatRestsOnAnotherLeafsDilemmaIsContested(t *testing.T) {
	c := newCluster(t, "hr", "k8s")
	c.startCoordinator()
	c.assert("hr", "(cleared amy) (not (cleared amy)) (cleared bob) (implies (cleared ?u) (allowed ?u))")
	c.assert("k8s", "(implies (allowed ?u) (mayDeploy ?u)) (implies (allowed ?u) (hasKey ?u))")
	c.view("v", "hr k8s", "allowed", "mayDeploy")
	c.expect("v", "(mayDeploy ?u)", "(mayDeploy amy) default contested, (mayDeploy bob) default")
	c.decide("v", "(hasKey amy) (hasKey bob)", "contested yes", inside("k8s"))
	c.decide("v", "(mayDeploy amy)", "yes", assuming(parseAll("(allowed amy)")...))
	if !c.why("v", "(mayDeploy amy)").Contested {
		t.Error("why does not say that it is contested")
	}
	c.stopShard("hr")
	c.decide("v", "(mayDeploy amy)", "contested", stale)
}

func TestAViewTakesTheOptionsOfEveryRead(t *testing.T) {
	c := outage(t)
	c.write("infra", transport.WriteRequest{Text: "(down Rack2)", Author: "amy"})
	c.startCoordinator()
	c.view("ops", "infra apps", outageBoundary...)
	view := c.client().View("ops")
	var got []string
	for page, err := range view.Inside("apps").Param("s", parseAll("Db")[0]).Select("a").Order("-a").Typed().Pages(t.Context(), parseAll("(and (down ?s) (needs ?a ?other))")[0], 1) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, page.Answers[0].Values["a"].Text())
	}
	if strings.Join(got, " ") != "Shop Blog" {
		t.Errorf("the pages give %v", got)
	}
	why := c.why("ops", "(impacted ?a)")
	if why.Answers != 2 || len(why.Others) != 1 {
		t.Errorf("why explains %d others of %d answers", len(why.Others), why.Answers)
	}
	authors := ""
	for _, step := range why.Proof {
		for _, stated := range step.Stated {
			authors += stated.Author
		}
	}
	if authors != "amy" {
		t.Errorf("the proof names the authors %q", authors)
	}
	if cut, err := view.Depth(1).Why(t.Context(), parseAll("(impacted Blog)")[0], 0); err != nil || len(cut.Proof) != 3 {
		t.Errorf("one step down, the proof is %v: %v", cut.Proof, err)
	}
	if why := c.why("ops", "(spared ?a)"); why.Believed || strings.Contains(why.Cause.Message, "boundary") {
		t.Errorf("a pattern with no answer is explained by %+v", why.Cause)
	}
	c.refused(c.front.View("ops", transport.VerbQuery), `{"query":"(dwon ?x)","strict":true}`, transport.CodeCondition, "down")
}
