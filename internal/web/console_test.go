package web

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tenet-kb/tenet/client"
)

// estate is two shards that a view joins.
func estate(t *testing.T) *site {
	s := openSite(t, "apps", "infra")
	s.write("infra", client.Write{Source: "git", Author: "amy", Note: "first rules", Text: `
		(set/table runsOn [service symbol] [host symbol])
		(set/named outage (implies (and (runsOn ?service ?host) (down ?host)) (down ?service)))
		(runsOn Db Rack1) (runsOn Cache Rack1) (runsOn Queue Rack2)`})
	s.write("infra", client.Write{Source: "monitor", Author: "bo", Text: "(down Rack1)"})
	s.write("apps", client.Write{Source: "git", Text: `
		(implies (and (uses ?app ?service) (down ?service) (unknown (muted ?app))) (impacted ?app))
		(uses Shop Db) (uses Blog Cache) (uses Mail Queue) (muted Blog)`})
	s.join("estate", []string{"down", "impacted"}, "infra", "apps")
	return s
}

func TestConsoleShowsTheCluster(t *testing.T) {
	s := estate(t)
	s.state("apps", "(load Shop high) (implies (and (load ?app ?n) (greaterThan ?n 7)) (busy ?app))")
	b := s.open("")
	b.await("table", "apps serving replica 1 1 of 1 1 doubt", "infra serving", "estate following apps@2, infra@2 down, impacted")
	b.fits("cluster")

	s.state("apps", numbered("(host h%d)", 1500))
	go s.do("POST /v1/shard/apps/query", `{"budget":"1m","query":"(unknown (and (host ?a) (host ?b) (host ?c) (lessThan ?a ?b) (lessThan ?b ?c) (lessThan ?c ?a)))"}`)
	b.await("section:last-child", "Running", "apps query")

	b.click("1 doubt")
	b.sees("Doubts", "(load Shop high)", "To mend it")
	b.fits("doubts")
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func TestConsoleExplores(t *testing.T) {
	b := estate(t).open("explore?shard=infra")
	b.sees("(runsOn ?service ?host) service, host stated 3 3", "outage")
	b.fits("explore")
	b.visit("explore?view=estate")
	b.await(".graph", "runsOn", "muted", "impacted")
	if arrows, guards := b.count(".arrow"), b.count(".arrow.guarded"); arrows != 5 || guards != 1 {
		t.Errorf("the picture has %d arrows, %d of them guards; want 5 and 1", arrows, guards)
	}
	b.fits("explore-view")
	b.click("(uses ?x ?y)")
	b.sees("3 answers", "Mail Queue")
}

func TestConsoleAsks(t *testing.T) {
	s := estate(t)
	s.state("infra", numbered("(size h%[1]d %[1]d)", 250))
	b := s.open("ask?shard=infra")
	b.sees("Start with a question", "(runsOn ?service ?host)")
	b.fits("ask-empty")
	b.enter("query", "(ru")
	b.await("[role=listbox]", "(runsOn ?service ?host)")
	b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
	b.sees("3 answers", "Cache Rack1")
	b.fits("ask")

	b.enter("query", "(and (down ?x) (lessThan ?x ?unbound))\n")
	b.await("[role=alert]", "?unbound")
	if b.count(".editor mark") != 1 {
		t.Error("the error is not marked in place")
	}
	b.fits("ask-error")

	b.enter("query", "(size ?host ?n)\n")
	b.sees("250 answers", "1 to 100 of 250")
	b.click("n")
	b.await("th", "n ↑")
	b.click("n ↑")
	b.await("tbody tr:first-child", "h249 249")
	b.click("Next")
	b.await("tbody tr:first-child", "h149 149")
	b.back()
	b.await("tbody tr:first-child", "h249 249")
	b.enter("filter", "H24\n")
	b.sees("11 answers")

	evaluate[bool](b, "(URL.createObjectURL = (file) => ((window.saved = file), 'about:blank')), (HTMLAnchorElement.prototype.click = () => {}), true")
	b.click("CSV")
	eventually(t, "the file is saved", func() bool { return evaluate[bool](b, "'saved' in window") })
	if file := evaluate[string](b, "saved.text()"); !strings.HasPrefix(file, "host,n,strength,contested\nh249,249,") || strings.Count(file, "\n") != 12 {
		t.Errorf("the download is %q", file)
	}

	b.click("Stay live")
	b.sees("● Live", "11 answers")
	s.state("infra", "(size h2400 2400)")
	b.sees("12 answers", "h2400")

	// The address alone brings all of that back.
	s.open(strings.TrimPrefix(evaluate[string](b, "location.hash"), "#/")).sees("12 answers", "n ↓", "● Live")
}

func TestConsoleShowsWhy(t *testing.T) {
	b := estate(t).open("ask" + with("view", "estate", "q", "(impacted ?app)"))
	b.click("Why?")
	b.await(".proof", "(impacted Shop) apps", "(down Db) infra by outage", "(down Rack1) infra from monitor by bo", "“first rules”")
	b.fits("why")
	b.click("Graph")
	b.await(".graph", "(impacted Shop)", "(down Rack1)")
	if b.count(".box.hue0") != 2 || b.count(".box.hue1") != 3 {
		t.Error("the graph is not coloured by shard")
	}
	b.fits("why-graph")

	b.visit("why" + with("shard", "infra", "s", "(down Queue)"))
	b.sees("not believed", "✓ (runsOn Queue Rack2)", "✗ (down Rack2) fails")
	b.fits("why-not")
	b.visit("why" + with("view", "estate", "s", "(impacted Blog)"))
	b.sees("not believed", "(muted Blog)", "from git")
}

func TestConsoleOpensADeepProofStepByStep(t *testing.T) {
	s := openSite(t, "main")
	var chain strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&chain, "(left n%d m%[1]d) (right m%[1]d n%d)", i, i+1)
	}
	s.state("main", chain.String()+`(reached n0)
		(implies (and (reached ?a) (left ?a ?b)) (halfway ?b)) (implies (and (halfway ?a) (right ?a ?b)) (reached ?b))`)
	b := s.open("why" + with("s", "(reached n2500)"))
	b.await(".proof", "(reached n2500)", "(halfway m2499)", "!(reached n2495)")
	for !strings.Contains(b.text(".proof"), "(reached n2495)") {
		before := b.count(".step")
		evaluate[bool](b, `document.querySelector("[aria-expanded=false]").focus(), true`)
		b.do(chromedp.KeyEvent(kb.Enter))
		eventually(t, "the step opens", func() bool { return b.count(".step") > before })
	}
}

