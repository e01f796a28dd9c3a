package sentence_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func readAll(r io.Reader) ([]sentence.Expr, error) {
	var all []sentence.Expr
	for e, err := range sentence.Read(r) {
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

// placed prints each expression with the position of everything in it.
func placed(all []sentence.Expr) string {
	var b strings.Builder
	for _, e := range all {
		line, column := e.Position()
		fmt.Fprintf(&b, "%d:%d %s {%s}", line, column, e, placed(e.Items()))
	}
	return b.String()
}

func TestTextPrintsInOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"( p  a ; why\n b )":                   "(p a b)",
		"(p 1.0 12.50 -0.0 100 -3.10)":         "(p 1 12.5 0 100 -3.1)",
		"(p |007| |3.0.9| |+1| |1e3| |g++|)":   "(p 007 3.0.9 +1 1e3 g++)",
		"(p |New York| |42| |?x| || |a;b|)":    "(p |New York| |42| |?x| || |a;b|)",
		`(p "a\"b\\" |a\|b| "\u00e9" ?|a b|)`:  `(p "a\"b\\" |a\|b| "é" ?|a b|)`,
		"(p \"\x1b[2J\u202e\" \"a\r\nb\rc\")":  `(p "\u001b[2J\u202e" "a\nb\nc")`,
		"(p\u00a0O’Brien\t[?x(q)] |“a”| \"\")": `(p O’Brien [?x (q)] |“a”| "")`,
	} {
		if e, err := sentence.Parse(text); err != nil || e.String() != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, e, err, want)
		}
	}
}

func TestRefusalsNameThePlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                       "1:1: syntax: there is no sentence",
		"(a)\r\n (b)":            "2:2: syntax: only one sentence",
		"\n (é (b)":              "2:2: syntax: this ( is never closed",
		"(é b))":                 "1:6: syntax: this ) closes nothing",
		"(a [b)":                 "1:6: syntax: found ), but the [ at 1:4",
		`(a "b)`:                 `1:4: syntax: this " is never closed`,
		`(a "C:\dir")`:           "1:7: syntax: this backslash",
		"(a “b”)":                "1:4: syntax: found the curly quote",
		"(caf\xe9)":              "1:5: syntax: the byte 0xE9 is not valid UTF-8",
		"(a\u200bb)":             "1:3: syntax: found the invisible character U+200B",
		"(\x00a\x00":             "1:2: syntax: found a NUL byte",
		"(a|b c|)":               "1:3: syntax: '|' touches",
		"(a ?)":                  "1:4: syntax: a variable needs a name",
		strings.Repeat("(", 1e6): "1:101: limit: lists are nested",
		strings.Repeat("9", 101): "1:1: limit: this number",
		strings.Repeat("a", 1e5): "1:1: limit: this term",
	} {
		var refusal *sentence.Error
		if _, err := sentence.Parse(text); !errors.As(err, &refusal) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("Parse(%.20q) fails with %v, want %s", text, err, want)
		}
	}
}

func TestReadTakesFilesAsTheyAreSaved(t *testing.T) {
	clean := strings.Repeat("; café\n(p é \"two\nlines\")\n  (q 1)\n", 500)
	want, err := sentence.ParseAll(clean)
	if err != nil {
		t.Fatal(err)
	}
	utf16, err := xunicode.UTF16(xunicode.LittleEndian, xunicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": clean, "mark": "\uFEFF" + clean, "utf16": utf16,
		"crlf":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr":       strings.ReplaceAll(clean, "\n", "\r"),
		"no-break": strings.ReplaceAll(clean, " ", "\u00a0"),
	} {
		if got, err := readAll(strings.NewReader(text)); err != nil || placed(got) != placed(want) {
			t.Errorf("%s reads differently: %v", name, err)
		}
	}
}

func TestReadStopsAtAFailureOrAnEndlessSentence(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("(p a)\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := readAll(cut); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a truncated source gives %v", err)
	}
	endless := "\n(p \"" + strings.Repeat("a", 3*sentence.MaxSentenceBytes)
	if _, err := readAll(strings.NewReader(endless)); err == nil || !strings.HasPrefix(err.Error(), "2:1: limit") {
		t.Errorf("an endless string gives %v", err)
	}
}

