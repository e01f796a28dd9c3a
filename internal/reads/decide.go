package reads

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Decide answers with a transport.DecideReply, and the Standing if the source has one.
func (s *Server) Decide(ctx context.Context, from Source, req *transport.ComposedDecideRequest) (json.RawMessage, error) {
	switch {
	case req.Sentences == nil || slices.ContainsFunc(req.Sentences, sentence.Expr.IsZero):
		return nil, malformed(`a sentence is missing: send some, such as {"sentences": ["(down Db)"]}`)
	case len(req.Sentences) > maxPage:
		return nil, overLimit("there are %d sentences and the limit is %d: ask in several requests", len(req.Sentences), maxPage)
	}
	sentences, err := bindEach(req.Sentences, req.Params)
	if err != nil {
		return nil, err
	}
	ctx, at, err := see(ctx, from, Want{ReadOptions: req.ReadOptions, Scope: req.Scope, About: sentences})
	if err != nil {
		return nil, err
	}
	reply, err := at.Beliefs.Decide(ctx, sentences)
	if err != nil {
		return nil, err
	}
	if reply.Warnings, err = at.warnings(req.Strict, reply.Warnings); err != nil {
		return nil, err
	}
	reply.Revision = at.Revision
	return transport.Marshal(struct {
		transport.DecideReply
		*transport.Standing
	}{reply, at.Standing})
}

// bindEach gives each sentence the params that it has variables for. One that none has is a slip.
func bindEach(sentences []sentence.Expr, params transport.Params) ([]sentence.Expr, error) {
	if len(params) == 0 {
		return sentences, nil
	}
	bound, unused := make([]sentence.Expr, len(sentences)), params.Terms()
	for i, s := range sentences {
		own := params.Terms()
		maps.DeleteFunc(own, func(name string, _ sentence.Expr) bool { return !mentions(s, strings.TrimPrefix(name, "?")) })
		for name := range own {
			delete(unused, name)
		}
		var err error
		if bound[i], err = engine.Bind(s, own); err != nil {
			return nil, err
		}
	}
	if len(unused) > 0 {
		return nil, malformed("no sentence has a variable for the param %.64q: check its spelling", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return bound, nil
}

func mentions(e sentence.Expr, variable string) bool {
	return e.Equal(sentence.Var(variable)) || slices.ContainsFunc(e.Items(), func(item sentence.Expr) bool { return mentions(item, variable) })
}

// Decide implements Beliefs.
func (l Local) Decide(ctx context.Context, sentences []sentence.Expr) (reply transport.DecideReply, err error) {
	wary := l
	wary.Lenient = false
	reader, err := wary.reader(ctx)
	if err != nil {
		return reply, err
	}
	if reply.Verdicts, err = reader.Decide(sentences...); err != nil {
		return reply, err
	}
	for i, verdict := range reply.Verdicts {
		if verdict == engine.Doubtful {
			if err := l.noteDoubts(reader, sentences[i], &reply.Verdicts[i], &reply.Warnings); err != nil {
				return reply, err
			}
		}
	}
	reply.Warnings = append(reply.Warnings, l.warnings(Suspects(sentences, reply.Verdicts)...)...)
	return reply, nil
}

// doubtsNamed bounds the doubts that a batch of verdicts warns of.
const doubtsNamed = 10

// noteDoubts warns of what makes a verdict doubtful and, for a lenient reader, decides it anyway.
func (l Local) noteDoubts(reader *engine.Reader, asked sentence.Expr, verdict *engine.Decision, warnings *[]engine.Warning) error {
	if len(*warnings) < doubtsNamed {
		doubts, err := reader.Doubtful(asked)
		if err != nil {
			return err
		}
		for _, warning := range engine.DoubtWarnings(doubts) {
			if !slices.Contains(*warnings, warning) {
				*warnings = append(*warnings, warning)
			}
		}
	}
	if !l.Lenient {
		return nil
	}
	anyway, err := reader.Lenient().Decide(asked)
	if err == nil {
		*verdict = anyway[0]
	}
	return err
}

// Suspects lists the sentences that could hide a slip: the compound ones, and one of each shape that does not plainly hold.
func Suspects(sentences []sentence.Expr, verdicts []engine.Decision) (suspect []sentence.Expr) {
	type shape struct {
		predicate string
		length    int
	}
	seen := map[shape]bool{}
	for i, s := range sentences {
		simple := !slices.ContainsFunc(s.Items(), func(item sentence.Expr) bool { return len(item.Items()) > 0 })
		if key := (shape{s.Head(), len(s.Items())}); !simple || verdicts[i] != engine.Yes && !seen[key] {
			seen[key], suspect = true, append(suspect, s)
		}
	}
	return suspect
}
