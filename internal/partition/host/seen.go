package host

import (
	"cmp"
	"context"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// seen first catches up, unless it is past that layout already, so that no late copy of a write can be applied under it after the answer.
func (h *Host) seen(ctx context.Context, req *partition.SeenRequest) (seen partition.SeenReply, err error) {
	now, err := h.newest()
	if r := now.role; err == nil && r.isMember() && !r.Leaving && (r.shape == nil || r.shape.Epoch <= req.Layout.Epoch) {
		_, err = h.following.await(ctx, r)
	}
	if err == nil {
		err = h.writer.Record(ctx)
	}
	if err != nil {
		return seen, err
	}
	return h.answered(req)
}

func (h *Host) answered(req *partition.SeenRequest) (seen partition.SeenReply, err error) {
	if req.Write.ID == "" {
		return seen, nil
	}
	req.Write.MaxRemoved = nil // It is no part of what the write does, and may be another share's.
	w, err := h.config.Read(h.writeSubject(), &req.Write)
	if err != nil {
		return seen, err
	}
	w.Scope(partition.Scope(req.Layout))
	first, same, err := w.Answered(h.config.Store, req.Staged)
	if first != nil && !same && w.Lost != nil {
		return seen, w.Lost
	}
	return partition.SeenReply{Reply: first, Different: first != nil && !same}, err
}

func (h *Host) sums(_ context.Context, req *partition.SumsRequest) (map[string]uint64, error) {
	w, err := h.config.Read(h.writeSubject(), &transport.WriteRequest{UploadPart: req.UploadPart})
	if err != nil || w.Lost != nil {
		return nil, cmp.Or[error](err, transport.Errorf(transport.CodeNotFound, "shard %s has lost a part of the upload: send every part again", h.config.Shard))
	}
	var owners [placement.Slots]string
	for owner, slots := range req.Owners {
		for slot := range slots.All() {
			owners[slot] = owner
		}
	}
	return w.Sums(func(s sentence.Expr) string {
		slot, _, _ := req.Keys.Home(s) // The router has checked it.
		return owners[slot]
	}), nil
}
