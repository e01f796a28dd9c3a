package engine_test

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func sentencesOf(t testing.TB, format string, args ...any) []sentence.Expr {
	t.Helper()
	sentences, err := sentence.ParseAll(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return sentences
}

func applied(t testing.TB, v *engine.Value, w engine.Write) *engine.Value {
	t.Helper()
	next, _, err := v.Apply(w)
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func stating(t testing.TB, v *engine.Value, text string) *engine.Value {
	t.Helper()
	return applied(t, v, engine.Write{Assert: sentencesOf(t, "%s", text)})
}

func retracting(t testing.TB, v *engine.Value, text string) *engine.Value {
	t.Helper()
	return applied(t, v, engine.Write{Retract: sentencesOf(t, "%s", text)})
}

func knowing(t testing.TB, text string) *engine.Value {
	t.Helper()
	return stating(t, engine.New(engine.Options{}), text)
}

func readerIn(t testing.TB, v *engine.Value, context string) *engine.Reader {
	t.Helper()
	r, err := v.Reader(context)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func countOf(t testing.TB, v *engine.Value, query string) int {
	t.Helper()
	n, err := readerIn(t, v, "").Count(sentencesOf(t, "%s", query)[0])
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// repeated writes a template n times, with each # as the number of the copy.
func repeated(template string, n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(template, "#", fmt.Sprint(i)))
		text.WriteByte('\n')
	}
	return text.String()
}

// dataRows reads a table of the folder that TENET_DATA names, and skips the test without it.
func dataRows(t testing.TB, name string) [][2]string {
	t.Helper()
	folder := os.Getenv("TENET_DATA")
	if folder == "" {
		t.Skip("TENET_DATA does not name a folder of real data")
	}
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var rows [][2]string
	for lines := bufio.NewScanner(file); lines.Scan(); {
		a, b, _ := strings.Cut(lines.Text(), "\t")
		rows = append(rows, [2]string{a, b})
	}
	return rows
}

func binaryFacts(predicate string, rows [][2]string) []sentence.Expr {
	facts := make([]sentence.Expr, len(rows))
	for i, row := range rows {
		facts[i] = sentence.Literal(predicate, sentence.Symbol(row[0]), sentence.Symbol(row[1]))
	}
	return facts
}

// chainOf writes (predicate N0 N1), (predicate N1 N2) and so on, n in all.
func chainOf(predicate string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "(%s N%d N%d)\n", predicate, i, i+1)
	}
	return text.String()
}
