package client

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Resolution says what the resolutions make of each contested fact, and gives one. Standing is nil from a shard.
type Resolution struct {
	transport.ResolveReply
	*transport.Standing
}

// Resolve solves the reader's dilemmas. It changes nothing.
func (r Reader) Resolve(ctx context.Context) (Resolution, error) {
	fetch := func(cursor string) (Resolution, error) {
		request := transport.ResolveRequest{Paging: transport.Paging{Cursor: cursor}, ReadOptions: r.options}
		return call[Resolution](ctx, r.to, r.subject(transport.VerbResolve), transport.ComposedResolveRequest{ResolveRequest: request, Scope: r.scope})
	}
	whole, err := fetch("")
	for err == nil && whole.Cursor != "" {
		var page Resolution
		page, err = fetch(whole.Cursor)
		whole.Cursor, whole.Unmet, whole.Facts = page.Cursor, append(whole.Unmet, page.Unmet...), append(whole.Facts, page.Facts...)
		if page.Stopped != "" { // another replica may have solved again for this page
			whole.Resolved, whole.Stopped = false, page.Stopped
		}
	}
	if err != nil {
		return Resolution{}, err
	}
	return whole, nil
}

// Record states a resolution of the context parent in a child of it, in place of any that was recorded there before.
// The parent's dilemmas stand. The premises have the source "resolve:CHILD".
func (s Shard) Record(ctx context.Context, resolution Resolution, parent, child string) (transport.WriteReply, error) {
	if parent == "" {
		parent = engine.Universe
	}
	if !resolution.Resolved {
		return transport.WriteReply{}, transport.Errorf(transport.CodeCondition, "there is no whole resolution to record")
	}
	seen, err := s.Count(ctx, sentence.Literal("or", Fact("genlCx", parent, child), Fact("genlCx", engine.Universe, child)))
	if err != nil {
		return transport.WriteReply{}, err
	}
	if child == "" || child == parent || child == engine.Universe || seen.Total > 0 {
		return transport.WriteReply{}, transport.Errorf(transport.CodeMalformed,
			"%s sees %s, so recording there would change what it believes: name a new context", sentence.Symbol(parent), sentence.Symbol(child))
	}
	w := Write{Assert: []sentence.Expr{Fact("genlCx", child, parent)}, Context: child, Source: "resolve:" + child, Replace: true}
	for _, fact := range resolution.Facts {
		w.Assert = append(w.Assert, fact.Record...)
	}
	return s.Write(ctx, w)
}
