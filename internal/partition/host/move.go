package host

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// movePage is how many facts are copied, or dropped, in one revision. Other writes wait for no more than that.
const movePage = 10_000

// fetch is what a member that gains slots asks of their owner.
const fetch partition.Op[fetchRequest, fetched] = "fetch"

type fetchRequest struct {
	partition.Of
	Move  uint64             `json:"move"`
	Slots *transport.SlotSet `json:"slots"`
	// Has is what the asker holds already.
	Has progress `json:"has"`
	// Fence, if set, asks for the last edits that there can be.
	Fence uint64 `json:"fence,omitempty"`
}

type fetched struct {
	Edits partition.Edits `json:"edits"`
	Has   progress        `json:"has"`
	// Expiring, under a fence, lists all the facts that have an expiry, and Due has those in Unix nanoseconds.
	Expiring partition.Edits `json:"expiring"`
	Due      []int64         `json:"due,omitempty"`
}

// move takes the next step of fetching the slots that the member gains, or of dropping those that it does not own.
func (h *Host) move(ctx context.Context, now state) (more bool, err error) {
	r := now.role
	if !r.isMember() || r.shape == nil && !r.Leaving {
		return false, nil
	}
	var gains transport.Owners
	if !r.Leaving {
		gains = r.shape.Gains(r.Shard)
	}
	switch begun := len(gains) > 0 && r.Copying != nil && r.Copying.Move == r.shape.Move.ID; {
	case begun && r.Ready == r.shape.Move.Fence && r.shape.Fenced():
		return false, nil
	case begun && r.Copying.Timed: // The owner may have renewed a fact that has expired here.
		more, err = true, h.restart(ctx, r)
	case begun:
		more, err = h.copy(ctx, r, gains)
	case r.Strays:
		more, err = true, h.drop(ctx, now)
	case r.Leaving:
		return true, h.leave(ctx, r)
	case len(gains) > 0:
		more, err = true, h.advance(ctx, r, "begin a move", func(next *role) []engine.Edit {
			next.Strays, next.Copying = true, &copying{Move: r.shape.Move.ID, From: map[string]progress{}}
			return nil
		})
	default:
		return false, nil
	}
	if !errors.Is(err, errOvertaken) {
		h.following.set(func(c *contact) { c.stuck = err })
	}
	if now, err := h.newest(); err == nil && now.role.isMember() {
		h.tell(ctx, r.Common, h.pollRequest(now))
	}
	return more, err
}

// tell only saves time: the next poll says the same, or the lease runs out.
func (h *Host) tell(ctx context.Context, common string, req pollRequest) {
	ctx, cancel := context.WithTimeout(ctx, idlePoll)
	defer cancel()
	_, _ = tell.Call(ctx, h.config.Caller, common, req)
}

// advance commits a step, unless the definition that it was worked out from has changed.
func (h *Host) advance(ctx context.Context, was *role, note string, step func(*role) []engine.Edit, expiries ...raftfsm.Edit) error {
	return h.amend(ctx, note, func(_ *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if r == nil || r.shape == nil || r.shape.ID != was.shape.ID || r.shape.Serial != was.shape.Serial || r.shape.Epoch != was.shape.Epoch || r.Leaving != was.Leaving {
			return nil, nil, errOvertaken
		}
		return r, step(r), nil
	}, expiries...)
}

func (h *Host) restart(ctx context.Context, was *role) error {
	return h.advance(ctx, was, "begin a move again", func(r *role) []engine.Edit {
		r.Copying = nil
		return nil
	})
}

// copy fetches a page. Once it has them all it catches up: before the fence so that little is left, and under it for good.
func (h *Host) copy(ctx context.Context, r *role, gains transport.Owners) (more bool, err error) {
	owners := gains.Members()
	next := slices.IndexFunc(owners, func(owner string) bool { return !r.Copying.From[owner].Whole })
	fence := r.shape.Move.Fence
	if next >= 0 {
		owners, fence = owners[next:next+1], 0
	}
	pages, err := partition.Each(ctx, owners, func(ctx context.Context, owner string) (fetched, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*lastFence)
		defer cancel()
		return fetch.Call(ctx, h.config.Caller, owner, fetchRequest{partition.Of{View: r.View}, r.Copying.Move, gains[owner], r.Copying.From[owner], fence})
	})
	if transport.HasCode(err, transport.CodeNotFound) { // The owner has given up the revision that was being copied.
		return true, cmp.Or(h.restart(ctx, r), err)
	} else if err != nil {
		return true, err
	}
	var edits []engine.Edit
	var expiring []raftfsm.Edit
	for _, page := range pages {
		edits = slices.AppendSeq(edits, page.Edits.All(&err))
		i := 0
		for e := range page.Expiring.All(&err) {
			expiring = append(expiring, raftfsm.Edit{Context: e.Context, Source: e.Source, Key: e.Sentence.String(), Expires: page.Due[i]})
			i++
		}
	}
	if err != nil || next < 0 && fence == 0 && len(edits) == 0 {
		return false, err
	}
	return next >= 0 || len(edits) > movePage, h.advance(ctx, r, "moved from "+strings.Join(owners, " or "), func(r *role) []engine.Edit {
		for i, owner := range owners {
			r.Copying = r.Copying.with(owner, pages[i].Has, pages[i].Edits.Len)
		}
		r.Ready, r.Copying.Timed = max(r.Ready, fence), len(expiring) > 0
		return edits
	}, expiring...)
}

