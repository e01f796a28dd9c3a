package partition_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// ballast is facts that take several messages.
func ballast() string {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "(link k%d %s)\n", i, strings.Repeat("x", 1000))
	}
	return text.String()
}

// hasty is a new client that does not wait for a shard to come back.
func (c *cluster) hasty() client.View {
	return c.connect(client.Options{RetryFor: time.Second}).View("fleet")
}

func TestAWriteThatOneShardWouldRefuseChangesNothing(t *testing.T) {
	o := newOwners(t)
	const table = "(set/table installed [host symbol] [pkg (oneOf xz vim)])"
	o.ok(o.know("scan", "(installed ONE xz) (installed TWO xz)"))
	unchanged := func(text string, err error, mention string) {
		t.Helper()
		if o.refused(err, transport.CodeMalformed, mention); len(transport.AsError(err).Revisions) > 0 {
			t.Errorf("%s: %v", text, err)
		}
		o.finds("(installed ?h ?p)", "(installed "+min(o.Replace("ONE"), o.Replace("TWO"))+" xz)", "(installed "+max(o.Replace("ONE"), o.Replace("TWO"))+" xz)")
		o.finds("(or (bad ?x) (link ?x ?_))")
	}
	for _, step := range []struct{ given, text, mention string }{
		{table, "(installed ONE nope)", "does not fit"},
		{"(sameAs a b)", "(installed a vim)", "a merge of keys"},
		{"(functional owner)", "(owner ONE a) (owner ONE b)", "would merge"},
		{"", table + " (installed ONE nope)", "does not fit"},
		{"", "(sameAs a b) (installed a vim)", "a merge of keys"},
	} {
		for _, more := range []string{"", "(bad xz)", "(installed TWO vim)", ballast()} {
			// The coordinators do not hear of it this way.
			_, err := o.Shard("policy").Write(t.Context(), client.Write{Source: "policy", Replace: true, Assert: []sentence.Expr{}, Text: step.given})
			o.ok(err)
			unchanged(step.text, o.know("scan", step.text+more), step.mention)
		}
	}
	_, err := o.write(client.Write{Text: "(bad xz)", Where: parse("(installed ?h (a b))")})
	unchanged("a pattern", err, "")

	o.ok(o.know("policy", table))
	_, err = o.write(client.Write{Text: "(bad xz) (installed TWO vim)\n  (installed ONE nope)"})
	if unchanged("a misfit", err, "nope"); transport.AsError(err).Line != 2 || transport.AsError(err).Column != 3 {
		t.Errorf("the error is %+v", *transport.AsError(err))
	}
	// The table goes in the same write.
	o.ok(o.know("policy", "(installed ONE nope)"+ballast()))

	o.ok(o.know("policy", table))
	o.stop("policy")
	o.fleet = o.connect(client.Options{RetryFor: patience}).View("fleet")
	_, err = o.write(client.Write{Text: "(installed ONE vim) (installed TWO vim)"})
	o.ok(err)
}

func TestMaxRemovedGuardsTheEmptyingOfASourceOverAllTheShards(t *testing.T) {
	o := newOwners(t)
	o.ok(o.know("s", "(installed ONE xz) (installed TWO xz) (bad xz)"))
	empty := client.Write{ID: "empty", Source: "s", Replace: true, MaxRemoved: new(2)}
	_, err := o.write(empty)
	o.refused(err, transport.CodeCondition, "would remove 3 premises")
	_, err = o.fleet.Preview(t.Context(), map[string]client.Write{"fleet": empty})
	o.refused(err, transport.CodeCondition, "would remove 3 premises")
	_, err = o.write(client.Write{Text: "(bad vim)", Where: parse("(installed ?h xz)"), MaxRemoved: new(1)})
	o.refused(err, transport.CodeMalformed, "max_removed")
	empty.MaxRemoved = new(3)
	for range 2 {
		reply, err := o.write(empty)
		if o.ok(err); reply.Replaced != 3 {
			t.Errorf("the reply is %+v", reply)
		}
	}
	o.finds("(or (bad ?x) (installed ?x ?_))")
}

func TestARehearsedWriteStillReachesTheMembersThatAreUp(t *testing.T) {
	o := newOwners(t)
	o.state("(set/table installed [host symbol] [pkg symbol])")
	o.stop("m2")
	o.fleet = o.connect(client.Options{RetryFor: time.Millisecond}).View("fleet")
	_, err := o.write(client.Write{Text: "(installed ONE xz) (installed TWO xz)"})
	if o.refused(err, transport.CodeUnavailable, "m2"); transport.AsError(err).Revisions["m1"] == 0 {
		t.Errorf("m1 did not take its share: %v", err)
	}
	o.finds("(installed ONE ?p)", "(installed ONE xz)")
}

func TestAStrictUploadIsHeldToTheGlobalRules(t *testing.T) {
	o := newOwners(t)
	o.state("(implies (agg/sum ?t [?n ?h] (owner ?h ?n)) (total ?t))")
	_, err := o.write(client.Write{Text: "(owner ONE n/a)" + ballast(), Strict: true})
	o.refused(err, transport.CodeDoubtful, "n/a")
	_, err = o.write(client.Write{Text: "(ist CxA (owner ONE n/a))" + ballast(), Strict: true})
	o.refused(err, transport.CodeDoubtful, "n/a")
	o.finds("(or (owner ?h ?_) (link ?h ?_))")
	_, err = o.write(client.Write{Text: "(owner ONE 4)" + ballast(), Strict: true})
	o.ok(err)
	o.finds("(total ?t)", "(total 4)")
}

