package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/transport"
)

// The formats of answers and of drawings.
const (
	formatSentences = "sentences"
	formatTable     = "table"
	formatCSV       = "csv"
	formatJSON      = "json"
	formatTree      = "tree"
	formatDot       = "dot"
	formatMermaid   = "mermaid"
)

// format is a flag that takes one of a few words. The word json is another spelling of --json.
type format struct {
	chosen  string
	allowed []string
	json    *bool
}

func (f *format) String() string { return f.chosen }
func (f *format) Type() string   { return "format" }

func (f *format) Set(word string) error {
	if word == "graphviz" {
		word = formatDot
	}
	if !slices.Contains(f.allowed, word) {
		return fmt.Errorf("use one of %s", strings.Join(f.allowed, ", "))
	}
	f.chosen, *f.json = word, *f.json || word == formatJSON
	return nil
}

// addFormatFlag makes the first format the default.
func (a *app) addFormatFlag(cmd *cobra.Command, allowed ...string) *format {
	f := &format{chosen: allowed[0], allowed: append(allowed, formatJSON), json: &a.json}
	cmd.Flags().VarP(f, "format", "o", "one of "+strings.Join(f.allowed, ", "))
	// It fails only for a flag that is missing, or that has a completion already.
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(f.allowed, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (a *app) draw(f *format, roots []*draw.Node) {
	render := map[string]func([]*draw.Node) string{formatTree: draw.Tree, formatDot: draw.Graphviz, formatMermaid: draw.Mermaid}
	a.printf("%s", render[f.chosen](roots))
}

// answerOptions say how much of an answer to print, and how.
type answerOptions struct {
	format *format
	count  bool
	limit  uint
	shape  transport.Shape
}

func (a *app) addAnswerFlags(cmd *cobra.Command) *answerOptions {
	o := &answerOptions{format: a.addFormatFlag(cmd, formatSentences, formatTable, formatCSV)}
	cmd.Flags().BoolVar(&o.count, "count", false, "print only how many answers there are")
	cmd.Flags().UintVar(&o.limit, "limit", 0, "print at most `N` answers")
	cmd.Flags().StringSliceVar(&o.shape.Select, "select", nil, "keep these `variables` and no other column, and the distinct answers")
	cmd.Flags().StringSliceVar(&o.shape.Order, "order", nil, "sort by these `variables`, each descending if - is before it")
	cmd.Flags().BoolVar(&o.shape.Typed, "typed", false, "print JSON, with each answer's values as JSON strings and numbers")
	return o
}

// summary is what JSON says after the answers.
type summary struct {
	Variables []string         `json:"variables,omitempty"`
	Total     int              `json:"total"`
	Warnings  []engine.Warning `json:"warnings"`
	Revision  uint64           `json:"revision,omitempty"`
	*transport.Standing
}

func summarize(page client.Page) summary {
	return summary{page.Variables, page.Total, page.Warnings, page.Revision, page.Standing}
}

// answerPrinter prints answers as they come, unless a table must see them all to align them.
type answerPrinter struct {
	*app
	summary summary
	format  string
	printed int
	// undisputed says that some answer was not contested.
	undisputed bool
	// selected leaves out the columns that say how an answer holds.
	selected bool
	rows     [][]string
}

func (a *app) startAnswers(o *answerOptions, s summary) *answerPrinter {
	p := &answerPrinter{app: a, summary: s, format: o.format.chosen, selected: len(o.shape.Select) > 0}
	p.summary.Warnings = append([]engine.Warning{}, s.Warnings...)
	heading := slices.Clone(s.Variables)
	if len(heading) == 0 {
		heading = []string{"sentence"}
	}
	switch {
	case a.json, o.shape.Typed && p.format == formatSentences:
		p.format = formatJSON
		a.printf(`{"answers":[`)
	case p.format == formatTable:
		if p.rows = [][]string{append(heading, "strength")}; p.selected {
			p.rows[0][len(heading)] = ""
		}
	case p.format == formatCSV:
		_ = p.csvRow(cell.AnswerHeader(s.Variables)) // The next write fails too.
	}
	return p
}

func (p *answerPrinter) add(answer engine.Answer) error {
	p.printed++
	p.undisputed = p.undisputed || !answer.Contested
	switch p.format {
	case formatJSON:
		text, err := transport.Marshal(answer)
		if p.printed > 1 {
			p.printf(",")
		}
		p.printf("\n%s", text)
		return err
	case formatTable:
		strength := answer.Strength.String()
		if answer.Contested {
			strength += ", contested"
		}
		if p.selected && !answer.Contested {
			strength = ""
		}
		p.rows = append(p.rows, append(p.cells(answer), strength))
	case formatCSV:
		if p.selected && answer.Contested {
			p.warnf("%s is contested, and --select leaves out the column that says so", answer.Sentence)
		}
		return p.csvRow(cell.Answer(p.summary.Variables, answer))
	default:
		line := answer.Sentence.Append(p.out.AvailableBuffer())
		if answer.Contested {
			line = append(line, "  ; contested"...)
		}
		_, err := p.out.Write(append(line, '\n'))
		return err
	}
	return nil
}

func (p *answerPrinter) cells(answer engine.Answer) []string {
	if len(p.summary.Variables) == 0 {
		return []string{answer.Sentence.String()}
	}
	cells := make([]string, len(p.summary.Variables))
	for i, name := range p.summary.Variables {
		cells[i] = answer.Bindings[name].String()
	}
	return cells
}

func (p *answerPrinter) csvRow(cells []string) error {
	if p.selected {
		cells = cells[:len(p.summary.Variables)]
	}
	for i := 0; p.onTerminal && i < len(cells); i++ {
		cells[i] = draw.Printable(cells[i])
	}
	_, err := p.out.Write(cell.AppendRow(p.out.AvailableBuffer(), cells...))
	return err
}

// finish returns errNo if the query has no answer, and errContested if all that it printed are contested.
func (p *answerPrinter) finish() error {
	switch p.format {
	case formatJSON:
		rest, err := transport.Marshal(p.summary)
		if err != nil {
			return err
		}
		p.printf("],%s\n", rest[1:])
	case formatTable:
		if p.printed > 0 {
			p.table(p.rows)
		}
	}
	switch {
	case p.summary.Total == 0:
		if !p.json && (p.onTerminal || p.inShell) {
			p.note("no answers")
		}
		return errNo
	case p.printed < p.summary.Total && !p.json:
		p.note("%d of %d answers shown", p.printed, p.summary.Total)
	}
	if !p.undisputed {
		return errContested
	}
	return nil
}

func (a *app) printCount(s summary) error {
	s.Warnings = append([]engine.Warning{}, s.Warnings...)
	return a.result(s, "%d", s.Total)
}

// table aligns rows by the width that they take on a terminal.
func (a *app) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = draw.Printable(row[i])
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(runewidth.FillRight(cell, widths[i]+2))
		}
		a.printf("%s\n", strings.TrimRight(line.String(), " "))
	}
}

func (a *app) printBeliefs(sign string, beliefs []engine.Belief) {
	for _, b := range beliefs {
		if b.Strength == engine.Monotonic {
			b.Sentence = client.Monotonic(b.Sentence)
		}
		a.printf("%s %s\n", sign, b.Sentence)
	}
}

func (a *app) printChanges(changes transport.BeliefChanges) {
	a.printBeliefs("-", changes.Removed)
	a.printBeliefs("+", changes.Added)
	clashes := func(what string, list []engine.Clash) {
		for _, clash := range list {
			a.printf("%s %s: %s %s\n", what, draw.Standing(clash), clash.Kind, sentence.Vector(clash.Members...))
		}
	}
	clashes("closes", changes.Clashes.Closed)
	clashes("opens", changes.Clashes.Opened)
	if changes.Truncated {
		a.note("the lists are cut short: %d facts are added and %d removed", changes.AddedCount, changes.RemovedCount)
	}
}
