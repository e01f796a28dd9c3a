package host

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// write takes the shard's share of a write to the view.
func (h *Host) write(ctx context.Context, subject string, req *partition.WriteRequest, reply rpc.Responder) {
	w := &req.Write
	now, err := h.newest()
	if err == nil && now.role.isMember() && now.role.View == req.View && !w.More {
		// Facts can be written while the member cannot follow the common shard, but not judged by its rules.
		if _, err = h.following.await(ctx, now.role); ctx.Err() == nil && w.RefuseIf.IsZero() && !w.Strict {
			err = nil
		}
	}
	if err != nil {
		reply(nil, err)
		return
	}
	g := guard{roles: h.roles, view: req.View, layout: req.Layout, done: req.Done}
	if !req.Tried {
		g.asker = h
	}
	if now.role.isMember() {
		g.gate, w.RefuseIf = w.RefuseIf, sentence.Expr{}
	}
	h.config.Submit(ctx, subject, w, func(w *writer.Write) error {
		w.Scope(partition.Scope(req.Layout))
		w.Guard, w.Alone = g, g.done != nil || !g.gate.IsZero() || req.Tried && !now.role.isMember()
		if req.Untried {
			return h.vetUntried(ctx, req.View, w)
		}
		return nil
	}, reply)
}

// writeSubject is where the parts of a view's uploads are kept.
func (h *Host) writeSubject() string {
	return partition.Write.Subject(h.config.Subjects, h.config.Shard)
}

func (h *Host) discard(_ context.Context, upload *transport.UploadPart) (none struct{}, _ error) {
	h.config.Discard(h.writeSubject(), upload.Upload)
	return none, nil
}

// ownWrite takes a plain write that is all the member's, straight from a client.
func (h *Host) ownWrite(ctx context.Context, subject string, req *transport.OwnerWriteRequest, reply rpc.Responder) {
	view, w := h.viewIn(subject), &req.WriteRequest
	now, err := h.newest()
	switch {
	case err != nil:
	case h.serves(now.role, view) != nil || !now.role.isMember():
		err = notIn(h.config.Shard, view)
	case !w.Plain():
		err = partition.Misrouted("shard %s cannot take this write by itself", h.config.Shard)
	case w.ID != "" && !req.New && len(now.role.shape.Remembered(time.Now())) > 0:
		err = partition.Misrouted("a former owner may have taken this write")
	}
	if err != nil {
		reply(nil, err)
		return
	}
	h.write(ctx, subject, &partition.WriteRequest{Of: partition.Of{View: view}, Write: *w, Layout: req.Layout}, func(v any, err error) {
		var written transport.ViewWriteReply
		if body, ok := v.(json.RawMessage); ok && err == nil {
			err = json.Unmarshal(body, &written)
		}
		written.Revisions = map[string]uint64{h.config.Shard: written.Revision}
		reply(written, err)
	})
}
