package client

import (
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// termParts is a term, sorted by the authority that each part needs.
type termParts struct {
	views, shards map[string][]sentence.Expr
	// open has the handles, and whatever is no term, for a coordinator to refuse.
	open, pins []sentence.Expr
}

func (p *termParts) add(term sentence.Expr) {
	switch items, head := term.Items(), term.Head(); {
	case len(items) == 0 && transport.CheckName("view", term.Text()) == nil && !transport.IsHandle(term.Text()):
		p.views[term.Text()] = []sentence.Expr{term}
	case head == "join" && len(items) > 1:
		for _, item := range items[1:] {
			p.add(item)
		}
	case head == "pin" && len(items) > 1:
		p.add(items[1])
		p.pins = append(p.pins, items[2:]...)
	case (head == "leaf" || head == "horn") && len(items) > 1 && transport.CheckName("shard", items[1].Text()) == nil:
		p.shards[items[1].Text()] = append(p.shards[items[1].Text()], term)
	default:
		p.open = append(p.open, term)
	}
}

// handleByParts makes a handle for a user who may read only some shards and views.
// It adds each to the handle so far, on that one's own subject.
func (c *Client) handleByParts(ctx context.Context, request transport.HandleCreateRequest) (reply transport.HandleCreateReply, err error) {
	parts := termParts{views: map[string][]sentence.Expr{}, shards: map[string][]sentence.Expr{}}
	parts.add(request.Term)
	if request.Boundary == nil && len(parts.views)+len(parts.open) == 0 && len(parts.shards) > 1 {
		return reply, transport.Errorf(transport.CodeMalformed, "the request has no boundary: list the predicates that the leaves share")
	}
	type step struct {
		subject string
		terms   []sentence.Expr
	}
	var steps []step
	for _, view := range slices.Sorted(maps.Keys(parts.views)) {
		steps = append(steps, step{c.subjects.View(view, transport.VerbHandle), parts.views[view]})
	}
	for _, shard := range slices.Sorted(maps.Keys(parts.shards)) {
		steps = append(steps, step{c.subjects.Shard(shard, transport.VerbHandle), parts.shards[shard]})
	}
	if len(steps) == 0 {
		steps = []step{{subject: c.subjects.Handle(transport.VerbDerive)}}
	}
	for i, step := range steps {
		if request.Term = Join(slices.Concat(parts.open, step.terms)...); i == len(steps)-1 {
			request.Term = Pin(request.Term, parts.pins...)
		}
		earlier := reply.Handle
		reply, err = call[transport.HandleCreateReply](ctx, service{client: c}, step.subject, request)
		if earlier != "" {
			_ = c.Handle(earlier).Release(ctx) // It expires in any case.
		}
		if err != nil {
			return reply, err
		}
		parts.open = []sentence.Expr{sentence.Symbol(reply.Handle)}
	}
	return reply, nil
}
