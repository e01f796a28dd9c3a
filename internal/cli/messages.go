package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// hintedError is an error with a remedy that only the command line knows.
type hintedError struct {
	error
	hint string
}

func (h hintedError) Error() string { return h.error.Error() + "\n" + h.hint }
func (h hintedError) Unwrap() error { return h.error }

// failure is an error as --json prints it: the wire's, and the file that it is in.
type failure struct {
	*transport.Error
	File string `json:"file,omitempty"`
}

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.out, format, args...) }

// note writes to standard error, after all that has been printed.
func (a *app) note(format string, args ...any) {
	_ = a.out.Flush() // It fails again at the end of the command, where that is reported.
	_, _ = fmt.Fprintf(a.stderr, format+"\n", args...)
}

func (a *app) printJSON(v any) error {
	text, err := transport.Marshal(v)
	if err == nil {
		a.printf("%s\n", text)
	}
	return err
}

// result prints a reply as JSON, or else one line about it.
func (a *app) result(reply any, format string, args ...any) error {
	if a.json {
		return a.printJSON(reply)
	}
	a.printf("%s\n", draw.Printable(fmt.Sprintf(format, args...)))
	return nil
}

func (a *app) report(err error) {
	located, isLocated := errors.AsType[*importer.Error](err)
	if a.json {
		_ = a.printJSON(map[string]failure{"error": describe(err)}) // The same error follows as text.
	}
	lines := strings.Split(strings.TrimRight(err.Error(), "\n"), "\n")
	for i := range lines {
		lines[i] = draw.Printable(strings.ReplaceAll(lines[i], "\t", "  "))
	}
	a.note("error: %s", strings.Join(lines, "\n"))
	if isLocated && located.Excerpt != "" {
		a.note("%s", excerpt(located.Excerpt, located.Line, located.Column))
	}
}

func describe(err error) failure {
	if e, ok := errors.AsType[*importer.Error](err); ok {
		return failure{&transport.Error{Code: transport.Code(e.Code), Message: e.Message, Line: e.Line, Column: e.Column}, e.Name}
	}
	wire := transport.AsError(err)
	if _, fromService := errors.AsType[*transport.Error](err); !fromService && wire.Code == transport.CodeInternal {
		// It arose here, from a flag or a file.
		if wire.Code = transport.CodeMalformed; errors.Is(err, fs.ErrNotExist) {
			wire.Code = transport.CodeNotFound
		}
	}
	return failure{Error: wire}
}

// excerpt shows a line of source and, if the column is known, a caret under it.
func excerpt(text string, line, column int) string {
	const margin = 60 // characters kept on each side of the caret
	runes := []rune(strings.ReplaceAll(text, "\t", " "))
	at := min(max(column-1, 0), len(runes))
	before, after := string(runes[:at]), string(runes[at:])
	if at > margin {
		before = "…" + string(runes[at-margin:at])
	}
	if len(runes)-at > 2*margin {
		after = string(runes[at:at+2*margin]) + "…"
	}
	before, after = draw.Printable(before), draw.Printable(after)
	gutter := fmt.Sprintf("%5d", line)
	shown := gutter + " | " + before + after
	if column > 0 {
		shown += "\n" + strings.Repeat(" ", len(gutter)) + " | " + strings.Repeat(" ", runewidth.StringWidth(before)) + "^"
	}
	return shown
}

// locate places in text a refusal, by the engine or by a service, of what was read from it.
func locate(text importer.Text, err error) error {
	if e, ok := errors.AsType[*transport.Error](err); ok && e.Line > 0 {
		return text.At(e.Line, e.Column, sentence.Code(e.Code), e.Message)
	}
	if e, ok := errors.AsType[*sentence.Error](err); ok && e.Line > 0 {
		return text.Locate(err)
	}
	return err
}

func (a *app) addStrictFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.strict, "strict", false, "fail on any warning")
}

func (a *app) warnf(format string, args ...any) {
	a.warnings++
	a.note("warning: %s", draw.Printable(fmt.Sprintf(format, args...)))
}

// warn prints warnings, and with --strict fails if the command has given any.
func (a *app) warn(warnings []engine.Warning) error {
	for _, warning := range warnings {
		a.warnf("%s", warning.Message)
	}
	if a.strict && a.warnings > 0 {
		return fmt.Errorf("stopped by --strict, for %s", counted(a.warnings, "warning"))
	}
	return nil
}

// heed warns when a composition's answer is not to be taken at face value.
func (a *app) heed(standing *transport.Standing) {
	if standing == nil {
		return
	}
	if standing.Stalled != nil {
		a.warnf("the view is stalled, and this is its last answer: %s", standing.Stalled.Message)
	}
	if !standing.Satisfiable {
		a.warnf("the composition is not satisfiable: `tenet why` with no sentence gives the cause")
	}
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
