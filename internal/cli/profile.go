package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

func (a *app) profileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "profile", Short: "Name the rules and predicates that cost the most, or show how one query or rule runs", Args: takes(0, 0),
		Example: `  tenet profile --top 5
  tenet profile --query '(and (runs ?host ?package) (flawed ?package))'
  tenet profile --rule exposure    # a rule's set/named name, or a rule written out`,
	}
	p := a.addContextFlags(cmd)
	var request transport.ProfileRequest
	cmd.Flags().IntVar(&request.Top, "top", 10, "name `N` of each")
	query := cmd.Flags().String("query", "", "run this `QUERY`, and show its plan with the rows at each step")
	rule := cmd.Flags().String("rule", "", "do that for the body of this `RULE`, which need not be stated")
	cmd.MarkFlagsMutuallyExclusive("query", "rule")
	addBudgetFlag(cmd.Flags(), &request.Budget)
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, _ []string) (err error) {
		request.Context = p.context
		if cmd.Flags().Changed("query") {
			request.Query, err = sentence.Parse(*query)
		} else if cmd.Flags().Changed("rule") {
			request.Rule, err = sentence.Parse(*rule)
		}
		if err != nil {
			return err
		}
		reply, err := shard.Profile(ctx, request)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(reply)
		}
		if reply.Plan != nil {
			a.printPlan(reply.Plan)
			return nil
		}
		a.printRuleCosts(reply.Rules, "rule")
		rows := [][]string{{"facts", "memory", "predicate"}}
		for _, cost := range reply.Predicates {
			rows = append(rows, []string{strconv.Itoa(cost.Facts), humanize.IBytes(uint64(cost.Bytes)), cost.Name})
		}
		a.table(rows)
		return nil
	})
	return cmd
}

func (a *app) printRuleCosts(costs []engine.RuleCost, heading string) {
	rows := [][]string{{"steps", "firings", heading}}
	for _, r := range costs {
		rows = append(rows, []string{strconv.FormatInt(r.Steps, 10), strconv.FormatInt(r.Firings, 10), r.Rule.String()})
	}
	a.table(rows)
	a.printf("\n")
}

func (a *app) printPlan(plan *engine.Plan) {
	for _, branch := range plan.Branches {
		rows := [][]string{{"step", "rows", "goal", "how"}}
		for _, step := range branch {
			place := "-"
			if step.Place > 0 {
				place = strconv.Itoa(step.Place)
			}
			rows = append(rows, []string{place, strconv.Itoa(step.Rows), step.Goal.String(), describeStep(step)})
		}
		a.table(rows)
		a.printf("\n")
	}
	if len(plan.Backward) > 0 {
		a.printRuleCosts(plan.Backward, "backward rule")
	}
	if plan.Stopped != "" {
		a.printf("stopped after %d probes and rows: %s\n", plan.Steps, plan.Stopped)
		return
	}
	a.printf("%s, from %d probes and rows\n", english.Plural(plan.Answers, "answer", ""), plan.Steps)
}

func describeStep(step engine.PlanStep) string {
	if step.Place == 0 {
		return "nothing passed it"
	}
	notes := []string{"no variable known"}
	if len(step.Known) > 0 {
		notes[0] = "given ?" + strings.Join(step.Known, " ?")
	}
	switch step.Part {
	case "exists":
		notes = append(notes, "one match is enough")
	case "listed":
		notes = append(notes, "listed once and reused")
	}
	if step.Repeats > 0 {
		notes = append(notes, english.Plural(step.Repeats, "repeat", "")+" dropped")
	}
	return strings.Join(notes, "; ")
}
