package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/cli/draw"
)

// whyOptions say how much of an explanation to ask for, and how to print it.
type whyOptions struct {
	format          *format
	supports, depth int
	facts, unfold   bool
}

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [SENTENCE | PATTERN]",
		Short: "Show the proof of a sentence, or why it is not believed",
		Long: `Show the proof of a sentence, or the reason that it is not believed, in which case it exits with 1.
For a pattern, explain its first answers, or why it has none. It exits with 3 if all the answers are contested.
With no sentence, show why a view or a handle is not satisfiable.`,
		Example: `  tenet why '(down Db)'
  tenet why --facts '(exposed shop ?advisory)'
  tenet why --view estate --format dot '(impacted Shop)' | dot -Tsvg >proof.svg`,
		Args: takes(0, 1),
	}
	p, flags := a.addReadFlags(cmd), cmd.Flags()
	options := whyOptions{format: a.addFormatFlag(cmd, formatTree, formatDot, formatMermaid)}
	flags.IntVar(&options.supports, "supports", 0, "also show up to `N` other proofs")
	flags.IntVar(&options.depth, "depth", 0, "cut the proof `N` steps down; ask why of a cut step to go on")
	flags.BoolVar(&options.facts, "facts", false, "print only the stated facts under the proof")
	flags.BoolVar(&options.unfold, "unfold", false, "show every step of a long chain through one rule")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && p.view == "" && p.handle == "" {
			return usageError(cmd, errors.New("an argument is missing"))
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		reader = reader.Depth(options.depth)
		if len(args) == 0 {
			return a.whyUnsatisfiable(cmd.Context(), reader, options.format)
		}
		s, text, err := a.parseQuery(args...)
		if err != nil {
			return err
		}
		why, err := reader.Why(cmd.Context(), s, options.supports)
		if err != nil && len(p.assume) == 0 {
			return locate(text, err)
		}
		if err != nil {
			return err
		}
		return a.explain(cmd.Context(), *p, why, options)
	}
	return cmd
}

// explain prints an explanation, and returns its verdict.
func (a *app) explain(ctx context.Context, p place, why client.Explanation, options whyOptions) error {
	a.heed(why.Standing)
	err := a.warn(why.Warnings)
	switch {
	case err != nil:
	case options.facts && why.Believed:
		err = a.printFacts(ctx, p, why.Explanation, options.depth == 0)
	default:
		drawing := draw.Explanation(why.Explanation)
		if options.format.chosen == formatTree && !options.unfold {
			draw.Fold(drawing)
		}
		err = a.show(why, options.format, drawing)
	}
	explained := 1 + len(why.Others)
	if err == nil && why.Answers > explained && !a.json {
		a.note("these are the first %d of %d answers; put a term in place of a variable to ask about another", explained, why.Answers)
	}
	switch {
	case err != nil:
		return err
	case !why.Believed:
		return errNo
	case why.AllContested:
		return errContested
	}
	return nil
}

// printFacts lists the stated facts under an explanation. If whole is set, it asks on from each step that was cut to fit a message.
func (a *app) printFacts(ctx context.Context, p place, why engine.Explanation, whole bool) error {
	p.params = nil
	reader, err := a.reader(ctx, &p)
	if err != nil {
		return err
	}
	steps := slices.Concat(append(why.Supports, why.Proof)...)
	for _, other := range why.Others {
		steps = append(steps, slices.Concat(append(other.Supports, other.Proof)...)...)
	}
	facts, met := []engine.Step{}, map[[2]string]bool{}
	for ; len(steps) > 0; steps = steps[1:] {
		step := steps[0]
		key := [2]string{step.Sentence.String(), step.Shard}
		if met[key] || step.By != engine.ByPremise && !step.Cut {
			continue
		}
		met[key] = true
		if step.By == engine.ByPremise {
			step.From, step.Cut = nil, false
			facts = append(facts, step)
		} else if whole {
			rest, err := reader.Inside(step.Shard).Why(ctx, step.Sentence, 0)
			if err != nil {
				return err
			}
			steps = append(steps, rest.Proof...)
		}
	}
	if a.json {
		return a.printJSON(struct {
			Facts []engine.Step `json:"facts"`
		}{facts})
	}
	for _, fact := range facts {
		a.printf("%s\n", draw.Printable(fact.Sentence.String()))
	}
	return nil
}
