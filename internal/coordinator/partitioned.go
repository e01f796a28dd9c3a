package coordinator

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/partition/router"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// A partitioned view runs on no coordinator. Its record names its common shard, which holds the rest of its definition.

// errPartitioned is why such a view cannot be taken over.
var errPartitioned = transport.Errorf(transport.CodeMalformed, "a partitioned view has no boundary or feed: read it, or watch a query of it")

// servePartitioned serves the verbs that no other view has.
func (c *Coordinator) servePartitioned() {
	refuse := func(v *view, remedy string) error {
		return transport.Errorf(transport.CodeMalformed, "view %s is not partitioned: %s", v.name, remedy)
	}
	serveView(c, transport.VerbWrite, func(_ context.Context, v *view, _ *transport.WriteRequest) (transport.ViewWriteReply, error) {
		return transport.ViewWriteReply{}, refuse(v, "write to one of its shards")
	})
	serveView(c, transport.VerbExplain, func(_ context.Context, v *view, _ *transport.ViewExplainRequest) (transport.ViewExplainReply, error) {
		return transport.ViewExplainReply{}, refuse(v, "each shard computes its own predicates, and status lists those that cross")
	})
	serveView(c, transport.VerbPremises, func(_ context.Context, v *view, _ *transport.PremisesRequest) (json.RawMessage, error) {
		return nil, refuse(v, "list the premises of each of its shards")
	})
}

// toOwner forwards the lookups of a verb to the member that owns their keys. It is nil for a verb that has none.
func (c *Coordinator) toOwner(verb, pattern string) rpc.Forward {
	if verb != transport.VerbQuery && verb != transport.VerbDecide {
		return nil
	}
	return func(subject string, body []byte) string {
		return c.router.OwnerOfLookup(nameIn(subject, pattern), verb, body)
	}
}

// asPartitioned answers a request if its view is partitioned. Unless sure, it goes by what this coordinator has seen lately.
func asPartitioned[Req, Reply any](ctx context.Context, c *Coordinator, name, verb string, req *Req, sure bool) (reply Reply, handled bool, err error) {
	v, known := c.router.Known(name)
	if sure {
		record, _, err := c.viewRecord(ctx, name)
		if err != nil || record.Common == "" {
			return reply, err != nil, err
		}
		v, known = c.router.View(name, record.Common), true
	}
	if !known {
		return reply, false, nil
	}
	answer, err := c.answerPartitioned(ctx, v, verb, req)
	if transport.HasCode(err, transport.CodeUnavailable) && !sure {
		// The name may stand for another view by now, or for none.
		record, _, unknown := c.viewRecord(ctx, name)
		if transport.HasCode(unknown, transport.CodeNotFound) || unknown == nil && record.Common != v.Common() {
			v.Forget()
			return reply, false, nil
		}
	}
	reply, _ = answer.(Reply)
	return reply, true, err
}

func (c *Coordinator) answerPartitioned(ctx context.Context, v router.View, verb string, request any) (any, error) {
	switch req := request.(type) {
	case *transport.ViewQueryRequest:
		if req.Watch == nil {
			return v.Query(ctx, &req.ComposedQueryRequest)
		}
		watch, err := req.Changes()
		if err != nil {
			return nil, err
		}
		return c.watchPartitioned(ctx, v, watch, false)
	case *transport.ChangesRequest:
		return c.watchPartitioned(ctx, v, req, true)
	case *transport.ComposedDecideRequest:
		return v.Decide(ctx, req)
	case *transport.ComposedWhyRequest:
		return c.reads.Why(ctx, v.Now(), req)
	case *transport.ComposedClashesRequest:
		return c.reads.Clashes(ctx, v.Now(), req)
	case *transport.ComposedResolveRequest:
		return c.reads.Resolve(ctx, v.Now(), req)
	case *transport.PremisesRequest:
		return c.reads.Premises(ctx, v.Now(), req)
	case *transport.PastQueryRequest:
		return v.PastQuery(ctx, req)
	case *transport.PastDecideRequest:
		return c.reads.Decide(ctx, v.At(req.At), &req.ComposedDecideRequest)
	case *transport.PastWhyRequest:
		return c.reads.Why(ctx, v.At(req.At), &req.ComposedWhyRequest)
	case *transport.PastClashesRequest:
		return c.reads.Clashes(ctx, v.At(req.At), &req.ComposedClashesRequest)
	case *transport.PastPremisesRequest:
		return c.reads.Premises(ctx, v.At(req.At), &req.PremisesRequest)
	case *transport.DiffRequest:
		return c.timeline.Diff(ctx, v.Open(req.Query), req)
	case *transport.HistoryRequest:
		return c.timeline.History(ctx, v.Open(req.Query), req)
	case *transport.WriteRequest:
		return v.Write(reads.WithLimits(ctx, req.Budget, engine.Limits{}), req)
	case *transport.ViewPreviewRequest:
		ctx, err := reads.Allow(ctx, req.Budget)
		if err != nil {
			return nil, err
		}
		return v.Preview(ctx, req)
	case *transport.ViewExplainRequest:
		return v.Explain(ctx, req)
	case *transport.ViewUpdateRequest:
		return c.updatePartitioned(ctx, v, req)
	}
	switch verb {
	case transport.VerbStatus:
		record, _, err := c.recordOf(ctx, v)
		if err != nil {
			return nil, err
		}
		reply, err := v.Status(ctx, record.ViewCreateRequest)
		reply.Coordinator, reply.Running = c.id, c.inHand()
		return reply, err
	case transport.VerbDelete:
		return transport.ViewDeleteReply{Warnings: []engine.Warning{}}, c.deletePartitioned(ctx, v)
	}
	return nil, errPartitioned
}

