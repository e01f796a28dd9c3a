package reads

import (
	"cmp"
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
		return v.premises(engine.Filter{Source: q.Source, Context: q.Context, Predicate: q.Predicate, Kind: q.Kind}, page)
	})
}

func comparePremises(a, b engine.Premise) int {
	return cmp.Or(cmp.Compare(a.Context, b.Context), sentence.Compare(a.Sentence, b.Sentence), cmp.Compare(a.Source, b.Source))
}

// premises holds no more than two pages at a time, however many are stated.
func (v Version) premises(filter engine.Filter, page Page) (part Part[transport.PremisesReply], err error) {
	var after *engine.Premise
	if page.After != nil {
		after = &engine.Premise{Context: page.After.Terms[0].Text(), Sentence: page.After.Terms[1], Source: page.After.Terms[2].Text()}
	}
	var least []engine.Premise
	trim := func() {
		slices.SortFunc(least, comparePremises)
		part.More = part.More || len(least) > page.Limit
		least = least[:min(len(least), page.Limit)]
	}
	for p := range v.Value.Premises(filter) {
		part.Reply.Total++
		if after != nil && comparePremises(p, *after) <= 0 || part.More && comparePremises(p, least[page.Limit-1]) > 0 {
			continue
		}
		if least = append(least, p); len(least) > 2*page.Limit {
			trim()
		}
	}
	trim()
	part.Reply.Premises = make([]transport.StatedPremise, len(least))
	for i, p := range least {
		part.Reply.Premises[i].Premise = p
	}
	if v.Describe != nil {
		err = v.Describe(part.Reply.Premises)
	}
	return part, err
}
