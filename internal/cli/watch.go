package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch PATTERN",
		Short: "List the answers to a query, then follow their changes",
		Long: `List the answers to a query on a shard or a view, then print each change in them until interrupted:
+ before an answer that comes, - before one that goes. Every commit's change is printed once, in order.
With --json each change is one line. With --from it prints no list, and starts with the first change after that moment.

` + momentHelp,
		Example: "  tenet watch --view estate '(impacted ?app)'\n  tenet watch --from 41 '(alert ?host)'",
		Args:    takes(1, -1),
	}
	p := a.addPastFlags(cmd)
	cmd.Flags().Bool("typed", true, "with --json, add each answer's values, as a watch always does")
	var from transport.Moment
	momentVar(cmd, &from, "from", "go on from this `moment`, such as the last that an earlier watch printed")
	changes := cmd.Flags().Uint("changes", 0, "stop after `N` changes")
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
		if from != "" { // No list comes first.
			seen++
		}
		for change, err := range reader.At(from).Watch(ctx, query) {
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
	if change.Reset {
		a.note("note: commits were missed, since the shard or view was replaced or no longer keeps them: this change leads to the present answers")
	}
	if !a.json {
		a.printAnswerChanges(change.Answers)
		a.printDoubtChanges(change.Answers)
	}
	printed := struct {
		At transport.Position `json:"at"`
		transport.AnswerChanges
		Reset    bool             `json:"reset,omitempty"`
		Warnings []engine.Warning `json:"warnings,omitempty"`
	}{change.At, change.Answers, change.Reset, change.Warnings}
	if err := a.result(printed, "; at %s%s", position(change.At), doubtMark(change.Answers.Doubtful)); err != nil {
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