func TestCompareIsContentOrder(t *testing.T) {
	sorted, err := sentence.ParseAll(`-10 -9.5 -9 -0.1 0 0.05 0.5 2 10 10.01 |1| B a "A" ?a () (a) (a 2) (a 10) (b) [a]`)
	if err != nil {
		t.Fatal(err)
	}
	for i, a := range sorted {
		for j, b := range sorted {
			if order := sentence.Compare(a, b); (order < 0) != (i < j) || a.Equal(b) != (i == j) {
				t.Errorf("Compare(%s, %s) = %d", a, b, order)
			}
		}
	}
}

func TestBuilding(t *testing.T) {
	tenth, err := sentence.Float(0.1)
	open := sentence.Literal("p", sentence.Var("x"), sentence.Int(-7), tenth)
	filled := open.Substitute(map[string]sentence.Expr{"x": sentence.Symbol("a) (b")})
	if err != nil || open.IsGround() || !filled.IsGround() || filled.String() != "(p |a) (b| -7 0.1)" {
		t.Errorf("filled %s in as %s, %v", open, filled, err)
	}
	for _, f := range []float64{math.NaN(), math.Inf(1), 1e300} {
		if e, err := sentence.Float(f); err == nil {
			t.Errorf("Float(%v) = %s", f, e)
		}
	}
}

func TestJSON(t *testing.T) {
	for data, want := range map[string]string{
		`"(down Db)"`:           "(down Db)",
		`"(say \"a\")"`:         `(say "a")`,
		`["not",["down","Db"]]`: "(not (down Db))",
		`["p","?x","42","a) (b",{"text":"t"},{"var":"x"}]`: `(p |?x| |42| |a) (b| "t" ?x)`,
		`["p",1.0,1e3,25E-3,0e5,9007199254740993]`:         "(p 1 1000 0.025 0 9007199254740993)",
		`["p",{"vector":["a"]}]`:                           "(p [a])",
		`["p",true]`:                                       "syntax",
		`["p",{"text":"a","var":"b"}]`:                     "syntax",
		"[\"\xff\"]":                                       "syntax",
		`"(p"`:                                             "syntax",
		`["p",1e9999]`:                                     "limit",
		strings.Repeat("[", 101) + strings.Repeat("]", 101): "limit",
	} {
		var e sentence.Expr
		var refusal *sentence.Error
		err := json.Unmarshal([]byte(data), &e)
		got := e.String()
		if errors.As(err, &refusal) {
			got = string(refusal.Code)
		}
		if got != want {
			t.Errorf("%s reads as %s, %v; want %s", data, got, err, want)
		}
	}
}

// FuzzText takes its input as text to read, and as the content of each kind of term.
func FuzzText(f *testing.F) {
	for _, seed := range []string{
		"", "(p a)", "1.50", "?x", "a b", `"a\x80|"`, "[?|a| é] ; c\r\n(b)", "\xff\u202e\U000e0001", "(p \"a\r\n\" “b”)", `|\`, "-", "?",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > sentence.MaxTermBytes {
			t.Skip()
		}
		text = " " + text // so that it never starts with a byte order mark
		all, err := sentence.ParseAll(text)
		streamed, streamErr := readAll(iotest.OneByteReader(strings.NewReader(text)))
		if placed(all) != placed(streamed) || fmt.Sprint(err) != fmt.Sprint(streamErr) {
			t.Fatalf("whole: %s, %v\nstreamed: %s, %v", placed(all), err, placed(streamed), streamErr)
		}
		for _, e := range append(all, sentence.Symbol(text[1:]), sentence.String(text[1:]), sentence.Var(text[1:])) {
			if strings.ContainsFunc(e.String(), func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
				t.Fatalf("%q is not safe to show", e.String())
			}
			var back sentence.Expr
			data, err := json.Marshal(e)
			if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil || !back.Equal(e) {
				t.Fatalf("%s reads back as %s, %v", e, back, err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	text := strings.Repeat("(depends libreoffice-core libc6 2.36)\n", 10_000)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		for _, err := range sentence.Read(strings.NewReader(text)) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
