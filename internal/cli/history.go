package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/transport"
)

const momentHelp = `A MOMENT is a revision (12), a date or time (2026-03-01, 2026-03-01T10:00:00Z), how long ago (2h, 3d) or now.
A time with no zone is in UTC. For a view it is a time, or its shards' revisions (hr@4,k8s@9).`

// momentFlag refuses what is no moment before anything is sent.
type momentFlag transport.Moment

func (f *momentFlag) String() string { return string(*f) }
func (f *momentFlag) Type() string   { return "moment" }

func (f *momentFlag) Set(text string) error {
	*f = momentFlag(text)
	_, err := transport.Moment(text + " ").Parse(time.Now()) // The space keeps an empty one from meaning now.
	return err
}

func momentVar(cmd *cobra.Command, into *transport.Moment, name, usage string) {
	cmd.Flags().Var((*momentFlag)(into), name, usage)
}

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff FROM [TO]",
		Short: "Show how the beliefs changed between two moments",
		Long: "Show the beliefs, or the answers to --query, that came (+) and went (-) between two moments. TO is now unless it is given.\n\n" +
			momentHelp,
		Example: "  tenet diff 2h\n  tenet diff --view access 2026-03-01 2026-03-08 --query '(mayDeploy ?who)'",
		Args:    takes(1, 2),
	}
	p := a.addPastFlags(cmd)
	typed := addTypedFlag(cmd)
	goal := cmd.Flags().StringP("query", "q", "", "compare the answers to this `goal`")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var request transport.DiffRequest
		for i, into := range []*transport.Moment{&request.From, &request.To}[:len(args)] {
			if err := (*momentFlag)(into).Set(args[i]); err != nil {
				return err
			}
		}
		if cmd.Flags().Changed("query") {
			if request.Query, _, err = a.parseQuery(*goal); err != nil {
				return err
			}
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		return a.printDiff(cmd.Context(), typed(reader), request)
	}
	return cmd
}

// addPastFlags adds the flags of a read that goes through time.
func (a *app) addPastFlags(cmd *cobra.Command) *place {
	p := a.addViewFlags(cmd)
	a.addAskingFlags(cmd, &p.asking)
	cmd.Flags().Lookup("lenient").Hidden = true // These mark a doubt, and go on.
	return p
}

func addTypedFlag(cmd *cobra.Command) func(client.Reader) client.Reader {
	typed := cmd.Flags().Bool("typed", false, "with --json, add each answer's values")
	return func(r client.Reader) client.Reader {
		if *typed {
			return r.Typed()
		}
		return r
	}
}

func (a *app) printDiff(ctx context.Context, reader client.Reader, request transport.DiffRequest) error {
	var whole *transport.DiffReply
	for page, err := range reader.Diff(ctx, request) {
		switch {
		case err != nil:
			return err
		case whole == nil:
			whole = &page
			if err := a.warn(page.Warnings); err != nil {
				return err
			}
		case a.json:
			whole.Added, whole.Removed = append(whole.Added, page.Added...), append(whole.Removed, page.Removed...)
		}
		if !a.json {
			a.printAnswerChanges(page.AnswerChanges)
		}
	}
	if whole.Cursor = ""; !a.json {
		a.printChanges(transport.BeliefChanges{Clashes: whole.Clashes})
		a.printDoubtChanges(whole.AnswerChanges)
	}
	return a.result(whole, "; %d added and %d removed, from %s to %s%s",
		whole.AddedCount, whole.RemovedCount, position(whole.From), position(whole.To), doubtMark(whole.Doubtful))
}

func (a *app) printAnswerChanges(c transport.AnswerChanges) {
	list := func(sign string, answers []transport.ChangedAnswer) {
		for _, answer := range answers {
			s, mark := answer.Sentence, ""
			if answer.Strength == engine.Monotonic {
				s = client.Monotonic(s)
			}
			if answer.Contested {
				mark = "  ; contested"
			}
			a.printf("%s %s%s\n", sign, s, mark)
		}
	}
	list("-", c.Removed)
	list("+", c.Added)
}

func (a *app) printDoubtChanges(c transport.AnswerChanges) {
	for _, doubt := range c.DoubtsClosed {
		a.printf("; a doubt closes: %s\n", draw.Printable(doubt.String()))
	}
	for _, doubt := range c.DoubtsOpened {
		a.printf("; a doubt opens: %s\n", draw.Printable(doubt.String()))
	}
}

func doubtMark(doubtful bool) string {
	if doubtful {
		return " (doubtful)"
	}
	return ""
}

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history QUERY",
		Short: "Show when each answer to a query held, and what began and ended it",
		Long: "Show when each answer to a query held, oldest first, with the writes that began and ended it.\n" +
			"It exits with 1 if the query never had an answer.\n\n" + momentHelp,
		Example: "  tenet history '(mayDeploy Ana)'\n  tenet history --view access --since 7d '(mayDeploy ?who)'",
		Args:    takes(1, -1),
	}
	p := a.addPastFlags(cmd)
	typed := addTypedFlag(cmd)
	var request transport.HistoryRequest
	momentVar(cmd, &request.Since, "since", "search from this `moment` (default: the oldest that is kept)")
	momentVar(cmd, &request.Until, "until", "search up to this `moment` (default: now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, text, err := a.parseQuery(args...)
		if err != nil {
			return err
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		request.Query = query
		return locate(text, a.printSpans(cmd.Context(), typed(reader), request))
	}
	return cmd
}

func (a *app) printSpans(ctx context.Context, reader client.Reader, request transport.HistoryRequest) error {
	list := a.startList("spans")
	var first *transport.HistoryReply
	for page, err := range reader.History(ctx, request) {
		if err == nil && first == nil {
			first, err = &page, a.warn(page.Warnings)
		}
		for i := 0; i < len(page.Spans) && err == nil; i++ {
			err = list.add(page.Spans[i], func() { a.printSpan(page.Spans[i]) })
		}
		if err != nil {
			return err
		}
	}
	for i := 0; i < len(first.Doubtful) && !a.json; i++ {
		a.printf("; doubtful %s: %s\n", stretch(first.Doubtful[i].Stretch), draw.Printable(first.Doubtful[i].Doubt.String()))
	}
	err := list.finish(struct {
		Doubtful []transport.DoubtfulStretch `json:"doubtful,omitempty"`
		Since    transport.Position          `json:"since"`
		Until    transport.Position          `json:"until"`
		Total    int                         `json:"total"`
		Warnings []engine.Warning            `json:"warnings"`
	}{first.Doubtful, first.Since, first.Until, first.Total, first.Warnings})
	if err != nil || first.Total > 0 {
		return err
	}
	if !a.json {
		a.note("no answers from %s to %s", position(first.Since), position(first.Until))
	}
	return errNo
}

func (a *app) printSpan(s transport.Span) {
	marks := doubtMark(s.Doubtful)
	if s.Contested {
		marks += " (contested)"
	}
	a.printf("%s  ; %s%s\n", s.Sentence, stretch(s.Stretch), marks)
	if s.Began != nil {
		a.printf("  began: %s\n", describeWrite(*s.Began))
	}
	if s.Ended != nil {
		a.printf("  ended: %s\n", describeWrite(*s.Ended))
	}
}

func stretch(s transport.Stretch) string {
	text := "from " + string(transport.MomentOf(s.From))
	if s.Began == nil && !s.From.IsZero() {
		text += " or earlier"
	}
	if s.To == nil {
		return text + " on"
	}
	return text + " to " + string(transport.MomentOf(*s.To))
}
