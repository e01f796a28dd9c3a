package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
)

// loaded is what one source holds.
type loaded struct {
	File      string        `json:"file"`
	Sentences int           `json:"sentences"`
	First     sentence.Expr `json:"first,omitzero"`
}

func (a *app) loadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load SOURCE...",
		Short: "State files of sentences, tables and documents, in one write",
		Long:  "State files of sentences, tables and documents. However large they are, readers see all of them or none.\n\n" + sourcesHelp,
		Example: `  tenet load rules.kb depends=deps.csv
  tenet load affects=advisories/ --jq 'affects:[.id, .affected[0].package.name]'
  tenet load --dry-run --columns host,package installed=scan.csv
  scanner | tenet load --source scanner --replace --max-removed 1000 --from jsonl finding=-`,
		Args: takes(1, -1),
	}
	f := a.addWriteFlags(cmd, a.addPartitionedFlag(cmd, a.addContextFlags(cmd)), true)
	dryRun := cmd.Flags().Bool("dry-run", false, "read and check the sources, with no server; with --report, preview the write")
	loader := a.addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		w, err := a.request(f)
		if err != nil {
			return err
		}
		if !*dryRun || w.Report {
			loader.Describe = a.describer(cmd.Context(), f, w, *dryRun)
		}
		sources, err := a.open(cmd.Context(), *loader, args)
		if err != nil {
			return err
		}
		return a.load(cmd.Context(), f, w, sources, *dryRun)
	}
	return cmd
}

// describer asks the shard of a write about its tables. It connects only if there are any.
func (a *app) describer(ctx context.Context, f *writeFlags, w client.Write, preview bool) func([]string) (map[string]importer.Known, error) {
	return func(predicates []string) (map[string]importer.Known, error) {
		shard, err := a.target(ctx, f.place)
		if err != nil {
			return nil, err
		}
		bulk := client.Bulk{Preview: preview, FactsOnly: f.factsOnly, OwnSource: f.ownSource}
		if f.view != "" { // It answers on its write subject alone.
			bulk = client.Bulk{}
		}
		return importer.Describer(ctx, shard, w, bulk)(predicates)
	}
}

func (a *app) load(ctx context.Context, f *writeFlags, w client.Write, sources importer.Sources, dryRun bool) error {
	files, total := make([]loaded, len(sources)), 0
	for i, source := range sources {
		var err error
		if files[i], err = inspect(source); err != nil {
			return err
		}
		total += files[i].Sentences
		if file := files[i]; !a.json && file.Sentences > 0 && source.Predicate != "" {
			a.printf("%s: %s, first %s%s\n", draw.Printable(file.File), counted(file.Sentences, "fact"), file.First, underNames(source))
		} else if !a.json {
			a.printf("%s: %s\n", draw.Printable(file.File), counted(file.Sentences, "sentence"))
		}
	}
	if err := a.warn(nil); err != nil {
		return err
	}
	if total == 0 && w.Replace && w.MaxRemoved == nil {
		return errors.New("the input is empty, so --replace would remove all that the source states: give --max-removed to allow that")
	}
	if dryRun && !w.Report {
		return a.result(map[string][]loaded{"sources": files}, "nothing is stored: it would load %s", counted(total, "sentence"))
	}
	if err := a.out.Flush(); err != nil {
		return err
	}
	w.Headers = sources.Headers()
	bulk := client.Bulk{Sentences: a.withProgress(sources.Sentences(), total), Repeatable: true, Preview: dryRun}
	return a.send(ctx, f, w, bulk, "loaded "+counted(total, "sentence"))
}

// underNames names a table's columns, since a first row of plain words is taken for a header even if it was meant as data.
func underNames(source *importer.Source) string {
	var names []string
	for _, column := range source.Columns() {
		if column.Name == "" {
			return ""
		}
		names = append(names, column.Name)
	}
	return ", under the names " + draw.Printable(strings.Join(names, ", "))
}

// inspect counts a source's sentences. It refuses here, where file and line are known, what a shard would refuse on sight.
func inspect(source *importer.Source) (loaded, error) {
	file := loaded{File: source.Name}
	for s, err := range source.Sentences() {
		if err != nil {
			return file, err
		}
		if file.Sentences++; file.Sentences == 1 {
			file.First = s
		}
		if err := engine.CheckSentence(s); err != nil {
			return file, source.Locate(err)
		}
		if source.Predicate != "" { // Its rows are all alike.
			file.Sentences = source.Facts()
			break
		}
	}
	return file, nil
}
