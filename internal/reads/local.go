package reads

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Local is the Beliefs of a reader in this process.
type Local struct {
	Server *Server
	// Key is the same for readers that believe the same, and so can share what is cached.
	Key    string
	Reader func(context.Context) (*engine.Reader, error)
	// Lenient answers where a doubt would refuse the read.
	Lenient bool
	// Warnings, if it is set, names the likely slips in the sentences of a read.
	Warnings func(...sentence.Expr) []engine.Warning
	// AllContexts, if it is set, reports the clashes of every context.
	AllContexts func(context.Context) (engine.Report, error)
}

// wholeKey names a whole answer.
type wholeKey struct {
	reader, verb, question string
	lenient                bool
}

func (l Local) wholeKey(verb, question string) wholeKey {
	return wholeKey{l.Key, verb, question, l.Lenient}
}

// whole is an answer of one of the three kinds, kept so that its later pages need not find it again.
type whole struct {
	answers    *engine.Answers
	report     engine.Report
	resolution engine.Resolution
}

func (l Local) reader(ctx context.Context) (*engine.Reader, error) {
	reader, err := l.Reader(ctx)
	if err != nil {
		return nil, err
	}
	if l.Lenient {
		reader = reader.Lenient()
	}
	return reader.Within(ctx, Limits(ctx)), nil
}

func (l Local) warnings(sentences ...sentence.Expr) []engine.Warning {
	if l.Warnings == nil {
		return []engine.Warning{}
	}
	return first(l.Warnings(sentences...), maxWarnings)
}

// Why implements Beliefs.
func (l Local) Why(ctx context.Context, asked sentence.Expr, supports int) (reply transport.ComposedWhyReply, err error) {
	if asked.IsZero() {
		return reply, malformed(`the sentence is missing: send one, such as {"sentence": "(down Db)"}`)
	}
	reader, err := l.reader(ctx)
	if err != nil {
		return reply, err
	}
	reply.Explanation, err = reader.Why(asked, supports)
	reply.Warnings = l.warnings(asked)
	return reply, err
}
