package coordinator

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/transport"
)

func TestPinsBlockGuardsAndDefeatDefaults(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	both := c.handle(bothLeaves, outageBoundary...).Handle
	c.expect(c.handle("(pin "+both+" (spared Shop))").Handle, "(impacted ?a)", "")
	defeated := c.handle("(pin " + both + " (not (down Db)))").Handle
	c.expect(defeated, "(impacted ?a)", "")
	if e := c.why(defeated, "(impacted Shop)"); e.Reason != engine.Withdrawn {
		t.Errorf("(impacted Shop) is %s, want withdrawn", e.Reason)
	}
	c.expect(both, "(impacted ?a)", "(impacted Blog) default, (impacted Shop) default", assuming(parseAll("(down Rack2)")...))
	c.expect(both, "(impacted ?a)", "(impacted Shop) default")
	c.expect(both, "(paged ?a)", "(paged Shop) default", inside("apps"))
}

func TestHandlesOutliveEveryProcess(t *testing.T) {
	c := outage(t)
	first := c.startCoordinator()
	c.prepare("apps", "policy", "c var 1 (down Rack2)\nc var 2 (spared Shop)\np cnf 2 1\n-1 2 0\n")
	both := c.handle(bothLeaves, outageBoundary...).Handle
	worse := c.handle("(pin (join " + both + " (horn apps policy)) (down Rack2))").Handle
	ask[transport.HandleReply](c, c.front.Handle(transport.VerbRelease), transport.HandleRequest{Handle: both})
	c.retract("infra", "(runsOn Cache Rack2)")
	c.assert("apps", "(needs Wiki Db)")
	c.prepare("apps", "policy", "p cnf 0 0\n")
	same := func() {
		t.Helper()
		c.expect(worse, "(impacted ?a)", "(impacted Blog) default")
		c.expect(worse, "(paged ?a)", "(paged Blog) default", inside("apps"))
	}
	same()

	c.stopShard("apps")
	c.startShard("apps")
	same()

	first.Close()
	c.restartNATS()
	for name := range c.shards {
		ask[transport.AdminReply](c, c.subjects.Shard(name, transport.VerbSnapshot), nil)
		c.stopShard(name)
		c.startShard(name)
	}
	c.startCoordinator()
	same()
	c.refused(c.front.Handle(transport.VerbQuery), `{"handle":"`+both+`","query":"(down ?x)"}`, transport.CodeNotFound, "released")
}

// replicate starts a shard of three replicas.
func (c *cluster) replicate(name string) map[string]*shard.Shard {
	c.t.Helper()
	peers, replicas := map[string]string{}, map[string]*shard.Shard{}
	for _, id := range []string{"1", "2", "3"} {
		free, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			c.t.Fatal(err)
		}
		peers[id] = free.Addr().String()
		_ = free.Close()
	}
	for id, address := range peers {
		replicas[id] = c.startReplica(shard.Config{Name: name, ID: id, Dir: c.t.TempDir(), RaftAddress: address, Peers: peers})
	}
	return replicas
}

func TestHandlesAndViewsOutliveAShardsLeader(t *testing.T) {
	c := newCluster(t, "infra")
	replicas := c.replicate("apps")
	c.stateOutage()
	c.startCoordinator()
	h := c.handle(bothLeaves, outageBoundary...).Handle
	c.view("ops", "infra apps", outageBoundary...)
	c.retract("apps", "(needs Shop Db)")
	leader := ""
	c.eventually("a leader", func() bool {
		leader = ask[transport.StatusReply](c, c.subjects.Shard("apps", transport.VerbStatus), nil).Leader
		return leader != ""
	})
	if err := replicas[leader].Close(); err != nil {
		t.Fatal(err)
	}
	c.assert("apps", "(needs Wiki Db)")
	c.expect(h, "(paged ?a)", "(paged Shop) default", inside("apps"))
	c.expect("ops", "(impacted ?a)", "(impacted Wiki) default")
}

