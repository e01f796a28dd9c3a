package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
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
		case w.Revert != nil || w.RevertTo != "" || w.IfSource != "":
			return reply, transport.Errorf(transport.CodeMalformed, "a view's preview takes no revert or if_source: ask shard %s for a plan of it, and send its draft", shard)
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
		if err := c.askGate(ctx, *after, req.RefuseIf, &reply); err != nil {
			return reply, err
		}
		reply.BeliefChanges, reply.Doubts, err = difference(ctx, before.snapshot, *after, req.Plan, c.reads.Room()*3/4)
		return reply, cmp.Or(err, transport.Strictly(req.Strict, reply.Warnings))
	})
}

// askGate adds to a preview what its refuse_if, if it has one, makes of the view afterwards.
func (c *Coordinator) askGate(ctx context.Context, after snapshot, gate sentence.Expr, reply *transport.ViewPreviewReply) error {
	if gate.IsZero() {
		return nil
	}
	after.stalled = reply.Stalled
	seen := reading{c: c, snapshot: after, judgement: after.judged(false), key: rand.Text()}
	part, err := seen.Answers(ctx, reads.Query{Body: gate}, reads.Page{Limit: 1})
	switch {
	case transport.HasCode(err, transport.CodeDoubtful):
		reply.Refusal, err = transport.AsError(err), nil
	case err == nil && part.Reply.Total > 0:
		reply.Refusal = transport.Errorf(transport.CodeCondition,
			"refuse_if would have %d answers after this write, such as %.1000s", part.Reply.Total, part.Reply.Answers[0].Sentence)
	}
	reply.Warnings = append(reply.Warnings, part.Reply.Warnings...)
	return err
}

// maxPreviewedDoubts bounds those that open, and those that close.
const maxPreviewedDoubts = 20

// maxPreviewed bounds each list of a preview, which is then cut to fit one message.
const maxPreviewed = 20_000

// difference is the change on the boundary, cut to fit so many bytes.
func difference(ctx context.Context, before, after snapshot, plan bool, room int) (changes transport.BeliefChanges, opened []engine.Violation, err error) {
	old, err := before.judged(true).Outline(ctx)
	if err != nil {
		return changes, nil, err
	}
	now, err := after.judged(true).Outline(ctx)
	if err != nil {
		return changes, nil, err
	}
	delta, err := now.Within(ctx, reads.Limits(ctx)).Difference(old, 0)
	if err != nil {
		return changes, nil, err
	}
	changes.AddedCount, changes.RemovedCount = delta.Added.Len(), delta.Removed.Len()
	added, removed := delta.Added.Slice(0, min(changes.AddedCount, maxPreviewed)), delta.Removed.Slice(0, min(changes.RemovedCount, maxPreviewed))
	var predicates []transport.PredicateChanges
	if plan {
		predicates = reads.Summarize(delta)
	}
	most := max(len(delta.DoubtsClosed), changes.AddedCount, changes.RemovedCount, len(delta.Opened), len(delta.Closed))
	_, _, err = reads.Fit(min(most, maxPreviewed), room, func(n int) transport.BeliefChanges {
		changes.Added, changes.Removed, changes.Truncated = first(added, n), first(removed, n), n < most
		changes.Clashes = transport.ClashChanges{Opened: first(delta.Opened, n), Closed: first(delta.Closed, n)}
		changes.Predicates, changes.DoubtsClosed = first(predicates, n), first(delta.DoubtsClosed, min(n, maxPreviewedDoubts))
		return changes
	})
	return changes, first(delta.DoubtsOpened, maxPreviewedDoubts), err
}

func first[T any](list []T, n int) []T { return orEmpty(list[:min(n, len(list))]) }
