package coordinator

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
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
	if ctx, err = reads.Allow(ctx, req.Budget); err != nil {
		return reply, err
	}
	return read(ctx, c, v, func(r *request) (reply transport.ViewPreviewReply, err error) {
		before, err := r.open(ctx, reads.Want{})
		if err != nil {
			return reply, err
		}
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
		reply.BeliefChanges, err = difference(ctx, before.snapshot, *after, c.reads.Room()*3/4)
		return reply, cmp.Or(err, transport.Strictly(req.Strict, reply.Warnings))
	})
}

// maxPreviewed bounds each list of a preview, which is then cut to fit one message.
const maxPreviewed = 20_000

// difference is the change on the boundary, cut to fit so many bytes.
func difference(ctx context.Context, before, after snapshot, room int) (changes transport.BeliefChanges, err error) {
	old, err := before.judged(true).Outline(ctx)
	if err != nil {
		return changes, err
	}
	now, err := after.judged(true).Outline(ctx)
	if err != nil {
		return changes, err
	}
	delta, err := now.Within(ctx, reads.Limits(ctx)).Difference(old, 0)
	if err != nil {
		return changes, err
	}
	changes.AddedCount, changes.RemovedCount = delta.Added.Len(), delta.Removed.Len()
	added, removed := delta.Added.Slice(0, min(changes.AddedCount, maxPreviewed)), delta.Removed.Slice(0, min(changes.RemovedCount, maxPreviewed))
	most := max(changes.AddedCount, changes.RemovedCount, len(delta.Opened), len(delta.Closed))
	_, _, err = reads.Fit(min(most, maxPreviewed), room, func(n int) transport.BeliefChanges {
		changes.Added, changes.Removed, changes.Truncated = first(added, n), first(removed, n), n < most
		changes.Clashes = transport.ClashChanges{Opened: first(delta.Opened, n), Closed: first(delta.Closed, n)}
		return changes
	})
	return changes, err
}

func first[T any](list []T, n int) []T { return orEmpty(list[:min(n, len(list))]) }
