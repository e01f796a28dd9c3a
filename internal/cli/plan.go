package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

const (
	formatText     = "text"
	formatMarkdown = "markdown"
	// maxPlannedContexts is how many, besides its own, a plan shows the beliefs of.
	maxPlannedContexts = 100
	maxOtherRules      = 1000
)

// plan is what replacing a source would do, as --json prints it.
type plan struct {
	Shard    string `json:"shard"`
	Source   string `json:"source"`
	Revision uint64 `json:"revision"`
	// IfSource is for --if-source.
	IfSource string                       `json:"if_source"`
	Rules    transport.PremiseChanges     `json:"rules"`
	Facts    []transport.PredicateChanges `json:"facts"`
	Expiries transport.PremiseChanges     `json:"expiries"`
	Beliefs  []outcome                    `json:"beliefs"`
	Views    []outcome                    `json:"views"`
	// Unchecked says why the views could not be listed.
	Unchecked  *transport.Error `json:"views_unchecked,omitempty"`
	OtherRules []engine.Premise `json:"other_rules"`
	Gate       *gate            `json:"gate,omitempty"`
	Warnings   []engine.Warning `json:"warnings"`
	// Applied is the revision that --apply made.
	Applied uint64 `json:"applied,omitempty"`

	draft string
	// contexts are those, besides its own, that the write may change.
	contexts []string
}

// outcome is what a write does to one context of its shard, or to one view.
type outcome struct {
	Context string `json:"context,omitempty"`
	View    string `json:"view,omitempty"`
	*transport.BeliefChanges
	Doubts        []engine.Violation `json:"doubts,omitempty"`
	Unsatisfiable bool               `json:"unsatisfiable,omitempty"`
	// Error says why it is unknown. A write that would stall a view has one.
	Error *transport.Error `json:"error,omitempty"`
}

type gate struct {
	Query   sentence.Expr    `json:"query"`
	View    string           `json:"view,omitempty"`
	Refusal *transport.Error `json:"refusal,omitempty"`
}

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan SOURCE... --source NAME",
		Short: "Show what replacing a source would do, on its shard and in every view, and apply it",
		Long: `Show what would change if these files became all that --source states: the rules and facts, and then the beliefs
and doubts, in the shard's contexts and in every view over it. It exits with 1 if --refuse-if would have an answer:
in any context that the write may change or, with --view, on that view's boundary.

--apply then makes the write, unless that source has changed meanwhile. It checks --refuse-if again: in the write
itself for --context, and just before the write on a view. Other contexts are checked only in the plan.

` + sourcesHelp,
		Example: `  tenet plan policy.kb --source git
  tenet plan policy.kb --source git -o markdown --view access --refuse-if '(and (mayDeploy ?who) (suspended ?who))'
  tenet plan policy.kb grants=grants.csv --source git --apply --author ana --note 'PR 481'`,
		Args: takes(1, -1),
	}
	f, flags := a.addWriteFlags(cmd, a.addViewFlags(cmd), true), cmd.Flags()
	flags.Lookup("view").Usage = "`name` of the view that --refuse-if is asked of"
	for _, pointless := range []string{"replace", "report", "facts-only", "own-source"} {
		flags.Lookup(pointless).Hidden = true
	}
	flags.StringVar(&f.write.IfSource, "if-source", "", "refuse unless the source is as it was in the plan that gave this `digest`")
	apply := flags.Bool("apply", false, "make the write, after showing it")
	output, markdown := a.addFormatFlag(cmd, formatText, formatMarkdown), flags.Bool("markdown", false, "the same as -o markdown, for a pull request")
	loader := a.addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.write.Source == "" {
			return usageError(cmd, errors.New("--source is missing: a plan replaces all that one source states"))
		}
		f.write.Replace, f.write.Report, f.factsOnly, f.ownSource = true, false, false, false
		w, err := a.request(f)
		if err != nil {
			return err
		}
		loader.Describe = a.describer(cmd.Context(), f, w, true)
		sources, err := a.open(cmd.Context(), *loader, args)
		if err != nil {
			return err
		}
		return a.plan(cmd.Context(), f, w, sources, *apply, *markdown || output.chosen == formatMarkdown)
	}
	return cmd
}

