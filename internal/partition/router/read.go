package router

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// source is the view at a moment, for one request.
type source struct {
	View
	// at is empty for the present. Past says that the request came by a subject of the past.
	at   transport.Moment
	past bool
	// asked is the shape of a query.
	asked transport.Shape
}

// Now is the view's present, for reads.
func (v View) Now() reads.Source { return source{View: v} }

// At is the view's past. The moment may be empty for a later page.
func (v View) At(at transport.Moment) reads.Source { return source{View: v, at: at, past: true} }

// Snapshot implements reads.Source.
func (s source) Snapshot(ctx context.Context, want reads.Want) (at reads.Snapshot, err error) {
	if want.Shard != "" || want.Handle != "" {
		return at, malformed("a read of a partitioned view sees every predicate: leave shard and handle out, or read a member as a shard")
	}
	if i := slices.IndexFunc(want.Assume, func(e sentence.Expr) bool { return !engine.Plain(e) }); i >= 0 {
		return at, malformed("%s is no plain fact or denial, which is all that a read can assume", want.Assume[i].Brief())
	}
	m, needed := moment{past: s.past, stale: want.Stale && want.After == 0}, wanted(everyShard)
	if want.Resume != nil {
		s.at = transport.Moment(want.Resume.Token)
	}
	if s.past && s.at == "" {
		return at, malformed(`a read of the past needs its moment: send one, such as {"at": "2h"}`)
	}
	if m.When, err = s.at.Parse(time.Now()); err != nil {
		return at, err
	}
	switch {
	case want.Resume != nil && m.Position == nil:
		return at, reads.Expired()
	case want.Resume != nil:
		needed = func(shape *partition.Shape) []string {
			return slices.DeleteFunc(everyShard(shape), func(shard string) bool { return m.Position.Revisions[shard] == 0 })
		}
	case want.About != nil && len(want.Assume) == 0:
		needed = func(shape *partition.Shape) []string { return shardsFor(shape, want.About, s.asked) }
	}
	p, err := s.pin(ctx, m, needed)
	if err != nil {
		return at, err
	}
	b := &beliefs{pins: p, want: want, standing: &transport.Standing{Revisions: p.revisions, Satisfiable: true, Partitioned: true}}
	return reads.Snapshot{Mark: partition.Mark(p.revisions), Secret: p.secret, Standing: b.standing, Beliefs: b}, nil
}

// askedOf lists the shards that each answer a question with this route. It is empty if none can.
func askedOf(shape *partition.Shape, route placement.Route) []string {
	switch {
	case route.Place == placement.Common:
		return []string{shape.Common}
	case route.Keyed():
		return []string{shape.Slots.Of(placement.Slot(route.Key))}
	case route.Place == placement.Local:
		return shape.Slots.Members()
	}
	return nil
}

func shardsFor(shape *partition.Shape, questions []sentence.Expr, asked transport.Shape) (shards []string) {
	for _, question := range questions {
		route, err := partition.RouteQuery(shape.Places, question, asked)
		if err != nil { // The common shard will say what is wrong with it, or explain it if it is a rule.
			route.Place = placement.Common
		}
		if route.Place == placement.Global {
			return everyShard(shape)
		}
		for _, shard := range askedOf(shape, route) {
			if !slices.Contains(shards, shard) {
				shards = append(shards, shard)
			}
		}
	}
	if len(shards) == 0 {
		return []string{shape.Common}
	}
	return shards
}

// straight sends a read to the one member that seems to have all its answers. If that is not so, done is false.
func straight[Request any](ctx context.Context, v View, verb string, req *Request, questions []sentence.Expr, selected []string) (reply json.RawMessage, done bool, err error) {
	shape, err := v.shape(ctx)
	if err != nil {
		return nil, true, err
	}
	owner := shape.Layout().Owner(questions, selected)
	if owner == "" {
		return nil, false, nil
	}
	reply, err = partition.Call[json.RawMessage](ctx, v.router.caller, owner, v.router.caller.Subjects.Owner(v.View, verb, owner), req)
	if errors.Is(err, partition.ErrSilent) {
		newest, unknown := v.refresh(ctx)
		return nil, unknown != nil || newest.Layout().Owner(questions, selected) == owner, err
	}
	return reply, !partition.IsMisrouted(err), err
}

// OwnerOfLookup returns the subject on which one member seems able to answer a query or a decide of ground sentences, or "".
// The member checks that, and all else about the request.
func (r *Router) OwnerOfLookup(view, verb string, body []byte) string {
	shape, known := r.shapes.Get(view)
	if !known {
		return ""
	}
	var req struct {
		Query     sentence.Expr      `json:"query"`
		Sentences []sentence.Expr    `json:"sentences"`
		Params    transport.Params   `json:"params"`
		Budget    transport.Duration `json:"budget"`
		Watch     *struct{}          `json:"watch"`
	}
	if json.Unmarshal(body, &req) != nil || req.Budget != 0 || req.Watch != nil {
		return ""
	}
	if verb == transport.VerbQuery {
		bound, err := engine.Bind(req.Query, req.Params.Terms())
		if err != nil {
			return ""
		}
		req.Sentences = []sentence.Expr{bound}
	}
	if slices.ContainsFunc(req.Sentences, func(s sentence.Expr) bool { return s.IsZero() || !s.IsGround() }) {
		return ""
	}
	owner := shape.Layout().Owner(req.Sentences, nil)
	if owner == "" {
		return ""
	}
	return r.caller.Subjects.Owner(view, verb, owner)
}

// Query answers from the present.
func (v View) Query(ctx context.Context, req *transport.ComposedQueryRequest) (json.RawMessage, error) {
	if bound, err := engine.Bind(req.Query, req.Params.Terms()); err == nil && req.Cursor == "" && !bound.IsZero() {
		if reply, done, err := straight(ctx, v, transport.VerbQuery, req, []sentence.Expr{bound}, req.Select); done {
			return reply, err
		}
	}
	return v.router.reads.Query(ctx, source{View: v, asked: req.Shape}, req)
}

// PastQuery answers from the past.
func (v View) PastQuery(ctx context.Context, req *transport.PastQueryRequest) (json.RawMessage, error) {
	return v.router.reads.Query(ctx, source{View: v, at: req.At, past: true, asked: req.Shape}, &req.ComposedQueryRequest)
}

// Decide answers from the present.
func (v View) Decide(ctx context.Context, req *transport.ComposedDecideRequest) (json.RawMessage, error) {
	if reply, done, err := straight(ctx, v, transport.VerbDecide, req, req.Sentences, nil); done {
		return reply, err
	}
	return v.router.reads.Decide(ctx, v.Now(), req)
}
