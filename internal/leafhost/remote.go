package leafhost

import (
	"context"
	"fmt"
	"runtime"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Remote is a composite.Leaf whose state is in a shard's leader.
type Remote struct {
	Shard, Context string
	Revision       uint64

	client *Client
	token  token
}

// Key implements composite.Leaf.
func (r *Remote) Key() string { return fmt.Sprint(r.Shard, "@", r.Revision, " ", r.Context) }

// Place implements composite.Leaf.
func (r *Remote) Place() string { return r.Shard }

// Moved is some of a shard's leaves at a revision.
type Moved struct {
	Revision uint64
	// Steps are in the order asked for. There are none if the leaves were at Revision already.
	Steps    []composite.Step
	Warnings []engine.Warning
}

// Open opens contexts of a shard at a held revision or, with nil, at the current one.
func (c *Client) Open(ctx context.Context, shard string, contexts, boundary []string, revision *uint64) (Moved, error) {
	reply, err := call[stepsReply](ctx, c, shard, opOpen, openRequest{boundary, contexts, revision})
	if err != nil {
		return Moved{}, err
	}
	return c.moved(shard, contexts, reply)
}

// Advance brings leaves of one shard, all at one revision, to its current revision.
func Advance(ctx context.Context, leaves []*Remote) (Moved, error) {
	return move(ctx, leaves, opAdvance, transport.WriteRequest{})
}

// Suppose moves leaves of one shard, all at one revision, to what a write would make of it. Nothing is stored.
func Suppose(ctx context.Context, leaves []*Remote, write transport.WriteRequest) (Moved, error) {
	return move(ctx, leaves, opSuppose, write)
}

func move(ctx context.Context, leaves []*Remote, op string, write transport.WriteRequest) (Moved, error) {
	defer runtime.KeepAlive(leaves)
	req, contexts := moveRequest{Write: write}, []string(nil)
	for _, leaf := range leaves {
		req.Tokens, contexts = append(req.Tokens, leaf.token), append(contexts, leaf.Context)
	}
	reply, err := callOn[stepsReply](ctx, leaves[0], op, req)
	if err != nil {
		return Moved{}, err
	}
	return leaves[0].client.moved(leaves[0].Shard, contexts, reply)
}

func (c *Client) moved(shard string, contexts []string, reply stepsReply) (Moved, error) {
	moved := Moved{Revision: reply.Revision, Warnings: reply.Warnings}
	if len(reply.Steps) != 0 && len(reply.Steps) != len(contexts) {
		return moved, fmt.Errorf("shard %s moved %d of %d leaves", shard, len(reply.Steps), len(contexts))
	}
	for i, s := range reply.Steps {
		step, err := Remote{Shard: shard, Context: contexts[i], Revision: reply.Revision, client: c}.after(s)
		if err != nil {
			return moved, err
		}
		moved.Steps = append(moved.Steps, step)
	}
	return moved, nil
}

// after returns the leaf that a step made.
func (r Remote) after(s step) (composite.Step, error) {
	r.token = s.Token
	// States are shared among handles, views and pages, so the collector knows best when the last use ends.
	client, shard := r.client, r.Shard
	runtime.AddCleanup(&r, func(t token) { client.finish(shard, t) }, s.Token)
	changes, err := s.Changes.unpack()
	return composite.Step{Leaf: &r, Changes: changes, Dependencies: s.Dependencies, Satisfiable: s.Satisfiable}, err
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
	reply, err := callOn[step](ctx, r, opExtend, extendRequest{r.token, packNames(names)})
	if err != nil {
		return composite.Step{}, err
	}
	return r.after(reply)
}

// Why implements composite.Leaf.
func (r *Remote) Why(ctx context.Context, sentences []sentence.Expr, supports int) ([]engine.Explanation, error) {
	return callOn[[]engine.Explanation](ctx, r, opWhy, readRequest{Token: r.token, Sentences: sentences, Supports: supports})
}

// Query reads a page of answers inside the leaf.
func (r *Remote) Query(ctx context.Context, page Page) (transport.QueryReply, error) {
	return callOn[transport.QueryReply](ctx, r, opQuery, readRequest{Token: r.token, Page: page})
}

// Clashes reads a page of the leaf's report.
func (r *Remote) Clashes(ctx context.Context, page Page) (ReportPage, error) {
	return callOn[ReportPage](ctx, r, opClashes, readRequest{Token: r.token, Page: page})
}

// Survey says how the leaf's shard uses each predicate.
func (r *Remote) Survey(ctx context.Context) (Survey, error) {
	return callOn[Survey](ctx, r, opSurvey, readRequest{Token: r.token})
}
