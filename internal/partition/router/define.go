package router

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// A reply to update waits this long for the move to end. After that, status shows its progress.
const moveWait = 1500 * time.Millisecond

// Members checks the shards of a partitioned view, and returns their names in order.
func Members(common string, leaves []transport.ViewLeaf) (members []string, err error) {
	if err := transport.CheckName("common shard", common); err != nil {
		return nil, err
	}
	for _, l := range leaves {
		switch err := transport.CheckName("shard", l.Shard); {
		case err != nil:
			return nil, err
		case l.Context != "" && l.Context != engine.Universe:
			return nil, malformed("a member is a whole shard: leave out the context of %s, and name one when you read", l.Shard)
		case l.Shard == common:
			return nil, malformed("%s is the common shard, so it cannot be a member too: leave it out of the shards", common)
		}
		members = append(members, l.Shard)
	}
	slices.Sort(members)
	switch members = slices.Compact(members); {
	case len(members) == 0:
		return nil, malformed("the view has no members: list the shards that hold its keyed facts")
	case len(members) > partition.MaxMembers:
		return nil, transport.Errorf(transport.CodeLimit, "the view has %d members and the limit is %d: use fewer, with more memory each", len(members), partition.MaxMembers)
	}
	return members, nil
}

// Create defines the view on its shards. It changes nothing if they have just this definition.
func (v View) Create(ctx context.Context, keys placement.Keys, members []string) (transport.ViewCreateReply, error) {
	if len(keys) == 0 {
		return transport.ViewCreateReply{}, malformed(`a view with a common shard needs keys: give each keyed predicate its position, such as {"installed": 1}`)
	}
	if err := keys.Check(); err != nil {
		return transport.ViewCreateReply{}, err
	}
	status, err := call(ctx, v, partition.Define, v.common, partition.DefineRequest{Of: v.Of, Keys: keys, Members: members})
	return v.greeting(status), err
}

// Update sets the view moving to other members, and waits a little for that to end.
func (v View) Update(ctx context.Context, members []string) (transport.ViewCreateReply, error) {
	status, err := call(ctx, v, partition.Define, v.common, partition.DefineRequest{Of: v.Of, Members: members})
	retry := wait.Retry{First: 5 * time.Millisecond, Longest: 100 * time.Millisecond}
	for began := time.Now(); err == nil && status.Move != nil && time.Since(began) < moveWait && retry.Pause(ctx); {
		status, err = call(ctx, v, partition.Status, v.common, v.Of)
	}
	return v.greeting(status), err
}

func (v View) greeting(status partition.StatusReply) transport.ViewCreateReply {
	if status.Shape == nil {
		return transport.ViewCreateReply{}
	}
	v.router.shapes.Put(v.View, status.Shape)
	reply := transport.ViewCreateReply{Warnings: []engine.Warning{}, Move: status.Move}
	reply.Standing = transport.Standing{Revisions: map[string]uint64{v.common: status.Revision}, Satisfiable: true, Partitioned: true}
	for _, m := range status.Members {
		reply.Revisions[m.Shard], reply.Satisfiable = m.Revision, reply.Satisfiable && !m.Conflicted
	}
	return reply
}

// Delete makes ordinary shards of the view's. Each keeps what was stated on it.
func (v View) Delete(ctx context.Context) error {
	v.Forget()
	_, err := call(ctx, v, partition.End, v.common, v.Of)
	return err
}

// Status is what the common shard has heard of the members. If it cannot be reached, the view is as it was created.
func (v View) Status(ctx context.Context, created transport.ViewCreateRequest) (transport.ViewStatusReply, error) {
	reply := transport.ViewStatusReply{View: v.View, ViewCreateRequest: created}
	status, err := call(ctx, v, partition.Status, v.common, v.Of)
	if errors.Is(err, partition.ErrSilent) || partition.IsMisrouted(err) {
		reply.Standing = transport.Standing{Revisions: map[string]uint64{}, Partitioned: true, Stalled: transport.AsError(err)}
		return reply, nil
	} else if err != nil {
		return reply, err
	}
	members := status.Shape.Slots.Members()
	if status.Move != nil {
		members = status.Move.To
	}
	reply.Shards, reply.Standing, reply.Partitions = nil, v.greeting(status).Standing, &status.PartitionStatus
	for _, member := range members {
		reply.Shards = append(reply.Shards, transport.ViewLeaf{Shard: member})
	}
	return reply, nil
}

// Explain says where each predicate is computed.
func (v View) Explain(ctx context.Context, req *transport.ViewExplainRequest) (transport.ViewExplainReply, error) {
	if !req.LayoutOnly {
		return call(ctx, v, partition.Explain, v.common, v.Of)
	}
	shape, err := v.refresh(ctx)
	if errors.Is(err, partition.ErrSilent) { // Facts can still be written, and a member refuses a layout that is out of date.
		shape, err = v.shape(ctx)
	}
	if err != nil {
		return transport.ViewExplainReply{}, err
	}
	return transport.ViewExplainReply{Predicates: []placement.Placed{}, Layout: shape.Layout()}, nil
}
