package client

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/transport"
)

// ViewsOver names the views that have a shard among theirs. A view whose status cannot be read is named too.
func (c *Client) ViewsOver(ctx context.Context, shard string) ([]string, error) {
	views, err := c.Views(ctx)
	return slices.DeleteFunc(views, func(name string) bool {
		status, err := c.View(name).Status(ctx)
		_, over := status.Revisions[shard]
		return err == nil && !over || transport.HasCode(err, transport.CodeNotFound)
	}), err
}

// Plan is Preview with all its options. A write may be given by the Draft of its shard's plan.
func (v View) Plan(ctx context.Context, request transport.ViewPreviewRequest) (transport.ViewPreviewReply, error) {
	return call[transport.ViewPreviewReply](ctx, v.to, v.subject(transport.VerbPreview), request)
}
