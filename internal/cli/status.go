package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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
		a.printHistory(reply.History)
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
		if s.Counts.Doubts > 0 {
			a.printf("%s: %s, which tenet clashes lists\n", s.Shard, counted(s.Counts.Doubts, "doubt"))
		}
	}
	a.printRunning(shards)
}

func (a *app) printHistory(kept transport.HistoryStatus) {
	since := ""
	if !kept.Since.IsZero() {
		since = ", " + kept.Since.UTC().Format(time.RFC3339)
	}
	a.printf("\nhistory goes back to revision %d%s, and takes %s\n", kept.Oldest, since, humanize.IBytes(kept.Bytes))
}

func (a *app) printRunning(shards []shardStatus) {
	rows := [][]string{{"running on", "id", "kind", "age"}}
	for _, s := range shards {
		for _, r := range s.Running {
			rows = append(rows, []string{s.Shard, r.ID, r.Kind, r.Age.String()})
		}
	}
	if len(rows) > 1 {
		a.printf("\n")
		a.table(rows)
	}
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a request that status lists as running",
		Long:    "Stop a request that tenet status lists as running. A write that is stopped changes nothing.",
		Example: "  tenet cancel --shard fleet 1-k3fq17",
		Args:    takes(1, 1),
	}
	view := cmd.Flags().String("view", "", "`name` of the view whose status lists it")
	stop := func(stopped transport.RunningRequest, err error) error {
		if err != nil {
			return err
		}
		return a.result(stopped, "stopped a %s after %s", stopped.Kind, stopped.Age)
	}
	onShard := a.onShard(a.addShardFlag(cmd), func(ctx context.Context, shard client.Shard, args []string) error {
		return stop(shard.Cancel(ctx, args[0]))
	})
	onView := a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		return stop(c.View(*view).Cancel(ctx, args[0]))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *view != "" {
			return onView(cmd, args)
		}
		return onShard(cmd, args)
	}
	return cmd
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
		case v.Partitions != nil && partitionTrouble(v.Partitions) != "":
			state = partitionTrouble(v.Partitions)
		case !v.Satisfiable:
			state = "not satisfiable"
		}
		rows = append(rows, []string{v.Name, revisions(v.Revisions), describeShared(v.ViewCreateRequest), state})
	}
	if afterShards {
		a.printf("\n")
	}
	a.table(rows)
	running, listed := [][]string{{"running beside view", "id", "kind", "age"}}, map[string]bool{}
	for _, v := range views {
		if v.Doubts > 0 {
			a.printf("%s: %s, which tenet clashes --view lists\n", v.Name, counted(v.Doubts, "doubt"))
		}
		for _, r := range v.Running {
			// A watch asks again each second, and would fill the list.
			if !listed[r.ID] && time.Duration(r.Age) > 2*time.Second {
				listed[r.ID], running = true, append(running, []string{v.Name, r.ID, r.Kind, r.Age.String()})
			}
		}
	}
	if len(running) > 1 {
		a.printf("\n")
		a.table(running)
	}
}
