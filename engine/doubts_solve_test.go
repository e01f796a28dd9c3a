package engine_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/solver"
)

func TestAConstraintThatMissesBackwardConclusionsIsADoubtOfEverySolve(t *testing.T) {
	v := playDoubts(t, engine.New(engine.Options{}), `
		(user amy) (flagged amy) (set/backwardRule (implies (flagged ?u) (spammer ?u)))
		(set/assumptionRule (implies (user ?u) (admitted ?u))) (set/hardConstraint (implies (and (admitted ?u) (banned ?u)) (breach ?u)))
		# 0
		(genl spammer banned)
		! (banned ?u) could match what a backward rule concludes, which no choice or constraint sees
		? (user ?u) => (user amy)`)
	if _, err := readerIn(t, v, "").Resolve(t.Context(), solver.SAT{}); codeOf(err) != sentence.Doubtful {
		t.Errorf("resolve gives %v", err)
	}
	if _, err := readerIn(t, v, "").Solve(t.Context(), solver.SAT{}, mustParse("(bravely (admitted amy))")); codeOf(err) != sentence.Doubtful {
		t.Errorf("bravely gives %v", err)
	}
	playDoubts(t, v, `
		- (set/backwardRule (implies (flagged ?u) (spammer ?u)))
		(implies (flagged ?u) (spammer ?u))
		# 0`)
}

func TestWhatWasRetractedMakesNoSolveDoubtful(t *testing.T) {
	const doubtful = "(cvss web high) (implies (and (cvss ?h ?s) (greaterThan ?s 7)) (urgent ?h))\n"
	for script, want := range map[string]sentence.Code{
		doubtful + "(not (urgent db))":                                                            sentence.Doubtful,
		doubtful + "(not (urgent db))\n- (not (urgent db))":                                       "",
		doubtful + "(implies (old ?h) (not (urgent ?h)))\n- (implies (old ?h) (not (urgent ?h)))": "",
		doubtful + "(implies (urgent ?h) (late ?h))\n- (implies (urgent ?h) (late ?h))\n(not (late db)) (set/backwardRule (implies (urgent ?h) (late ?h)))": "",
	} {
		v := playDoubts(t, engine.New(engine.Options{}), script)
		if _, err := readerIn(t, v, "").Resolve(t.Context(), solver.SAT{}); codeOf(err) != want || want == "" && err != nil {
			t.Errorf("%s\nresolves with %v, want %q", script, err, want)
		}
	}
}
