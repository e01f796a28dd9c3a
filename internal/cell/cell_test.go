package cell

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestOneCell(t *testing.T) {
	for text, want := range map[string]string{
		"Bo": "Bo", " 1001 ": "1001", "-2.50": "-2.5", "007": "007", "?x": "|?x|", "a) (b": "|a) (b|", "Zoe\u0308": "Zoë", "": "||",
	} {
		if got := Read(text).String(); got != want {
			t.Errorf("Read(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestDates(t *testing.T) {
	for text, want := range map[string]string{
		"31-Dec-2025": "2025-12-31", "31.12.2025": "2025-12-31", "2025/12/31": "2025-12-31", "Dec 31, 2025": "2025-12-31",
		"31 DECEMBER 2025": "2025-12-31", "December 31st, 2025": "2025-12-31", "Wednesday, 31 December 2025": "2025-12-31",
		"31DEC2025": "2025-12-31", "2025年12月31日": "2025-12-31", "2025-1-2": "2025-01-02", "3 Sept. 2025": "2025-09-03",
		"2025.12.31": "2025-12-31", "31-Dec-25": "2025-12-31", "2025-Dec-31": "2025-12-31",
		"2025-12-31T10:00:00.50Z":         "2025-12-31T10:00:00.50Z",
		"2025-12-31 10:00:00.25+00":       "2025-12-31T10:00:00.25+00:00",
		"2025-12-31 10:00:00 +0100 CET":   "2025-12-31T10:00:00+01:00",
		"31/12/2025 1:05 PM":              "2025-12-31T13:05",
		"31/12/2025, 12:05:09 am":         "2025-12-31T00:05:09",
		"Wed, 31 Dec 2025 10:00:00 GMT":   "2025-12-31T10:00:00Z",
		"Wed Dec 31 10:00:00 UTC 2025":    "2025-12-31T10:00:00Z",
		"Dec  3 23:59:59 2025 GMT":        "2025-12-03T23:59:59Z",
		"31/Dec/2025:10:00:00 -0800":      "2025-12-31T10:00:00-08:00",
		"31/02/2025":                      "",
		"31 déc. 2025":                    "",
		"2025-12-31 10:00:00 CST":         "",
		"2025-12-31 25:00":                "",
		"1.2.3":                           "no date",
		"1.10.12":                         "no date",
		"22.04.1":                         "no date",
		"2024.7.4":                        "no date",
		"10.0.1776":                       "no date",
		"10.0.0.1":                        "no date",
		"20251231":                        "no date",
		"555-12-1234":                     "no date",
		"march-01-db":                     "no date",
		"12abc34":                         "no date",
		"2025-12-31 10:00 and some words": "no date",
	} {
		got := "no date"
		if date, ok := ReadDate(text); ok {
			got = date.Readings[DayFirst]
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func TestFigures(t *testing.T) {
	for _, c := range []struct {
		text string
		mark Mark
		want string
	}{
		{".5", NoMark, "0.5"}, {"−3", NoMark, "-3"}, {"(12.5)", NoMark, "-12.5"}, {"3-", NoMark, "-3"}, {"1.25E+03", NoMark, "1250"},
		{"１２", NoMark, "12"}, {"-$1,200.50", Point, "-1200.5"}, {"1,23,456", Point, "123456"}, {"1.250", Comma, "1250"},
		{"1\u00a0234,5 €", Comma, "1234.5"}, {"9.5%", NoMark, "9.5"}, {"-0.0", NoMark, "0"},
		{"1,200", NoMark, ""}, {"1,5", Point, ""}, {"3.9", Comma, ""}, {"1e999", NoMark, ""}, {"1.2.3", Point, ""}, {"(-3)", NoMark, ""},
	} {
		var got sentence.Expr
		if figure, ok := ReadFigure(c.text); ok {
			got, _ = figure.Value(c.mark)
		}
		if got.Text() != c.want {
			t.Errorf("%q under %q is %q, want %q", c.text, c.mark, got.Text(), c.want)
		}
	}
}

func TestNoSpreadsheetRunsACell(t *testing.T) {
	piece := rapid.SampledFrom([]string{"=", "+", "-", "@", "'", `"`, ";", "\t", "\n", "\r", " ", "x", "1", ".", "＝", "|"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "text"), "")
		written := Text(sentence.Symbol(text))
		if back, _ := Unguard(Trim(written)); back != text {
			t.Fatalf("%q is written as %q, and read as %q", text, written, back)
		}
		line := string(AppendRow(nil, "a", written, "b"))
		for _, part := range append(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(";\t\r\n", r) }), written) {
			if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝") == 0 {
				t.Fatalf("the line %q has the formula %q", line, part)
			}
		}
	})
}

func TestPaddingIsToldFromBars(t *testing.T) {
	for text, want := range map[string]string{"a ": "'|a |", "|a |": "|a |", "'|a |": "''|a |", "'|a|": "'|a|", " ": "'| |", "\t=1": "'|\t'=1|"} {
		written := Text(sentence.Symbol(text))
		if back, _ := Unguard(written); written != want || back != text {
			t.Errorf("%q is written as %q, and read as %q", text, written, back)
		}
	}
}

func TestOnlyWhatNeedsAGuardGetsOne(t *testing.T) {
	got := string(AppendRow(nil, Text(sentence.Int(-3)), Text(sentence.Symbol("-3")), Text(sentence.Symbol("3.10")), Text(sentence.Symbol("007")),
		Text(sentence.Symbol("'tis")), Text(sentence.Symbol("2025-12-31")), Text(sentence.Symbol("1.2.3")), Text(sentence.Symbol("x;=1+1"))))
	if want := "-3,'-3,'3.10,007,'tis,2025-12-31,1.2.3,\"x;'=1+1\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
