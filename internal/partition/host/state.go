package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// present returns the newest revision, with every write that the view had acknowledged unless stale allows less.
func (h *Host) present(ctx context.Context, view string, stale bool) (now state, c contact, err error) {
	if now, err = h.newest(); err != nil {
		return now, c, err
	}
	if now.role.isMember() && now.role.View == view {
		if c, _ = h.following.get(); !stale {
			c, err = h.following.await(ctx, now.role)
		}
	}
	if err == nil && !stale {
		err = h.config.Term.Confirm(ctx)
	}
	if err != nil {
		return now, c, err
	}
	if now, err = h.newest(); err == nil && !stale && now.role.isMember() && now.role.Revision < c.revision { // It has been restored.
		err = transport.Errorf(transport.CodeUnavailable, "shard %s is catching up with %s: try again", now.role.Shard, now.role.Common)
	}
	return now, c, cmp.Or(err, h.serves(now.role, view))
}

func (h *Host) serves(r *role, view string) error {
	if !r.isCommon() && !r.isMember() || r.View != view || r.shape == nil || r.Leaving {
		return notIn(h.config.Shard, view)
	}
	return nil
}

func (h *Host) pin(ctx context.Context, req *partition.PinRequest) (reply partition.Pinned, err error) {
	named := req.Revision != nil || !req.Time.IsZero()
	now, c, err := h.present(ctx, req.View, req.Stale || named)
	if named {
		// A shard that has left the view still has its past.
		if err = h.config.Term.Confirm(ctx); err == nil {
			now, err = h.locate(ctx, req)
		}
	} else if err == nil && !req.Routing {
		now, err = h.exact(ctx, now, c, req.Stale)
	}
	if err != nil {
		return reply, err
	}
	reply = partition.Pinned{Revision: now.revision, Common: now.role.Revision, Lineage: h.lineage, Shape: now.role.shape, Premises: now.value.Size()}
	if now.role.isCommon() {
		p, err := h.plans.at(ctx, now)
		if err != nil {
			return reply, err
		}
		reply.Common, reply.Shape, reply.Secret = now.revision, p.shape, h.cursorSecret(p.shape)
	} else {
		c, _ = h.following.get()
		reply.Secret = c.secret
	}
	if reply.Shape.Digest == req.Known {
		reply.Shape = nil
	}
	return reply, nil
}

func (h *Host) locate(ctx context.Context, req *partition.PinRequest) (at state, err error) {
	newest := h.config.Versions.Newest().Revision
	store, err := h.config.Store.View()
	if err != nil {
		return at, err
	}
	defer store.Close()
	when := transport.When{Time: req.Time}
	if req.Revision != nil {
		when.Position = &transport.Position{Revision: *req.Revision}
	}
	if at.revision, err = versions.Locate(store, h.config.Shard, when, newest); err != nil {
		return at, err
	}
	if lapsed, err := versions.Lapsed(store, at.revision, versions.Recent); err != nil || lapsed && !req.Past {
		return at, cmp.Or(err, reads.Expired())
	}
	if !req.Time.IsZero() {
		if at.revision, err = h.joined(ctx, store, at.revision); err != nil {
			return at, err
		}
	}
	return h.revision(ctx, req.View, at.revision)
}

// values returns those of two revisions, in one dictionary.
func (h *Host) values(ctx context.Context, a, b uint64) (atA, atB *engine.Value, err error) {
	v, err := h.config.Versions.Past(ctx, b)
	if err != nil {
		return nil, nil, h.gone(err, b)
	}
	if a == b {
		return v.Value, v.Value, nil
	}
	first, _ := h.config.Versions.InMemory(a)
	if second, _ := h.config.Versions.InMemory(b); first != nil && second != nil {
		return first.Value, second.Value, nil
	}
	store, err := h.config.Store.View()
	if err != nil {
		return nil, nil, err
	}
	defer store.Close()
	atB = v.Value.Fork()
	atA, err = versions.Move(ctx, atB, store, b, a, nil)
	return atA, atB, h.gone(err, a)
}

func (h *Host) gone(err error, revision uint64) error {
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return transport.Errorf(transport.CodeNotFound, "shard %s no longer keeps revision %d", h.config.Shard, revision)
	}
	return err
}

// revision returns one that is kept, in which the shard was part of a view.
func (h *Host) revision(ctx context.Context, view string, revision uint64) (at state, err error) {
	v, err := h.config.Versions.Past(ctx, revision)
	if err != nil {
		return at, h.gone(err, revision)
	}
	return h.stateOf(v.Value, view, revision)
}

func (h *Host) stateOf(value *engine.Value, view string, revision uint64) (at state, err error) {
	at = state{value: value, revision: revision}
	if at.role, err = h.roles.of(value); err == nil && h.serves(at.role, view) != nil {
		err = transport.Errorf(transport.CodeNotFound, "shard %s was not part of view %s at its revision %d: ask about a later moment", h.config.Shard, view, revision)
	}
	return at, err
}

// viewed is the shard as one request sees it.
type viewed struct {
	state
	// planned is set on the common shard.
	*planned
	// base is the value before any write was supposed, and reply is what the shard's own would be told.
	base     *engine.Value
	reply    transport.WriteReply
	supposed bool
	equated  *equated
	key      string
}

func (h *Host) stateAt(ctx context.Context, at partition.At) (viewed, error) {
	s, err := h.revision(ctx, at.View, at.Revision)
	if err != nil {
		return viewed{}, err
	}
	return h.view(ctx, s, at)
}