func (a *app) plan(ctx context.Context, f *writeFlags, w client.Write, sources importer.Sources, apply, markdown bool) error {
	total := 0
	for _, source := range sources {
		file, err := inspect(source)
		if err != nil {
			return err
		}
		total += file.Sentences
	}
	if total == 0 && apply && w.MaxRemoved == nil {
		return errors.New("the input is empty, so --apply would remove all that the source states: give --max-removed to allow that")
	}
	shard, err := a.shard(ctx, f.shardName())
	if err != nil {
		return err
	}
	p := &plan{Shard: f.shardName(), Source: w.Source}
	if w.Headers, w.Assert = sources.Headers(), []sentence.Expr{}; !w.RefuseIf.IsZero() {
		p.Gate = &gate{Query: w.RefuseIf, View: f.view}
	}
	if f.view != "" {
		w.RefuseIf = sentence.Expr{}
	}
	bulk := client.Bulk{Sentences: sources.Sentences(), Repeatable: true}
	if err := a.planShard(ctx, p, shard, w, bulk); err != nil {
		return err
	}
	if err := a.planViews(ctx, p, f.view, w.Budget); err != nil {
		return err
	}
	stopped := cmp.Or(a.warn(p.Warnings), p.Gate.verdict())
	if !a.json {
		a.printf("%s", p.render(markdown))
	}
	if apply && stopped == nil {
		stopped = a.applyPlan(ctx, p, shard, w, bulk)
	}
	if _, decided := errors.AsType[verdict](stopped); stopped != nil && !decided {
		return stopped
	}
	return cmp.Or(a.result(p, "%s", p.conclusion()), stopped)
}

func (g *gate) verdict() error {
	switch {
	case g == nil || g.Refusal == nil:
		return nil
	case g.Refusal.Code == transport.CodeCondition:
		return errNo
	}
	return verdict(exitError)
}

func (a *app) planShard(ctx context.Context, p *plan, shard client.Shard, w client.Write, bulk client.Bulk) error {
	w.Plan, w.ID, bulk.Preview = true, "", true
	if w.MaxRemoved == nil {
		w.MaxRemoved = new(math.MaxInt) // Even an empty input can be planned.
	}
	reply, err := shard.Load(ctx, w, bulk)
	if err != nil {
		return err
	}
	p.Revision, p.IfSource, p.Rules, p.Facts, p.draft = reply.Revision, reply.Plan.IfSource, reply.Plan.Rules, reply.Plan.Facts, reply.Plan.Draft
	p.Expiries = reply.Plan.Expiries
	p.Warnings = slices.DeleteFunc(reply.Warnings, func(w engine.Warning) bool { return w.Kind == "doubt" && !a.strict }) // They have a section.
	if p.Gate != nil {
		p.Gate.Refusal = reply.Plan.Refusal
	}
	own := cmp.Or(w.Context, engine.Universe)
	p.Beliefs = []outcome{{Context: own, BeliefChanges: reply.BeliefChanges, Doubts: reply.Doubts}}
	p.contexts = slices.DeleteFunc(reply.Plan.Contexts, func(name string) bool { return name == own })
	if len(p.contexts) > maxPlannedContexts {
		p.warnf("it may change %d more contexts, from %s on, which are neither shown nor held to the gate", len(p.contexts)-maxPlannedContexts, p.contexts[maxPlannedContexts])
		p.contexts = p.contexts[:maxPlannedContexts]
	}
	for _, context := range p.contexts {
		o := p.inContext(ctx, shard, context, w)
		if o.Error != nil {
			p.warnf("context %s: %v", context, o.Error)
		}
		if !o.quiet() && !o.repeats(p.Beliefs[0]) {
			p.Beliefs = append(p.Beliefs, o)
		}
	}
	p.OtherRules = []engine.Premise{}
	for rule, err := range shard.Premises(ctx, transport.PremisesRequest{Kind: "rule"}) {
		if err != nil || len(p.OtherRules) == maxOtherRules {
			return err
		}
		if rule.Source != sentence.Symbol(w.Source).Text() {
			p.OtherRules = append(p.OtherRules, rule.Premise)
		}
	}
	return nil
}

func (p *plan) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, engine.Warning{Kind: "plan", Message: fmt.Sprintf(format, args...)})
}

// inContext previews the draft for another context than its own, which is held to the gate too.
func (p *plan) inContext(ctx context.Context, shard client.Shard, context string, w client.Write) outcome {
	reply, err := shard.Preview(ctx, client.Write{Draft: p.draft, Plan: true, Context: context, RefuseIf: w.RefuseIf, Budget: w.Budget})
	refusal := failureOf(err)
	if err == nil {
		refusal = reply.Plan.Refusal
	}
	if !w.RefuseIf.IsZero() && refusal != nil && p.Gate.Refusal == nil {
		p.Gate.Refusal = transport.Errorf(refusal.Code, "in context %s, %s", context, refusal.Message)
	}
	return outcome{Context: context, BeliefChanges: reply.BeliefChanges, Doubts: reply.Doubts, Error: failureOf(err)}
}

