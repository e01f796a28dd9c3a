package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) replicaCommand() *cobra.Command {
	command := func(use, short, example string, args cobra.PositionalArgs,
		act func(shard client.Shard, ctx context.Context, id string) (transport.AdminReply, error),
	) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  tenet replica " + example, Args: args}
		cmd.RunE = a.onShard(a.addShardFlag(cmd), func(ctx context.Context, shard client.Shard, args []string) error {
			reply, err := act(shard, ctx, strings.Join(args, ""))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(reply)
			}
			a.printReplicas(reply.Replicas)
			return nil
		})
		return cmd
	}
	cmd := parent("replica", "List and remove a shard's replicas, and move its leader",
		command("list", "List the replicas", "list --shard fleet", takes(0, 0),
			func(shard client.Shard, ctx context.Context, _ string) (transport.AdminReply, error) {
				status, err := shard.Status(ctx)
				return transport.AdminReply{Replicas: status.Replicas}, err
			}),
		command("remove ID", "Take a replica out of the shard", "remove --shard fleet 3", takes(1, 1), client.Shard.RemoveReplica),
		command("transfer [ID]", "Hand leadership to this replica, or to any other", "transfer --shard fleet 2", takes(0, 1), client.Shard.TransferLeadership),
		command("snapshot", "Have the leader take a raft snapshot", "snapshot --shard fleet", takes(0, 0),
			func(shard client.Shard, ctx context.Context, _ string) (transport.AdminReply, error) {
				return shard.Snapshot(ctx)
			}),
	)
	cmd.Long = "List and remove a shard's replicas, and move its leader.\nTo add or replace a replica, start it with an empty --data directory: it joins by itself."
	return cmd
}

func (a *app) printReplicas(replicas []transport.ReplicaStatus) {
	rows := [][]string{{"replica", "address", "role", "reachable"}}
	for _, r := range replicas {
		role := "catching up"
		if r.Leader {
			role = "leader"
		} else if r.Voter {
			role = "voter"
		}
		rows = append(rows, []string{r.ID, r.Address, role, strconv.FormatBool(r.Reachable || r.Leader)})
	}
	a.table(rows)
}
