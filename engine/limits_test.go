package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestDearWorkIsRefusedWithItsRuleAndItsLikelySlip(t *testing.T) {
	v := knowing(t, repeated("(host H#)", 1200)+repeated("(left L#) (right R#)", 8000))
	for _, c := range []struct {
		rule, cause string
		limits      engine.Limits
	}{
		{"(implies (and (left ?a) (right ?b)) (pair ?a ?b))", "needs more memory", engine.Limits{Memory: 32 << 20}},
		{
			"(implies (and (host ?a) (host ?b) (host ?c) (host ?d) (lessThan ?a ?b ?c ?d ?a)) (crowded ?a))",
			"too little that was new", engine.Limits{Patience: 50 * time.Millisecond},
		},
	} {
		_, _, err := v.Within(t.Context(), c.limits).Apply(engine.Write{Assert: sentencesOf(t, "%s", c.rule)})
		for _, want := range []string{c.rule, c.cause, "share no variable"} {
			if codeOf(err) != sentence.Limit || !strings.Contains(err.Error(), want) {
				t.Errorf("want a limit that says %q, got %v", want, err)
			}
		}
	}
}

func TestAForkKeepsItsTermsToItself(t *testing.T) {
	v := knowing(t, "(implies (and (name ?n) (evaluate ?m (concat ?n -x))) (long ?m)) (name A)")
	before := v.Bytes()
	if got := countOf(t, stating(t, v.Fork(), repeated("(name Fresh#)", 500)), "(long ?m)"); got != 501 || v.Bytes() != before {
		t.Errorf("the fork has %d long names, and its origin went from %d bytes to %d", got, before, v.Bytes())
	}
}
