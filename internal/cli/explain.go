package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/cli/draw"
)

// maxExplained is how many clashes are drawn with proofs, each of which takes requests.
const maxExplained = 20

func (a *app) show(reply any, shape *format, drawing []*draw.Node) error {
	if a.json {
		return a.printJSON(reply)
	}
	a.draw(shape, drawing)
	return nil
}

func (a *app) whyUnsatisfiable(ctx context.Context, reader client.Reader, shape *format) error {
	why, err := reader.WhyUnsatisfiable(ctx)
	if err != nil {
		return err
	}
	root := &draw.Node{Title: "not satisfiable"}
	if why.Satisfiable {
		root.Title = "satisfiable"
	}
	for _, conflict := range why.Conflicts {
		node := draw.Clash(draw.Standing(conflict.Clash), engine.ExplainedClash{Clash: conflict.Clash})
		if conflict.Shard != "" {
			node.Note = "on " + conflict.Shard
		}
		root.Children = append(root.Children, node)
	}
	if len(why.Refutation) > 0 {
		root.Children = append(root.Children, draw.Proof(why.Refutation))
	}
	return a.show(why, shape, []*draw.Node{root})
}

func (a *app) clashesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clashes",
		Short: "List dilemmas, conflicts, merges, violations and doubts",
		Long:  "List what stands unsettled: dilemmas, conflicts, merges, violations and doubts. The first 20 clashes show a proof of each side.",
		Example: `  tenet clashes --all-contexts
  tenet clashes --view estate --format mermaid`,
		Args: takes(0, 0),
	}
	p, shape := a.addReadFlags(cmd), a.addFormatFlag(cmd, formatTree, formatDot, formatMermaid)
	all := cmd.Flags().Bool("all-contexts", false, "report for every context of the shard")
	brief := cmd.Flags().Bool("brief", false, "leave out the proofs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		report, err := reader.Clashes(cmd.Context(), *all)
		if err != nil {
			return err
		}
		a.heed(report.Standing)
		if err := a.warn(report.Warnings); err != nil {
			return err
		}
		explained := 0
		drawing := draw.Report(report.Report, func(clash engine.Clash) engine.ExplainedClash {
			whole := engine.ExplainedClash{Clash: clash}
			if explained++; explained <= maxExplained && !*brief && !a.json && err == nil {
				whole.Proofs, err = proveSides(cmd.Context(), reader, clash)
			}
			return whole
		})
		if err != nil {
			return err
		}
		if len(drawing) == 0 && shape.chosen == formatTree {
			return a.result(report, "no clashes")
		}
		if shape.chosen == formatTree {
			draw.Fold(drawing)
		}
		return a.show(report, shape, drawing)
	}
	return cmd
}

func proveSides(ctx context.Context, reader client.Reader, clash engine.Clash) ([][]engine.Step, error) {
	if len(clash.Contexts) > 0 {
		reader = reader.In(clash.Contexts[0])
	}
	var proofs [][]engine.Step
	for _, side := range slices.Concat(clash.Members, clash.Grounds) {
		why, err := reader.Lenient().Why(ctx, side, 0) // the report lists the doubts itself
		if err != nil {
			return nil, err
		}
		proofs = append(proofs, why.Proof)
	}
	return proofs, nil
}
