package reads

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// Versions is a shard, now or at some past moment, as reads see it.
type Versions interface {
	// Version returns the one that a read with these options sees.
	Version(ctx context.Context, options transport.ReadOptions) (Version, error)
	// Resume returns the one that a cursor names, or [Expired] if that has been out of date for longer than cursors last.
	Resume(ctx context.Context, revision uint64) (Version, error)
}

// Version is a shard's value at a revision.
type Version struct {
	Value    *engine.Value
	Revision uint64
	// Secret is the same on all the replicas of one shard, differs once that is founded anew, and is known to no client.
	Secret string
	// Describe, if it is set, fills in what the store knows of premises, such as when they expire.
	Describe func([]transport.StatedPremise) error
	// Headers, if it is set, returns a new map of the column names that each predicate was last loaded with.
	Headers func() (map[string][]string, error)
}

func (v Version) within(ctx context.Context) *engine.Value { return v.Value.Within(ctx, Limits(ctx)) }

// Shard is the Source of a shard's reads. Its methods are handlers for rpc.Handle.
type Shard struct {
	Server   *Server
	Versions Versions
}

// Listen serves every kind of read, and gives each subscription to keep.
func (s Shard) Listen(server *rpc.Server, now Present, route func(verb string) rpc.Route, keep func(*nats.Subscription, error)) {
	keep(rpc.HandleAfter(server, route(transport.VerbQuery), Lookups{now}.query, s.Query))
	keep(rpc.HandleAfter(server, route(transport.VerbDecide), Lookups{now}.decide, s.Decide))
	keep(rpc.Handle(server, route(transport.VerbWhy), s.Why))
	keep(rpc.Handle(server, route(transport.VerbClashes), s.Clashes))
	keep(rpc.Handle(server, route(transport.VerbResolve), s.Resolve))
	keep(rpc.Handle(server, route(transport.VerbPremises), s.Premises))
	keep(rpc.Handle(server, route(transport.VerbProfile), s.Profile))
}

// stated is the Beliefs of one context of a Version.
type stated struct {
	Local
	Version
}

// Snapshot implements Source.
func (s Shard) Snapshot(ctx context.Context, want Want) (Snapshot, error) {
	var v Version
	var err error
	if want.Resume == nil {
		v, err = s.Versions.Version(ctx, want.ReadOptions)
	} else {
		v, err = s.Versions.Resume(ctx, want.Resume.Revision)
	}
	if err != nil {
		return Snapshot{}, err
	}
	beliefs := Local{
		Server: s.Server, Lenient: want.Lenient, Key: v.Secret + "@" + strconv.FormatUint(v.Revision, 10) + " " + contextOrUniverse(want.Context),
		Reader:      func(ctx context.Context) (*engine.Reader, error) { return v.within(ctx).Reader(want.Context) },
		Warnings:    func(sentences ...sentence.Expr) []engine.Warning { return v.Value.Warnings(want.Context, sentences...) },
		AllContexts: func(ctx context.Context) (engine.Report, error) { return v.within(ctx).Clashes() },
	}
	return Snapshot{Mark: Mark{Revision: v.Revision}, Secret: v.Secret, Beliefs: stated{beliefs, v}}, nil
}

// Query answers with a transport.QueryReply.
func (s Shard) Query(ctx context.Context, _ string, req *transport.QueryRequest) (json.RawMessage, error) {
	return s.Server.Query(ctx, s, &transport.ComposedQueryRequest{QueryRequest: *req})
}

// Decide answers with a transport.DecideReply.
func (s Shard) Decide(ctx context.Context, _ string, req *transport.DecideRequest) (json.RawMessage, error) {
	return s.Server.Decide(ctx, s, &transport.ComposedDecideRequest{DecideRequest: *req})
}

// Why answers with a transport.WhyReply.
func (s Shard) Why(ctx context.Context, _ string, req *transport.WhyRequest) (json.RawMessage, error) {
	return s.Server.Why(ctx, s, &transport.ComposedWhyRequest{WhyRequest: *req})
}

// Clashes answers with a transport.ClashesReply.
func (s Shard) Clashes(ctx context.Context, _ string, req *transport.ClashesRequest) (json.RawMessage, error) {
	return s.Server.Clashes(ctx, s, &transport.ComposedClashesRequest{ClashesRequest: *req})
}

// Resolve answers with a transport.ResolveReply.
func (s Shard) Resolve(ctx context.Context, _ string, req *transport.ResolveRequest) (json.RawMessage, error) {
	return s.Server.Resolve(ctx, s, &transport.ComposedResolveRequest{ResolveRequest: *req})
}

// Profile says which rules and predicates cost a context the most.
func (s Shard) Profile(ctx context.Context, _ string, req *transport.ProfileRequest) (*transport.ProfileReply, error) {
	const defaultTop = 10
	if req.Top < 0 || req.Top > defaultPage {
		return nil, overLimit("top must be from 1 to %d", defaultPage)
	}
	ctx, at, err := see(ctx, s, Want{ReadOptions: req.ReadOptions})
	if err != nil {
		return nil, err
	}
	v, _ := at.Beliefs.(stated)
	reader, err := v.reader(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := planOf(reader, req)
	if err != nil {
		return nil, err
	}
	columns, err := v.columns()
	return &transport.ProfileReply{
		Columns: columns, Plan: plan,
		Profile: reader.Profile(cmp.Or(req.Top, defaultTop)), Facts: reader.Size(), Revision: v.Revision,
		Uses: first(v.Value.Predicates(), defaultPage), Contexts: first(v.Value.Contexts(), defaultPage),
	}, err
}

func planOf(reader *engine.Reader, req *transport.ProfileRequest) (*engine.Plan, error) {
	var plan engine.Plan
	var err error
	switch {
	case req.Query.IsZero() && req.Rule.IsZero():
		return nil, nil
	case req.Rule.IsZero():
		plan, err = reader.PlanQuery(req.Query)
	case req.Query.IsZero():
		plan, err = reader.PlanRule(req.Rule)
	default:
		err = req.Rule.Errorf(sentence.Malformed, "profile takes a query or a rule: leave one out")
	}
	return &plan, err
}

// columns are the declared names where there are any, and otherwise the remembered ones.
func (v Version) columns() (columns map[string][]string, err error) {
	columns = map[string][]string{}
	if v.Headers != nil {
		if columns, err = v.Headers(); err != nil {
			return nil, err
		}
	}
	for _, table := range v.Value.Tables() {
		names := make([]string, len(table.Columns))
		for i, column := range table.Columns {
			names[i] = column.Name
		}
		columns[table.Predicate] = names
	}
	return columns, nil
}
