package sentence_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestFormat(t *testing.T) {
	long := strings.Repeat("x", 50)
	for text, want := range map[string]string{
		"":                                  "",
		"\n\n( cost  web1\t12.50 )(a |b|)":  "(cost web1 12.50) (a |b|)\n",
		"; top  \n\n\n\n(a)   ; why\n; end": "; top\n\n(a)   ; why\n; end\n",
		"(a  \"x;\r\n y\")\r\n":             "(a \"x;\r\n y\")\r\n",
		"(implies (and (a ?x) ; first\n(b ?x))\n(c ?x) ; last\n)":     "(implies (and (a ?x) ; first\n              (b ?x))\n         (c ?x) ; last\n)\n",
		"(set/named n\n(exceptWhen [(a)\n(b)]\n(implies (c) (d)))\n)": "(set/named n\n  (exceptWhen [(a)\n               (b)]\n    (implies (c) (d))))\n",
		strings.ReplaceAll("(implies (and (a X) (b X) (c X)) (d))", "X", long): strings.ReplaceAll(
			"(implies (and (a X)\n              (b X)\n              (c X))\n         (d))\n", "X", long),
	} {
		if got, err := sentence.Format(text); err != nil || got != want {
			t.Errorf("%q: got %v\n%s\nwant\n%s", text, err, got, want)
		}
	}
	if _, err := sentence.Format("(a)\n(b"); err == nil || !strings.HasPrefix(err.Error(), "2:1: syntax") {
		t.Errorf("got %v", err)
	}
}

func TestFormatKeepsSentencesAndCommentsAndComesToRest(t *testing.T) {
	comments := regexp.MustCompile(`;c\d+`)
	gap := rapid.SampledFrom([]string{" ", " ", " ", " ", " ", " ", "   ", "\t", "\n", "\n\n\n  ", " ;c1 )\"\n", "\n;c22\n", ";c3\n"})
	term := rapid.SampledFrom([]string{"and", "set/named", "1.10", "?x", "?|a b|", `|a\|)|`, "\"a\n;b\"", "é", "_", strings.Repeat("y", 45)})
	var list func(t *rapid.T, depth int) string
	list = func(t *rapid.T, depth int) string {
		text := ""
		for range rapid.IntRange(0, 5).Draw(t, "items") {
			text += gap.Draw(t, "gap")
			if depth < 4 && rapid.Bool().Draw(t, "nests") {
				brackets := rapid.SampledFrom([]string{"()", "()", "[]"}).Draw(t, "brackets")
				text += brackets[:1] + list(t, depth+1) + brackets[1:]
			} else {
				text += term.Draw(t, "term")
			}
		}
		return text + gap.Draw(t, "gap")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := gap.Draw(t, "gap") + "(" + list(t, 1) + ")" + gap.Draw(t, "gap") + "(" + list(t, 1) + ")" + gap.Draw(t, "gap")
		once, err := sentence.Format(text)
		before, _ := sentence.ParseAll(text)
		after, _ := sentence.ParseAll(once)
		if err != nil || sentence.List(before...).String() != sentence.List(after...).String() ||
			!slices.Equal(comments.FindAllString(text, -1), comments.FindAllString(once, -1)) {
			t.Fatalf("%v\n%s\nbecame\n%s", err, text, once)
		}
		if twice, _ := sentence.Format(once); twice != once {
			t.Fatalf("%s\nbecame\n%s", once, twice)
		}
	})
}
