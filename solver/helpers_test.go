package solver_test

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/solver"
)

// eachSolver runs a test with both. Starting a process is slow, so clingo gets a tenth of the seeds.
func eachSolver(t *testing.T, seeds int, test func(t *testing.T, s problem.Solver, seeds int)) {
	t.Helper()
	if n, err := strconv.Atoi(os.Getenv("TENET_SEEDS")); err == nil {
		seeds = n
	}
	t.Run("sat", func(t *testing.T) { test(t, solver.SAT{}, seeds) })
	t.Run("clingo", func(t *testing.T) {
		path, err := exec.LookPath("clingo")
		if err != nil {
			t.Skip("clingo is not on the PATH")
		}
		test(t, solver.Clingo{Path: path}, seeds/10)
	})
}

func parse(t testing.TB, text string) []sentence.Expr {
	t.Helper()
	all, err := sentence.Parse("(" + text + "\n)")
	if err != nil {
		t.Fatal(err)
	}
	return all.Items()
}

func apply(t testing.TB, v *engine.Value, w engine.Write) *engine.Value {
	t.Helper()
	next, _, err := v.Apply(w)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func read(t testing.TB, v *engine.Value, context string) *engine.Reader {
	t.Helper()
	r, err := v.Reader(context)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func believe(t testing.TB, text string) *engine.Reader {
	t.Helper()
	return read(t, apply(t, engine.New(engine.Options{}), engine.Write{Assert: parse(t, text)}), "")
}

func sentences(answers *engine.Answers) []string {
	texts := []string{}
	for i := range answers.Len() {
		texts = append(texts, answers.Sentence(i).String())
	}
	return texts
}