func TestHandlesExpireUnlessRenewed(t *testing.T) {
	c := outage(t)
	coordinator := c.startCoordinator()
	renew := func(h string, ttl time.Duration) {
		ask[transport.HandleReply](c, c.front.Handle(transport.VerbRenew), transport.HandleRequest{Handle: h, TTL: transport.Duration(ttl)})
	}
	kept, dropped := c.handle("(leaf infra)", "down"), c.handle("(leaf infra)", "down").Handle
	renew(kept.Handle, 48*time.Hour)
	renew(dropped, time.Millisecond)
	c.eventually("the record to be removed", func() bool {
		_, version, err := get[handleRecord](t.Context(), coordinator.store.handles, dropped)
		return err == nil && version == 0
	})
	c.refused(c.front.Handle(transport.VerbWhy), transport.Scope{Handle: dropped}, transport.CodeNotFound, "expired")
	if record, _, err := coordinator.handleRecord(t.Context(), kept.Handle); err != nil || record.Expires.Sub(kept.Expires) < 46*time.Hour {
		t.Errorf("the renewed handle expires at %v (%v), and did at %v", record.Expires, err, kept.Expires)
	}
}

func TestBadTermsAreRefusedAndLeaveNothing(t *testing.T) {
	c := outage(t)
	coordinator := c.startCoordinator()
	h := c.handle(bothLeaves, outageBoundary...).Handle
	c.assert("infra", "(implies (impacted ?a) (spared ?a))")
	for _, bad := range []struct {
		body    string
		code    transport.Code
		mention string
	}{
		{`{}`, transport.CodeMalformed, "no term"},
		{`(union a b)`, transport.CodeMalformed, "not a term"},
		{`(leaf a.b)`, transport.CodeMalformed, "shard"},
		{bothLeaves, transport.CodeMalformed, "no boundary"},
		{`(leaf nowhere)`, transport.CodeNotFound, "nowhere"},
		{`(join infra)`, transport.CodeNotFound, "(leaf infra)"},
		{`(horn apps missing)`, transport.CodeNotFound, "missing"},
		{`(pin ` + h + ` (needs Shop Cache))`, transport.CodeNotOnBoundary, "needs"},
		{`{"term":"` + h + `","boundary":["down"]}`, transport.CodeMalformed, "one boundary"},
		{`{"term":"` + h + `","ttl":"100000h"}`, transport.CodeLimit, "ttl"},
		{`(join ` + h + ` (leaf infra))`, transport.CodeNotStratified, "spared"},
		{strings.Repeat("(join ", 1000), transport.CodeLimit, ""},
	} {
		c.refused(c.front.Handle(transport.VerbCreate), bad.body, bad.code, bad.mention)
	}
	if stored, err := coordinator.store.handles.size(t.Context()); stored != 1 {
		t.Errorf("%d handles are stored (%v), want 1", stored, err)
	}
	c.refused(c.subjects.Shard("apps", transport.VerbPrepare), transport.PrepareRequest{Name: "p", DIMACS: "p cnf 2 1\n1 2 0"}, transport.CodeNotHorn, "clause 1")
	c.refused(c.subjects.Shard("apps", transport.VerbPrepare), `{"name":"p","dimacs":"1 0","upload":"u","part":2}`, transport.CodeNotFound, "again")
}

