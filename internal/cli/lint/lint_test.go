package lint

import (
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestCheck(t *testing.T) {
	for text, want := range map[string]string{
		"(implies (and (a ?x) (b ?x ?_y)) (c ?x))":                                      "",
		"(implies (and (a ?user) (b ?usr)) (c ?user))":                                  "single-variable ?usr",
		"(exceptWhen (b ?y) (implies (a ?x ?y) (c ?x)))":                                "",
		"(ist Cx (exceptWhen (a ?x) (implies (a ?x) (c ?x))))":                          "never-fires (a ?x)",
		"(implies (and (a ?x) (unknown (and (a ?x) (b ?x)))) (c ?x))":                   "",
		"(implies (and (a ?x) (different ?x ?x)) (c ?x))":                               "never-fires (different ?x ?x)",
		"(implies (and (a ?x) (lessThan 10 9 ?x)) (c ?x))":                              "never-fires (lessThan 10 9 ?x)",
		"(implies (and (a ?x) (lessThan 9 10 ?x)) (c ?x))":                              "",
		"(implies (and (r ?x) (e ?x ?y)) (r ?y))":                                       "never-fires (r ?x)",
		"(implies (and (r ?x) (e ?x ?y)) (r ?y)) (r A)":                                 "",
		"(implies (and (r ?x) (e ?x ?y)) (r ?y)) (genl root r)":                         "",
		"(implies (r ?x) (r ?x)) (implies (kind ?k) (implies (a ?x) (?k ?x)))":          "",
		"(implies (r ?x) (s ?x)) (implies (s ?x) (r ?x)) (implies (root ?x) (s ?x))":    "",
		"(implies (r ?x) (s ?x)) (implies (s ?x) (r ?x)) (implies (root ?x) (else ?x))": "never-fires (r ?x), never-fires (s ?x)",
	} {
		sentences, err := sentence.ParseAll(text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, finding := range Check(sentences) {
			got = append(got, finding.Kind+" "+finding.At.String())
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
