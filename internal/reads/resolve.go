package reads

import (
	"context"
	"encoding/json"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

var resolutionPages = pager[transport.ResolveReply]{
	lists: func(reply *transport.ResolveReply) lists {
		return lists{listOf[engine.Breach]{&reply.Unmet, breachKey}, listOf[engine.Verdict]{&reply.Facts, verdictKey}}
	},
	warnings: func(reply *transport.ResolveReply) *[]engine.Warning { return &reply.Warnings },
	finish: func(reply transport.ResolveReply, cursor string, at Snapshot) any {
		reply.Cursor, reply.Revision = cursor, at.Revision
		return struct {
			transport.ResolveReply
			*transport.Standing
		}{reply, at.Standing}
	},
}

func breachKey(b engine.Breach) []sentence.Expr {
	return append([]sentence.Expr{sentence.String(b.Kind), b.Constraint}, b.Sentences...)
}

func verdictKey(v engine.Verdict) []sentence.Expr { return []sentence.Expr{v.Sentence} }

// Resolve answers with a page of a transport.ResolveReply, and the Standing if the source has one.
func (s *Server) Resolve(ctx context.Context, from Source, req *transport.ComposedResolveRequest) (json.RawMessage, error) {
	asked := question{Verb: transport.VerbResolve, Context: req.Context, Scope: req.Scope}
	return resolutionPages.page(ctx, s, from, turn{asked, req.Paging, req.ReadOptions}, func(ctx context.Context, at Snapshot, _ question, page Page) (Part[transport.ResolveReply], error) {
		return at.Beliefs.Resolve(ctx, page)
	})
}

// Resolve implements Beliefs.
func (l Local) Resolve(ctx context.Context, page Page) (Part[transport.ResolveReply], error) {
	return l.ResolveWith(ctx, page, func(*engine.Resolution) {})
}

// ResolveWith is Resolve, with a change to the whole resolution before it is cut into pages.
// One that stopped early is kept only for its later pages.
func (l Local) ResolveWith(ctx context.Context, page Page, edit func(*engine.Resolution)) (part Part[transport.ResolveReply], err error) {
	key := l.wholeKey(transport.VerbResolve, "")
	kept, found := l.Server.wholes.Get(key)
	if !found || page.After == nil && kept.resolution.Stopped != "" {
		reader, err := l.reader(ctx)
		if err != nil {
			return part, err
		}
		if kept.resolution, err = l.Server.solver(ctx).Resolve(ctx, reader); err != nil {
			return part, err
		}
		edit(&kept.resolution)
		sortByKey(kept.resolution.Unmet, breachKey)
		l.Server.wholes.PutSized(key, kept, int64(1+len(kept.resolution.Unmet)+len(kept.resolution.Facts))*reportedBytes)
	}
	part.Reply = transport.ResolveReply{Resolution: kept.resolution, Warnings: append(engine.DoubtWarnings(kept.resolution.Doubts), l.warnings()...)}
	part.More = resolutionPages.lists(&part.Reply).turnTo(page)
	return part, nil
}
