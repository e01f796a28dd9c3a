package engine_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestWhyNotBlamesNoBackwardGoalThatWasNeverAsked(t *testing.T) {
	r, err := knowing(t, "(set/backwardRule (implies (not (q ?x ?y)) (d ?x))) (not (q C D))").Reader(engine.Universe)
	if err != nil {
		t.Fatal(err)
	}
	query, _ := sentence.Parse("(and (d ?x) (c ?y))")
	e, err := r.Why(query, 0)
	if err != nil || e.Cause.Nearest[0].Failed.Head() != "c" {
		t.Errorf("the explanation is %s: %v", asJSON(e), err)
	}
}
