package leafhost

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// Remote is a composite.Leaf whose state is in a shard's leader.
type Remote struct {
	Shard, Context string
	Revision       uint64

	lineage string
	client  *Client
	token   token
	signs   *composite.Signs
}

// Key implements composite.Leaf.
func (r *Remote) Key() string { return fmt.Sprint(r.Shard, "@", r.Revision, " ", r.Context) }

// Identity is a Key that also tells the shard from an earlier one of its name.
func (r *Remote) Identity() string { return r.Key() + " " + r.lineage }

// Place implements composite.Leaf.
func (r *Remote) Place() string { return r.Shard }

// Moved is some of a shard's leaves at a revision.
type Moved struct {
	Revision uint64
	// Lineage differs once the shard is founded anew.
	Lineage string
	// Steps are in the order asked for. There are none if the leaves were at Revision already.
	Steps    []composite.Step
	Warnings []engine.Warning
}

// Open opens contexts of a shard at a held revision or, with nil, at the current one.
func (c *Client) Open(ctx context.Context, shard string, contexts, boundary []string, at *Kept) (Moved, error) {
	reply, err := call[stepsReply](ctx, c, shard, opOpen, openRequest{boundary, contexts, at})
	if err != nil {
		return Moved{}, err
	}
	return c.moved(ctx, shard, contexts, make([]*composite.Signs, len(contexts)), reply)
}

// Advance brings leaves of one shard, all at one revision, to its current revision.
func Advance(ctx context.Context, leaves []*Remote) (Moved, error) {
	return move(ctx, leaves, opAdvance, moveRequest{})
}

// Suppose moves leaves of one shard, all at one revision, to what a write would make of it. Nothing is stored.
func Suppose(ctx context.Context, leaves []*Remote, write transport.WriteRequest) (Moved, error) {
	return move(ctx, leaves, opSuppose, moveRequest{Write: write})
}

func move(ctx context.Context, leaves []*Remote, op string, req moveRequest) (Moved, error) {
	defer runtime.KeepAlive(leaves)
	var contexts []string
	var signs []*composite.Signs
	for _, leaf := range leaves {
		req.Tokens, contexts, signs = append(req.Tokens, leaf.token), append(contexts, leaf.Context), append(signs, leaf.signs)
	}
	reply, err := callOn[stepsReply](ctx, leaves[0], op, req)
	if err != nil {
		return Moved{}, err
	}
	reply.Lineage = leaves[0].lineage
	return leaves[0].client.moved(ctx, leaves[0].Shard, contexts, signs, reply)
}

func (c *Client) moved(ctx context.Context, shard string, contexts []string, signs []*composite.Signs, reply stepsReply) (Moved, error) {
	moved := Moved{Revision: reply.Revision, Lineage: reply.Lineage, Warnings: reply.Warnings}
	if len(reply.Steps) != 0 && len(reply.Steps) != len(contexts) {
		return moved, fmt.Errorf("shard %s moved %d of %d leaves", shard, len(reply.Steps), len(contexts))
	}
	for i, s := range reply.Steps {
		made, err := Remote{Shard: shard, Context: contexts[i], Revision: reply.Revision, lineage: reply.Lineage, client: c, signs: signs[i]}.after(ctx, s)
		if err != nil {
			return moved, err
		}
		moved.Steps = append(moved.Steps, made)
	}
	return moved, nil
}

// named returns the same leaf in another state.
func (r Remote) named(t token) *Remote {
	r.token = t
	// States are shared among handles, views and pages, so the collector knows best when the last use ends.
	client, shard := r.client, r.Shard
	runtime.AddCleanup(&r, func(t token) { client.finish(shard, t) }, t)
	return &r
}

// after returns the leaf that a step made.
func (r Remote) after(ctx context.Context, s step) (composite.Step, error) {
	r.signs = cmp.Or(s.Signs, r.signs)
	leaf := r.named(s.Token)
	changes, err := leaf.allChanges(ctx, s)
	return composite.Step{Leaf: leaf, Packed: changes, Dependencies: s.Dependencies, Satisfiable: s.Satisfiable, Reports: s.Reports, Signs: r.signs, Needs: s.Needs}, err
}

func callOn[Reply, Req any](ctx context.Context, r *Remote, op string, req Req) (Reply, error) {
	defer runtime.KeepAlive(r)
	reply, err := call[Reply](ctx, r.client, r.Shard, op, req)
	if transport.HasCode(err, transport.CodeNotFound) {
		err = transport.Errorf(transport.CodeUnavailable, "shard %s: %w: try again", r.Shard, ErrStateLost)
	}
	return reply, err
}

// Extend implements composite.Leaf.
func (r *Remote) Extend(ctx context.Context, names []engine.Name) (composite.Step, error) {
	return r.Import(ctx, composite.Pack(slices.Values(names)))
}
