package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// writeFlags are the options of a write.
type writeFlags struct {
	*place
	cmd       *cobra.Command
	write     client.Write
	factsOnly bool
	ownSource bool

	monotonic  bool
	maxRemoved int
	ifRevision uint64
	refuseIf   string
}

// addWriteFlags adds the options of any write and, if it asserts, of what it states.
func (a *app) addWriteFlags(cmd *cobra.Command, p *place, asserts bool) *writeFlags {
	f, flags := &writeFlags{place: p, cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.write.Source, "source", "", "`name` of who states the sentences")
	flags.StringVar(&f.write.ID, "id", "", "`name` for this write, so that a repeat changes nothing")
	flags.Uint64Var(&f.ifRevision, "if-revision", 0, "refuse unless the shard is at this `revision`")
	flags.StringVar(&f.refuseIf, "refuse-if", "", "refuse if this `query` has an answer afterwards")
	flags.BoolVar(&f.write.Report, "report", false, "print the change in beliefs")
	flags.BoolVar(&f.factsOnly, "facts-only", false, "use the subject that takes only plain facts, for a user who may not write rules")
	flags.BoolVar(&f.ownSource, "own-source", false, "use the subject for the plain facts of --source, for a user who may touch no other")
	flags.StringVar(&f.write.Author, "author", "", "`name` of who makes the write, for the log")
	flags.StringVar(&f.write.Note, "note", "", "`text` that says why, for the log")
	addBudgetFlag(flags, &f.write.Budget)
	if asserts {
		flags.BoolVarP(&f.monotonic, "monotonic", "m", false, "state the sentences as known to be true")
		flags.TextVar(&f.write.Strength, "strength", engine.Default, "`class` to state the sentences at: default or monotonic")
		flags.BoolVar(&f.write.Replace, "replace", false, "make the sentences all that --source states")
		flags.IntVar(&f.maxRemoved, "max-removed", 0, "refuse a --replace that removes more than `N` premises")
		durationVar(flags, &f.write.TTL, "ttl", 0, "retract the sentences after this long, as in 90s or 30d")
	}
	a.addStrictFlag(cmd)
	return f
}

func (a *app) request(f *writeFlags) (w client.Write, err error) {
	w = f.write
	if w.Context = f.context; f.monotonic {
		w.Strength = engine.Monotonic
	}
	if w.Replace && w.Source == "" {
		return w, errors.New("--replace needs --source, to say whose premises are replaced")
	}
	if f.cmd.Flags().Changed("ttl") && w.TTL == 0 {
		return w, errors.New("--ttl is zero: give a longer time, or leave it out to keep the sentences for good")
	}
	if f.cmd.Flags().Changed("max-removed") {
		w.MaxRemoved = &f.maxRemoved
	}
	if f.cmd.Flags().Changed("if-revision") {
		w.IfRevision = &f.ifRevision
	}
	if f.cmd.Flags().Changed("refuse-if") {
		w.RefuseIf, _, err = a.parseQuery(f.refuseIf)
	}
	return w, err
}

// send makes a write, or previews it, and prints what came of it.
func (a *app) send(ctx context.Context, f *writeFlags, w client.Write, bulk client.Bulk, did string) error {
	shard, err := a.target(ctx, f.place)
	if err != nil {
		return err
	}
	if f.view != "" && bulk.Preview {
		return a.previewLoad(ctx, f.view, w, bulk)
	}
	w.Strict, bulk.FactsOnly, bulk.OwnSource = a.strict, f.factsOnly, f.ownSource
	w.Plan = bulk.Preview // for its draft
	var written transport.ViewWriteReply
	if f.view != "" {
		written, err = client.View(shard).Load(ctx, w, bulk)
	} else {
		written.WriteReply, err = shard.Load(ctx, w, bulk)
	}
	if err != nil && len(transport.AsError(err).Revisions) > 0 {
		return err // It says which shards took their share.
	}
	reply := written.WriteReply
	if reply.Plan != nil && reply.Plan.Refusal != nil {
		err = reply.Plan.Refusal
	}
	if transport.HasCode(err, transport.CodeUnavailable) && !bulk.Preview {
		return hintedError{err, "the write may or may not have been applied: repeating it is safe if you gave --id"}
	}
	if a.strict && (transport.HasCode(err, transport.CodeCondition) || transport.HasCode(err, transport.CodeDoubtful)) {
		return hintedError{err, "nothing was written"}
	}
	if err != nil {
		return err
	}
	for _, warning := range reply.Warnings {
		a.warnf("%s", warning.Message)
	}
	if reply.BeliefChanges != nil && !a.json {
		a.printChanges(*reply.BeliefChanges)
	}
	if reply.Absent > 0 {
		did += fmt.Sprintf(" (%d not stated)", reply.Absent)
	}
	if !w.Where.IsZero() {
		unmatched := 1 - min(reply.Retracted, 1) // A pattern with no match counts as absent.
		did = "retracted " + counted(reply.Retracted+len(w.Retract)+len(w.Named)+unmatched-reply.Absent, "sentence")
	}
	if reply.Replaced > 0 {
		did += " and removed " + counted(reply.Replaced, "other")
	}
	if bulk.Preview {
		draft := reply.Plan.Draft
		reply.Plan, reply.Predicates = nil, nil
		withViews := struct {
			transport.WriteReply
			Views []outcome `json:"views,omitempty"`
		}{reply, a.previewViews(ctx, f.shardName(), draft, w.Budget)}
		return a.result(withViews, "nothing is stored: it would add %s and remove %d", counted(reply.AddedCount, "belief"), reply.RemovedCount)
	}
	if f.view != "" {
		return a.result(written, "%s; view %s is at %s", did, f.view, transport.MomentOf(transport.Position{Revisions: written.Revisions}))
	}
	return a.result(reply, "%s; %s is at revision %d", did, f.shardName(), reply.Revision)
}

