package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/cli/draw"
)

func (a *app) resolveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolve",
		Short: "Find the cheapest ways out of the dilemmas, and choose one",
		Long: `List each contested fact as kept in all, some or no resolutions, and give one resolution with its reasons.
Nothing changes, unless --into records that resolution in a child of the context.
It exits with 1 if there is no resolution, or if the solve stopped early.`,
		Example: `  tenet resolve
  tenet resolve --into CxPlan
  tenet query --context CxPlan '(ownedBy ?host ?team)'`,
		Args: takes(0, 0),
	}
	p := a.addReadFlags(cmd)
	into := cmd.Flags().String("into", "", "`name` of a child context to record the resolution in")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, recording := cmd.Context(), cmd.Flags().Changed("into")
		if recording && (p.view != "" || p.handle != "" || *into == "") {
			return usageError(cmd, errors.New("--into names a context of a shard, and a view or a handle has none"))
		}
		reader, err := a.reader(ctx, p)
		if err != nil {
			return err
		}
		resolution, err := reader.Resolve(ctx)
		if err != nil {
			return err
		}
		a.heed(resolution.Standing)
		if err := a.warn(resolution.Warnings); err != nil {
			return err
		}
		ending := conclusion(resolution.Resolution)
		shown := struct {
			client.Resolution
			Recorded uint64 `json:"recorded,omitempty"`
		}{Resolution: resolution}
		if recording && resolution.Resolved {
			written, err := a.client.Shard(p.shardName()).Record(ctx, resolution, p.context, *into)
			if err != nil {
				return err
			}
			shown.Recorded = written.Revision
			ending += fmt.Sprintf("; recorded in %s at revision %d", *into, written.Revision)
		} else if recording {
			ending += "; nothing is recorded"
		}
		if !a.json {
			a.printResolution(resolution.Resolution)
		}
		if err = a.result(shown, "%s", draw.Printable(ending)); err == nil && !resolution.Resolved {
			return errNo
		}
		return err
	}
	return cmd
}

func (a *app) printResolution(r engine.Resolution) {
	line := func(format string, args ...any) { a.printf("%s\n", draw.Printable(fmt.Sprintf(format, args...))) }
	for _, fact := range r.Facts {
		note := "kept in " + string(fact.Kept)
		if fact.Kept == engine.KeptUnknown {
			note = "not resolved"
		}
		if len(fact.Sources) > 0 {
			note += fmt.Sprintf("; stated from %s", strings.Trim(fmt.Sprintf("%q", fact.Sources), "[]"))
		}
		line("%-8s %s  ; %s", action(fact), fact.Sentence, note)
		for _, breach := range fact.Otherwise {
			line("         or else: %s", describeBreach(breach))
		}
	}
	for _, breach := range r.Unmet {
		line("%-8s %s", "unmet", describeBreach(breach))
	}
}

func action(fact engine.Verdict) string {
	switch {
	case fact.Kept == engine.KeptUnknown:
		return "?"
	case fact.Removed:
		return "remove"
	case fact.Chosen:
		return "choose"
	case fact.Believed:
		return "keep"
	case fact.Contested:
		return "withdraw"
	}
	return "leave"
}

func describeBreach(b engine.Breach) string {
	sentences := strings.Trim(fmt.Sprint(b.Sentences), "[]")
	switch b.Kind {
	case "dilemma":
		return "the dilemma " + sentences
	case "soft":
		return fmt.Sprintf("%s, a penalty at priority %d", sentences, b.Priority)
	}
	return fmt.Sprintf("%s, against %s", sentences, b.Constraint)
}

func conclusion(r engine.Resolution) string {
	var removed, chosen int
	for _, fact := range r.Facts {
		if fact.Removed {
			removed++
		} else if fact.Chosen {
			chosen++
		}
	}
	switch {
	case r.Stopped != "":
		return r.Stopped
	case !r.Resolved:
		return "there is no resolution"
	case len(r.Facts) == 0:
		return "nothing to resolve"
	case chosen == 0:
		return fmt.Sprintf("resolved: %d removed", removed)
	}
	return fmt.Sprintf("resolved: %d removed, %d chosen", removed, chosen)
}
