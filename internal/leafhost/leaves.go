package leafhost

import (
	"context"
	"crypto/rand"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// state is what a token names.
type state struct {
	leaf  *composite.Local
	signs *composite.Signs
	origin
}

// origin is what a leaf reads.
type origin struct {
	Traveller
	context  string
	boundary []string
}

func (h *Host) state(t token) (*state, error) {
	s, ok := h.states.Get(t)
	if !ok {
		return nil, transport.Errorf(transport.CodeNotFound, "shard %s no longer has this state of the leaf", h.Name)
	}
	return s, nil
}

// keep gives a new state its token, and puts its sizes on the call's span.
func (h *Host) keep(ctx context.Context, earlier *composite.Signs, from origin, made composite.Step) step {
	leaf, _ := made.Leaf.(*composite.Local)
	t, work := token(rand.Text()), leaf.Work()
	h.states.Put(t, &state{leaf, made.Signs, from})
	trace.SpanFromContext(ctx).SetAttributes(
		attribute.String("tenet.shard", h.Name),
		attribute.Int("tenet.leaf.changes", made.Packed.Len()),
		attribute.Int("tenet.settle.edits", work.Edits),
		attribute.Int("tenet.settle.region", work.Region),
		attribute.Int("tenet.settle.derived", work.Derived),
		attribute.Int("tenet.settle.defeats", work.Defeats),
		attribute.Int("tenet.settle.rounds", work.Rounds))
	if made.Signs == earlier {
		made.Signs = nil
	}
	changes, rest := h.firstPiece(made.Packed)
	return step{t, changes, rest, made.Dependencies, made.Satisfiable, made.Reports, made.Signs, made.Needs}
}

func (h *Host) open(ctx context.Context, req openRequest) (reply stepsReply, err error) {
	boundary, err := composite.NewBoundary(req.Boundary...)
	if err != nil {
		return reply, err
	}
	select {
	case h.opening <- struct{}{}:
		defer func() { <-h.opening }()
	case <-ctx.Done():
		return reply, context.Cause(ctx)
	}
	if memory.Crowded() {
		return reply, transport.Errorf(transport.CodeOverloaded, "it is short of memory, and can open no leaf just now: try again")
	}
	var value *engine.Value
	if req.At == nil {
		value, reply.Revision, err = h.Shard.Current(ctx)
	} else if err = h.check(ctx, *req.At); err == nil {
		reply.Revision = req.At.Revision
		value, err = h.Shard.At(ctx, reply.Revision)
	}
	if err != nil {
		return reply, err
	}
	if reply.Lineage, err = h.Shard.Lineage(); err != nil {
		return reply, err
	}
	for _, name := range req.Contexts {
		opened, err := boundary.OpenThin(h.Name, value.Within(ctx, reads.Limits(ctx)), name)
		if err != nil {
			return reply, err
		}
		reply.Steps = append(reply.Steps, h.keep(ctx, nil, origin{Traveller{Value: value, Revision: reply.Revision}, name, req.Boundary}, opened))
	}
	return reply, nil
}

func (h *Host) extend(ctx context.Context, req extendRequest) (step, error) {
	s, err := h.state(req.Token)
	if err != nil {
		return step{}, err
	}
	extended, err := s.leaf.Import(ctx, req.Names)
	if err != nil {
		return step{}, err
	}
	return h.keep(ctx, s.signs, s.origin, extended), nil
}

func (h *Host) statesOf(tokens []token) ([]*state, error) {
	if len(tokens) == 0 {
		return nil, transport.Errorf(transport.CodeMalformed, "the call names no leaf")
	}
	states := make([]*state, len(tokens))
	for i, t := range tokens {
		var err error
		if states[i], err = h.state(t); err != nil {
			return nil, err
		}
	}
	return states, nil
}

func (h *Host) advance(ctx context.Context, req moveRequest) (stepsReply, error) {
	states, err := h.statesOf(req.Tokens)
	if err != nil {
		return stepsReply{}, err
	}
	value, revision, err := h.Shard.Current(ctx)
	if err != nil {
		return stepsReply{}, err
	}
	if revision == states[0].Revision {
		return h.compact(ctx, states)
	}
	return h.move(ctx, states, Traveller{Value: value, Revision: revision})
}

// compact has steps only if every leaf needed it. One that needs it alone is compacted by its next import.
func (h *Host) compact(ctx context.Context, states []*state) (stepsReply, error) {
	reply := stepsReply{Revision: states[0].Revision}
	for _, s := range states {
		compact, err := s.leaf.Compact(ctx)
		if err != nil || compact.Leaf == nil {
			return stepsReply{Revision: reply.Revision}, err
		}
		reply.Steps = append(reply.Steps, h.keep(ctx, s.signs, s.origin, compact))
	}
	return reply, nil
}

func (h *Host) suppose(ctx context.Context, req moveRequest) (stepsReply, error) {
	states, err := h.statesOf(req.Tokens)
	if err != nil {
		return stepsReply{}, err
	}
	write, err := req.Write.Write()
	if err != nil {
		return stepsReply{}, err
	}
	value := states[0].Value.Within(ctx, reads.Limits(ctx))
	if req.Write.Draft != "" {
		value, err = h.Draft(value, req.Write.Draft)
	} else {
		value, _, err = value.Apply(write)
	}
	if err != nil {
		return stepsReply{}, err
	}
	reply, err := h.move(ctx, states, Traveller{Value: value, Revision: states[0].Revision})
	reply.Warnings = states[0].warnings(value, write.Context, write.Assert)
	return reply, err
}

func (h *Host) move(ctx context.Context, states []*state, to Traveller) (stepsReply, error) {
	reply := stepsReply{Revision: to.Revision}
	for _, s := range states {
		moved, err := s.leaf.Advance(to.Value.Within(ctx, reads.Limits(ctx)))
		if err != nil {
			return reply, err
		}
		reply.Steps = append(reply.Steps, h.keep(ctx, s.signs, origin{to, s.context, s.boundary}, moved))
	}
	return reply, nil
}

// warnings leaves out those that a boundary predicate is unknown: another leaf may supply it.
func (o origin) warnings(value *engine.Value, context string, sentences []sentence.Expr) []engine.Warning {
	return slices.DeleteFunc(value.Warnings(context, sentences...), func(w engine.Warning) bool {
		return w.Kind == "unknown-predicate" && slices.Contains(o.boundary, w.Name)
	})
}
