package engine_test

import (
	"fmt"
	"testing"

	"github.com/tenet-kb/tenet/engine"
)

func TestEachReasonComesWithItsCause(t *testing.T) {
	r := readerIn(t, knowing(t, `
		(set/defaultRule (implies (staff ?p) (mayEnter ?p))) (implies (mayEnter ?p) (badge ?p)) (implies (badge ?p) (parks ?p))
		(staff Ida) (set/monotonic (intern Ida)) (genl intern visitor) (disjoint visitor mayEnter)
		(exceptWhen (leaking ?b) (implies (ferry ?b) (sails ?b))) (ferry Tern) (leaking Tern)
		(stale Loaf) (except (stale Loaf))
		(implies (ferry ?b) (boat ?b)) (except (implies (ferry ?x) (boat ?x)))
		(transitiveInArgInverse heavy 1 genl) (genl pony horse) (genl shetland pony) (heavy horse) (not (heavy pony))
		(not (disjoint odd even)) (set/inertRule (implies (ferry ?b) (old ?b)))
		(implies (alias ?a ?b) (sameAs ?a ?b)) (alias Ann Zed)
		(implies (and (staff ?p) (worksAt ?p ?site) (open ?site)) (onSite ?p)) (worksAt Ida Dock)`), "")
	for _, c := range []struct {
		literal string
		reason  engine.Reason
		cause   func(*engine.Cause) string
		want    string
	}{
		{"(mayEnter Ida)", engine.Defeated, func(c *engine.Cause) string {
			return fmt.Sprint(c.Nogood.Members, c.Nogood.Grounds, len(c.Nogood.Proofs))
		},
			"[(intern Ida) (mayEnter Ida)] [(disjoint visitor mayEnter) (genl intern visitor)] 3"},
		{"(parks Ida)", engine.Withdrawn, func(c *engine.Cause) string { return fmt.Sprint(c.RestsOn, " ", c.Nogood.Kind) },
			"[(parks Ida) (badge Ida) (mayEnter Ida)] disjoint"},
		{"(sails Tern)", engine.Excepted, guardOf, "(unknown (leaking Tern)) [(leaking Tern)]"},
		{"(stale Loaf)", engine.Excepted, guardOf, "(except (stale Loaf)) []"},
		{"(boat Tern)", engine.Excepted, guardOf, "(except (implies (ferry ?b) (boat ?b))) []"},
		{"(heavy shetland)", engine.Superseded, func(c *engine.Cause) string { return fmt.Sprint(c.Matched) }, "[(not (heavy pony))]"},
		{"(not (disjoint odd even))", engine.Inert, ruleOf, ""},
		{"(old Tern)", engine.Inert, ruleOf, "(set/inertRule (implies (ferry ?b) (old ?b)))"},
		{"(sameAs Ann Zed)", engine.Void, ruleOf, "(implies (alias ?a ?b) (sameAs ?a ?b))"},
		{"(onSite Ida)", engine.NotDerivable, func(c *engine.Cause) string { return fmt.Sprint(c.Nearest[0].Matched, c.Nearest[0].Failed) },
			"[(staff Ida) (worksAt Ida Dock)] (open Dock)"},
		{"(unheardOf Ida)", engine.NotDerivable, func(c *engine.Cause) string { return fmt.Sprint(c.Nearest) }, "[]"},
	} {
		e, err := r.Why(sentencesOf(t, "%s", c.literal)[0], 0)
		if err != nil || e.Believed || e.Reason != c.reason {
			t.Errorf("%s: got %+v, %v; want %s", c.literal, e, err, c.reason)
		} else if got := c.cause(e.Cause); got != c.want {
			t.Errorf("%s: the cause is %s, want %s", c.literal, got, c.want)
		}
	}
}

func guardOf(c *engine.Cause) string { return fmt.Sprint(c.Guard, c.Matched) }

func ruleOf(c *engine.Cause) string {
	if c.Rule.IsZero() {
		return ""
	}
	return c.Rule.String()
}

func TestAProofIsFoundWhereTheSearchIsTooWideOrDeep(t *testing.T) {
	for _, c := range []struct {
		text, literal string
		steps         int
	}{
		{"(implies (and (at ?a) (link ?a ?b)) (at ?b)) (at N0)" + chainOf("link", 20_000), "(at N20000)", 40_001},
		{"(implies (and (link ?a ?b) (link ?b ?c)) (link ?a ?c))" + chainOf("link", 120), "(link N0 N120)", 239},
	} {
		e, err := readerIn(t, knowing(t, c.text), "").Why(sentencesOf(t, "%s", c.literal)[0], 0)
		if err != nil || len(e.Proof) != c.steps {
			t.Errorf("%s: a proof of %d steps, %v; want %d", c.literal, len(e.Proof), err, c.steps)
		}
	}
}
