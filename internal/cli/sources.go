package cli

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
)

const sourcesHelp = `A SOURCE is a .kb file of sentences, or PREDICATE=PATH with one fact a row. PATH is a table (CSV, TSV,
JSON Lines), a document (JSON, YAML) or a folder of them, and - is standard input. For a nested document,
--jq PREDICATE:FILTER makes the rows. A .kb file may name its own data: (do/load PREDICATE "PATH" "FILTER").`

// addSourceFlags adds the flags that say how tables and documents are read.
func (a *app) addSourceFlags(cmd *cobra.Command) *importer.Loader {
	loader := &importer.Loader{Stdin: a.stdin}
	loader.AddFlags(cmd.Flags())
	return loader
}

// addNowFlag adds the time that decides which set/until have passed.
func addNowFlag(cmd *cobra.Command) *time.Time {
	now := time.Now()
	cmd.Flags().Func("now", "ISO 8601 `time` at which each set/until is judged (default: the present)", func(text string) error {
		var ok bool
		if now, ok = sentence.ParseTime(text); !ok {
			return errors.New("write a date or a time such as 2026-03-01 or 2026-03-01T10:00:00Z")
		}
		return nil
	})
	return &now
}

// readSources checks the tables among the sources, with a progress bar for a folder.
func (a *app) readSources(ctx context.Context, loader importer.Loader, names []string) (importer.Sources, error) {
	var erase func()
	loader.Progress, erase = a.progress("reading")
	defer erase()
	return loader.Open(ctx, names)
}

// open is readSources, and tells the user of what may not be read as it was meant.
func (a *app) open(ctx context.Context, loader importer.Loader, names []string) (importer.Sources, error) {
	sources, err := a.readSources(ctx, loader, names)
	for _, source := range sources {
		for _, warning := range source.Warnings {
			a.warnf("%s", warning)
		}
		a.tell(source.Notes)
	}
	return sources, err
}

func (a *app) tell(notes []string) {
	for _, note := range notes {
		a.note("note: %s", draw.Printable(note))
	}
}

// progress returns what moves a bar, which is nil off a terminal, and what clears it.
func (a *app) progress(doing string) (move func(done, total int), erase func()) {
	if !isTerminal(a.stderr) || a.json {
		return nil, func() {}
	}
	const whole = 100
	bar := progressbar.NewOptions(whole, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(doing),
		progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(50*time.Millisecond))
	// A bar that cannot be drawn is no reason to stop a load.
	return func(done, total int) {
		if done < total {
			_ = bar.Set(whole * done / total)
		} else {
			_ = bar.Clear()
			bar.Reset()
		}
	}, func() { _ = bar.Clear() }
}

// withProgress moves a bar as sentences are taken.
func (a *app) withProgress(sentences iter.Seq2[sentence.Expr, error], total int) iter.Seq2[sentence.Expr, error] {
	move, erase := a.progress("loading")
	if move == nil {
		return sentences
	}
	return func(yield func(sentence.Expr, error) bool) {
		defer erase()
		taken := 0
		for s, err := range sentences {
			if taken++; taken%chunkSize == 0 {
				move(taken, total)
			}
			if !yield(s, err) {
				return
			}
		}
	}
}
