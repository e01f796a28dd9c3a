package timeline

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// maxClashes is how many are listed as opened, and as closed.
const maxClashes = 100

// Diff answers with a page of the difference between two moments.
func (s *Server) Diff(ctx context.Context, open Open, req *transport.DiffRequest) (*transport.DiffReply, error) {
	most, err := reads.PageSize(req.Limit)
	if err != nil {
		return nil, err
	}
	query, err := bind(req.Query, req.Params)
	if err != nil {
		return nil, err
	}
	var line Line
	asked := question{Kind: transport.VerbDiff, Query: query, Context: req.Context, Scope: req.Scope, Typed: req.Typed}
	switch {
	case req.Cursor != "":
		ctx, line, asked, err = resume(ctx, open, req.Cursor, asked, req.ReadOptions)
	case req.From == "":
		err = transport.Errorf(transport.CodeMalformed, `a diff needs the moment to start from: send one, such as {"from": "2h"}`)
	default:
		ctx, line, asked, err = begin(ctx, open, req.From, req.To, asked, req.ReadOptions)
	}
	if err != nil {
		return nil, err
	}
	key := keyOf(line, asked.Kind, asked.Query, asked.From, asked.To)
	d, err := s.keptDelta(key, func() (*delta, error) { return s.compare(ctx, line, asked.Query, asked.From, asked.To) })
	if err != nil {
		return nil, err
	}
	reply := &transport.DiffReply{
		From: asked.From, To: asked.To, AddedCount: d.added.len, RemovedCount: d.removed.len, Warnings: line.Warnings(ctx, asked.Query),
		Clashes: transport.ClashChanges{Opened: []engine.Clash{}, Closed: []engine.Clash{}},
	}
	if asked.Offset == 0 {
		reply.Clashes = transport.ClashChanges{Opened: first(d.clashes.Opened, maxClashes), Closed: first(d.clashes.Closed, maxClashes)}
	}
	if err := transport.Strictly(req.Strict, reply.Warnings); err != nil {
		return nil, err
	}
	space := NewSpace(s.room())
	space.Spend(size(reply) + size(asked)*2)
	var next int
	reply.AnswerChanges, next = d.part(asked.Offset, most, asked.Typed, space)
	if reply.Cursor = asked.next(next, d.len()); reply.Cursor != "" {
		s.kept.PutSized(key, kept{delta: d}, d.bytes)
	}
	return reply, nil
}

// first returns up to n items, as a list that travels as [] and never as null.
func first[T any](items []T, n int) []T {
	if len(items) == 0 {
		return []T{}
	}
	return items[:min(n, len(items))]
}
