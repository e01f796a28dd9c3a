// Package scenario runs scenario files: writes and expectations, each file against a fresh cluster.
// It reaches the cluster only through the client, as any user would.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/internal/importer"
)

// Finding is a failure or a warning, at a place in a file.
type Finding struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	// Expected and Found are set for an expectation that was not met.
	Expected string `json:"expected,omitempty"`
	Found    string `json:"found,omitempty"`
	// Missing and Unexpected are the difference between two sets.
	Missing    []string `json:"missing,omitempty"`
	Unexpected []string `json:"unexpected,omitempty"`
}

// Result is what became of one file. A form that could not be carried out is a failure too.
type Result struct {
	File     string    `json:"file"`
	Passed   int       `json:"passed"`
	Failures []Finding `json:"failures,omitempty"`
	Warnings []Finding `json:"warnings,omitempty"`
}

// Options are the same for every file of a run.
type Options struct {
	// Now decides which set/until have passed. It stands still, and zero means the present.
	Now time.Time
	// Root is a folder that do/load may reach, besides that of its own file.
	Root string
	// Lenient has expectations, other than expect/doubtful, read in spite of doubts.
	Lenient bool
}

// Find lists the files named, and the .kb files anywhere under the directories named.
func Find(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(name), ".kb") {
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no .kb file", path)
		}
	}
	return files, nil
}

// RunAll runs files side by side, and yields their results in order.
func RunAll(ctx context.Context, files []string, options Options) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		ctx, cancel := context.WithCancel(ctx)
		results := make([]chan Result, len(files))
		for i := range results {
			results[i] = make(chan Result, 1)
		}
		var running errgroup.Group
		// A file spends much of its time waiting for an election or a reply.
		running.SetLimit(1 + 2*runtime.GOMAXPROCS(0))
		running.Go(func() error {
			for i, file := range files {
				running.Go(func() error {
					results[i] <- Run(ctx, file, options)
					return nil
				})
			}
			return nil
		})
		defer running.Wait() //nolint:errcheck // Nothing in the group returns an error.
		defer cancel()
		for _, result := range results {
			if !yield(<-result) {
				return
			}
		}
	}
}

// Run runs one file.
func Run(ctx context.Context, file string, options Options) Result {
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	r := newRunner(file, options)
	if err := r.runFile(ctx); err != nil {
		failure := Finding{Message: err.Error()}
		if located, ok := errors.AsType[*importer.Error](err); ok {
			failure = Finding{Line: located.Line, Column: located.Column, Message: fmt.Sprintf("%s: %s", located.Code, located.Message)}
		}
		r.result.Failures = append(r.result.Failures, failure)
	}
	return r.result
}

func (r *runner) parse() ([]sentence.Expr, error) {
	text, err := importer.ReadText(r.result.File, os.Stdin, "")
	if err != nil {
		return nil, err
	}
	forms, err := sentence.ParseAll(text.Content)
	return forms, text.Locate(err)
}

func (r *runner) runFile(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	forms, err := r.parse()
	if err != nil {
		return err
	}
	if r.cluster, err = dev.Start(ctx, dev.Config{Private: true, Lean: true}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.cluster.Close()) }()

	for _, form := range forms {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !r.step(ctx, form) {
			return nil
		}
	}
	r.warnOfStrangers(forms)
	if !r.options.Lenient && !slices.ContainsFunc(forms, func(form sentence.Expr) bool { return form.Head() == "expect/doubtful" }) {
		r.result.Warnings = append(r.result.Warnings, r.doubts...)
	}
	return nil
}

// IsDirective reports whether a form belongs to scenario files alone.
func IsDirective(form sentence.Expr) bool {
	family, _, found := strings.Cut(form.Head(), "/")
	return found && (family == "in" || family == "do" || family == "expect")
}

func findingAt(form sentence.Expr, message string) Finding {
	line, column := form.Position()
	return Finding{Line: line, Column: column, Message: message}
}
