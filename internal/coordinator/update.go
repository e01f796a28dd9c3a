package coordinator

import (
	"context"

	"github.com/tenet-kb/tenet/transport"
)

// updateView runs on the view's own coordinator. Readers see the old definition until the new one has come to rest.
func (c *Coordinator) updateView(ctx context.Context, v *view, req *transport.ViewUpdateRequest) (reply transport.ViewCreateReply, err error) {
	done, err := c.defining.take(ctx, v.name)
	if err != nil {
		return reply, err
	}
	defer done()
	if v.halted.Load() {
		return reply, errMoved
	}
	definition := v.record.ViewCreateRequest
	if req.Shards != nil {
		definition.Shards = req.Shards
	}
	if req.Boundary != nil {
		definition.Boundary = req.Boundary
		definition.Private = without(definition.Private, req.Boundary)
	}
	if req.Private != nil {
		definition.Private = req.Private
	}
	wanted, err := newViewRecord(v.name, &definition)
	if err != nil {
		return reply, err
	}
	if v.record.defines(wanted.ViewCreateRequest) {
		return c.greetView(ctx, v, &transport.ViewCreateRequest{Strict: req.Strict})
	}
	first, err := rebuilding(ctx, c, func(bool) (*snapshot, error) { return c.openView(ctx, wanted, true) })
	if err != nil {
		return reply, err
	}
	reply = c.greeting(ctx, first)
	if err := transport.Strictly(req.Strict, reply.Warnings); err != nil {
		return reply, err
	}
	version, err := c.redefine(ctx, v, wanted)
	if err != nil {
		return reply, err
	}
	return reply, c.adopt(ctx, v.name, &head{version, first})
}

// redefine stores another definition, and ends the view here. The lease stays until then, so nobody takes over the old one.
func (c *Coordinator) redefine(ctx context.Context, v *view, wanted viewRecord) (version uint64, err error) {
	if !v.halt() {
		return 0, errMoved
	}
	defer v.stop()
	if version, err = put(ctx, c.store.views, v.name, wanted, v.stall.version, 0); err == nil && v.stall.restedAt != nil {
		c.release(ctx, holdsOf(v.holder(), v.record.at(v.stall.restedAt)))
	}
	return version, err
}
