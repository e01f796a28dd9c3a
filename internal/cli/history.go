package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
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

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List a shard's writes, newest first",
		Long:    "List a shard's writes, newest first: who made each and when, and the premises that it added and removed.\n\n" + momentHelp,
		Example: "  tenet log --limit 10\n  tenet log --source git --predicate grants --since 7d",
		Args:    takes(0, 0),
	}
	p, flags := a.addShardFlag(cmd), cmd.Flags()
	var request transport.LogRequest
	flags.StringVar(&request.Source, "source", "", "only what this `source` stated or took back")
	flags.StringVar(&request.Predicate, "predicate", "", "only the facts of this `predicate`, and the rules that name it")
	momentVar(cmd, &request.Since, "since", "only the writes after this `moment`")
	momentVar(cmd, &request.Until, "until", "only the writes up to this `moment`")
	limit := flags.UintP("limit", "n", 0, "print at most `N` writes")
	flags.IntVar(&request.Sample, "sample", 20, "print at most `N` premises of each write; 0 prints all, as --json does by default")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		shard, err := a.shard(cmd.Context(), p.shardName())
		if err != nil {
			return err
		}
		if a.json && !flags.Changed("sample") {
			request.Sample = 0
		}
		request.Limit = int(min(*limit, 1<<20))
		return a.printLog(cmd.Context(), shard, request, *limit)
	}
	return cmd
}

func (a *app) printLog(ctx context.Context, shard client.Shard, request transport.LogRequest, limit uint) error {
	list := a.startList("writes")
	var whole transport.LoggedWrite
	for part, err := range shard.Log(ctx, request) {
		if err != nil {
			return err
		}
		if whole.More && whole.Revision == part.Revision {
			part.Added, part.Removed = append(whole.Added, part.Added...), append(whole.Removed, part.Removed...)
		}
		if whole = part; whole.More {
			continue
		}
		if err := list.add(whole, func() { a.printWrite(whole) }); err != nil {
			return err
		}
		if uint(list.count) == limit {
			break
		}
	}
	if list.count == 0 && !a.json {
		a.note("no writes")
	}
	return list.finish(struct{}{})
}

// jsonList prints items as they come: as one list in a JSON object, or else as text.
type jsonList struct {
	*app
	name  string
	count int
}

func (a *app) startList(name string) *jsonList { return &jsonList{app: a, name: name} }

func (l *jsonList) add(item any, printText func()) error {
	l.count++
	if !l.json {
		printText()
		return nil
	}
	text, err := transport.Marshal(item)
	if l.count == 1 {
		l.printf(`{%q:[`+"\n%s", l.name, text)
	} else {
		l.printf(",\n%s", text)
	}
	return err
}

// finish ends the object with the fields of rest.
func (l *jsonList) finish(rest any) error {
	if !l.json {
		return nil
	}
	if l.count == 0 {
		l.printf(`{%q:[`, l.name)
	}
	text, err := transport.Marshal(rest)
	if len(text) > len("{}") {
		l.printf("],%s\n", text[1:])
	} else {
		l.printf("]}\n")
	}
	return err
}

func (a *app) printWrite(w transport.LoggedWrite) {
	a.printf("%s\n", describeWrite(w.WriteInfo))
	for _, p := range w.Removed {
		a.printf("  - %s\n", loggedPremise(p, w.Source))
	}
	for _, p := range w.Added {
		a.printf("  + %s\n", loggedPremise(p, w.Source))
	}
	if w.Truncated {
		a.printf("  … it added %d and removed %d in all: --sample 0 lists them\n", w.AddedCount, w.RemovedCount)
	}
}

// loggedPremise spells a premise as it could be stated, and names its source unless that is the expected one.
func loggedPremise(p engine.Premise, source string) string {
	s := p.Sentence
	if p.Strength == engine.Monotonic {
		s = client.Monotonic(s)
	}
	if p.Context != engine.Universe {
		s = sentence.Literal("ist", sentence.Symbol(p.Context), s)
	}
	if p.Source != source && p.Source != "" {
		return fmt.Sprint(s, "  ; source ", draw.Printable(p.Source))
	}
	return s.String()
}

// describeWrite says in one line which write it was, and who made it when and why.
func describeWrite(w transport.WriteInfo) string {
	parts := []string{"revision " + strconv.FormatUint(w.Revision, 10), w.Time.UTC().Format(time.RFC3339)}
	if w.Shard != "" {
		parts[0] = fmt.Sprint(w.Shard, "@", w.Revision)
	}
	switch w.Kind {
	case "":
	case transport.WriteRevert:
		parts = append(parts, fmt.Sprintf("revert (%d)", w.Reverts))
	default:
		parts = append(parts, w.Kind)
	}
	if w.Source != "" {
		parts = append(parts, "source "+w.Source)
	}
	if w.Author != "" {
		parts = append(parts, "by "+w.Author)
	}
	if w.Note != "" {
		parts = append(parts, strconv.Quote(w.Note))
	}
	return draw.Printable(strings.Join(parts, ", "))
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
		return a.printDiff(cmd.Context(), reader, request)
	}
	return cmd
}

// addPastFlags adds the flags of a read that goes through time.
func (a *app) addPastFlags(cmd *cobra.Command) *place {
	p := a.addViewFlags(cmd)
	a.addStrictFlag(cmd)
	return p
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
		return locate(text, a.printSpans(cmd.Context(), reader, request))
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
