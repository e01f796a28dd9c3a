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
	addBudgetFlag(flags, &request.Budget)
	a.addStrictFlag(cmd)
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
	s, until, _ := engine.Until(p.Sentence) // A shard wrote it.
	if p.Strength == engine.Monotonic {
		s = client.Monotonic(s)
	}
	if p.Context != engine.Universe {
		s = sentence.Literal("ist", sentence.Symbol(p.Context), s)
	}
	s = engine.WithUntil(s, until)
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
