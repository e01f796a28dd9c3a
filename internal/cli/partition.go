package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/transport"
)

// parseKeys reads PREDICATE:POSITION. A predicate may hold a colon itself.
func parseKeys(flags []string) (keys placement.Keys, err error) {
	for _, flag := range flags {
		colon := strings.LastIndexByte(flag, ':')
		position, err := strconv.Atoi(flag[colon+1:])
		if colon < 1 || err != nil {
			return nil, fmt.Errorf("--key %q does not give a position: write PREDICATE:POSITION, such as installed:1", flag)
		}
		name := sentence.Symbol(flag[:colon]).Text()
		if keys == nil {
			keys = placement.Keys{}
		} else if was, twice := keys[name]; twice && was != position {
			return nil, fmt.Errorf("--key gives %s two positions: a fact has one key", name)
		}
		keys[name] = position
	}
	return keys, nil
}

// addPartitionedFlag lets a command that is otherwise about a shard name a partitioned view.
func (a *app) addPartitionedFlag(cmd *cobra.Command, p *place) *place {
	cmd.Flags().StringVar(&p.view, "view", "", "`name` of a partitioned view to use in place of a shard")
	cmd.MarkFlagsMutuallyExclusive("view", "shard")
	return p
}

// target is what a write or a listing of premises is sent to. A partitioned view takes both as a shard does.
func (a *app) target(ctx context.Context, p *place) (client.Shard, error) {
	if p.view == "" {
		return a.shard(ctx, p.shardName())
	}
	c, err := a.connect()
	if err != nil {
		return client.Shard{}, err
	}
	return client.Shard(c.View(p.view)), nil
}

func (a *app) isPartitioned(ctx context.Context, view string) bool {
	c, err := a.connect()
	if err != nil {
		return false
	}
	status, _ := c.View(view).Status(ctx) // The request that follows meets the same error.
	return status.Common != ""
}

// previewLoad is for a partitioned view, whose previews take one message.
func (a *app) previewLoad(ctx context.Context, view string, w client.Write, bulk client.Bulk) error {
	w.Assert, w.Headers = []sentence.Expr{}, nil
	for s, err := range bulk.Sentences {
		if err != nil {
			return err
		}
		w.Assert = append(w.Assert, s)
	}
	return a.previewView(ctx, view, map[string]client.Write{view: w})
}

func (a *app) viewExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain NAME", Short: "Say where a partitioned view computes each predicate, and why", Example: "  tenet view explain fleet", Args: takes(1, 1),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			reply, err := c.View(args[0]).Explain(ctx)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(reply)
			case reply.Truncated:
				a.note("note: there are too many common predicates to list")
			}
			table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
			_, _ = fmt.Fprintln(table, "PREDICATE\tPLACE\tKEY\tWHY") // Flush reports a failure.
			for _, p := range reply.Predicates {
				key := "-"
				if p.Key > 0 {
					key = strconv.Itoa(p.Key)
				}
				_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", sentence.Symbol(p.Predicate), p.Place, key, draw.Printable(p.Why))
			}
			return table.Flush()
		}),
	}
}

// awaitMove shows the progress of a move, a line at each change and at most one a second.
func (a *app) awaitMove(ctx context.Context, view client.View) error {
	var shown string
	var at time.Time
	err := view.AwaitMove(ctx, func(move transport.MoveStatus) {
		if line := describeMove(move); line != shown && time.Since(at) > time.Second {
			a.note("%s", line)
			shown, at = line, time.Now()
		}
	})
	if err != nil && (ctx.Err() != nil || errors.Is(err, context.Canceled) || transport.AsError(err).Retryable) {
		return hintedError{err, "the move goes on: tenet view status shows it"}
	}
	return err
}

func describeMove(move transport.MoveStatus) string {
	line := "moving to " + strings.Join(move.To, " ") + ": " + move.Phase
	if move.Phase != transport.MoveDropping {
		line += fmt.Sprintf(", %d of %s and %s copied", move.SlotsCopied, counted(move.Slots, "slot"), counted(move.FactsCopied, "fact"))
	}
	if len(move.WaitingFor) > 0 {
		line += "; waiting for " + strings.Join(move.WaitingFor, " ")
	}
	return line
}

// describeShared gives a view's boundary, or what a partitioned one has in its place.
func describeShared(view transport.ViewCreateRequest) string {
	if view.Common == "" {
		return strings.Join(view.Boundary, ",")
	}
	var keys []string
	for _, name := range slices.Sorted(maps.Keys(view.Keys)) {
		keys = append(keys, name+":"+strconv.Itoa(view.Keys[name]))
	}
	return fmt.Sprintf("%s by %s, common %s", counted(len(view.Shards), "member"), strings.Join(keys, ","), view.Common)
}

// partitionTrouble is empty if every member is well, and no slot is moving.
func partitionTrouble(status *transport.PartitionStatus) string {
	var all []string
	if status.Move != nil {
		all = append(all, describeMove(*status.Move))
	}
	for _, m := range status.Members {
		if !m.Reachable {
			all = append(all, m.Shard+" is not answering")
		} else if m.Problem != "" {
			all = append(all, m.Shard+": "+m.Problem)
		}
	}
	return strings.Join(all, "; ")
}
