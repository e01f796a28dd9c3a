package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) revertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revert REVISION | --source NAME --to MOMENT",
		Short: "Undo a write, or take a source back to what it stated, in one new write",
		Long: `Undo one revision, unless a later write touched the same premises. Or, with --source and --to,
make that source state again just what it stated then. Either is a new write, and history keeps both.

` + momentHelp,
		Example: "  tenet revert 42 --note 'let contractors in by mistake'\n  tenet revert --source git --to 2h --dry-run",
		Args:    takes(0, 1),
	}
	f, flags := a.addWriteFlags(cmd, a.addContextFlags(cmd), false), cmd.Flags()
	flags.Lookup("context").Usage = "`name` of the context that --report and --refuse-if read (default CxUniverse)"
	flags.Lookup("facts-only").Hidden, flags.Lookup("own-source").Hidden = true, true
	momentVar(cmd, &f.write.RevertTo, "to", "the `moment` to take --source back to")
	flags.IntVar(&f.maxRemoved, "max-removed", 0, "refuse if it removes more than `N` premises")
	dryRun := flags.Bool("dry-run", false, "show what it would change, and store nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := a.request(f)
		if err != nil {
			return err
		}
		did := fmt.Sprintf("took %s back to %s", w.Source, w.RevertTo)
		switch {
		case (len(args) == 1) == (w.RevertTo != ""), (w.Source != "") != (w.RevertTo != ""):
			return usageError(cmd, errors.New("give either a revision, or --source with --to"))
		case len(args) == 1:
			revision, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return usageError(cmd, fmt.Errorf("%q is not a revision: tenet log lists them", args[0]))
			}
			w.Revert, did = &revision, "reverted revision "+args[0]
		}
		return a.send(cmd.Context(), f, w, client.Bulk{Preview: *dryRun}, did)
	}
	return cmd
}

func (a *app) forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget --before MOMENT",
		Short: "Erase a shard's older history for good",
		Long: `Erase the history before a moment from every replica's disk, and from feeds and dead letters. What was stated
at that moment stays, so retract first. Backups are not touched. It exits with 1 if a replica has yet to erase it.

` + momentHelp,
		Example: "  tenet retract --where '(email Ana ?_)'\n  tenet forget --before now",
		Args:    takes(0, 0),
	}
	p := a.addShardFlag(cmd)
	var before transport.Moment
	momentVar(cmd, &before, "before", "the oldest `moment` to keep")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if before == "" {
			return usageError(cmd, errors.New("--before is missing"))
		}
		shard, err := a.shard(cmd.Context(), p.shardName())
		if err != nil {
			return err
		}
		reply, err := shard.Forget(cmd.Context(), before)
		if err == nil {
			err = a.result(reply, "the history of %s now starts at revision %d", p.shardName(), reply.Oldest)
		}
		if err != nil || len(reply.Pending) == 0 {
			return err
		}
		a.warnf("not erased yet on replica %s: each does so by itself once it runs", strings.Join(reply.Pending, ", "))
		return errNo
	}
	return cmd
}