// view brings a revision to the common revision that a request names, and tries the writes that it supposes.
func (h *Host) view(ctx context.Context, s state, at partition.At) (v viewed, err error) {
	v = viewed{state: s, equated: &h.roles.equated, supposed: at.Suppose != nil, key: fmt.Sprint(h.secret, "@", s.revision, " in view ", at.Common)}
	r := &role{stamp: s.role.stamp, shape: s.role.shape}
	v.role = r
	behind := r.isMember() && (at.Common != r.Revision || at.Suppose[r.Common] != nil)
	if behind || at.Suppose != nil {
		v.value = v.value.Fork()
		v.base, v.key = v.value, v.key+partition.Digest(at.Suppose)
	}
	if behind {
		if v.value, err = h.catchUp(ctx, r, v.value, at); err != nil {
			return v, err
		}
	}
	if w := at.Suppose[r.Shard]; w != nil {
		if v.value, v.reply, err = h.try(ctx, v.state, w, at.Done); err != nil {
			return v, err
		}
	}
	switch {
	case r.isMember() && at.Suppose[r.Common] != nil:
		return v, v.checkTables()
	case r.isMember():
		return v, nil
	case at.Suppose[r.Shard] != nil:
		v.planned, err = plan(v.state)
	default:
		v.planned, err = h.plans.at(ctx, s)
	}
	if err == nil {
		r.shape = v.shape
	}
	return v, err
}

// checkTables refuses a supposed set/table that one of the member's facts does not fit.
func (v viewed) checkTables() error {
	for _, table := range v.value.Tables() {
		if was, _ := v.base.Table(table.Predicate); v.role.shape.Keys[table.Predicate] == 0 || partition.Digest(was) == partition.Digest(table) {
			continue
		}
		for p := range v.value.Premises(engine.Filter{Predicate: table.Predicate, Kind: "fact"}) {
			if why := table.Misfit(placement.Bare(p.Sentence).Items()[1:]); why != "" {
				return malformed("shard %s states %s, which would not fit the set/table of %s, since %s: retract it first", v.role.Shard, p.Sentence.Brief(), table.Predicate, why)
			}
		}
	}
	return nil
}

func (h *Host) catchUp(ctx context.Context, r *role, value *engine.Value, at partition.At) (*engine.Value, error) {
	if at.Common < r.Revision {
		return nil, malformed("%s@%d has the rules of %s@%d, so it cannot be read with those of revision %d: give revisions from one reply", r.Shard, at.Revision, r.Common, r.Revision, at.Common)
	}
	if w := at.Suppose[r.Common]; w != nil {
		at.Suppose = map[string]*transport.WriteRequest{r.Common: w}
	} else {
		at.Suppose = nil
	}
	u, err := difference.Call(ctx, h.config.Caller, r.Common, differenceRequest{at, r.Lineage, r.Revision})
	if err != nil {
		return nil, err
	}
	if !r.canOwn(u.Shape.Slots[r.Shard]) {
		return nil, partition.Misrouted("%s@%d is from before the move that %s@%d has made", r.Shard, at.Revision, r.Common, at.Common)
	}
	return r.suppose(value, &u)
}

// suppose moves a role, and a fork of its member's value, on by an update.
func (r *role) suppose(value *engine.Value, u *update) (*engine.Value, error) {
	edits, err := u.read()
	if err == nil {
		edits, err = r.take(value, u, edits)
	}
	if err != nil {
		return nil, err
	}
	return value.Replay(slices.Values(append(edits, r.edits(value)...)))
}

func (h *Host) try(ctx context.Context, on state, req *transport.WriteRequest, done *transport.SlotSet) (*engine.Value, transport.WriteReply, error) {
	req.MarkPreview()
	req.Report = false
	w, err := h.config.Read(h.writeSubject(), req)
	if err != nil {
		return nil, transport.WriteReply{}, err
	}
	w.Guard = guard{roles: h.roles, done: done}
	return w.Try(ctx, reads.Limits(ctx), on.value, on.revision)
}

// answering narrows a reader to the keys that the shard owns, or refuses a query that is not its to answer.
func (r *role) answering(reader *engine.Reader, query sentence.Expr, selected []string) (*engine.Reader, error) {
	route, err := r.shape.Places.Route(query, selected)
	if err != nil {
		return nil, err
	}
	return r.narrow(reader, route, query)
}

func (r *role) narrow(reader *engine.Reader, route placement.Route, query sentence.Expr) (*engine.Reader, error) {
	owned := r.owned()
	switch {
	case route.Place == placement.Common, route.Keyed() && owned.Has(placement.Slot(route.Key)):
		return reader, nil
	case route.Place == placement.Global || route.Keyed() || !r.isMember():
		return nil, partition.Misrouted("shard %s cannot answer %s by itself", r.Shard, query.Brief())
	}
	return reader.Only(route.Key.Text(), func(key sentence.Expr) bool { return owned.Has(placement.Slot(key)) }), nil
}

// reader refuses one that has merged terms which the other shards have not, or has merged a key.
func (v viewed) reader(ctx context.Context, context string) (*engine.Reader, error) {
	reader, err := v.value.Within(ctx, reads.Limits(ctx)).Reader(context)
	if err != nil {
		return nil, err
	}
	switch merge := v.equated.inexact(v.state, reader, v.base != nil); {
	case merge == "":
		return reader, nil
	case v.supposed:
		return nil, merging(merge)
	default:
		return nil, unmergeable(v.role.View, "shard "+v.role.Shard+" has merged "+merge)
	}
}

// keep picks out what the shard speaks for: the common shard for what is common, and a member for its own keys.
func (r *role) keep(places placement.Places) partition.Keep {
	if !r.isMember() {
		return partition.Placed(places, placement.Common)
	}
	owned := r.owned()
	return func(rule sentence.Expr, facts ...sentence.Expr) bool {
		place, slot, known := places.Reported(rule, facts)
		return place == placement.Local && (!known || owned.Has(slot))
	}
}
