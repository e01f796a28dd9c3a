package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

func (c *Coordinator) preview(ctx context.Context, v *view, req *transport.ViewPreviewRequest) (reply transport.ViewPreviewReply, err error) {
	shards, known := slices.Sorted(maps.Keys(req.Writes)), v.record.shardNames()
	for _, shard := range shards {
		switch w := req.Writes[shard]; {
		case !slices.Contains(known, shard):
			return reply, transport.Errorf(transport.CodeNotFound, "view %s has no shard named %.80q", v.name, shard)
		case w.IfRevision != nil || !w.RefuseIf.IsZero() || w.MaxRemoved != nil || w.UploadPart != transport.UploadPart{}:
			return reply, transport.Errorf(transport.CodeMalformed, "a view's preview takes no if_revision, refuse_if, max_removed or upload: preview those on shard %s", shard)
		}
	}
	return read(ctx, c, v, transport.Scope{}, transport.ReadOptions{}, func(before *reading) (reply transport.ViewPreviewReply, err error) {
		var warned sync.Map
		after, err := c.move(ctx, &before.snapshot, shards, func(ctx context.Context, leaves []*leafhost.Remote) (leafhost.Moved, error) {
			moved, err := leafhost.Suppose(ctx, leaves, req.Writes[leaves[0].Shard])
			warned.Store(leaves[0].Shard, moved.Warnings)
			return moved, err
		})
		if err != nil {
			return reply, err
		}
		reply.Standing, reply.Warnings = after.standing(), []engine.Warning{}
		reply.Stalled = before.stalled
		for _, shard := range shards {
			stored, _ := warned.Load(shard)
			warnings, _ := stored.([]engine.Warning)
			reply.Warnings = append(reply.Warnings, warnings...)
		}
		reply.BeliefChanges, err = c.difference(before.snapshot, *after)
		return reply, err
	})
}

// difference is the change on the boundary, cut to fit one message.
func (c *Coordinator) difference(before, after snapshot) (changes transport.BeliefChanges, err error) {
	old, err := before.state.Reader()
	if err != nil {
		return changes, err
	}
	now, err := after.state.Reader()
	if err != nil {
		return changes, err
	}
	delta, err := now.Changes(old, 0)
	window := c.pages.Window(0, 0)
	changes.Clashes = transport.ClashChanges{Opened: leafhost.Take(window, delta.Opened), Closed: leafhost.Take(window, delta.Closed)}
	changes.Added, changes.Removed = leafhost.Take(window, delta.Added), leafhost.Take(window, delta.Removed)
	changes.AddedCount, changes.RemovedCount, changes.Truncated = len(delta.Added), len(delta.Removed), window.Full
	return changes, err
}
