package client

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// layoutLasts is how often a view's layout is fetched while requests are going by way of a coordinator.
	layoutLasts = 2 * time.Second
	// ownerPatience is how long an owner may be silent before a coordinator is asked, which can tell why.
	ownerPatience = 2 * time.Second
)

// Assert states sentences in a partitioned view, in CxUniverse.
func (v View) Assert(ctx context.Context, sentences ...sentence.Expr) (transport.ViewWriteReply, error) {
	return v.Write(ctx, Write{Assert: sentences})
}

// Retract takes sentences out of a partitioned view's CxUniverse, whoever stated them.
func (v View) Retract(ctx context.Context, sentences ...sentence.Expr) (transport.ViewWriteReply, error) {
	return v.Write(ctx, Write{Retract: sentences})
}

// Write gives each shard of a partitioned view its share of w, which that shard applies whole or not at all.
// If some do and others fail, the Error lists their Revisions, and the same write with the same ID finishes it.
func (v View) Write(ctx context.Context, w Write) (reply transport.ViewWriteReply, err error) {
	layout := v.layout(ctx, transport.VerbWrite)
	if layout == nil || !w.Plain() || !fitsOneMessage(w, v.to.client.partSize()) {
		return v.Load(ctx, w, Bulk{})
	}
	own, owner := transport.OwnerWriteRequest{WriteRequest: w, Layout: layout.LayoutID, New: w.ID == ""}, ownerOf(layout, &w)
	if own.New {
		own.ID = layout.Stamp(newID())
	}
	reply, done, err := straight[transport.ViewWriteReply](ctx, v.Reader, transport.VerbWrite, owner, own)
	if done {
		return reply, err
	}
	if owner != "" && !errors.Is(err, nats.ErrNoResponders) { // It may have been applied.
		w.ID = own.ID
	}
	return v.Load(ctx, w, Bulk{})
}

// Load is Write with more to it. A view has no facts subject, and previews by Preview.
func (v View) Load(ctx context.Context, w Write, bulk Bulk) (transport.ViewWriteReply, error) {
	if bulk.Preview || bulk.FactsOnly || bulk.OwnSource {
		return transport.ViewWriteReply{}, transport.Errorf(transport.CodeMalformed, "a view has no facts subject, and its previews have a request of their own: write to one of its shards")
	}
	if v.to.err != nil {
		return transport.ViewWriteReply{}, v.to.err
	}
	if w.ID == "" {
		w.ID = v.stamp(ctx, newID())
	}
	reply, err := load[transport.ViewWriteReply](ctx, v.to, v.subject(transport.VerbWrite), w, bulk)
	if err == nil {
		v.partitioned()
	}
	return reply, err
}

// stamp spares a new id the search among former owners, one of which may be down. With no layout to be had, it leaves the id as it is.
func (v View) stamp(ctx context.Context, id string) string {
	_, met := v.to.client.routes.Load(v.view)
	v.partitioned()
	if layout := v.layout(ctx, transport.VerbExplain); layout != nil {
		id = layout.Stamp(id)
	}
	if known, _ := v.to.client.routes.Load(v.view); !met { // A first write often states the rules, and so changes the places.
		known.(*route).update(func(known *route) { known.fetched = time.Time{} })
	}
	return id
}

// Premises yields what is stated in a partitioned view, as Shard.Premises does.
func (v View) Premises(ctx context.Context, filter transport.PremisesRequest) iter.Seq2[transport.StatedPremise, error] {
	return Shard(v).Premises(ctx, filter)
}

// Explain says where a partitioned view computes each predicate, and why.
func (v View) Explain(ctx context.Context) (transport.ViewExplainReply, error) {
	return call[transport.ViewExplainReply](ctx, v.to, v.subject(transport.VerbExplain), transport.ViewExplainRequest{})
}

// AwaitMove returns once a partitioned view has the members that Update gave it. Progress, if set, hears how far the move has come.
// The move goes on if ctx ends.
func (v View) AwaitMove(ctx context.Context, progress func(transport.MoveStatus)) error {
	for {
		status, err := v.Status(ctx)
		switch {
		case err != nil:
			return err
		case status.Stalled == nil && (status.Partitions == nil || status.Partitions.Move == nil):
			return nil
		case status.Stalled == nil && progress != nil:
			progress(*status.Partitions.Move)
		}
		if !wait.For(ctx, longestPause) {
			return transport.AsError(ctx.Err())
		}
	}
}

