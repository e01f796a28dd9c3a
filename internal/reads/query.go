package reads

import (
	"context"
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Query is a rule body, and what is wanted of its answers.
type Query struct {
	Body sentence.Expr `json:"q,omitzero"`
	// Count asks only how many there are.
	Count bool `json:"n,omitempty"`
	transport.Shape
}

var answerPages = pager[transport.QueryReply]{
	lists: func(reply *transport.QueryReply) lists {
		return lists{listOf[engine.Answer]{&reply.Answers, func(a engine.Answer) []sentence.Expr { return valuesOf(a, reply.Variables) }}}
	},
	warnings: func(reply *transport.QueryReply) *[]engine.Warning { return &reply.Warnings },
	finish: func(reply transport.QueryReply, cursor string, at Snapshot) any {
		reply.Cursor, reply.Revision = cursor, at.Revision
		return struct {
			transport.QueryReply
			*transport.Standing
		}{reply, at.Standing}
	},
}

func valuesOf(a engine.Answer, variables []string) []sentence.Expr {
	values := make([]sentence.Expr, len(variables))
	for i, name := range variables {
		values[i] = a.Bindings[name]
	}
	return values
}

// Query answers with a page of a transport.QueryReply, and the Standing if the source has one.
func (s *Server) Query(ctx context.Context, from Source, req *transport.ComposedQueryRequest) (json.RawMessage, error) {
	if req.Query.IsZero() && (req.Cursor == "" || req.Count) {
		return nil, malformed(`the query is missing: send one, such as {"query": "(down ?x)"}`)
	}
	t := turn{question{Verb: transport.VerbQuery, Context: req.Context, Query: Query{req.Query, req.Count, req.Shape}, Scope: req.Scope}, req.Paging, req.ReadOptions}
	if req.Count {
		t.Cursor = ""
	}
	return answerPages.page(ctx, s, from, t, func(ctx context.Context, at Snapshot, q question, page Page) (Part[transport.QueryReply], error) {
		part, err := at.Beliefs.Answers(ctx, q.Query, page)
		for i := 0; q.Typed && i < len(part.Reply.Answers); i++ {
			part.Reply.Answers[i].Values = sentence.Values(part.Reply.Answers[i].Bindings)
		}
		return part, err
	})
}

// Answers implements Beliefs.
func (l Local) Answers(ctx context.Context, query Query, page Page) (part Part[transport.QueryReply], err error) {
	bound, err := engine.Bind(query.Body, query.Params.Terms())
	if err != nil {
		return part, err
	}
	part.Reply.Warnings = l.warnings(bound)
	if query.Count && !l.Lenient { // only the answers themselves have their doubts
		reader, err := l.reader(ctx)
		if err == nil {
			part.Reply.Total, err = l.Server.solver(ctx).Count(ctx, reader.With(query.Options()), query.Body)
		}
		return part, err
	}
	var key wholeKey // The zero key has nothing, and serves a query that can have only one page.
	if !bound.IsGround() {
		asked, err := transport.Marshal(query)
		if err != nil {
			return part, err
		}
		key = l.wholeKey(transport.VerbQuery, string(asked))
	}
	kept, found := l.Server.wholes.Get(key)
	answers := kept.answers
	if !found {
		if answers, err = l.find(ctx, query); err != nil {
			return part, err
		}
	}
	part.Reply.Warnings = append(engine.DoubtWarnings(answers.Doubts()), part.Reply.Warnings...)
	if part.Reply.Total = answers.Len(); query.Count {
		return part, nil
	}
	part.Reply.Variables = answers.Variables()
	next := 0
	if page.After != nil {
		next = answers.After(page.After.Terms)
	}
	for room := l.Server.Room(); next < answers.Len() && len(part.Reply.Answers) < page.Limit && room > 0; next++ {
		answer := answers.At(next)
		part.Reply.Answers = append(part.Reply.Answers, answer)
		room -= leastAnswerBytes + textBytes(answer.Sentence)
	}
	if part.More = next < answers.Len(); part.More && !found {
		l.Server.wholes.PutSized(key, whole{answers: answers}, answers.Bytes())
	}
	return part, nil
}

// leastAnswerBytes is what the names of an answer's fields take in a reply.
const leastAnswerBytes = 64

func (l Local) find(ctx context.Context, query Query) (*engine.Answers, error) {
	reader, err := l.reader(ctx)
	if err != nil {
		return nil, err
	}
	answers, err := l.Server.solver(ctx).Query(ctx, reader.With(query.Options()), query.Body)
	if err != nil {
		return nil, err
	}
	trace.SpanFromContext(ctx).SetAttributes(attribute.Int("tenet.answers", answers.Len()), attribute.Int("tenet.steps", answers.Work().Steps))
	return answers, nil
}
