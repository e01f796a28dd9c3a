package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkTable checks a table of 100,000 rows and makes its facts, as a load does.
func BenchmarkTable(b *testing.B) {
	const rows = 100_000
	var text strings.Builder
	text.WriteString("host,package,version,size\n")
	for i := range rows {
		fmt.Fprintf(&text, "host-%d,pkg-%d,1.%d.%d,%d\n", i/100, i%5003, i%31, i%7, i%9973)
	}
	path := filepath.Join(b.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		sources, err := Loader{}.Open(b.Context(), []string{"p=" + path})
		count := 0
		for _, err = range sources.Sentences() {
			count++
		}
		if err != nil || count != rows {
			b.Fatalf("%d facts, and the error %v", count, err)
		}
	}
}
