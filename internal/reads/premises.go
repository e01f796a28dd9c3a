package reads

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

var premisePages = pager[transport.PremisesReply]{
	lists: func(reply *transport.PremisesReply) lists {
		return lists{listOf[transport.StatedPremise]{&reply.Premises, func(p transport.StatedPremise) []sentence.Expr {
			return []sentence.Expr{sentence.String(p.Context), p.Sentence, sentence.String(p.Source)}
		}}}
	},
	finish: func(reply transport.PremisesReply, cursor string, at Snapshot) any {
		reply.Cursor, reply.Revision = cursor, at.Revision
		return reply
	},
}

// Premises answers with a page of a transport.PremisesReply.
func (s Shard) Premises(ctx context.Context, _ string, req *transport.PremisesRequest) (json.RawMessage, error) {
	if !slices.Contains([]string{"", "fact", "rule", "except"}, req.Kind) {
		return nil, malformed(`the kind %.64q is unknown: use "fact", "rule" or "except"`, req.Kind)
	}
	asked := question{Verb: transport.VerbPremises, Context: req.Context, Source: req.Source, Predicate: req.Predicate, Kind: req.Kind}
	return premisePages.page(ctx, s.Server, s, turn{asked, req.Paging, req.ReadOptions}, func(ctx context.Context, at Snapshot, q question, page Page) (Part[transport.PremisesReply], error) {
		v, _ := at.Beliefs.(stated)
		return v.premises(ctx, engine.Filter{Source: q.Source, Context: q.Context, Predicate: q.Predicate, Kind: q.Kind}, page)
	})
}

func (v Version) premises(ctx context.Context, filter engine.Filter, page Page) (part Part[transport.PremisesReply], err error) {
	var after *engine.Premise
	if page.After != nil {
		after = &engine.Premise{Context: page.After.Terms[0].Text(), Sentence: page.After.Terms[1], Source: page.After.Terms[2].Text()}
	}
	found, err := v.within(ctx).PremisesAfter(filter, after, page.Limit)
	if err != nil {
		return part, err
	}
	part.More, part.Reply.Total = found.More, found.Total
	part.Reply.Premises = make([]transport.StatedPremise, len(found.Premises))
	for i, p := range found.Premises {
		part.Reply.Premises[i].Premise = p
	}
	if v.Describe != nil {
		err = v.Describe(part.Reply.Premises)
	}
	return part, err
}
