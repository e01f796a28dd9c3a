package reads

import (
	"context"
	"encoding/json"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Why answers with a transport.WhyReply or, if the source has a Standing, a transport.ComposedWhyReply.
func (s *Server) Why(ctx context.Context, from Source, req *transport.ComposedWhyRequest) (json.RawMessage, error) {
	if req.Supports < 0 || req.Supports > engine.MaxSupports {
		return nil, overLimit("supports must be from 0 to %d", engine.MaxSupports)
	}
	ctx, at, err := see(ctx, from, Want{ReadOptions: req.ReadOptions, Scope: req.Scope, About: []sentence.Expr{req.Sentence}})
	if err != nil {
		return nil, err
	}
	reply, err := at.Beliefs.Why(ctx, req.Sentence, req.Supports)
	if err != nil {
		return nil, err
	}
	if reply.Revision = at.Revision; at.Standing == nil {
		return transport.Marshal(reply.WhyReply)
	}
	reply.Standing = *at.Standing
	return transport.Marshal(reply)
}
