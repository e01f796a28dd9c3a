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
	switch {
	case req.Supports < 0 || req.Supports > engine.MaxSupports:
		return nil, overLimit("supports must be from 0 to %d", engine.MaxSupports)
	case req.Depth < 0:
		return nil, malformed("the depth cannot be negative")
	}
	asked, err := engine.Bind(req.Sentence, req.Params.Terms())
	if err != nil {
		return nil, err
	}
	ctx, at, err := see(ctx, from, Want{ReadOptions: req.ReadOptions, Scope: req.Scope, About: []sentence.Expr{asked}})
	if err != nil {
		return nil, err
	}
	reply, err := at.Beliefs.Why(ctx, asked, req.Supports)
	if err != nil {
		return nil, err
	}
	if reply.Warnings, err = at.warnings(req.Strict, append(engine.DoubtWarnings(reply.Doubts), reply.Warnings...)); err != nil {
		return nil, err
	}
	whole := reply.Cut(req.Depth)
	reply.Revision, reply.Explanation = at.Revision, engine.Explanation{}
	encode := func() (json.RawMessage, error) {
		if at.Standing == nil {
			return transport.Marshal(reply.WhyReply)
		}
		reply.Standing = *at.Standing
		return transport.Marshal(reply)
	}
	reply.Refutation = engine.Explanation{Proof: reply.Refutation}.Cut(req.Depth).Fit(s.Room() / 3).Proof
	rest, err := encode()
	if err != nil {
		return nil, err
	}
	// It is cut before it is described too, so that a proof of a million steps costs no million lookups.
	reply.Explanation = whole.Fit(s.Room() - len(rest))
	if describer, describes := at.Beliefs.(describer); describes {
		if err := describer.describe(&reply.Explanation); err != nil {
			return nil, err
		}
		reply.Explanation = reply.Fit(s.Room() - len(rest))
	}
	return encode()
}

// describer is Beliefs whose proofs lack what the store knows of their premises.
type describer interface {
	describe(*engine.Explanation) error
}

func (v Version) describe(e *engine.Explanation) error { return DescribeProofs(v.Describe, e) }

// DescribeProofs has describe fill in the stated premises of every step, all in one call.
func DescribeProofs(describe func([]transport.StatedPremise) error, explanations ...*engine.Explanation) error {
	var steps []*engine.Step
	var stated []transport.StatedPremise
	for _, e := range explanations {
		for _, proof := range e.Proofs() {
			for i := range *proof {
				steps, stated = append(steps, &(*proof)[i]), append(stated, (*proof)[i].Stated...)
			}
		}
	}
	if describe == nil || len(stated) == 0 {
		return nil
	}
	err := describe(stated)
	for _, step := range steps {
		n := len(step.Stated)
		step.Stated, stated = stated[:n:n], stated[n:]
	}
	return err
}
