package leafhost

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const opFlatten = "flatten"

type flattenRequest struct {
	Token token `json:"token"`
	engine.Flattening
}

// Flatten lists the leaf's own premises, for a solve.
func (r *Remote) Flatten(ctx context.Context, how engine.Flattening) ([]sentence.Expr, error) {
	return callOn[[]sentence.Expr](ctx, r, opFlatten, flattenRequest{r.token, how})
}

func (h *Host) flatten(_ context.Context, req flattenRequest) ([]sentence.Expr, error) {
	s, err := h.state(req.Token)
	if err != nil {
		return nil, err
	}
	boundary, err := engine.NewBoundary(s.boundary...)
	if err != nil {
		return nil, err
	}
	return s.Value.Flatten(s.context, boundary, req.Flattening)
}
