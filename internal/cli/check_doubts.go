package cli

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// doubtsOfARule bounds those that check lists for one rule, since a bad column can raise a million.
const doubtsOfARule = 3

// findDoubts settles each context, and warns of its doubts at the rules that they lie in.
func (c *checker) findDoubts(ctx context.Context) error {
	listed, ofRule := map[string]bool{}, map[string]int{}
	for _, name := range append([]string{engine.Universe}, c.value.Contexts()...) {
		doubts, err := doubtsIn(c.value.Within(ctx, engine.Limits{}), name)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			refusal := transport.AsError(err)
			doubts = []engine.Violation{{Message: "no doubts could be looked for: " + refusal.Message}}
		}
		for _, doubt := range doubts {
			if listed[doubt.String()] || ofRule[doubt.Rule.String()] == doubtsOfARule {
				continue
			}
			listed[doubt.String()] = true
			ofRule[doubt.Rule.String()]++
			source, at := c.find(doubt.Rule)
			c.Warnings = append(c.Warnings, c.slipAt(source, at, "doubt", doubt.String()))
		}
	}
	return nil
}

func doubtsIn(value *engine.Value, context string) ([]engine.Violation, error) {
	reader, err := value.Reader(context)
	if err != nil {
		return nil, err
	}
	backward, err := reader.BackwardDoubts()
	return append(reader.Doubts(0), backward...), err
}

// find returns where a rule was written, under any wrappers.
func (c *checker) find(rule sentence.Expr) (source int, at sentence.Expr) {
	var holds func(e sentence.Expr) bool
	holds = func(e sentence.Expr) bool { return e.Equal(rule) || slices.ContainsFunc(e.Items(), holds) }
	if i := slices.IndexFunc(c.samples.kept, holds); i >= 0 {
		return c.origins[i], c.samples.kept[i]
	}
	return 0, sentence.Expr{}
}
