package host

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// viewIn is the name in a subject of transport.Subjects.Owner.
func (h *Host) viewIn(subject string) string {
	view, _, _ := strings.Cut(subject[len(h.config.Subjects.Prefix())+len(".view."):], ".")
	return view
}

func (h *Host) ownQuery(ctx context.Context, subject string, req *transport.ComposedQueryRequest) (json.RawMessage, error) {
	return h.config.Reads.Query(ctx, owner{h, h.viewIn(subject), req.Shape}, req)
}

func (h *Host) ownDecide(ctx context.Context, subject string, req *transport.ComposedDecideRequest) (json.RawMessage, error) {
	return h.config.Reads.Decide(ctx, owner{host: h, view: h.viewIn(subject)}, req)
}

// owner is the source of a read that gives its keys, and comes straight to their owner.
type owner struct {
	host  *Host
	view  string
	shape transport.Shape
}

// Snapshot implements reads.Source. The later pages of an answer go to a coordinator.
func (o owner) Snapshot(ctx context.Context, want reads.Want) (at reads.Snapshot, err error) {
	stale := want.Stale && want.After == 0
	now, c, err := o.host.present(ctx, o.view, stale)
	if err == nil {
		now, err = o.host.exact(ctx, now, c, stale)
	}
	if err != nil {
		return at, err
	}
	r := now.role
	if want.Resume != nil || !reads.Unscoped(want.Scope) || !r.ownsKeys(want.About, o.shape) {
		return at, partition.Misrouted("shard %s cannot answer this by itself", r.Shard)
	}
	standing := now.standing()
	v, err := o.host.view(ctx, now, partition.At{Revision: now.revision, Common: r.Revision})
	beliefs := o.host.local(v, want.Context, want.Lenient, placement.Route{Place: placement.Common}, sentence.Expr{}, standing)
	return reads.Snapshot{Mark: partition.Mark(standing.Revisions), Secret: c.secret, Standing: standing, Beliefs: beliefs}, err
}

// ownsKeys reports whether each question gives a key that is this shard's, and is not changing hands.
func (r *role) ownsKeys(questions []sentence.Expr, shape transport.Shape) bool {
	return !slices.ContainsFunc(questions, func(s sentence.Expr) bool {
		route, err := partition.RouteQuery(r.shape.Places, s, shape)
		if err != nil || !route.Keyed() {
			return true
		}
		slot := placement.Slot(route.Key)
		return !r.owned().Has(slot) || r.frozen(slot)
	})
}

func (s state) standing() *transport.Standing {
	return &transport.Standing{Revisions: map[string]uint64{s.role.Shard: s.revision, s.role.Common: s.role.Revision}, Satisfiable: true, Partitioned: true}
}

// leased is the reads.Present of a member. It answers only under a lease, and leaves a view with merges to owner.
type leased struct{ host *Host }

// Newest implements reads.Present. The lease is read first, so the value has all that the lease promises.
func (l leased) Newest(subject string, about ...sentence.Expr) (none reads.Instant) {
	h := l.host
	c, _ := h.following.get()
	if !time.Now().Before(c.until) || c.news != "" {
		return none
	}
	now, err := h.newest()
	r := now.role
	if err != nil || !r.isMember() || h.serves(r, h.viewIn(subject)) != nil || r.Revision < c.revision || r.shape.Equated != "" || !r.ownsKeys(about, transport.Shape{}) {
		return none
	}
	return reads.Instant{Value: now.value, Revision: now.revision + r.Revision, Standing: now.standing()}
}

// Vouch implements reads.Present.
func (l leased) Vouch(then func(error)) bool { return l.host.config.Term.ConfirmThen(then) }
