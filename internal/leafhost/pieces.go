package leafhost

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/transport"
)

// Names travel in pieces. A slow call is sent several times and each copy is answered, so a
// call or a reply that held a million names would be in memory many times over.
const (
	// changesPiece fits one message, as base64.
	changesPiece = 512 << 10
	// importPiece is larger, since each piece costs the leaf a settle.
	importPiece = 4 << 20
	// changesIdle is how long the rest of a step's changes wait to be fetched.
	changesIdle = 30 * time.Second
)

// rest names the changes of a step that did not fit its reply.
type rest struct {
	Token token `json:"token"`
	// Offset is how many of the Size bytes have been given.
	Offset int `json:"offset"`
	Size   int `json:"size"`
}

// firstPiece keeps the others for their caller.
func (h *Host) firstPiece(changes composite.Packed) (composite.Packed, *rest) {
	if len(changes) <= changesPiece {
		return changes, nil
	}
	t := token(rand.Text())
	h.changes.Put(t, changes)
	return changes[:changesPiece], &rest{t, changesPiece, len(changes)}
}

func (h *Host) nextPiece(_ context.Context, req rest) ([]byte, error) {
	changes, kept := h.changes.Get(req.Token)
	if !kept || req.Offset < 0 || req.Offset >= len(changes) {
		return nil, transport.Errorf(transport.CodeNotFound, "shard %s no longer has the changes of this step", h.Name)
	}
	return changes[req.Offset:min(req.Offset+changesPiece, len(changes))], nil
}

// allChanges fetches those that a step left out.
func (r *Remote) allChanges(ctx context.Context, s step) (composite.Packed, error) {
	if s.Rest == nil {
		return s.Changes, nil
	}
	defer r.client.Flush()
	defer r.client.finish(r.Shard, s.Rest.Token)
	all := append(make(composite.Packed, 0, s.Rest.Size), s.Changes...)
	for len(all) < s.Rest.Size {
		piece, err := callOn[[]byte](ctx, r, opChanges, rest{Token: s.Rest.Token, Offset: len(all)})
		if err != nil {
			return nil, err
		}
		all = append(all, piece...)
	}
	return all, nil
}

// Import implements composite.Importer.
func (r *Remote) Import(ctx context.Context, names composite.Packed) (composite.Step, error) {
	var earlier composite.Packed
	for {
		var piece composite.Packed
		piece, names = names.Split(importPiece)
		reply, err := callOn[step](ctx, r, opExtend, extendRequest{r.token, piece})
		if err != nil {
			return composite.Step{}, err
		}
		made, err := r.after(ctx, reply)
		if len(earlier) > 0 {
			made.Packed = append(earlier, made.Packed...)
		}
		if err != nil || len(names) == 0 {
			return made, err
		}
		r, _ = made.Leaf.(*Remote)
		earlier = made.Packed
	}
}