func TestAWriteWithHeadersCanHaveAReport(t *testing.T) {
	o := newOwners(t)
	reply, err := o.write(client.Write{Text: "(installed ONE xz) (installed TWO xz)", Headers: map[string][]string{"installed": {"host", "pkg"}}, Report: true})
	if o.ok(err); reply.AddedCount != 2 || reply.RemovedCount != 0 {
		t.Errorf("the report is %+v", reply.BeliefChanges)
	}
}

func TestAfterAMoveAWriteNeedsOnlyTheOwnerOfItsKey(t *testing.T) {
	o := newOwners(t, "m3")
	had := o.keysOf("m1", 20)
	o.moveTo("m1", "m2", "m3")
	var moved string
	for _, key := range o.keysOf("m3", 20) {
		if slices.Contains(had, key) {
			moved = key
		}
	}
	load := func(id, p string) error { // Each has a new client, as the CLI does.
		_, err := o.connect(client.Options{}).View("fleet").Load(t.Context(), client.Write{ID: id, Text: "(installed " + moved + " " + p + ")"}, client.Bulk{})
		return err
	}
	o.stop("m1")
	o.ok(load("", "a"))
	_, err := o.hasty().Assert(t.Context(), parse("(installed "+moved+" b)"))
	o.ok(err)
	_, err = o.hasty().Write(t.Context(), client.Write{ID: "mine", Text: "(installed " + moved + " c)"})
	o.refused(err, transport.CodeUnavailable, "shard m1") // It may have taken that.

	o.start("m1")
	o.ok(load("mine", "c"))
	o.stop("policy")
	o.eventually("the leases to end", func() bool {
		_, err := o.try(o.connect(client.Options{RetryFor: time.Millisecond}).View("fleet").Reader, "(installed "+o.Replace("ONE")+" ?p)")
		return err != nil && strings.Contains(err.Error(), "latest rules")
	})
	o.ok(load("", "d"))
	o.ok(load("another", "e"))
	if n := o.count(o.Shard("m3").Reader, "(installed ?h ?p)"); n != 5 {
		t.Errorf("m3 has %d facts", n)
	}
}

func TestAnIDThatTheClientMadeUpIsSafeToRepeatAfterAMove(t *testing.T) {
	o := newOwners(t, "m3")
	o.moveTo("m1")
	explained, err := o.fleet.Explain(t.Context())
	o.ok(err)
	once := client.Write{ID: explained.Layout.Stamp("once"), Text: "(installed TWO a)"}
	_, err = o.write(once)
	o.ok(err)
	o.moveTo("m3")
	_, err = o.write(client.Write{Where: parse("(installed ?h ?p)")})
	o.ok(err)
	_, err = o.write(once)
	o.ok(err)
	o.finds("(installed ?h ?p)")
}

func TestAfterAMoveAnIDGivesItsFirstReplyOrIsRefused(t *testing.T) {
	o := newOwners(t, "m3", "m4")
	o.ok(o.know("old", installs(20, "a", "b", "c")))
	writes := []client.Write{
		{ID: "fact", Text: "(installed TWO x)"},
		{ID: "upload", Text: ballast() + "(installed TWO y)"},
		{ID: "key", Where: parse(o.Replace("(installed TWO a)"))},
		{ID: "pattern", Where: parse("(installed ?h b)")},
		{ID: "replace", Source: "old", Replace: true, Text: installs(5, "c"), Strength: engine.Monotonic},
	}
	var first []transport.ViewWriteReply
	for _, w := range writes {
		reply, err := o.write(w)
		o.ok(err)
		first = append(first, reply)
	}
	for _, members := range [][]string{{"m3", "m4", "m1"}, {"m1", "m2"}} {
		o.moveTo(members...)
		for i, w := range writes {
			if again, err := o.write(w); err != nil || !reflect.DeepEqual(again, first[i]) {
				t.Errorf("on %v, %s gave %+v, %v, and at first %+v", members, w.ID, again, err, first[i])
			}
			w.Text = "(installed TWO NEW)" + w.Text
			_, err := o.write(w)
			o.refused(err, transport.CodeCondition, "a different write")
		}
	}
	o.finds("(installed ?h NEW)")
}

func TestAWriteThatIsFinishedAfterAMoveCountsEveryShare(t *testing.T) {
	o := newOwners(t)
	o.state(installs(20, "a"))
	o.stop("m2")
	w := client.Write{ID: "w", Where: parse("(installed ?h a)")}
	_, err := o.hasty().Write(t.Context(), w)
	o.refused(err, transport.CodeUnavailable, "the other shares")
	o.start("m2")
	o.state(o.Replace("(installed ONE a)"))
	for _, members := range [][]string{{"m1"}, {"m2"}} {
		o.moveTo(members...)
		reply, err := o.write(w)
		if o.ok(err); reply.Retracted != 20 || reply.Absent != 0 {
			t.Errorf("on %v the reply is %+v", members, reply)
		}
		o.finds("(installed ?h ?p)", "(installed ONE a)")
	}
}
