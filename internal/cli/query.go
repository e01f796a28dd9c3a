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
)

func (a *app) queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query GOAL...",
		Short: "List the answers to a query",
		Long:  "List the answers to a query: any rule body, or several goals that must all hold.\nIt exits with 1 if there is none, unless --count is given.",
		Example: `  tenet query '(down ?what)'
  tenet query '(pays ?who ?n)' --order=-n --limit 10
  tenet query '(may ?who ?what)' --param who=Bo --select what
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
	if reader = reader.Select(output.shape.Select...).Order(output.shape.Order...); output.shape.Typed {
		reader = reader.Typed()
	}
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

func revisions(byShard map[string]uint64) string {
	var parts []string
	for _, shard := range slices.Sorted(maps.Keys(byShard)) {
		parts = append(parts, fmt.Sprintf("%s@%d", shard, byShard[shard]))
	}
	return strings.Join(parts, " ")
}
