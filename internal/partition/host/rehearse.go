package host

import (
	"context"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/writer"
)

// vetUntried asks for a rehearsal where one is needed. The router may not know the latest rules, nor see all of an upload.
func (h *Host) vetUntried(ctx context.Context, view string, w *writer.Write) error {
	now, err := h.newest()
	if err != nil || h.serves(now.role, view) != nil { // The guard has more to say of that.
		return err
	}
	shape := now.role.shape
	if now.role.isCommon() {
		p, err := h.plans.at(ctx, now)
		if err != nil {
			return err
		}
		shape = p.shape
		for s := range w.Spelled {
			// A rule can make the predicate of a mark local.
			if placement.Constrains(s) || placement.Shapes(s) && len(markedContexts(now.value)) > 0 {
				return partition.Unrehearsed()
			}
		}
	}
	if shape.Constrained() {
		return partition.Unrehearsed()
	}
	return nil
}

// rehearse tries a share on the newest revision.
func (h *Host) rehearse(ctx context.Context, req *partition.RehearseRequest) (reply partition.Rehearsed, err error) {
	// Facts can be written while the member cannot follow the common shard.
	now, _, err := h.present(ctx, req.View, false)
	if err != nil {
		if now, _, err = h.present(ctx, req.View, true); err != nil {
			return reply, err
		}
	}
	r, at := now.role, req.At
	if req.Layout != r.shape.LayoutFor(r.Shard) {
		return reply, partition.Misrouted("the slots of view %s have moved", r.View)
	}
	if reply.Revision = now.revision; at.Suppose[r.Shard] != nil {
		seen, err := h.answered(&partition.SeenRequest{Write: *at.Suppose[r.Shard], Layout: req.Layout})
		switch {
		case err != nil:
			return reply, err
		case seen.Different:
			return reply, partition.Reused(at.Suppose[r.Shard].ID)
		case seen.Reply != nil: // A repeat gets its first answer, whatever holds now.
			reply.Removed = seen.Reply.Replaced + seen.Reply.Retracted
			return reply, nil
		}
	}
	at.Revision, at.Common = now.revision, max(at.Common, r.Revision)
	if ctx, err = reads.Allow(ctx, at.Budget); err != nil {
		return reply, err
	}
	v, err := h.view(ctx, now, at)
	if err != nil || v.base == nil {
		return reply, err
	}
	if reply.Removed = v.reply.Replaced + v.reply.Retracted; r.isMember() && at.Suppose[r.Common] != nil {
		return reply, v.checkMerges(ctx, r)
	}
	for range v.value.Edits(v.base) {
		reply.Changes = true
		break
	}
	return reply, nil
}
