package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query GOAL...",
		Short: "List the answers to a query",
		Long:  "List the answers to a query: any rule body, or several goals that must all hold.\nIt exits with 1 if there is none, unless --count is given.",
		Example: `  tenet query '(down ?what)'
  tenet query --view estate --format table '(and (impacted ?app) (unknown (muted ?app)))'`,
		Args: takes(1, -1),
	}
	p, output := a.addReadFlags(cmd), a.addAnswerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, text, err := a.parseQuery(args...)
		if err != nil {
			return err
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		if err = a.answer(cmd.Context(), reader, query, output); len(p.assume) > 0 {
			return err // A place in it could be in either text.
		}
		return locate(text, err)
	}
	return cmd
}

func (a *app) answer(ctx context.Context, reader client.Reader, query sentence.Expr, output *answerOptions) error {
	if output.count {
		page, err := reader.Count(ctx, query)
		if err != nil {
			return err
		}
		if err := a.heedPage(page); err != nil {
			return err
		}
		return a.printCount(summarize(page))
	}
	var printer *answerPrinter
	for page, err := range reader.Pages(ctx, query, int(output.limit)) {
		if err != nil {
			return err
		}
		if printer == nil {
			if err := a.heedPage(page); err != nil {
				return err
			}
			printer = a.startAnswers(output, summarize(page))
		}
		for _, answer := range page.Answers {
			if err := printer.add(answer); err != nil {
				return err
			}
			if uint(printer.printed) == output.limit {
				return printer.finish()
			}
		}
	}
	return printer.finish()
}

func (a *app) heedPage(page client.Page) error {
	a.heed(page.Standing)
	return a.warn(page.Warnings)
}

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch PATTERN",
		Short: "List the answers to a query, then follow their changes",
		Long: `List the answers to a query on a shard or a view, then print each change in them until interrupted:
+ before an answer that comes, - before one that goes. With --json each change is one line.`,
		Example: "  tenet watch --view estate '(impacted ?app)'",
		Args:    takes(1, -1),
	}
	p := a.addViewFlags(cmd)
	changes := cmd.Flags().Uint("changes", 0, "stop after `N` changes")
	a.addStrictFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query, text, err := a.parseQuery(args...)
		if err != nil {
			return err
		}
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		reader, err := a.reader(ctx, p)
		if err != nil {
			return err
		}
		seen := uint(0)
		for change, err := range reader.Watch(ctx, query) {
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				return locate(text, err)
			}
			if err := a.printChange(change); err != nil || *changes > 0 && seen == *changes {
				return err
			}
			seen++
		}
		return nil
	}
	return cmd
}

func (a *app) printChange(change client.Change) error {
	if err := a.warn(change.Warnings); err != nil {
		return err
	}
	if !a.json {
		a.printBeliefs("-", change.Removed)
		a.printBeliefs("+", change.Added)
	}
	if err := a.result(change, "; at %s", position(change.At)); err != nil {
		return err
	}
	return a.out.Flush()
}

func position(at transport.Position) string {
	if at.Revisions == nil {
		return fmt.Sprintf("revision %d", at.Revision)
	}
	return revisions(at.Revisions)
}

func revisions(byShard map[string]uint64) string {
	var parts []string
	for _, shard := range slices.Sorted(maps.Keys(byShard)) {
		parts = append(parts, fmt.Sprintf("%s@%d", shard, byShard[shard]))
	}
	return strings.Join(parts, " ")
}
