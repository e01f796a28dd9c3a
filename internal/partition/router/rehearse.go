package router

import (
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// rehearse has every shard try its share before any takes it, so that a write which one would refuse changes nothing.
// If the write may remove only so many premises, each share is given its part of that.
func (v View) rehearse(ctx context.Context, shape *partition.Shape, all shares, done *transport.SlotSet, maxRemoved *int) error {
	like := partition.At{Of: v.Of, Budget: reads.Asked(ctx), Done: done}
	try := func(ctx context.Context, shard string) (partition.Rehearsed, error) {
		req := partition.RehearseRequest{At: like, Layout: shape.LayoutFor(shard)}
		req.Suppose = shares{}
		maps.Copy(req.Suppose, like.Suppose)
		if all[shard] != nil {
			req.Suppose[shard] = unconditional(all[shard])
		}
		rehearsed, err := call(ctx, v, partition.Rehearse, shard, req)
		switch {
		case transport.HasCode(err, transport.CodeUnavailable) && shard != v.common && maxRemoved == nil:
			return rehearsed, nil // A member that is down holds up only its own keys.
		case all[shard] != nil:
			return rehearsed, placed(err, all[shard])
		case transport.HasCode(err, transport.CodeMalformed):
			return rehearsed, err
		}
		return rehearsed, nil // The write does not need a member that has no share of it.
	}
	removed, members := map[string]int{}, slices.Sorted(maps.Keys(all))
	if share := all[v.common]; share != nil {
		common, err := try(ctx, v.common)
		if err != nil {
			return err
		}
		removed[v.common], members = common.Removed, slices.DeleteFunc(members, func(shard string) bool { return shard == v.common })
		if like.Common = common.Revision; common.Changes {
			like.Suppose, members = shares{v.common: unconditional(share)}, shape.Slots.Members()
		}
	}
	replies, err := partition.Each(ctx, members, try)
	if err != nil || maxRemoved == nil {
		return err
	}
	for i, member := range members {
		removed[member] = replies[i].Removed
	}
	return ration(all, removed, *maxRemoved)
}

// unconditional leaves out what only the write itself can be held to.
func unconditional(share *transport.WriteRequest) *transport.WriteRequest {
	w := *share
	w.RefuseIf, w.IfRevision, w.MaxRemoved = sentence.Expr{}, nil, nil
	return &w
}

// ration lets each share remove what it did in rehearsal, and an equal part of the rest, so that no write in between can take the whole past most.
func ration(all shares, removed map[string]int, most int) error {
	total := 0
	for _, n := range removed {
		total += n
	}
	switch {
	case most < 0:
		return malformed("max_removed cannot be negative")
	case total > most:
		return transport.Errorf(transport.CodeCondition,
			"the write would remove %d premises, and max_removed is %d: check that the upload is whole or the pattern is right, or raise it", total, most)
	}
	for shard, share := range all {
		if share.MaxRemoved = nil; share.Replace || !share.Where.IsZero() {
			share.MaxRemoved = new(removed[shard] + (most-total)/len(all))
		}
	}
	return nil
}