func TestWhyAHandleIsUnsatisfiable(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	c.assert("infra", "(set/monotonic (runsOn Db Rack2))")
	c.prepare("apps", "policy", "c var 1 (down Db)\np cnf 2 2\n-1 2 0\n-2 0\n")
	refuted := c.handle("(pin (join (leaf infra) (horn apps policy)) (down Rack2))", outageBoundary...)
	var got []string
	for _, step := range c.why(refuted.Handle, "").Refutation {
		got = append(got, fmt.Sprint(step.Sentence, "@", step.Shard))
	}
	slices.Sort(got)
	if want := []string{"(down Db)@infra", "(down Rack2)@", "(runsOn Db Rack2)@infra", "(variable 2)@apps/policy", "false@apps/policy"}; refuted.Satisfiable || !slices.Equal(got, want) {
		t.Errorf("the refutation is %v, want %v", got, want)
	}
	c.expect(refuted.Handle, "(down ?x)", "")
	c.expect(refuted.Handle, "(runsOn ?s ?h)", "", inside("infra"))

	c.assert("infra", "(set/monotonic (not (hot Rack2))) (implies (down ?h) (hot ?h))")
	private := c.handle("(pin (leaf infra) (down Rack2))", outageBoundary...)
	if conflicts := c.why(private.Handle, "").Conflicts; private.Satisfiable || len(conflicts) != 1 || conflicts[0].Shard != "infra" {
		t.Errorf("satisfiable is %t, with the conflicts %v; want one that is private to infra", private.Satisfiable, conflicts)
	}
}

func TestSixtyNestedJoinsOfHandles(t *testing.T) {
	c := outage(t)
	c.startCoordinator()
	h := c.handle(bothLeaves, outageBoundary...).Handle
	once := c.handle("(pin " + h + " (down Rack2))").Cost
	for range 60 {
		h = c.handle("(join " + h + " " + h + ")").Handle
	}
	pinned := c.handle("(pin " + h + " (down Rack2))")
	if c.expect(pinned.Handle, "(impacted Blog)", "(impacted Blog) default"); pinned.Cost != once {
		t.Errorf("the pin cost %+v, and %+v without the joins", pinned.Cost, once)
	}
}

func TestAProgramLargerThanAMessage(t *testing.T) {
	const length = 50_000
	c := newCluster(t, "s")
	c.startCoordinator()
	var text strings.Builder
	fmt.Fprintln(&text, "p cnf", length, length-1)
	for v := 1; v < length; v++ {
		fmt.Fprintf(&text, "c var %d (step %[1]d)\n-%[1]d %d 0\n", v, v+1)
	}
	if got := c.prepare("s", "chain", text.String()); text.Len() < 1<<20 || got.Variables != length || got.Clauses != length-1 {
		t.Errorf("%d bytes were stored as %+v", text.Len(), got)
	}
	h := c.handle("(pin (horn s chain) (step 1))", "step")
	if want := (transport.Cost{K: 1, D: 1, A: length, E: length - 1}); h.Cost != want {
		t.Errorf("cost is %+v, want %+v", h.Cost, want)
	}
	c.startCoordinator()
	seen := 0
	for page := c.query(h.Handle, "(step ?n)"); ; page = ask[transport.ComposedQueryReply](c, c.front.Handle(transport.VerbQuery), transport.Paging{Cursor: page.Cursor}) {
		for _, answer := range page.Answers {
			if seen++; answer.Bindings["n"].Text() != fmt.Sprint(seen) {
				t.Fatalf("answer %d is %s", seen, answer.Sentence)
			}
		}
		if page.Cursor == "" {
			break
		}
	}
	if seen != length-1 {
		t.Errorf("the pages held %d answers, want %d", seen, length-1)
	}
}

// debianProgram spells a table of the Debian data as DIMACS, with a clause of this format for each row.
func debianProgram(t *testing.T, file, clause string) (text string, packages []string) {
	t.Helper()
	folder := os.Getenv("TENET_DATA")
	if folder == "" {
		t.Skip("TENET_DATA does not name the folder of large data")
	}
	table, err := os.ReadFile(filepath.Join(folder, file)) //nolint:gosec // The tester names the folder.
	if err != nil {
		t.Fatal(err)
	}
	var names, clauses strings.Builder
	numbers, cells := map[string]int{}, strings.Fields(string(table))
	for row := range slices.Chunk(cells, 2) {
		for _, name := range row {
			if numbers[name] == 0 {
				packages = append(packages, name)
				numbers[name] = len(packages)
				fmt.Fprintf(&names, "c var %d (installed |%s|)\n", len(packages), name)
			}
		}
		fmt.Fprintf(&clauses, clause, numbers[row[0]], numbers[row[1]])
	}
	return fmt.Sprintf("%sp cnf %d %d\n%s", &names, len(packages), len(cells)/2, &clauses), packages
}