func TestConsoleTriesAWhatIf(t *testing.T) {
	s := estate(t)
	b := s.open("whatif?shard=infra")
	b.enter("add", "(down Rack2)")
	b.enter("drop", "(down Rack1)")
	b.click("Preview")
	b.sees("On infra: 2 beliefs added, 3 removed", "+ (down Queue)", "In the view estate", "+ (impacted Mail)", "− (impacted Shop)")
	b.fits("whatif")
	b.click("Throw away")
	b.sees("Try a change")
	s.expect(200, `"revision":2`, "GET /v1/shard/infra/status", "")

	b.back()
	b.sees("+ (down Queue)")
	s.state("infra", "(runsOn Dns Rack2)")
	b.click("Apply")
	b.sees("The shard has changed meanwhile")
	b.click("Preview")
	b.sees("+ (down Dns)")
	b.click("Apply")
	b.sees("Applied: infra is at revision 4")
	s.expect(200, `"total":1`, "POST /v1/view/estate/query", "(impacted Mail)")
}

func TestConsoleSettlesADisagreement(t *testing.T) {
	s := openSite(t, "main")
	b := s.open("clashes")
	b.sees("Everything agrees")
	s.write("main", client.Write{Source: "cmdb", Text: "(functional owner) (owner Db Payments)"})
	s.write("main", client.Write{Source: "scan", Text: "(owner Db Search)"})
	b.do(chromedp.Reload())
	b.await(".side-of", "(owner Db Payments) some resolutions keep it the first one does from cmdb", "the first one drops it from scan")
	b.fits("clashes")
	b.click("Try keeping this")
	b.sees("Closes a dilemma", "− (owner Db Search)")
	b.click("Apply")
	b.sees("Applied")
	b.click("Disagreements")
	b.sees("Everything agrees")
}

