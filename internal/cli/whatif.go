package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// whatifTTL frees a what-if's handle if the command is killed before it can.
const whatifTTL = 10 * time.Minute

func (a *app) whatifCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif LITERAL... [--query GOAL]",
		Short: "Answer a query as if some facts were known to be true",
		Long: `Answer a query as if some literals were known to be true. No shard or view is changed.
Ask a shard, a view, a handle, or the join of --shards over --boundary.
On one shard, with no --query, it shows every belief that would change.`,
		Example: `  tenet whatif '(down Rack2)' --query '(down ?what)'
  tenet whatif --view estate '(down Rack2)' --query '(impacted ?app)'
  tenet whatif --shards infra,apps --boundary down,impacted '(down Rack2)' --query '(impacted ?app)'`,
	}
	p, output, flags := a.addReadFlags(cmd), a.addAnswerFlags(cmd), cmd.Flags()
	flags.Lookup("assume").Usage = "`literal` to assume, as an argument does"
	flags.Lookup("at").Hidden = true
	goal := flags.StringP("query", "q", "", "the `goal` to answer")
	shards := flags.StringSlice("shards", nil, "shards to join for this one question, each `SHARD[:CONTEXT]`")
	boundary := flags.StringSlice("boundary", nil, "`predicates` that cross between --shards")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		assumed, _, err := a.parseChecked(append(args, p.assume...))
		if err != nil {
			return err
		}
		p.assume = nil
		composed := p.view != "" || p.handle != ""
		switch {
		case len(assumed) == 0:
			return usageError(cmd, errors.New("give a literal to assume"))
		case p.at != "":
			return usageError(cmd, errors.New("a what-if starts from the present: leave out --at"))
		case (len(*shards) > 0) != (len(*boundary) > 0), composed && len(*shards) > 0:
			return usageError(cmd, errors.New("give --shards and --boundary together, and without --view or --handle"))
		case *goal == "" && (composed || len(*shards) > 0):
			return usageError(cmd, errors.New("--query is missing"))
		case *goal == "":
			w := client.Write{Assert: assumed, Context: p.context, Strength: engine.Monotonic, Budget: p.budget}
			return a.send(cmd.Context(), &writeFlags{place: p}, w, client.Bulk{Preview: true}, "")
		}
		if i := slices.IndexFunc(assumed, isWrapped); i >= 0 {
			return fmt.Errorf("%s is not a bare literal: what is assumed is known to be true already; to try a rule, use tenet preview", assumed[i])
		}
		query, _, err := a.parseQuery(*goal)
		if err != nil {
			return err
		}
		if !composed {
			return a.askPinned(cmd.Context(), p, *shards, *boundary, assumed, query, output)
		}
		reader, err := a.reader(cmd.Context(), p)
		if err != nil {
			return err
		}
		return a.answer(cmd.Context(), reader.Assuming(assumed...), query, output)
	}
	return cmd
}

// askPinned makes a handle for one question. One shard is read from inside, under the boundary that the assumptions need.
func (a *app) askPinned(ctx context.Context, p *place, shards, boundary []string,
	assumed []sentence.Expr, query sentence.Expr, output *answerOptions,
) error {
	inside := p.shard
	if len(shards) == 0 {
		inside, shards, boundary = p.shardName(), []string{p.shardName() + ":" + p.context}, boundaryOf(assumed)
	}
	leaves, err := a.leaves(ctx, shards)
	if err != nil {
		return err
	}
	terms := make([]sentence.Expr, len(leaves))
	for i, leaf := range leaves {
		terms[i] = client.Leaf(leaf.Shard, leaf.Context)
	}
	term := terms[0]
	if len(terms) > 1 {
		term = client.Join(terms...)
	}
	handle, created, err := a.client.CreateHandle(ctx, client.Pin(term, assumed...), boundary, whatifTTL)
	if err != nil {
		return err
	}
	defer handle.Release(ctx) //nolint:errcheck // It expires anyway, and the answer stands.
	if err := a.warn(created.Warnings); err != nil {
		return err
	}
	return a.answer(ctx, p.of(handle.Inside(inside)), query, output)
}

// isWrapped reports whether s is a rule, or a fact with something around it other than a denial.
func isWrapped(s sentence.Expr) bool {
	return slices.Contains([]string{"implies", "exceptWhen", "except", "ist"}, s.Head()) ||
		strings.HasPrefix(s.Head(), "set/") || strings.HasPrefix(s.Head(), "asp/")
}

// boundaryOf lists the predicates of facts, and those that declarations mention.
func boundaryOf(literals []sentence.Expr) []string {
	var predicates []string
	for _, literal := range literals {
		for literal.Head() == "not" {
			literal = literal.Items()[1]
		}
		if engine.Plain(literal) {
			predicates = append(predicates, literal.Head())
			continue
		}
		for _, term := range literal.Items()[1:] {
			if term.Kind() == sentence.KindSymbol {
				predicates = append(predicates, term.Text())
			}
		}
	}
	slices.Sort(predicates)
	return slices.Compact(predicates)
}
