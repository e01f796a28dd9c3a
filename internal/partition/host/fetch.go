package host

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// fetch is what a member that gains slots asks of their owner.
const fetch partition.Op[fetchRequest, fetched] = "fetch"

type fetchRequest struct {
	partition.Of
	Move  uint64             `json:"move"`
	Slots *transport.SlotSet `json:"slots"`
	// Has is what the asker holds already.
	Has progress `json:"has"`
	// Fence, if set, asks for the last edits that there can be, and for all the expiries.
	Fence uint64 `json:"fence,omitempty"`
}

type fetched struct {
	// Removed go first, and then what each write stated.
	Removed partition.Edits `json:"removed"`
	Writes  []*stated       `json:"writes,omitempty"`
	Has     progress        `json:"has"`
	// Expiring, under a fence, lists all the facts that have an expiry, and Due has those in Unix nanoseconds.
	Expiring partition.Edits `json:"expiring"`
	Due      []int64         `json:"due,omitempty"`
}

// stated is the facts that have one origin, by whether they have an expiry.
type stated struct {
	partition.Origin
	Lasting  partition.Edits `json:"lasting"`
	Expiring partition.Edits `json:"expiring"`
}

// notYet is the expiry of a copy until the fence, since the owner may renew the fact. The true one then comes as a
// renewal, which leaves the fact with its origin.
const notYet = math.MaxInt64 / 2

func (f *fetched) edits() int {
	n := f.Removed.Len
	for _, w := range f.Writes {
		n += w.Lasting.Len + w.Expiring.Len
	}
	return n
}

func idOf(p engine.Premise) raftfsm.ID {
	return raftfsm.ID{Context: p.Context, Source: p.Source, Key: p.Sentence.String()}
}

func expiryOf(p engine.Premise, due int64) raftfsm.Edit {
	return raftfsm.Version{Expires: due}.Edit(idOf(p))
}

// read gives a revision for each origin, so that the new owner's log says who stated each fact. Again says that it may hold them already.
func (f *fetched) read(again bool) (all []writer.Replayed, err error) {
	if f.Removed.Len > 0 {
		all = append(all, writer.Replayed{Note: "retracted during a move", Edits: slices.Collect(f.Removed.All(&err))})
	}
	for _, w := range f.Writes {
		next := writer.Replayed{Author: w.Author, Note: w.Moved()}
		for e := range w.Lasting.All(&err) {
			if next.Edits = append(next.Edits, e); again {
				next.Expiries = append(next.Expiries, expiryOf(e.Premise, 0))
			}
		}
		for e := range w.Expiring.All(&err) {
			next.Edits, next.Expiries = append(next.Edits, e), append(next.Expiries, expiryOf(e.Premise, notYet))
		}
		all = append(all, next)
	}
	if f.Expiring.Len > 0 {
		last := writer.Replayed{Note: "the expiries of moved facts", Renews: true}
		for e := range f.Expiring.All(&err) {
			last.Expiries = append(last.Expiries, expiryOf(e.Premise, f.Due[len(last.Expiries)]))
		}
		all = append(all, last)
	}
	return all, err
}

// parcel fills a reply with what becomes of each wanted fact.
type parcel struct {
	*fetched
	wanted func(engine.Premise) bool
	added  []transport.StatedPremise
	// last is where in added each fact is that has not been removed since.
	last map[raftfsm.ID]int
}

func (p *parcel) edit(e engine.Edit) bool {
	switch {
	case !p.wanted(e.Premise):
	case e.Removed:
		p.Removed.Add(e.Premise, true)
		delete(p.last, idOf(e.Premise))
	default:
		p.last[idOf(e.Premise)] = len(p.added)
		p.added = append(p.added, transport.StatedPremise{Premise: e.Premise})
	}
	return true
}

// pack sorts the added facts by the writes that had stated them at the reply's revision.
func (p *parcel) pack(store *raftfsm.Store) error {
	var facts []transport.StatedPremise
	for _, i := range slices.Sorted(maps.Values(p.last)) {
		facts = append(facts, p.added[i])
	}
	if err := past.Describe(store, p.Has.Revision)(facts); err != nil {
		return err
	}
	writes := map[partition.Origin]*stated{}
	for _, fact := range facts {
		origin := partition.Origin{Time: fact.Time, Author: fact.Author, Note: fact.Note}
		w := writes[origin]
		if w == nil {
			w = &stated{Origin: origin}
			writes[origin], p.Writes = w, append(p.Writes, w)
		}
		if fact.Expires.IsZero() {
			w.Lasting.Add(fact.Premise, false)
		} else {
			w.Expiring.Add(fact.Premise, false)
		}
	}
	return nil
}

// fetch gives a page of some slots as they were at one revision or, after the last, all the edits since.
func (h *Host) fetch(ctx context.Context, req *fetchRequest) (reply fetched, err error) {
	now, err := h.awaitMove(ctx, req)
	if err != nil {
		return reply, err
	}
	p := &parcel{fetched: &reply, last: map[raftfsm.ID]int{}, wanted: func(p engine.Premise) bool {
		slot, keyed := now.role.keyed(p)
		return keyed && req.Slots.Has(slot)
	}}
	switch reply.Has = req.Has; {
	case req.Has.Lineage == "":
		reply.Has = progress{Lineage: h.lineage, Revision: now.revision}
	case req.Has.Lineage != h.lineage:
		return reply, transport.Errorf(transport.CodeNotFound, "shard %s has been replaced since the move began", h.config.Shard)
	}
	if req.Has.Whole {
		reply.Has.Revision = now.revision
		err = h.between(ctx, req.Has.Revision, now.revision, p.edit)
	} else {
		err = h.fetchPage(ctx, p)
	}
	if err == nil && req.Has.Whole && req.Fence != 0 {
		err = h.fetchExpiries(p)
	}
	if err == nil {
		err = p.pack(h.config.Store)
	}
	return reply, err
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

func (h *Host) fetchPage(ctx context.Context, p *parcel) error {
	has := &p.Has
	v, err := h.config.Versions.Past(ctx, has.Revision)
	if err != nil {
		return h.gone(err, has.Revision)
	}
	for len(p.added) < movePage && !has.Whole {
		page, err := v.Value.Within(ctx, engine.Limits{Patience: engine.Forever}).PremisesAfter(engine.Filter{Kind: "fact"}, has.After, movePage)
		if err != nil {
			return err
		}
		for _, fact := range page.Premises {
			p.edit(engine.Edit{Premise: fact})
		}
		if has.After, has.Whole = nil, !page.More; page.More {
			has.After = &page.Premises[len(page.Premises)-1]
		}
	}
	return nil
}

// fetchExpiries reads them at just the revision of the edits, so that no fact which has expired meanwhile is left with none.
func (h *Host) fetchExpiries(p *parcel) error {
	has := &p.Has
	store, err := h.config.Store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	var unread error
	since := has.Revision
	has.Revision = store.State().Revision
	err = store.Between(since, has.Revision, func(stored raftfsm.Edit) bool {
		var e engine.Edit
		e, unread = editOf(stored)
		return unread == nil && p.edit(e)
	})
	if err := cmp.Or(err, unread); err != nil {
		return err
	}
	err = store.Expiries(func(stored raftfsm.Edit) bool {
		var e engine.Edit
		if e, unread = editOf(stored); unread == nil && p.wanted(e.Premise) {
			p.Expiring.Add(e.Premise, false)
			p.Due = append(p.Due, stored.Expires)
		}
		return unread == nil
	})
	return cmp.Or(err, unread)
}