func TestConsoleGoesBack(t *testing.T) {
	s := estate(t)
	s.write("infra", client.Write{Source: "monitor", Author: "cy", Note: "moved", Text: "(down Rack2)", Replace: true})
	b := s.open("history?shard=infra")
	b.sees("moved", "cy", "− (down Rack1)", "+ (down Rack2)", "first rules")
	b.fits("log")

	b.visit("ask" + with("shard", "infra", "q", "(down ?what)"))
	b.sees("Queue", "!Cache")
	b.enter("at", "2\n")
	b.sees("You are reading the past", "Cache", "!Queue")
	b.click("Why?")
	b.sees("believed", "from monitor by bo")
	b.click("Return to now")
	b.sees("not believed")

	b.visit("history" + with("shard", "infra", "tab", "timeline", "q", "(down ?what)"))
	b.sees("(down Db)", "(down Queue)", "still holds")
	b.fits("timeline")
	b.visit("history" + with("view", "estate", "tab", "diff", "from", "apps@1,infra@2"))
	b.sees("− (impacted Shop)", "+ (impacted Mail)")
	b.fits("diff")

	b.visit("history?shard=infra")
	b.click("Revert")
	b.sees("+ (down Db)", "− (down Queue)")
	b.fits("revert")
	b.click("Apply")
	b.sees("Applied: infra is at revision 4")
	s.expect(200, `"total":1`, "POST /v1/view/estate/query", "(impacted Shop)")
}

func (b *tab) drop(name, content string) {
	path := filepath.Join(b.t.TempDir(), name)
	check(b.t, os.WriteFile(path, []byte(content), 0o600))
	b.sees("Drop a file")
	b.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{path}, chromedp.NodeReady))
}

func TestConsoleBringsData(t *testing.T) {
	s := openSite(t, "main")
	b := s.open("")
	b.sees("Nothing is stated yet")
	b.fits("cluster-empty")
	b.click("Bring data")
	b.drop("python.csv", "host,version\nweb1,3.9\nweb2,3.10\n")
	b.await("[role=alert]", "--types")
	b.enter("options", "--types version=symbol\n")
	b.sees("2 facts", "host symbol", "version symbol", "(python web2 |3.10|)")
	b.fits("load")
	b.click("Load")
	b.sees("Loaded")

	b.click("Bring data")
	b.drop("rules.kb", "(implies (python ?host |3.9|) (old ?host))")
	b.click("Load")
	b.sees("Loaded")
	s.expect(200, "(old web1)", "POST /v1/shard/main/query", "(old ?host)")
}

// spread makes a partitioned view of two members.
func (s *site) spread(view, common string, members ...string) {
	s.t.Helper()
	definition, err := json.Marshal(map[string]any{"common": common, "keys": map[string]int{"installed": 1}, "shards": members})
	check(s.t, err)
	s.expect(200, "", "POST /v1/view/"+view+"/create", string(definition))
}