func TestDebianOnTwoShards(t *testing.T) {
	depends, packages := debianProgram(t, "debian-depends.tsv", "-%d %d 0\n")
	conflicts, more := debianProgram(t, "debian-conflicts.tsv", "-%d -%d 0\n")
	c := newCluster(t, "depends", "conflicts")
	coordinator := c.startCoordinator()
	c.prepare("depends", "debian", depends)
	c.prepare("conflicts", "debian", conflicts)
	archive := c.handle("(join (horn depends debian) (horn conflicts debian))", "installed")
	// Every package is tried on the handle's own state, to spare 60,000 requests.
	state, _ := coordinator.states.Get(archive.Handle)
	var got []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(packages, more...)))) {
		pinned, err := state.Pin(t.Context(), parseAll("(installed |"+name+"|)")...)
		if err != nil {
			t.Fatal(err)
		}
		if !pinned.Satisfiable() {
			got = append(got, name)
		}
	}
	if want := []string{"dvd-slideshow", "elogind", "libpam-elogind", "zephyr-server-krb5"}; !slices.Equal(got, want) {
		t.Errorf("unsatisfiable: %v, want %v", got, want)
	}
	for _, name := range append(got, "bash") {
		h := c.handle("(pin " + archive.Handle + " (installed " + name + "))")
		if chain := c.why(h.Handle, "").Refutation; h.Satisfiable != (name == "bash") || h.Satisfiable != (len(chain) == 0) {
			t.Errorf("%s: satisfiable is %t, with a refutation of %d steps", name, h.Satisfiable, len(chain))
		}
	}
}

func TestStoredRecordsOfEachFormatStillOpen(t *testing.T) {
	fixture := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join("testdata", name)) //nolint:gosec // A fixture.
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for format, private := range map[string]string{"1": "[]", "2": "[banned]"} {
		h, err := decodeRecord[handleRecord](fixture("handle-"+format+".json"), definitionFormat)
		got := fmt.Sprint(h.Boundary, h.Leaves, h.Programs, h.Pins, h.Expires.Year(), h.Private)
		if want := "[down] [{infra CxUniverse 7}] [{apps policy 5d41}] [(down Db)] 2030 " + private; err != nil || got != want {
			t.Errorf("the handle is %s (%v), want %s", got, err, want)
		}
		v, err := decodeRecord[viewRecord](fixture("view-"+format+".json"), definitionFormat)
		if got, want := fmt.Sprint(v.Shards, v.Boundary, v.Private, v.RestedAt), "[{infra CxProd}] [down] "+private+" map[infra:7]"; err != nil || got != want {
			t.Errorf("the view is %s (%v), want %s", got, err, want)
		}
	}
	if _, err := decodeRecord[viewRecord]([]byte(`{"format":3,"record":[]}`), definitionFormat); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestAWriteToJetStreamOutlastsALostReply(t *testing.T) {
	c := newCluster(t)
	var link gate
	views := c.startCoordinator(nats.SetCustomDialer(&link)).store.views
	before := c.conn.Stats().InMsgs
	if _, err := c.conn.SubscribeSync(views.subject("v")); err != nil || c.conn.Flush() != nil {
		t.Fatal("cannot watch the key: ", err)
	}
	link.Lock()
	time.AfterFunc(firstTry*3/2, link.Unlock)
	version, err := put(t.Context(), views, "v", viewRecord{}, 0, 0)
	if _, stored, _ := get[viewRecord](t.Context(), views, "v"); err != nil || version != stored {
		t.Errorf("put gave version %d (%v), and %d is stored", version, err, stored)
	}
	c.eventually("both tries to be seen", func() bool { return c.conn.Stats().InMsgs-before >= 2 })
}
