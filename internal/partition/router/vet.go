package router

import (
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

func checkOptions(req *transport.WriteRequest) error {
	switch {
	case req.Revert != nil || req.RevertTo != "":
		return malformed("a view has no revisions of its own to revert: revert on the shard that took the write")
	case req.Plan || req.Draft != "" || req.IfSource != "":
		return malformed("plan, draft and if_source are about one shard: send them there")
	case req.EmptySource() && req.Source == "" && (len(req.Retract)+len(req.Named) > 0 || !req.Where.IsZero()):
		return malformed("the source is empty: name one, or leave the field out to retract from every source")
	case req.Replace && !req.Asserts() && req.MaxRemoved == nil && req.Upload == "":
		return malformed("this replace has neither assert nor text, so it would remove all that %s states: give max_removed to allow that", req.Source)
	case req.MaxRemoved != nil && !req.More && !req.Replace && req.Where.IsZero():
		return malformed("max_removed guards a replace or a where: give one, or leave it out")
	}
	return nil
}

// vet refuses the conditions that no one shard could judge, and judges what it can of the others beforehand.
func (w *writing) vet(ctx context.Context, shape *partition.Shape, all shares) error {
	req := w.req
	switch {
	case len(all) > 1 && (!req.RefuseIf.IsZero() || req.IfRevision != nil || req.MaxRemoved != nil && !empties(req)):
		return malformed("this write spans the shards %v, each of which takes its share by itself, so it cannot have refuse_if, if_revision or max_removed: leave that out, or write one key at a time", slices.Sorted(maps.Keys(all)))
	case req.Report && all[w.common] != nil:
		return malformed("a write that reaches the common shard cannot have a report: preview it first")
	case w.recalled: // It has met its conditions already.
		return nil
	}
	err := w.vetGate(ctx, shape, all)
	if err == nil && req.Strict && (len(all) > 1 || all[w.common] != nil || len(shape.Places.Globals()) > 0) {
		err = w.vetStrict(ctx)
	}
	if !transport.HasCode(err, transport.CodeCondition) && !transport.HasCode(err, transport.CodeDoubtful) {
		return err
	}
	// A repeat gets its first answer, whatever holds now.
	repeat := false
	for shard, share := range all {
		seen, _ := call(ctx, w.View, partition.Seen, shard, partition.SeenRequest{Of: w.Of, Write: *share, Layout: shape.LayoutFor(shard)})
		if seen.Different {
			return err
		}
		repeat = repeat || seen.Reply != nil
	}
	if repeat {
		return nil
	}
	return err
}

// empties reports whether a write only replaces a source with nothing, which it must give max_removed for.
func empties(req *transport.WriteRequest) bool {
	return req.Replace && len(req.Assert)+len(req.Text)+len(req.Upload) == 0 && req.Where.IsZero()
}

// vetGate asks the members that the write leaves as they are. The one that it changes judges its own keys.
func (w *writing) vetGate(ctx context.Context, shape *partition.Shape, all shares) error {
	gate := w.req.RefuseIf
	if gate.IsZero() {
		return nil
	}
	route, err := shape.Places.Route(gate, nil)
	if err != nil || route.Place == placement.Common {
		return err
	}
	if route.Place == placement.Global || all[w.common] != nil {
		return malformed("no one shard can judge the refuse_if %s after this write: preview the write, or ask about its key alone", gate.Brief())
	}
	asked := askedOf(shape, route)
	others := slices.DeleteFunc(slices.Clone(asked), func(member string) bool { return all[member] != nil })
	if len(others) == 0 {
		return nil
	}
	if len(others) == len(asked) {
		return malformed("the refuse_if %s is about a key of shard %s, which this write does not change: query it first", gate.Brief(), asked[0])
	}
	p, err := w.pin(ctx, moment{}, func(*partition.Shape) []string { return slices.Clone(others) })
	if err != nil {
		return err
	}
	b := &beliefs{pins: p, want: reads.Want{ReadOptions: transport.ReadOptions{Context: w.req.Context}}, standing: new(transport.Standing)}
	part, err := b.merged(ctx, others, reads.Query{Body: gate}, reads.Page{Limit: 1})
	if err != nil || part.Reply.Total == 0 {
		return err
	}
	return partition.Gated(part.Reply.Total, part.Reply.Answers[0].Sentence)
}

func (w *writing) vetStrict(ctx context.Context) error {
	lax := *w.req
	lax.Strict, lax.RefuseIf, lax.IfRevision, lax.MaxRemoved = false, sentence.Expr{}, nil, nil
	if lax.Assert == nil {
		lax.Assert = []sentence.Expr{}
	}
	preview, err := w.preview(ctx, &transport.ViewPreviewRequest{Writes: map[string]transport.WriteRequest{w.View.View: lax}, Budget: lax.Budget}, true)
	if err != nil {
		return err
	}
	return transport.Strictly(true, append(engine.DoubtWarnings(preview.Doubts), preview.Warnings...))
}
