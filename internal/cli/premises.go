package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// onShard makes a command's RunE from work on the shard that its flags name.
func (a *app) onShard(p *place, work func(ctx context.Context, shard client.Shard, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		shard, err := a.target(cmd.Context(), p)
		if err != nil {
			return err
		}
		return work(cmd.Context(), shard.At(p.at), args)
	}
}

func addFilterFlags(cmd *cobra.Command) *transport.PremisesRequest {
	filter, flags := &transport.PremisesRequest{}, cmd.Flags()
	flags.StringVarP(&filter.Context, "context", "c", "", "only those stated in the context of this `name`")
	flags.StringVar(&filter.Source, "source", "", "only those that the source of this `name` states")
	flags.StringVar(&filter.Predicate, "predicate", "", "only those of the predicate of this `name`")
	flags.StringVar(&filter.Kind, "kind", "", "only those of this `kind`: fact, rule or except")
	return filter
}

func (a *app) premisesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "premises",
		Short:   "List what is stated, and by whom",
		Long:    "List what a shard has been told, as opposed to what it concludes. With --json each premise is one line.",
		Example: "  tenet premises --source scanner --predicate installed",
		Args:    takes(0, 0),
	}
	p, filter := a.addPartitionedFlag(cmd, a.addShardFlag(cmd)), addFilterFlags(cmd)
	addAtFlag(cmd, p)
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, _ []string) error {
		return a.writePremises(ctx, shard, *filter, a.out)
	})
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE.kb]",
		Short: "Write a shard's premises as a .kb file",
		Long: `Write a shard's premises, at one revision, as a .kb file that loads back to the same beliefs.
What expires is written with set/until. Sources become comments: to keep them, use tenet backup.`,
		Example: "  tenet export --shard fleet fleet.kb",
		Args:    takes(0, 1),
	}
	p, filter := a.addPartitionedFlag(cmd, a.addShardFlag(cmd)), addFilterFlags(cmd)
	addAtFlag(cmd, p)
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, args []string) error {
		return a.writeFile(append(args, importer.Stdin)[0], func(to io.Writer) error { return a.writePremises(ctx, shard, *filter, to) })
	})
	return cmd
}

func (a *app) writePremises(ctx context.Context, shard client.Shard, filter transport.PremisesRequest, to io.Writer) error {
	var line []byte
	for premise, err := range shard.Premises(ctx, filter) {
		if err != nil {
			return err
		}
		if !a.json {
			line = appendPremise(line[:0], premise)
		} else if line, err = transport.Marshal(premise); err != nil {
			return err
		}
		line = append(line, '\n')
		if _, err := to.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func appendPremise(line []byte, premise transport.StatedPremise) []byte {
	s := premise.Sentence
	if premise.Strength == engine.Monotonic {
		s = client.Monotonic(s)
	}
	s = engine.WithUntil(s, premise.Expires)
	if premise.Context != engine.Universe && premise.Context != "" {
		s = sentence.Literal("ist", sentence.Symbol(premise.Context), s)
	}
	line = s.Append(line)
	if premise.Source != "" {
		line = sentence.String(premise.Source).Append(append(line, "  ; from "...))
	}
	return line
}