// repeats reports whether a context changes just as another does, which it then most likely sees.
func (o outcome) repeats(other outcome) bool {
	o.Context = other.Context
	mine, _ := transport.Marshal(o) // Both were decoded from JSON.
	theirs, _ := transport.Marshal(other)
	return bytes.Equal(mine, theirs) && !o.Truncated
}

func failureOf(err error) *transport.Error {
	if err == nil {
		return nil
	}
	return transport.AsError(err)
}

// planViews asks the gate of a view that is named, so that one must answer.
func (a *app) planViews(ctx context.Context, p *plan, named string, budget transport.Duration) error {
	views, err := a.client.ViewsOver(ctx, p.Shard)
	if p.Unchecked = failureOf(err); named != "" && !slices.Contains(views, named) {
		views = append(views, named)
	}
	p.Views = []outcome{}
	for _, view := range views {
		request := p.viewRequest(view, budget)
		reply, err := a.client.View(view).Plan(ctx, request)
		if err != nil && view == named && !transport.HasCode(err, transport.CodeNotStratified) {
			return err
		}
		if !request.RefuseIf.IsZero() {
			p.Gate.Refusal = cmp.Or(failureOf(err), reply.Refusal)
		}
		p.Views, p.Warnings = append(p.Views, viewOutcome(view, reply, err)), append(p.Warnings, reply.Warnings...)
		if err != nil {
			p.warnf("view %s: %v", view, err)
		}
	}
	return nil
}

func (p *plan) viewRequest(view string, budget transport.Duration) transport.ViewPreviewRequest {
	request := transport.ViewPreviewRequest{Writes: map[string]client.Write{p.Shard: {Draft: p.draft}}, Plan: true, Budget: budget}
	if p.Gate != nil && p.Gate.View == view {
		request.RefuseIf = p.Gate.Query
	}
	return request
}

func viewOutcome(view string, reply transport.ViewPreviewReply, err error) outcome {
	if err != nil {
		return outcome{View: view, Error: failureOf(err)}
	}
	return outcome{View: view, BeliefChanges: &reply.BeliefChanges, Doubts: reply.Doubts, Unsatisfiable: !reply.Satisfiable}
}

func (a *app) applyPlan(ctx context.Context, p *plan, shard client.Shard, w client.Write, bulk client.Bulk) error {
	if p.Gate != nil && p.Gate.View != "" {
		a.note("note: the gate is checked again on view %s just before the write, not in it, so a write to another shard can come between", p.Gate.View)
		reply, err := a.client.View(p.Gate.View).Plan(ctx, p.viewRequest(p.Gate.View, w.Budget))
		if p.Gate.Refusal = reply.Refusal; err != nil || reply.Refusal != nil {
			return cmp.Or(err, p.Gate.verdict())
		}
	}
	w.IfSource, w.Strict = p.IfSource, a.strict
	reply, err := shard.Load(ctx, w, bulk)
	switch refusal := failureOf(err); {
	case err == nil:
		p.Applied = reply.Revision
		return nil
	case p.Gate != nil && strings.HasPrefix(refusal.Message, "refuse_if "):
		p.Gate.Refusal = refusal
		return p.Gate.verdict()
	case refusal.Code == transport.CodeUnavailable:
		return hintedError{err, "the write may or may not have been applied: plan again to see"}
	}
	return hintedError{err, "nothing was written"}
}

// previewViews prints what a previewed write does to the views over its shard, where that is anything.
func (a *app) previewViews(ctx context.Context, shard, draft string, budget transport.Duration) (outcomes []outcome) {
	views, err := a.client.ViewsOver(ctx, shard)
	if err != nil {
		a.note("note: the views over %s are not shown: %s", shard, draw.Printable(err.Error()))
	}
	for _, view := range views {
		reply, err := a.client.View(view).Plan(ctx, transport.ViewPreviewRequest{Writes: map[string]client.Write{shard: {Draft: draft}}, Budget: budget})
		o := viewOutcome(view, reply, err)
		switch outcomes = append(outcomes, o); {
		case err != nil:
			a.warnf("view %s: %v", view, err)
		case !a.json && !o.quiet():
			a.printf("in view %s it would add %s and remove %d:\n", view, counted(o.AddedCount, "belief"), o.RemovedCount)
			a.printChanges(*o.BeliefChanges)
			for _, doubt := range o.Doubts {
				a.warnf("in view %s, %s", view, doubt.Warning().Message)
			}
		}
	}
	return outcomes
}

func (o outcome) quiet() bool {
	return o.Error == nil && o.AddedCount+o.RemovedCount+len(o.Clashes.Opened)+len(o.Clashes.Closed)+len(o.Doubts)+len(o.DoubtsClosed) == 0
}
