package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEveryScenario(t *testing.T) { mustPass(t, "../../testdata/scenarios", Options{}) }

func TestLenientScenarios(t *testing.T) {
	mustPass(t, "../../testdata/lenient", Options{Lenient: true})
}

func TestEveryExamplePassesAndOpensNoDoubt(t *testing.T) {
	for _, result := range mustPass(t, "../../examples", Options{}) {
		for _, warning := range result.Warnings {
			t.Errorf("%s:%d: %s", result.File, warning.Line, warning.Message)
		}
	}
}

func mustPass(t *testing.T, folder string, options Options) (results []Result) {
	t.Helper()
	files, err := Find([]string{folder})
	if err != nil {
		t.Fatal(err)
	}
	for result := range RunAll(t.Context(), files, options) {
		results = append(results, result)
		for _, f := range result.Failures {
			t.Errorf("%s:%d: %s\n  expected: %s\n  found:    %s", result.File, f.Line, f.Message, f.Expected, f.Found)
		}
		text, err := os.ReadFile(result.File)
		if err != nil {
			t.Fatal(err)
		}
		if written := strings.Count(string(text), "(expect/"); len(result.Failures) == 0 && result.Passed != written {
			t.Errorf("%s: %d expectations passed, but it has %d", result.File, result.Passed, written)
		}
	}
	return results
}

func TestEveryKindOfExpectationCanFail(t *testing.T) {
	wrong := []string{
		"(expect/believed (p C))",
		"(expect/believed (p A) monotonic)",
		"(expect/believed (p A) surely)",
		"(expect/unbelieved (p A))",
		"(expect/unbelieved (p C) defeated)",
		"(expect/answers (p ?x) (p A))",
		"(expect/answers (p ?x) (p A) (p B))",
		"(expect/doubtful (p ?x))",
		"(expect/dilemmas)",
		"(expect/conflicts ((p A) (not (p A))))",
		"(expect/satisfiable false)",
		"(expect/refused syntax (q A))",
		"(expect/refused syntax (q ?x))",
		"(expect/nothing (p A))",
		"(q ?x)",
		"(in/view nowhere)",
	}
	file := filepath.Join(t.TempDir(), "wrong.kb")
	text := "(p A) (not (p A)) (set/monotonic (p B)) (expect/believed (p A) default)\n" + strings.Join(wrong, "\n") +
		"\n(expect/unbelieved (p C)) ; not run, since it would read the wrong place"
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	result := Run(t.Context(), file, Options{})
	var failed []string
	for _, failure := range result.Failures {
		failed = append(failed, strings.Split(text, "\n")[failure.Line-1])
	}
	if diff := cmp.Diff(wrong, failed); diff != "" || result.Passed != 1 {
		t.Errorf("%d passed; lines that failed (-want +got):\n%s", result.Passed, diff)
	}
}
