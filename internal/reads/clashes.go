package reads

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// reportedBytes is about what one clash, merge, violation or verdict holds.
const reportedBytes = 1 << 10

var clashPages = pager[transport.ClashesReply]{
	lists: func(reply *transport.ClashesReply) lists {
		return lists{
			listOf[engine.Clash]{&reply.Conflicts, clashKey}, listOf[engine.Clash]{&reply.Dilemmas, clashKey},
			listOf[engine.Merge]{&reply.Merges, mergeKey}, listOf[engine.Violation]{&reply.Violations, violationKey},
		}
	},
	warnings: func(reply *transport.ClashesReply) *[]engine.Warning { return &reply.Warnings },
	finish: func(reply transport.ClashesReply, cursor string, at Snapshot) any {
		reply.Cursor, reply.Revision = cursor, at.Revision
		return struct {
			transport.ClashesReply
			*transport.Standing
		}{reply, at.Standing}
	},
}

// The same members can be a conflict in one context and a dilemma in another, but not twice in one list.
func clashKey(c engine.Clash) []sentence.Expr { return c.Members }

func mergeKey(m engine.Merge) []sentence.Expr {
	return append([]sentence.Expr{m.Representative}, m.Symbols...)
}

func violationKey(v engine.Violation) []sentence.Expr {
	return append([]sentence.Expr{sentence.String(v.Kind), v.Sentence, v.Rule, sentence.String(v.Message), sentence.String(v.Shard)}, v.Facts...)
}

func sortByKey[T any](items []T, key func(T) []sentence.Expr) {
	slices.SortStableFunc(items, func(a, b T) int { return slices.CompareFunc(key(a), key(b), sentence.Compare) })
}

// Clashes answers with a page of a transport.ClashesReply, and the Standing if the source has one.
func (s *Server) Clashes(ctx context.Context, from Source, req *transport.ComposedClashesRequest) (json.RawMessage, error) {
	asked := question{Verb: transport.VerbClashes, Context: req.Context, AllContexts: req.AllContexts, Scope: req.Scope}
	return clashPages.page(ctx, s, from, turn{asked, req.Paging, req.ReadOptions}, func(ctx context.Context, at Snapshot, q question, page Page) (Part[transport.ClashesReply], error) {
		return at.Beliefs.Clashes(ctx, q.AllContexts, page)
	})
}

// Clashes implements Beliefs.
func (l Local) Clashes(ctx context.Context, allContexts bool, page Page) (part Part[transport.ClashesReply], err error) {
	key := l.wholeKey(transport.VerbClashes, strconv.FormatBool(allContexts))
	kept, found := l.Server.wholes.Get(key)
	if !found {
		if kept.report, err = l.report(ctx, allContexts); err != nil {
			return part, err
		}
		sortByKey(kept.report.Violations, violationKey)
	}
	part.Reply = transport.ClashesReply{Report: kept.report, Warnings: l.warnings()}
	all := clashPages.lists(&part.Reply)
	total := all.len()
	if part.More = all.turnTo(page); part.More && !found {
		l.Server.wholes.PutSized(key, kept, int64(total)*reportedBytes)
	}
	return part, nil
}

func (l Local) report(ctx context.Context, allContexts bool) (engine.Report, error) {
	switch {
	case allContexts && l.AllContexts == nil:
		return engine.Report{}, malformed("all_contexts is for a shard: a composition's contexts are fixed by its leaves")
	case allContexts:
		return l.AllContexts(ctx)
	}
	reader, err := l.reader(ctx)
	if err != nil {
		return engine.Report{}, err
	}
	return reader.Clashes(), nil
}
