package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/transport"
)

// chunkSize is how many sentences are held as expressions before the engine takes them in.
const chunkSize = 8192

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SOURCE... --query GOAL",
		Short: "Load files, settle and answer one query, in this process",
		Long:  "Load files, settle and answer one query, with no server.\n\n" + sourcesHelp,
		Example: `  tenet run rules.kb depends=deps.csv --query '(needs Shop ?what)'
  tenet run rules.kb depends=deps.tsv --query '(needs ?a ?b)' --count`,
		Args: takes(1, -1),
	}
	var limits engine.Options
	flags := cmd.Flags()
	goal := flags.StringP("query", "q", "", "the `goal` to answer: any rule body")
	context := flags.StringP("context", "c", "", "`name` of the context that reads (default CxUniverse)")
	flags.IntVar(&limits.MaxFacts, "max-facts", engine.DefaultMaxFacts, "refuse to derive more than `N` facts")
	output := a.addAnswerFlags(cmd)
	var how asking
	a.addAskingFlags(cmd, &how)
	loader, now := a.addSourceFlags(cmd), addNowFlag(cmd)
	a.solving.AddFlags(flags)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *goal == "" {
			return usageError(cmd, errors.New("--query is missing"))
		}
		query, text, err := a.parseQuery(*goal)
		if err != nil {
			return err
		}
		output.shape.Params = transport.Params(how.params)
		bound, err := engine.Bind(query, output.shape.Params.Terms())
		if err != nil {
			return locate(text, err)
		}
		memory.Adopt()
		loader.LeaveRepeats = true
		sources, err := a.open(cmd.Context(), *loader, args)
		if err != nil {
			return err
		}
		value, samples, err := a.record(cmd.Context(), sources, *now, limits)
		if err != nil {
			return err
		}
		warnings := value.Warnings(*context, append(samples, bound)...)
		if err := a.warn(warnings); err != nil {
			return err
		}
		reader, err := value.Within(cmd.Context(), engine.Limits{Budget: time.Duration(how.budget)}).Reader(*context)
		if err != nil {
			return err
		}
		return locate(text, a.answerLocally(cmd.Context(), reader.With(output.shape.Options()), query, output, warnings, how.lenient))
	}
	return cmd
}

// record states the sources in a new value, without settling. It also returns the samples of them.
func (a *app) record(ctx context.Context, sources importer.Sources, now time.Time, limits engine.Options) (*engine.Value, []sentence.Expr, error) {
	value := engine.New(limits)
	samples := sampler{oneEdge: true}
	for _, source := range sources {
		// If no row can have been stated before or have expired, the rows that added nothing are the repeats.
		before, allNew := value.Size(), !samples.states(source.Predicate)
		standing := func(yield func(sentence.Expr, error) bool) {
			for s, err := range source.Sentences() {
				allNew = allNew && s.Head() == source.Predicate
				stands := false
				if err == nil {
					s, stands, err = importer.AsOf(now, s)
				}
				if stands {
					samples.add(s)
				}
				if (stands || err != nil) && !yield(s, err) {
					return
				}
			}
		}
		write := engine.Write{More: readSentencesAhead(standing)}
		// Besides the blocks that wait, one is being recorded.
		if blocks := source.Blocks(batchesAhead + 1); blocks != nil && samples.addTable(source) {
			write = engine.Write{Table: readAhead(blocks)}
		}
		var err error
		if value, _, err = value.Record(write); err != nil {
			return nil, nil, source.Locate(err)
		}
		if err := a.tellRepeats(ctx, source, value.Size()-before, allNew); err != nil {
			return nil, nil, err
		}
	}
	return value, samples.kept, nil
}

// tellRepeats reads a table again only if the premises that it added leave its repeats in doubt.
func (a *app) tellRepeats(ctx context.Context, source *importer.Source, added int, allNew bool) (err error) {
	told := len(source.Notes)
	switch {
	case source.Predicate == "" || added == source.Rows():
	case allNew:
		source.NoteRepeats(source.Rows() - added)
	default:
		err = source.CountRepeats(ctx)
	}
	a.tell(source.Notes[told:])
	return err
}

// sampler keeps what a warning could be about: every rule and declaration, and one plain fact of each shape.
type sampler struct {
	kept []sentence.Expr
	seen map[shape]bool
	last shape // of those seen
	// oneEdge samples genl too, of which there may be a great many.
	oneEdge bool
}

type shape struct {
	context, predicate string
	length             int
}

// literalOf takes off the wrappers round a fact, and returns its shape too.
func literalOf(s sentence.Expr) (literal sentence.Expr, of shape) {
	literal = s
	for head := s.Head(); (head == "not" || head == "set/monotonic" || head == "ist") && len(literal.Items()) > 1; head = literal.Head() {
		items := literal.Items()
		if head == "ist" {
			of.context = items[1].Text()
		}
		literal = items[len(items)-1]
	}
	of.predicate, of.length = literal.Head(), len(literal.Items())
	return literal, of
}

// states reports whether a sentence so far was a fact of the predicate.
func (k *sampler) states(predicate string) bool {
	return slices.ContainsFunc(k.kept, func(s sentence.Expr) bool {
		_, of := literalOf(s)
		return of.predicate == predicate
	})
}

// addTable samples a table by its first row, and reports whether that will do, as it does for plain facts.
func (k *sampler) addTable(source *importer.Source) bool {
	for first, err := range source.Sentences() {
		if err != nil || !engine.Plain(first) {
			break
		}
		k.add(first)
		return true
	}
	return false
}

// add reports whether it kept s.
func (k *sampler) add(s sentence.Expr) bool {
	literal, of := literalOf(s)
	if of == k.last || k.seen[of] {
		k.last = of
		return false
	}
	if engine.Plain(literal) || k.oneEdge && of.predicate == "genl" {
		if k.seen == nil {
			k.seen = map[shape]bool{}
		}
		k.seen[of] = true
	}
	k.kept = append(k.kept, s)
	return true
}

func (a *app) answerLocally(ctx context.Context, reader *engine.Reader, query sentence.Expr, output *answerOptions, warnings []engine.Warning, lenient bool) error {
	if output.count && !lenient { // Only the answers themselves have their doubts.
		total, err := a.solving.Count(ctx, reader, query)
		if err != nil {
			return err
		}
		return a.printCount(summary{Total: total, Warnings: warnings})
	}
	if lenient {
		reader = reader.Lenient()
	}
	answers, err := a.solving.Query(ctx, reader, query)
	if err != nil {
		return err
	}
	doubts := engine.DoubtWarnings(answers.Doubts())
	if err := a.warn(doubts); err != nil {
		return err
	}
	found := summary{Total: answers.Len(), Warnings: append(doubts, warnings...)}
	if output.count {
		return a.printCount(found)
	}
	found.Variables = answers.Variables()
	printer := a.startAnswers(output, found)
	for i := 0; i < answers.Len() && (output.limit == 0 || uint(i) < output.limit); i++ {
		answer := answers.At(i)
		if output.shape.Typed {
			answer.Values = sentence.Values(answer.Bindings)
		}
		if err := printer.add(answer); err != nil {
			return err
		}
	}
	return printer.finish()
}
