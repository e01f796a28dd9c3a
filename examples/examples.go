// Package examples holds the worked examples, so that a program can start with one loaded.
package examples

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed access advisories entitlements inventory vulnerability
var files embed.FS

// Names lists the examples.
func Names() []string {
	names, _ := fs.Glob(files, "*") // The pattern is valid.
	return names
}

// Unpack copies an example into an empty folder, and returns the path of its scenario file.
func Unpack(name, dir string) (string, error) {
	if !slices.Contains(Names(), name) {
		return "", fmt.Errorf("there is no example %q: choose one of %s", name, strings.Join(Names(), ", "))
	}
	example, err := fs.Sub(files, name)
	if err != nil {
		return "", err
	}
	scenarios, _ := fs.Glob(example, "*_test.kb") // Each has one.
	return filepath.Join(dir, scenarios[0]), os.CopyFS(dir, example)
}