// parseChecked is parse, and the refusals that read one sentence alone, placed in what the user typed.
func (a *app) parseChecked(args []string) ([]sentence.Expr, importer.Text, error) {
	sentences, text, err := a.parse(args)
	for _, s := range sentences {
		if err == nil {
			err = engine.CheckSentence(s)
		}
	}
	return sentences, text, text.Locate(err)
}

func (a *app) assertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "assert SENTENCE...",
		Short: "State facts and rules, in one write",
		Long:  "State facts and rules, in one atomic write. The argument - reads them from standard input.",
		Example: `  tenet assert '(runsOn Db Rack1)' '(implies (and (runsOn ?s ?h) (down ?h)) (down ?s))'
  tenet assert --monotonic --source monitor --ttl 90s --report '(down Rack1)'`,
		Args: takes(1, -1),
	}
	f := a.addWriteFlags(cmd, a.addPartitionedFlag(cmd, a.addContextFlags(cmd)), true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := a.request(f)
		if err != nil {
			return err
		}
		sentences, text, err := a.parseChecked(args)
		if err != nil {
			return err
		}
		w.Text = text.Content
		if err = a.send(cmd.Context(), f, w, client.Bulk{}, "asserted "+counted(len(sentences), "sentence")); !w.RefuseIf.IsZero() {
			return err // A place in it could be in either text.
		}
		return locate(text, err)
	}
	return cmd
}

func (a *app) retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract [SENTENCE...] [--where PATTERN] [--named NAME]",
		Short: "Take back facts and rules, in one write",
		Long:  "Take back facts and rules, in one atomic write: from --source, or else from every source.",
		Example: `  tenet retract --report '(down Rack1)'
  tenet retract --where '(runsOn ?service Rack1)' --max-removed 100
  tenet retract --named outage`,
	}
	f, flags := a.addWriteFlags(cmd, a.addPartitionedFlag(cmd, a.addContextFlags(cmd)), false), cmd.Flags()
	where := flags.String("where", "", "take back the stated facts that match this `pattern`")
	flags.IntVar(&f.maxRemoved, "max-removed", 0, "refuse a --where that removes more than `N` premises")
	flags.StringArrayVar(&f.write.Named, "named", nil, "take back the rule that set/named gave this `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args)+len(*where)+len(f.write.Named) == 0 {
			return usageError(cmd, errors.New("an argument is missing"))
		}
		w, err := a.request(f)
		if err != nil {
			return err
		}
		if w.Retract, _, err = a.parse(args); err != nil {
			return err
		}
		if *where != "" {
			if w.Where, _, err = a.parseQuery(*where); err != nil {
				return err
			}
		}
		return a.send(cmd.Context(), f, w, client.Bulk{}, "retracted "+counted(len(w.Retract)+len(w.Named), "sentence"))
	}
	return cmd
}

func (a *app) previewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "preview [SENTENCE...] [--retract SENTENCE]",
		Short: "Show what a write would change, and store nothing",
		Long: `Show the beliefs that a write would add and remove, and the clashes that it would open and close.
With --view, the write is to --shard and the changes are those on the view's boundary.
A partitioned view needs no --shard.`,
		Example: `  tenet preview '(down Rack2)' --retract '(down Rack1)'
  tenet preview --view estate --shard infra '(down Rack2)'`,
	}
	f := a.addWriteFlags(cmd, a.addViewFlags(cmd), true)
	for _, pointless := range []string{"id", "report", "facts-only", "own-source", "author", "note"} {
		cmd.Flags().Lookup(pointless).Hidden = true
	}
	retract := cmd.Flags().StringArray("retract", nil, "`sentence` to retract in the same write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args)+len(*retract) == 0 {
			return usageError(cmd, errors.New("give a sentence to assert, or --retract"))
		}
		w, err := a.request(f)
		if err != nil {
			return err
		}
		if w.Assert, _, err = a.parseChecked(args); err != nil {
			return err
		}
		if w.Retract, _, err = a.parse(*retract); err != nil {
			return err
		}
		if f.view == "" {
			return a.send(cmd.Context(), f, w, client.Bulk{Preview: true}, "")
		}
		if f.shard == "" && a.isPartitioned(cmd.Context(), f.view) {
			f.shard = f.view
		}
		return a.previewView(cmd.Context(), f.view, map[string]client.Write{f.shardName(): w})
	}
	return cmd
}

func (a *app) previewView(ctx context.Context, view string, writes map[string]client.Write) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	reply, err := c.View(view).Preview(ctx, writes)
	if err != nil {
		return err
	}
	a.heed(&reply.Standing)
	if err := a.warn(reply.Warnings); err != nil {
		return err
	}
	if !a.json {
		a.printChanges(reply.BeliefChanges)
	}
	return a.result(reply, "nothing is stored: it would add %s and remove %d", counted(reply.AddedCount, "belief"), reply.RemovedCount)
}