func (c *Coordinator) watchPartitioned(ctx context.Context, v router.View, req *transport.ChangesRequest, past bool) (json.RawMessage, error) {
	reply, _, err := c.timeline.Watch(ctx, v.Open(req.Query), req, past)
	if err != nil {
		return nil, err
	}
	return transport.Marshal(reply)
}

// createPartitioned defines the view on its shards, and only then gives it its name. Both are safe to repeat.
func (c *Coordinator) createPartitioned(ctx context.Context, name string, req *transport.ViewCreateRequest) (reply transport.ViewCreateReply, err error) {
	switch {
	case transport.IsHandle(name):
		return reply, transport.Errorf(transport.CodeMalformed, "%s would be taken for a handle: choose another name", name)
	case req.Common == "":
		return reply, transport.Errorf(transport.CodeMalformed, "a view with keys needs a common shard, for its rules and its other facts: name one")
	case len(req.Boundary)+len(req.Private) > 0:
		return reply, transport.Errorf(transport.CodeMalformed, "a partitioned view takes no boundary and keeps nothing private, since its reads see every predicate: leave them out")
	}
	members, err := router.Members(req.Common, req.Shards)
	if err != nil {
		return reply, err
	}
	existing, version, err := get[viewRecord](ctx, c.store.views, name)
	if err != nil {
		return reply, err
	}
	if version != 0 && (existing.Common != req.Common || !maps.Equal(existing.Keys, req.Keys)) {
		return reply, transport.Errorf(transport.CodeCondition, "view %s exists with another definition: delete it first", name)
	}
	if reply, err = c.router.View(name, req.Common).Create(ctx, req.Keys, members); err != nil || version != 0 {
		return reply, err
	}
	_, err = put(ctx, c.store.views, name, viewRecord{ViewCreateRequest: transport.ViewCreateRequest{Shards: leavesOf(members), Common: req.Common, Keys: req.Keys}}, 0, 0)
	return reply, err
}

func leavesOf(members []string) (leaves []transport.ViewLeaf) {
	for _, member := range members {
		leaves = append(leaves, transport.ViewLeaf{Shard: member})
	}
	return leaves
}

func (c *Coordinator) updatePartitioned(ctx context.Context, v router.View, req *transport.ViewUpdateRequest) (reply transport.ViewCreateReply, err error) {
	record, version, err := c.recordOf(ctx, v)
	switch {
	case err != nil:
		return reply, err
	case len(req.Boundary)+len(req.Private) > 0 || req.Common != "" && req.Common != record.Common || req.Keys != nil && !maps.Equal(req.Keys, record.Keys):
		return reply, transport.Errorf(transport.CodeMalformed, "only the members of a partitioned view can change: for other keys or another common shard, create a new view and load it")
	}
	members, err := router.Members(record.Common, req.Shards)
	if err != nil {
		return reply, err
	}
	if reply, err = v.Update(ctx, members); err == nil && !slices.Equal(record.Shards, leavesOf(members)) {
		record.Shards = leavesOf(members)
		_, _ = put(ctx, c.store.views, v.View, record, version, 0) // They are shown only while the common shard is down.
	}
	return reply, err
}

// deletePartitioned needs the common shard, which tells the members to leave.
func (c *Coordinator) deletePartitioned(ctx context.Context, v router.View) error {
	_, version, err := c.recordOf(ctx, v)
	if err == nil {
		err = v.Delete(ctx)
	}
	if err != nil {
		return err
	}
	return c.store.views.remove(ctx, v.View, version)
}

// recordOf refuses one that has been replaced since this coordinator last saw it.
func (c *Coordinator) recordOf(ctx context.Context, v router.View) (record viewRecord, version uint64, err error) {
	if record, version, err = c.viewRecord(ctx, v.View); err == nil && record.Common != v.Common() {
		err = transport.Errorf(transport.CodeUnavailable, "view %s has just been replaced: try again", v.View)
	}
	return record, version, err
}
