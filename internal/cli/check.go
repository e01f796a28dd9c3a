package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/cli/lint"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/internal/scenario"
	"github.com/tenet-kb/tenet/transport"
)

// maxErrors is where check stops looking: more of them seldom say anything new.
const maxErrors = 50

// slip is one thing that check found.
type slip struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Kind    string `json:"kind"`
	Message string `json:"message"`

	source int
}

type checker struct {
	Errors   []slip `json:"errors"`
	Warnings []slip `json:"warnings"`

	sources importer.Sources
	value   *engine.Value
	samples sampler
	origins []int // the source of each sample
}

func (a *app) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SOURCE...",
		Short: "Find errors and likely slips in rules",
		Long: `Find errors and likely slips, with no server: a predicate that is read but never stated or
concluded, one used at two lengths, an unknown context, a variable used once, a rule that can
never fire, a doubt. The sources are checked together, so name the data beside the rules,
or declare it with set/table.
It exits with 1 if there is an error or, with --strict, a warning.

` + sourcesHelp,
		Example: "  tenet check --strict rules.kb depends=deps.csv",
		Args:    takes(1, -1),
	}
	a.addStrictFlag(cmd)
	loader := a.addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sources, err := a.readSources(cmd.Context(), *loader, args)
		if err != nil {
			return err
		}
		c := checker{Errors: []slip{}, Warnings: []slip{}, sources: sources, value: engine.New(engine.Options{})}
		for i := range sources {
			c.read(i)
		}
		if err := c.findDoubts(cmd.Context()); err != nil {
			return err
		}
		c.findSlips()
		if err := a.printSlips(c); err != nil {
			return err
		}
		if len(c.Errors) > 0 || a.strict && len(c.Warnings) > 0 {
			return errNo
		}
		return nil
	}
	return cmd
}

func (c *checker) read(source int) {
	from := c.sources[source]
	for _, warning := range from.Warnings {
		c.Warnings = append(c.Warnings, slip{File: from.Name, Kind: "table", Message: warning, source: source})
	}
	var chunk []sentence.Expr
	var broken error
	for s, err := range from.Sentences() {
		if err != nil {
			broken = err
		}
		if err != nil || scenario.IsDirective(s) {
			continue
		}
		if rest, _, err := engine.Until(s); err == nil { // A bad one is refused as it is recorded.
			s = rest
		}
		if chunk = append(chunk, s); len(chunk) == chunkSize {
			c.record(source, chunk)
			chunk = chunk[:0]
		}
	}
	c.record(source, chunk)
	if broken != nil {
		e := describe(broken)
		c.Errors = append(c.Errors, slip{from.Name, e.Line, e.Column, string(e.Code), e.Message, source})
	}
}

// record states what it can, and finds each refused sentence by halving.
func (c *checker) record(source int, sentences []sentence.Expr) {
	if len(sentences) == 0 || len(c.Errors) >= maxErrors {
		return
	}
	value, _, err := c.value.Record(engine.Write{Assert: sentences})
	switch {
	case err == nil:
		c.value = value
		for _, s := range sentences {
			if c.samples.add(s) {
				c.origins = append(c.origins, source)
			}
		}
	case len(sentences) > 1:
		c.record(source, sentences[:len(sentences)/2])
		c.record(source, sentences[len(sentences)/2:])
	default:
		refusal := transport.AsError(err)
		found := c.slipAt(source, sentences[0], string(refusal.Code), refusal.Message)
		if refusal.Line > 0 {
			found.Line, found.Column = refusal.Line, refusal.Column
		}
		c.Errors = append(c.Errors, found)
	}
}

func (c *checker) slipAt(source int, at sentence.Expr, kind, message string) slip {
	line, column := at.Position()
	return slip{c.sources[source].Name, line, column, kind, message, source}
}

func (c *checker) findSlips() {
	// Asking once is far cheaper than asking of each sentence, and nearly always finds little.
	for _, warning := range c.value.Warnings("", c.samples.kept...) {
		source, at := c.origins[0], sentence.Expr{}
		for i, s := range slices.Backward(c.samples.kept) {
			if symbol, ok := findSymbol(s, warning.Name); ok {
				if source, at = c.origins[i], symbol; warning.Kind == "two-lengths" {
					break
				}
			}
		}
		c.Warnings = append(c.Warnings, c.slipAt(source, at, warning.Kind, warning.Message))
	}
	for _, finding := range lint.Check(c.samples.kept) {
		c.Warnings = append(c.Warnings, c.slipAt(c.origins[finding.Sentence], finding.At, finding.Kind, finding.Message))
	}
	slices.SortStableFunc(c.Warnings, func(a, b slip) int {
		return cmp.Or(a.source-b.source, a.Line-b.Line, a.Column-b.Column)
	})
}

func findSymbol(e sentence.Expr, name string) (sentence.Expr, bool) {
	for _, item := range e.Items() {
		if found, ok := findSymbol(item, name); ok {
			return found, true
		}
	}
	return e, e.Kind() == sentence.KindSymbol && e.Text() == name
}

func (a *app) printSlips(c checker) error {
	if a.json {
		return a.printJSON(c)
	}
	list := func(severity string, slips []slip) {
		for _, s := range slips {
			if s.Kind == "table" { // Its message has its place.
				a.printf("%s: %s\n", severity, draw.Printable(s.Message))
				continue
			}
			a.printf("%s: %s\n", severity, draw.Printable(importer.Place(s.File, s.Line, s.Column)+": "+s.Kind+": "+s.Message))
			if s.Line > 0 {
				a.printf("%s\n", excerpt(c.sources[s.source].Line(s.Line), s.Line, s.Column))
			}
		}
	}
	list("error", c.Errors)
	list("warning", c.Warnings)
	a.printf("%s, %s\n", counted(len(c.Errors), "error"), counted(len(c.Warnings), "warning"))
	return nil
}
