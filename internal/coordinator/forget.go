package coordinator

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// forgetRequest comes from a shard that has erased some of its history, which the feeds of the views over it must not keep.
type forgetRequest struct {
	Shard string `json:"shard"`
}

func (c *Coordinator) serveForgetting() {
	const verb = "forget"
	_, purge := routeView(c, verb, func(ctx context.Context, v *view, _ *struct{}) (struct{}, error) { return struct{}{}, v.purgeFeed(ctx) })
	serve(c, rpc.Route{Subject: c.Subjects.Internal("views", verb), Name: "views." + verb}, func(ctx context.Context, _ string, req *forgetRequest) (struct{}, error) {
		c.router.Shed()
		names, err := c.store.views.keys(ctx)
		if err != nil {
			return struct{}{}, err
		}
		_, err = gather(ctx, names, func(ctx context.Context, name string) (none struct{}, err error) {
			record, _, err := c.viewRecord(ctx, name)
			if err == nil && record.Common == "" && slices.Contains(record.shardNames(), req.Shard) {
				_, err = purge(ctx, c.Subjects.View(name, verb), &none)
			}
			if transport.HasCode(err, transport.CodeNotFound) { // it has been deleted, and its feed with it
				err = nil
			}
			return none, err
		})
		return struct{}{}, err
	})
}

// purgeFeed empties the view's feed, which starts again with a reset.
func (v *view) purgeFeed(ctx context.Context) error {
	// If a shard is down, so that this fails, the feed starts again from the view's last answer.
	_, _ = v.fresh(ctx)
	done := make(chan error, 1)
	select {
	case v.purges <- done:
		return <-done
	case <-v.ctx.Done():
		return errMoved
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// purge runs while the publisher is stopped, since one that lags would publish the past again.
func (v *view) purge() error {
	v.journal.keepLast()
	v.c.moments.Clear()
	stream, err := insist(v.ctx, v.feed.Open)
	if err == nil {
		err = insistOn(v.ctx, func(ctx context.Context) error { return stream.Purge(ctx) })
	}
	if err != nil {
		return transport.Errorf(transport.CodeUnavailable, "the feed of view %s may still hold some of it, so ask again: %v", v.name, err)
	}
	return nil
}
