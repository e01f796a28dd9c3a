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
			return []sentence.Expr{sentence.String(p.Context), p.Sentence, sentence.String(p.Source), sentence.String(p.Shard)}
		}}}
	},
	finish: func(reply transport.PremisesReply, cursor string, at Snapshot) any {
		reply.Cursor, reply.Revision = cursor, at.Revision
		return struct {
			transport.PremisesReply
			*transport.Standing
		}{reply, at.Standing}
	},
}

// Premises answers with a page of a transport.PremisesReply.
func (s Shard) Premises(ctx context.Context, _ string, req *transport.PremisesRequest) (json.RawMessage, error) {
	return s.Server.Premises(ctx, s, req)
}

// Lister is Beliefs whose premises can be listed.
type Lister interface {
	// Premises may be given a page with a Limit of 0, and then only says how many there are and whether more follow.
	Premises(ctx context.Context, filter engine.Filter, page Page) (Part[transport.PremisesReply], error)
}

// PremiseShard is the shard of the premise that a key names, in a view's listing.
func PremiseShard(key *Key) string { return key.Terms[3].Text() }

// JoinPremises puts one part of a page after another.
func JoinPremises(first, second Part[transport.PremisesReply]) Part[transport.PremisesReply] {
	first.Reply.Premises, first.Reply.Total = append(first.Reply.Premises, second.Reply.Premises...), first.Reply.Total+second.Reply.Total
	first.More = first.More || second.More
	return first
}

// Premises answers with a page of a transport.PremisesReply, from a source whose Beliefs are a Lister.
func (s *Server) Premises(ctx context.Context, from Source, req *transport.PremisesRequest) (json.RawMessage, error) {
	if !slices.Contains([]string{"", "fact", "rule", "except"}, req.Kind) {
		return nil, malformed(`the kind %.64q is unknown: use "fact", "rule" or "except"`, req.Kind)
	}
	asked := question{Verb: transport.VerbPremises, Context: req.Context, Source: req.Source, Predicate: req.Predicate, Kind: req.Kind}
	return premisePages.page(ctx, s, from, turn{asked, req.Paging, req.ReadOptions}, func(ctx context.Context, at Snapshot, q question, page Page) (Part[transport.PremisesReply], error) {
		lister, can := at.Beliefs.(Lister)
		if !can {
			return Part[transport.PremisesReply]{}, malformed("premises are listed by each shard: ask there")
		}
		return lister.Premises(ctx, engine.Filter{Source: q.Source, Context: q.Context, Predicate: q.Predicate, Kind: q.Kind}, page)
	})
}

// Premises implements Lister.
func (v Version) Premises(ctx context.Context, filter engine.Filter, page Page) (part Part[transport.PremisesReply], err error) {
	var after *engine.Premise
	if page.After != nil {
		after = &engine.Premise{Context: page.After.Terms[0].Text(), Sentence: page.After.Terms[1], Source: page.After.Terms[2].Text()}
	}
	hidden := v.roleRecords(filter)
	found, err := v.within(ctx).PremisesAfter(filter, after, page.Limit+hidden)
	if err != nil {
		return part, err
	}
	listed := slices.DeleteFunc(found.Premises, func(p engine.Premise) bool { return hidden > 0 && isRoleRecord(p) })
	part.More, part.Reply.Total = found.More || len(listed) > page.Limit, found.Total-hidden
	part.Reply.Premises = make([]transport.StatedPremise, min(len(listed), page.Limit))
	for i := range part.Reply.Premises {
		part.Reply.Premises[i].Premise = listed[i]
	}
	if v.Describe != nil {
		err = v.Describe(part.Reply.Premises)
	}
	return part, err
}

// A shard keeps its role in a partitioned view as premises of this source and context.
const (
	RoleSource  = "tenet:view"
	RoleContext = "CxTenetView"
)

func isRoleRecord(p engine.Premise) bool { return p.Source == RoleSource && p.Context == RoleContext }

// roleRecords counts those that a filter selects. Nobody stated them, so they are listed only if it names their source.
func (v Version) roleRecords(filter engine.Filter) (n int) {
	if filter.Source != "" {
		return 0
	}
	filter.Source = RoleSource
	for p := range v.Value.Premises(filter) {
		if isRoleRecord(p) {
			n++
		}
	}
	return n
}