// ownerOf names the member that takes all of a write, or is "".
func ownerOf(layout *transport.Layout, w *Write) (owner string) {
	whole, err := w.Write()
	if err != nil {
		return ""
	}
	for _, s := range slices.Concat(whole.Retract, whole.Assert) {
		slot, keyed, err := layout.Keys.Home(s)
		if owner == "" {
			owner = layout.Slots.Of(slot)
		}
		if err != nil || !keyed || !layout.Slots[owner].Has(slot) {
			return ""
		}
	}
	return owner
}

// route is what a client knows of a view that has shown itself to be partitioned.
type route struct {
	mu      sync.Mutex
	layout  *transport.Layout
	fetched time.Time
	// doubted says that a request has gone by way of a coordinator since then.
	doubted bool
	// forbidden are the verbs that this user may not send to an owner.
	forbidden []string
}

// partitioned notes a request to a partitioned view that went by way of a coordinator.
func (r Reader) partitioned() {
	known, _ := r.to.client.routes.LoadOrStore(r.view, new(route))
	known.(*route).update(func(known *route) { known.doubted = true })
}

func (r *route) update(change func(*route)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r)
}

// layout is nil unless a request could go straight to an owner.
func (r Reader) layout(ctx context.Context, verb string) (layout *transport.Layout) {
	found, _ := r.to.client.routes.Load(r.view)
	known, partitioned := found.(*route)
	if !partitioned || r.to.at != "" {
		return nil
	}
	fetch := false
	known.update(func(known *route) {
		if slices.Contains(known.forbidden, verb) || slices.Contains(known.forbidden, transport.VerbExplain) {
			return
		}
		if layout, fetch = known.layout, known.doubted && time.Since(known.fetched) > layoutLasts; fetch {
			known.fetched, known.doubted = time.Now(), false
		}
	})
	if !fetch {
		return layout
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	reply, err := transport.Call[transport.ViewExplainReply](ctx, r.to.client.conn, r.subject(transport.VerbExplain), transport.ViewExplainRequest{LayoutOnly: true})
	known.update(func(known *route) {
		switch {
		case err == nil:
			layout = &reply.Layout
		case transport.HasCode(err, transport.CodeForbidden):
			known.forbidden = append(known.forbidden, transport.VerbExplain)
		case !transport.AsError(err).Retryable:
			layout = nil
		}
		known.layout = layout
	})
	return layout
}

// straight sends a request once, to the member that owns its keys. Unless done, it should go to a coordinator.
func straight[Reply, Request any](ctx context.Context, r Reader, verb, owner string, request Request) (reply Reply, done bool, err error) {
	if owner == "" {
		return reply, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	reply, err = transport.Call[Reply](ctx, r.to.client.conn, r.to.client.subjects.Owner(r.view, verb, owner), request)
	refusal, refused := errors.AsType[*Error](err)
	if refused && refusal.Code == transport.CodeForbidden {
		if known, found := r.to.client.routes.Load(r.view); found {
			known.(*route).update(func(known *route) { known.forbidden = append(known.forbidden, verb) })
		}
		return reply, false, err
	}
	if refused && refusal.Retryable {
		r.partitioned()
		return reply, false, err
	}
	return reply, true, err
}

// ask sends a query or a decide to the one member that has its answers, if that is known, and otherwise to the reader's service.
func ask[Reply, Request any](ctx context.Context, r Reader, verb string, questions []sentence.Expr, request Request, standing func(Reply) *transport.Standing) (Reply, error) {
	if layout := r.layout(ctx, verb); layout != nil && len(r.scope.Assume) == 0 {
		if reply, done, err := straight[Reply](ctx, r, verb, layout.Owner(r.bound(questions), r.shape.Select), request); done {
			return reply, err
		}
	}
	reply, err := call[Reply](ctx, r.to, r.subject(verb), request)
	if s := standing(reply); s != nil && s.Partitioned {
		r.partitioned()
	}
	return reply, err
}

// bound fills in the params, to find the keys. The owner checks them.
func (r Reader) bound(questions []sentence.Expr) []sentence.Expr {
	if len(r.shape.Params) == 0 {
		return questions
	}
	filled := slices.Clone(questions)
	for i, question := range questions {
		if bound, err := engine.Bind(question, r.shape.Params.Terms()); err == nil {
			filled[i] = bound
		}
	}
	return filled
}
