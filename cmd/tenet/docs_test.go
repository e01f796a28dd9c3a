package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const root = "../.."

// A block of commands, and the block of their output if one follows at once.
var shownCommands = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// TestDocumentedCommands runs each page's sh blocks in order. Where output is shown it must match, with … for any text.
func TestDocumentedCommands(t *testing.T) {
	for _, page := range []string{
		"README.md", "docs/tutorial.md", "examples/vulnerability/README.md", "examples/entitlements/README.md", "examples/inventory/README.md",
		"examples/advisories/README.md", "examples/access/README.md", "docs/loading.md", "docs/doubts.md", "docs/why.md", "docs/http.md",
		"docs/partitions.md",
	} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(root, page))
			if err != nil {
				t.Fatal(err)
			}
			// Commands run in the page's folder, in a checkout that has only the examples.
			checkout := t.TempDir()
			dir := filepath.Join(checkout, filepath.Dir(page))
			if err := errors.Join(os.CopyFS(filepath.Join(checkout, "examples"), os.DirFS(filepath.Join(root, "examples"))), os.MkdirAll(dir, 0o750)); err != nil {
				t.Fatal(err)
			}
			blocks := shownCommands.FindAllStringSubmatch(string(text), -1)
			if len(blocks) == 0 {
				t.Fatal("the page shows no commands")
			}
			url, web := noServer, "["
			for _, block := range blocks {
				if flags, ok := strings.CutPrefix(block[1], "tenet dev"); ok {
					s, err := startServer(dir, strings.Fields(flags)...)
					if err != nil {
						t.Fatal(err)
					}
					t.Cleanup(func() { _ = s.stop(syscall.SIGKILL) })
					url, web = s.url, s.web
					continue
				}
				if _, err := exec.LookPath("curl"); err != nil && strings.HasPrefix(block[1], "curl") && os.Getenv("CI") != "true" {
					continue
				}
				runBlock(t, dir, url, strings.ReplaceAll(block[1], "localhost:4280", web), block[2])
			}
		})
	}
}

func runBlock(t *testing.T, dir, url, commands, shown string) {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", commands)
	shell.Dir, shell.Env = dir, append(os.Environ(), "NATS_URL="+url)
	output, err := shell.CombinedOutput()
	if shown == "" && err != nil {
		t.Errorf("%s%v:\n%s", commands, err, output)
	}
	pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$"
	if shown != "" && !regexp.MustCompile(pattern).Match(output) {
		t.Errorf("%sprinted:\n%s\nbut the page shows:\n%s", commands, output, shown)
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	demo := exec.CommandContext(t.Context(), "sh", filepath.Join(root, "examples/demo.sh"))
	demo.Env = append(os.Environ(), "NATS_URL="+noServer, "TMPDIR="+scratch)
	output, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	story := regexp.MustCompile(`(?s)Which hosts are exposed.*\nTranscoder .*Why\?.*\(depends \S+ libwebp7\).*` +
		`\(exposed Website CVE-2023-44487\).*\n0\n.*\nThumbnails [^\n]*\n\n.*not believed: defeated`)
	if !story.Match(output) {
		t.Errorf("the demo told another story:\n%s", output)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}
