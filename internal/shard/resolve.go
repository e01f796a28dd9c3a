package shard

import (
	"context"
	"encoding/json"

	"github.com/tenet-kb/tenet/transport"
)

func (r reader) resolve(ctx context.Context, _ string, req *transport.ResolveRequest) (json.RawMessage, error) {
	asked := question{Verb: transport.VerbResolve, Context: req.Context}
	return r.page(ctx, asked, req.Paging, req.ReadOptions, func(v *version, q question) (listing, error) {
		beliefs, err := v.value.Reader(q.Context)
		if err != nil {
			return listing{}, err
		}
		whole, err := r.config.Solving.Resolve(ctx, beliefs)
		if err != nil {
			return listing{}, err
		}
		slips := warnings(v, q.Context)
		return listing{len(whole.Unmet) + len(whole.Facts), func(from, to int, cursor string) (any, error) {
			reply, span := transport.ResolveReply{Resolution: whole, Cursor: cursor, Revision: v.revision, Warnings: slips}, &window{from, to}
			reply.Unmet, reply.Facts = through(span, whole.Unmet), through(span, whole.Facts)
			return reply, nil
		}}, nil
	})
}