// drop takes away the keyed facts that the member does not own.
func (h *Host) drop(ctx context.Context, now state) error {
	r, owned := now.role, now.role.owned()
	var page []engine.Edit
	flush := func(last bool) error {
		defer func() { page = nil }()
		err := h.advance(ctx, r, "drop slots that it does not own", func(r *role) []engine.Edit {
			r.Strays, r.Copying = !last, nil
			return page
		})
		if err == nil {
			_ = versions.Warm(h.config.Versions.Newest().Value, engine.Universe) // A reader would meet the same fault, and report it.
		}
		return err
	}
	for name := range r.shape.Keys {
		for p := range now.value.Premises(engine.Filter{Predicate: name, Kind: "fact"}) {
			if slot, keyed := r.keyed(p); keyed && !owned.Has(slot) {
				page = append(page, engine.Edit{Premise: p, Removed: true})
			}
			if len(page) == movePage {
				if err := flush(false); err != nil {
					return err
				}
			}
		}
	}
	return flush(true)
}

func (h *Host) leave(ctx context.Context, was *role) error {
	err := h.amend(ctx, "leave view "+was.View, func(d *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if r == nil || !r.Leaving || r.Strays {
			return nil, nil, errOvertaken
		}
		return nil, copyRemovals(d.Value(), engine.Filter{}), nil
	})
	if err == nil {
		left := standing{Member: was.Shard, Left: true, Revision: h.config.Versions.Newest().Revision}
		h.tell(ctx, was.Common, pollRequest{Of: partition.Of{View: was.View}, standing: left})
	}
	return err
}

// fetch gives a page of some slots as they were at one revision or, after the last, all the edits since.
func (h *Host) fetch(ctx context.Context, req *fetchRequest) (reply fetched, err error) {
	now, err := h.awaitMove(ctx, req)
	if err != nil {
		return reply, err
	}
	wanted := func(p engine.Premise) bool {
		slot, keyed := now.role.keyed(p)
		return keyed && req.Slots.Has(slot)
	}
	switch reply.Has = req.Has; {
	case req.Has.Lineage == "":
		reply.Has = progress{Lineage: h.lineage, Revision: now.revision}
	case req.Has.Lineage != h.lineage:
		return reply, transport.Errorf(transport.CodeNotFound, "shard %s has been replaced since the move began", h.config.Shard)
	}
	if !req.Has.Whole {
		return reply, h.fetchPage(ctx, &reply, wanted)
	}
	reply.Has.Revision = now.revision
	err = h.between(ctx, req.Has.Revision, now.revision, func(e engine.Edit) bool {
		if wanted(e.Premise) {
			reply.Edits.Add(e.Premise, e.Removed)
		}
		return true
	})
	if err != nil || req.Fence == 0 {
		return reply, err
	}
	return reply, h.fetchExpiries(now.revision, &reply, wanted)
}

// awaitMove returns a revision in which the owner knows of the request's move, and of its fence.
func (h *Host) awaitMove(ctx context.Context, req *fetchRequest) (state, error) {
	if err := h.config.Term.Confirm(ctx); err != nil {
		return state{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, idlePoll)
	defer cancel()
	for {
		now, err := h.newest()
		if err != nil {
			return now, err
		}
		if r := now.role; r.isMember() && r.View == req.View && r.shape != nil && r.shape.Move != nil && r.shape.Move.ID == req.Move && (req.Fence == 0 || req.Fence == r.shape.Move.Fence) {
			return now, nil
		}
		if _, err := h.config.Versions.Reach(ctx, now.revision+1); err != nil {
			return now, transport.Errorf(transport.CodeUnavailable, "shard %s has not heard of this step of the move", h.config.Shard)
		}
	}
}

func (h *Host) fetchPage(ctx context.Context, reply *fetched, wanted func(engine.Premise) bool) error {
	v, err := h.config.Versions.Past(ctx, reply.Has.Revision)
	if err != nil {
		return h.gone(err, reply.Has.Revision)
	}
	for reply.Edits.Len < movePage && !reply.Has.Whole {
		page, err := v.Value.Within(ctx, engine.Limits{Patience: engine.Forever}).PremisesAfter(engine.Filter{Kind: "fact"}, reply.Has.After, movePage)
		if err != nil {
			return err
		}
		for _, p := range page.Premises {
			if wanted(p) {
				reply.Edits.Add(p, false)
			}
		}
		if reply.Has.After, reply.Has.Whole = nil, !page.More; page.More {
			reply.Has.After = &page.Premises[len(page.Premises)-1]
		}
	}
	return nil
}

// fetchExpiries reads them at just the revision of the edits, so that no fact which has expired meanwhile is left with none.
func (h *Host) fetchExpiries(revision uint64, reply *fetched, wanted func(engine.Premise) bool) error {
	store, err := h.config.Store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	var unread error
	note := func(stored raftfsm.Edit) (e engine.Edit, ok bool) {
		e, err := editOf(stored)
		unread = cmp.Or(unread, err)
		return e, err == nil && wanted(e.Premise)
	}
	reply.Has.Revision = store.State().Revision
	err = store.Between(revision, reply.Has.Revision, func(stored raftfsm.Edit) bool {
		if e, ok := note(stored); ok {
			reply.Edits.Add(e.Premise, e.Removed)
		}
		return true
	})
	return cmp.Or(err, store.Expiries(func(stored raftfsm.Edit) bool {
		if e, ok := note(stored); ok {
			reply.Expiring.Add(e.Premise, false)
			reply.Due = append(reply.Due, stored.Expires)
		}
		return true
	}), unread)
}
