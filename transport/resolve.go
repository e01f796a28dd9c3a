package transport

import "github.com/tenet-kb/tenet/engine"

// VerbResolve is a read of a shard, a view or a handle.
const VerbResolve = "resolve"

// ResolveRequest asks what the resolutions make of each contested fact.
type ResolveRequest struct {
	// Paging runs through unmet, then facts.
	Paging
	ReadOptions
}

// ResolveReply is one page of a resolution.
type ResolveReply struct {
	engine.Resolution
	Cursor   string           `json:"cursor,omitempty"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
	Revision uint64           `json:"revision"`
}

// ComposedResolveRequest resolves a handle or a view.
type ComposedResolveRequest struct {
	ResolveRequest
	Scope
}

// ComposedResolveReply is one page of a resolution.
type ComposedResolveReply struct {
	ResolveReply
	Standing
}
