package client

import (
	"context"

	"github.com/tenet-kb/tenet/transport"
)

// Cancel stops a request that the shard's status lists as running, and returns what that was.
func (s Shard) Cancel(ctx context.Context, id string) (transport.RunningRequest, error) {
	return call[transport.RunningRequest](ctx, s.to, s.subject(transport.VerbCancel), transport.CancelRequest{ID: id})
}

// Cancel stops a request that the view's status lists as running, and returns what that was.
func (v View) Cancel(ctx context.Context, id string) (transport.RunningRequest, error) {
	return call[transport.RunningRequest](ctx, v.to, v.subject(transport.VerbCancel), transport.CancelRequest{ID: id})
}
