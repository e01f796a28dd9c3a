package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
)

func (a *app) decideCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "decide SENTENCE...",
		Short: "Say of each sentence whether it holds",
		Long: `Say of each sentence, or query, whether it holds: yes, no, contested or doubtful. All the verdicts are from one revision.
It exits with 0 only if all are yes: with 2 if one is doubtful, else with 1 if one is no, else with 3.`,
		Example: `  tenet decide '(may Amy deploy)' '(may Bo deploy)'
  tenet decide --param who="$USER" '(may ?who deploy)'`,
		Args: takes(1, -1),
	}
	p := a.addReadFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sentences, _, err := a.parse(args)
		if err != nil {
			return err
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		reply, err := reader.Decide(cmd.Context(), sentences...)
		if err != nil {
			return err
		}
		a.heed(reply.Standing)
		if err := a.warn(reply.Warnings); err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(reply)
		} else {
			rows := make([][]string, len(sentences))
			for i, s := range sentences {
				rows[i] = []string{string(reply.Verdicts[i]), s.String()}
			}
			a.table(rows)
		}
		switch {
		case err != nil:
			return err
		case slices.Contains(reply.Verdicts, engine.Doubtful):
			a.note("tenet clashes lists the doubts, and how to mend each")
			return verdict(exitError)
		case slices.Contains(reply.Verdicts, engine.No):
			return errNo
		case slices.Contains(reply.Verdicts, engine.Contested):
			return errContested
		}
		return nil
	}
	return cmd
}
