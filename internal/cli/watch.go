package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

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
