package leafhost

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// readRequest is a read inside a leaf.
type readRequest struct {
	Token     token           `json:"token"`
	Sentences []sentence.Expr `json:"sentences,omitempty"`
	Supports  int             `json:"supports,omitempty"`
	Lenient   bool            `json:"lenient,omitempty"`
	Query     reads.Query     `json:"query,omitzero"`
	Page      reads.Page      `json:"page,omitzero"`
}

// Survey is what a leaf's shard says about predicates.
type Survey struct {
	Uses []engine.PredicateUse `json:"uses"`
	// Warnings are about the leaf's context.
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

// Why implements composite.Leaf.
func (r *Remote) Why(ctx context.Context, sentences []sentence.Expr, supports int) ([]engine.Explanation, error) {
	return callOn[[]engine.Explanation](ctx, r, opWhy, readRequest{Token: r.token, Sentences: sentences, Supports: supports})
}

// Answers reads a page of answers inside the leaf.
func (r *Remote) Answers(ctx context.Context, lenient bool, query reads.Query, page reads.Page) (reads.Part[transport.QueryReply], error) {
	return callOn[reads.Part[transport.QueryReply]](ctx, r, opQuery, readRequest{Token: r.token, Lenient: lenient, Query: query, Page: page})
}

// Decide gives verdicts inside the leaf.
func (r *Remote) Decide(ctx context.Context, lenient bool, sentences []sentence.Expr) (transport.DecideReply, error) {
	return callOn[transport.DecideReply](ctx, r, opDecide, readRequest{Token: r.token, Lenient: lenient, Sentences: sentences})
}

// Clashes reads a page of the leaf's report.
func (r *Remote) Clashes(ctx context.Context, page reads.Page) (reads.Part[transport.ClashesReply], error) {
	return callOn[reads.Part[transport.ClashesReply]](ctx, r, opClashes, readRequest{Token: r.token, Page: page})
}

// Survey says how the leaf's shard uses each predicate.
func (r *Remote) Survey(ctx context.Context) (Survey, error) {
	return callOn[Survey](ctx, r, opSurvey, readRequest{Token: r.token})
}

// reading is a handler of a read, given the state that it names.
func reading[Reply any](h *Host, read func(context.Context, *state, readRequest) (Reply, error)) func(context.Context, readRequest) (Reply, error) {
	return func(ctx context.Context, req readRequest) (failed Reply, err error) {
		s, err := h.state(req.Token)
		if err != nil {
			return failed, err
		}
		if ctx, err = reads.Meter(ctx, reads.Asked(ctx)); err != nil {
			return failed, err
		}
		return read(ctx, s, req)
	}
}

func (h *Host) beliefs(s *state, req readRequest) reads.Local {
	return reads.Local{
		Server: h.reads, Lenient: req.Lenient, Key: string(req.Token),
		Reader:   func(context.Context) (*engine.Reader, error) { return s.leaf.Reader(), nil },
		Warnings: func(sentences ...sentence.Expr) []engine.Warning { return s.warnings(s.Value, s.context, sentences) },
	}
}

func (h *Host) query(ctx context.Context, s *state, req readRequest) (reads.Part[transport.QueryReply], error) {
	return h.beliefs(s, req).Answers(ctx, req.Query, req.Page)
}

func (h *Host) decide(ctx context.Context, s *state, req readRequest) (transport.DecideReply, error) {
	return h.beliefs(s, req).Decide(ctx, req.Sentences)
}

func (h *Host) clashes(ctx context.Context, s *state, req readRequest) (reads.Part[transport.ClashesReply], error) {
	return h.beliefs(s, req).Clashes(ctx, false, req.Page)
}

func (h *Host) why(ctx context.Context, s *state, req readRequest) ([]engine.Explanation, error) {
	explanations, err := s.leaf.Why(ctx, req.Sentences, req.Supports)
	if err != nil {
		return nil, err
	}
	all := make([]*engine.Explanation, len(explanations))
	for i := range explanations {
		all[i] = &explanations[i]
	}
	return explanations, reads.DescribeProofs(func(premises []transport.StatedPremise) error { return h.Shard.Describe(s.Revision, premises) }, all...)
}

func survey(_ context.Context, s *state, _ readRequest) (Survey, error) {
	return Survey{Uses: s.Value.Predicates(), Warnings: s.Value.Warnings(s.context)}, nil
}
