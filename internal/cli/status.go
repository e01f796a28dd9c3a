package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

// statusTimeout keeps one silent service from holding up the glance at the rest.
const statusTimeout = 5 * time.Second

type shardStatus struct {
	transport.StatusReply
	Error *transport.Error `json:"error,omitempty"`
}

type viewStatus struct {
	Name string `json:"name"`
	transport.ViewStatusReply
	Error *transport.Error `json:"error,omitempty"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the cluster at a glance",
		Long:  "Show every shard and view, or the one that is named. It exits with 1 if one of them is not serving, or has a problem.",
		Example: `  tenet status
  tenet status --shard fleet --json`,
		Args: takes(0, 0),
	}
	shard := cmd.Flags().StringP("shard", "s", "", "`name` of the one shard to show, with its replicas")
	view := cmd.Flags().String("view", "", "`name` of the one view to show")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
		switch {
		case *view != "":
			return a.status(ctx, c, nil, []string{*view})
		case *shard != "":
			return a.statusOfShard(ctx, c.Shard(*shard))
		}
		listing, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		views, err := c.Views(listing)
		if err != nil {
			a.warnf("cannot list the views: %v", err)
		}
		listing, cancel = context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		shards, err := c.Shards(listing)
		if err != nil {
			a.warnf("%v: name one with --shard", err)
		}
		if len(shards) == 0 {
			shards = []string{defaultShard}
		}
		return a.status(ctx, c, shards, views)
	})
	return cmd
}

func (a *app) status(ctx context.Context, c *client.Client, shardNames, viewNames []string) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	shards, views := make([]shardStatus, len(shardNames)), make([]viewStatus, len(viewNames))
	var asking sync.WaitGroup
	for i, name := range shardNames {
		asking.Go(func() {
			reply, err := c.Shard(name).Status(ctx)
			reply.Shard = name
			shards[i] = shardStatus{reply, transport.AsError(err)}
		})
	}
	for i, name := range viewNames {
		asking.Go(func() {
			reply, err := c.View(name).Status(ctx)
			views[i] = viewStatus{name, reply, transport.AsError(err)}
		})
	}
	asking.Wait()
	if len(shards) == 0 && views[0].Error != nil {
		return views[0].Error
	}
	if !a.json {
		a.printShards(shards)
		a.printViews(views, len(shards) > 0)
	} else if err := a.printJSON(map[string]any{"shards": shards, "views": views}); err != nil {
		return err
	}
	if slices.ContainsFunc(shards, func(s shardStatus) bool { return s.Leader == "" || len(s.Problems) > 0 }) ||
		slices.ContainsFunc(views, func(v viewStatus) bool { return v.Error != nil || v.Stalled != nil }) {
		return errNo
	}
	return nil
}

func (a *app) statusOfShard(ctx context.Context, shard client.Shard) error {
	reply, err := shard.Status(ctx)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(reply)
	} else {
		a.printShards([]shardStatus{{StatusReply: reply}})
		a.printf("\n")
		a.printReplicas(reply.Replicas)
	}
	if err == nil && (reply.Leader == "" || len(reply.Problems) > 0) {
		return errNo
	}
	return err
}

func (a *app) printShards(shards []shardStatus) {
	if len(shards) == 0 {
		return
	}
	rows := [][]string{{"shard", "leader", "replicas", "revision", "premises", "facts", "heap", "disk"}}
	for _, s := range shards {
		if s.Error != nil {
			rows = append(rows, []string{s.Shard, "no answer"})
			continue
		}
		up := 0
		for _, replica := range s.Replicas {
			if replica.Reachable || replica.Leader {
				up++
			}
		}
		rows = append(rows, []string{
			s.Shard, cmp.Or(s.Leader, "electing"), fmt.Sprintf("%d/%d", up, len(s.Replicas)), strconv.FormatUint(s.Revision, 10),
			strconv.Itoa(s.Counts.Premises), strconv.Itoa(s.Counts.Facts), humanize.IBytes(s.Memory.Heap), humanize.IBytes(s.Memory.Disk),
		})
	}
	a.table(rows)
	for _, s := range shards {
		for _, problem := range s.Problems {
			a.printf("%s: %s\n", s.Shard, problem)
		}
	}
}

func (a *app) printViews(views []viewStatus, afterShards bool) {
	if len(views) == 0 {
		return
	}
	rows := [][]string{{"view", "at", "boundary", "state"}}
	for _, v := range views {
		state := "ok"
		switch {
		case v.Error != nil:
			state = v.Error.Error()
		case v.Stalled != nil:
			state = "stalled: " + v.Stalled.Message
		case !v.Satisfiable:
			state = "not satisfiable"
		}
		rows = append(rows, []string{v.Name, revisions(v.Revisions), strings.Join(v.Boundary, ","), state})
	}
	if afterShards {
		a.printf("\n")
	}
	a.table(rows)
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
