package partition_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// owners has two members and no rules. In its texts, ONE is a key of m1 and TWO a key of m2.
type owners struct {
	*cluster
	*strings.Replacer
}

func newOwners(t *testing.T, spares ...string) owners {
	t.Helper()
	t.Parallel()
	c := newCluster(t, append(spares, "policy", "m1", "m2")...)
	c.create(placement.Keys{"installed": 1, "owner": 1, "link": 1}, "m1", "m2")
	return owners{c, strings.NewReplacer("ONE", c.keysOf("m1", 1)[0], "TWO", c.keysOf("m2", 1)[0])}
}

func (o owners) write(w client.Write) (transport.ViewWriteReply, error) {
	w.Text = o.Replace(w.Text)
	return o.fleet.Write(o.t.Context(), w)
}

// know makes the text all that a source states, as known to be true.
func (o owners) know(source, text string) error {
	_, err := o.write(client.Write{Source: source, Replace: true, Assert: []sentence.Expr{}, Text: text, Strength: engine.Monotonic})
	return err
}

func (o owners) finds(query string, want ...string) {
	o.t.Helper()
	for i := range want {
		want[i] = o.Replace(want[i])
	}
	o.answers(o.fleet.Reader, o.Replace(query), want...)
}

func TestAWriteThatMakesAMarkMergeInAnyContextIsRefused(t *testing.T) {
	o := newOwners(t)
	const mark, rule = "(functional owner) ", "(implies (and (link ?h ?x) (on)) (owner ?h ?x)) "
	for _, step := range []struct{ given, text string }{
		{"", mark + "(owner TWO a) (link ONE b) (ist CxA (owner TWO b))"},
		{mark + "(owner TWO a)", "(ist CxA (owner TWO b))"},
		{mark + "(ist CxA (owner TWO b))", "(owner TWO a)"},
		{"(owner TWO a) (ist CxA (owner TWO b))", mark},
		{"(owner TWO a) (owner TWO b)", "(ist CxA (functional owner))"},
		{mark + "(genlCx CxC CxA) (genlCx CxC CxB) (ist CxA (owner TWO a))", "(ist CxB (owner TWO b))"},
		{mark + "(genlCx CxC CxA) (ist CxA (owner TWO a)) (ist CxB (owner TWO b))", "(genlCx CxC CxB)"},
		{mark + rule + "(owner TWO a) (link TWO b)", "(on)"},
		{mark + rule + "(owner TWO a) (link TWO b)", "(ist CxA (on))"},
		{mark + "(on) (owner TWO a) (link TWO b)", rule},
		{"(functional boss) (boss x a)", "(ist CxA (boss x b))"},
	} {
		t.Log(step)
		o.ok(o.know("given", step.given))
		w := client.Write{Source: "more", Text: o.Replace(step.text), Strength: engine.Monotonic}
		_, err := o.fleet.Preview(t.Context(), map[string]client.Write{"fleet": w})
		o.refused(err, transport.CodeMalformed, "would merge")
		_, err = o.write(w)
		o.refused(err, transport.CodeMalformed, "would merge")
		if !strings.Contains(step.text, "TWO") {
			_, err = o.Shard("policy").Write(t.Context(), w)
			o.refused(err, transport.CodeMalformed, "would merge")
		}
		o.ok(o.know("more", ""))
		o.ok(o.know("given", ""))
	}

	o.ok(o.know("given", mark+"(except (owner "+o.Replace("TWO")+" b))"))
	o.ok(o.know("more", "(owner TWO a) (owner TWO b) (ist CxA (owner ONE a)) (ist CxB (owner ONE b))"))
	o.refused(o.know("given", mark), transport.CodeMalformed, "would merge")
	o.finds("(owner ?h ?x)", "(owner TWO a)")
}

func TestAMergeThatGetsIntoAnyContextStopsEveryRead(t *testing.T) {
	o := newOwners(t)
	o.ok(o.know("facts", "(owner TWO a) (link ONE b) (ist CxA (owner TWO b)) (good b)"))
	o.stop("m2")
	o.state("(functional owner)")
	o.start("m2")
	for _, query := range []string{o.Replace("(link ONE a)"), "(good a)"} {
		o.eventually("word of the merge", func() bool { _, err := o.try(o.fleet.In("CxA"), query); return err != nil })
		_, err := o.try(o.fleet.In("CxA"), query)
		o.refused(err, transport.CodeCondition, "in CxA")
	}
	_, err := o.fleet.At(transport.MomentAt(time.Now())).Clashes(t.Context(), true)
	o.refused(err, transport.CodeCondition, "in CxA")
	o.state("(good c)")
	_, err = o.Shard("m2").Retract(t.Context(), parse(o.Replace("(owner TWO a)")))
	o.ok(err)
	o.finds("(link ONE ?x)", "(link ONE b)")
	o.finds("(good ?x)", "(good b)", "(good c)")
}

func TestAWriteThatMendsItsOwnMergeCanBeReadAtOnce(t *testing.T) {
	o := newOwners(t)
	for _, query := range []string{"(owner ?h ?x)", "(owner TWO ?x)"} {
		o.ok(o.know("s", "(owner TWO a) (owner TWO b)"))
		o.ok(o.know("s", "(functional owner) (owner TWO a)"))
		o.finds(query, "(owner TWO a)")
		o.ok(o.know("s", ""))
	}
}
