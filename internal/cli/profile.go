package cli

import (
	"context"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) profileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "profile", Short: "Name the rules and predicates that cost the most", Example: "  tenet profile --top 5", Args: takes(0, 0),
	}
	p := a.addContextFlags(cmd)
	top := cmd.Flags().Int("top", 10, "name `N` of each")
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, _ []string) error {
		reply, err := shard.Profile(ctx, transport.ProfileRequest{Top: *top, ReadOptions: transport.ReadOptions{Context: p.context}})
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(reply)
		}
		rows := [][]string{{"steps", "firings", "rule"}}
		for _, r := range reply.Rules {
			rows = append(rows, []string{strconv.FormatInt(r.Steps, 10), strconv.FormatInt(r.Firings, 10), r.Rule.String()})
		}
		a.table(rows)
		a.printf("\n")
		rows = [][]string{{"facts", "memory", "predicate"}}
		for _, cost := range reply.Predicates {
			rows = append(rows, []string{strconv.Itoa(cost.Facts), humanize.IBytes(uint64(cost.Bytes)), cost.Name})
		}
		a.table(rows)
		return nil
	})
	return cmd
}
