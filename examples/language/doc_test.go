package language_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The scenario tests run these files, so an example that comes from one is true.
func TestTheLanguagePagesQuoteTheseFiles(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	paths, err := filepath.Glob("*.kb")
	if err != nil {
		t.Fatal(err)
	}
	var examples strings.Builder
	for _, path := range append(paths, "declarations/declarations.kb") {
		examples.WriteString(read(path))
	}
	blocks := regexp.MustCompile("(?s)```\\w*(\n.*?)```").FindAllStringSubmatch(read("../../docs/language.md")+read("../../docs/expressions.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, block := range blocks {
		if !strings.Contains(examples.String(), block[1]) {
			t.Errorf("no file here holds this example:%s", block[1])
		}
	}
}
