package leafhost

import (
	"context"
	"crypto/rand"
	"runtime"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// qualifyRequest is a call of composite.Qualifier.
type qualifyRequest struct {
	Token  token               `json:"token"`
	Taints []engine.Taint      `json:"taints,omitempty"`
	Names  []sentence.Expr     `json:"names,omitempty"`
	Around engine.Surroundings `json:"around,omitzero"`
	Sure   token               `json:"sure,omitempty"`
}

// Taints implements composite.Qualifier.
func (r *Remote) Taints(ctx context.Context, imported []engine.Taint) ([]engine.Taint, error) {
	return callOn[[]engine.Taint](ctx, r, opTaints, qualifyRequest{Token: r.token, Taints: imported})
}

// Members implements composite.Qualifier.
func (r *Remote) Members(ctx context.Context) ([]sentence.Expr, error) {
	return callOn[[]sentence.Expr](ctx, r, opMembers, readRequest{Token: r.token})
}

// Withhold implements composite.Qualifier.
func (r *Remote) Withhold(ctx context.Context, names []sentence.Expr) (composite.Step, error) {
	reply, err := callOn[step](ctx, r, opWithhold, qualifyRequest{Token: r.token, Names: names})
	if err != nil {
		return composite.Step{}, err
	}
	return r.after(ctx, reply)
}

// Qualify implements composite.Qualifier.
func (r *Remote) Qualify(ctx context.Context, taints []engine.Taint, around engine.Surroundings, sure composite.Leaf) (composite.Leaf, error) {
	defer runtime.KeepAlive(sure)
	req := qualifyRequest{Token: r.token, Taints: taints, Around: around}
	if without, given := sure.(*Remote); given {
		req.Sure = without.token
	}
	made, err := callOn[token](ctx, r, opQualify, req)
	if err != nil {
		return nil, err
	}
	return r.named(made), nil
}

func (h *Host) taints(ctx context.Context, req qualifyRequest) ([]engine.Taint, error) {
	s, err := h.state(req.Token)
	if err != nil {
		return nil, err
	}
	return s.leaf.Taints(ctx, req.Taints)
}

func members(ctx context.Context, s *state, _ readRequest) ([]sentence.Expr, error) {
	return s.leaf.Members(ctx)
}

func (h *Host) withhold(ctx context.Context, req qualifyRequest) (step, error) {
	s, err := h.state(req.Token)
	if err != nil {
		return step{}, err
	}
	without, err := s.leaf.Withhold(ctx, req.Names)
	if err != nil {
		return step{}, err
	}
	return h.keep(ctx, s.signs, s.origin, without), nil
}

func (h *Host) qualify(ctx context.Context, req qualifyRequest) (token, error) {
	s, err := h.state(req.Token)
	if err != nil {
		return "", err
	}
	var sure composite.Leaf
	if req.Sure != "" {
		without, err := h.state(req.Sure)
		if err != nil {
			return "", err
		}
		sure = without.leaf
	}
	qualified, err := s.leaf.Qualify(ctx, req.Taints, req.Around, sure)
	if err != nil {
		return "", err
	}
	made, t := *s, token(rand.Text())
	made.leaf, _ = qualified.(*composite.Local)
	h.states.Put(t, &made)
	return t, nil
}
