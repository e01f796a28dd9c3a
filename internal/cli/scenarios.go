package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/internal/scenario"
)

func (a *app) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE|DIR...",
		Short: "Run scenario files, each against a fresh cluster",
		Long: `Run scenario files, each against a fresh cluster in this process. It exits with 1 if one fails.
A file starts in shard main and context CxUniverse, and holds these forms:

  SENTENCE, (do/retract SENTENCE)              one write
  (do/load "rules.kb"), (do/load p "p.csv")    one write, of a file in or under this one's folder
  (do/load p "docs/" "FILTER")                 the same, of the rows that a jq filter makes
  (in/shard S), (in/context Cx)                where writes go and expectations read
  (do/boundary p...)                           the boundary of later views and handles
  (do/view V S... (leaf S Cx)...)              join shards
  (do/handle H TERM)                           freeze a term of leaf, join and pin
  (in/view V [S]), (in/handle H [S])           where expectations read, until the next in/
  (expect/believed SENTENCE [monotonic|default])
  (expect/unbelieved SENTENCE [REASON])
  (expect/answers PATTERN ANSWER...)           exactly these; mark monotonic ones with set/monotonic
  (expect/doubtful QUERY)                      its answer could rest on a doubt
  (expect/dilemmas (MEMBER...)...), (expect/conflicts (MEMBER...)...)
  (expect/satisfiable true|false), (expect/refused CODE SENTENCE)`,
		Example: "  tenet test --strict policy/",
		Args:    takes(1, -1),
	}
	var options scenario.Options
	a.addStrictFlag(cmd)
	cmd.Flags().BoolVar(&options.Lenient, "lenient", false, "read in spite of doubts")
	now := addNowFlag(cmd)
	cmd.Flags().StringVar(&options.Root, "root", "", "`folder` that do/load may reach, besides that of its own file")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, err := scenario.Find(args)
		if err != nil {
			return err
		}
		options.Now = *now
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		var total struct {
			Passed int               `json:"passed"`
			Failed int               `json:"failed"`
			Files  []scenario.Result `json:"files"`
		}
		for result := range scenario.RunAll(ctx, files, options) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if a.strict {
				result.Failures, result.Warnings = append(result.Failures, result.Warnings...), nil
			}
			total.Passed, total.Failed = total.Passed+result.Passed, total.Failed+len(result.Failures)
			if total.Files = append(total.Files, result); !a.json {
				a.printResult(result)
			}
		}
		if err := a.result(total, "%d passed, %d failed", total.Passed, total.Failed); err != nil || total.Failed == 0 {
			return err
		}
		return errNo
	}
	return cmd
}

func (a *app) printResult(result scenario.Result) {
	for _, warning := range result.Warnings {
		a.warnf("%s: %s", importer.Place(result.File, warning.Line, 0), warning.Message)
	}
	for _, failure := range result.Failures {
		a.printf("FAIL %s\n", draw.Printable(importer.Place(result.File, failure.Line, 0)+": "+failure.Message))
		for _, detail := range [][2]string{
			{"expected:", failure.Expected},
			{"found:", failure.Found},
			{"missing:", strings.Join(failure.Missing, " ")},
			{"unexpected:", strings.Join(failure.Unexpected, " ")},
		} {
			if detail[1] != "" {
				a.printf("  %-12s%s\n", detail[0], draw.Printable(detail[1]))
			}
		}
	}
	_ = a.out.Flush() // It fails again at the end of the command, where that is reported.
}