func TestConsoleShowsAPartitionedViewAsOneThing(t *testing.T) {
	s := openSite(t, "east", "policy", "west")
	s.spread("fleet", "policy", "east", "west")
	facts, err := json.Marshal(numbered("(installed h%d zlib)", 20) + `(vulnerable zlib)
		(set/named exposure (implies (and (installed ?host ?package) (vulnerable ?package)) (exposed ?host)))
		(implies (agg/count ?n ?host (exposed ?host)) (total ?n))`)
	check(t, err)
	s.expect(200, "revisions", "POST /v1/view/fleet/write", `{"text":`+string(facts)+`}`)
	b := s.open("")
	b.sees("fleet serving 2 members under the rules of policy, keyed by installed:1", "east: 2,048 slots", "!Shards Shard")
	b.fits("partitioned")
	b.click("fleet")
	b.await("table", "(exposed ?x) derived with its key 0 20", "(vulnerable ?x) stated on every member 1 1", "computed once", "exposure")
	b.fits("partitioned-explore")
	b.click("(exposed ?x)")
	b.sees("20 answers")
	b.click("Why?")
	b.await(".proof", "(installed h0 zlib)", "(vulnerable zlib)")
	b.visit("whatif" + with("view", "fleet", "add", "(installed new zlib)"))
	b.sees("+ (exposed new)", "+ (total 21)")
	b.click("Apply")
	b.sees("Applied: fleet is at")
	s.expect(200, `"total":21`, "POST /v1/view/fleet/query", "(exposed ?host)")
	b.click("Bring data")
	b.drop("installed.csv", "host,package\nweb1,zlib\nweb2,zlib\n")
	b.sees("2 facts", "+ (total 23)")
	b.click("Load")
	b.sees("Loaded: fleet is at")
	s.expect(200, `"total":23`, "POST /v1/view/fleet/query", "(exposed ?host)")
}

func TestConsoleKeepsTextAsText(t *testing.T) {
	s := openSite(t, "main")
	const attack = `<img src=x onerror=alert(1)></svg><script>alert(1)</script>&#/"'`
	name := "|" + attack + "|"
	s.write("main", client.Write{Source: attack, Author: attack, Note: attack, Text: strings.ReplaceAll(`
		(X X) (not (X X)) (set/named X (implies (X ?what) (|javascript:alert(1)| ?what)))`, "X", name)})
	b := s.open("")
	goal := "(|javascript:alert(1)| " + name + ")"
	for _, page := range []string{
		"explore", "ask" + with("q", "(|javascript:alert(1)| ?what)"), "why" + with("s", goal), "why" + with("s", goal, "as", "graph"), "clashes", "history",
		"whatif" + with("drop", "("+name+" "+name+")"), "ask" + with("q", attack, "at", attack, "context", attack),
	} {
		b.visit("load")
		b.sees("Drop a file")
		b.visit(page)
		b.await("main, .banner", "<img src=x")
		if n := b.count(`main img, main script, [onerror], a:not([href^="#/"])`); n > 0 {
			t.Errorf("%s has %d elements that came from text", page, n)
		}
	}
}

func TestConsoleShowsALostServer(t *testing.T) {
	s := estate(t)
	b := s.open("ask" + with("shard", "infra", "q", "(down ?what)", "live", "1"))
	b.sees("3 answers", "● Live")
	s.nats.Shutdown()
	b.sees("No longer live", "What is shown below may be out of date")
	b.fits("lost")
	b.click("Ask")
	b.sees("The cluster is not answering", "!No answers", "!3 answers")
	check(t, s.server.Close())
	b.click("Try again")
	b.sees("The server did not answer", "!No answers")
}

func TestConsoleSignsIn(t *testing.T) {
	s := guardedSite(t, "main")
	s.state("main", "(down Db)")
	b := s.open("ask" + with("q", "(down ?what)"))
	b.sees("Sign in as a NATS user")
	b.enter("user", "reader\tguess\n")
	b.sees("NATS did not accept that login")
	b.fits("sign-in")
	b.enter("password", password+"\n")
	b.sees("1 answer", "Sign out reader")
	b.click("Cluster")
	b.sees("main serving", "may not list the shards")
	b.visit("whatif" + with("add", "(down Web)"))
	b.sees("You may not do this")
	b.click("Sign out")
	b.sees("Sign in as a NATS user")
}
