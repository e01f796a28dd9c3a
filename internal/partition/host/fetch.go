package host

import (
	"cmp"
	"context"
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
}

// stated is the facts that have one origin.
type stated struct {
	partition.Origin
	Added partition.Edits `json:"added"`
	// Due has the expiries of Expiring, in Unix nanoseconds.
	Expiring partition.Edits `json:"expiring"`
	Due      []int64         `json:"due,omitempty"`
}

// count gives the number of edits, and of expiries.
func (f *fetched) count() (edits, expiries int) {
	edits = f.Removed.Len
	for _, w := range f.Writes {
		edits, expiries = edits+w.Added.Len, expiries+w.Expiring.Len
	}
	return edits, expiries
}

// read gives a revision for each origin, so that the new owner's log says who stated each fact.
func (f *fetched) read() (all []writer.Replayed, err error) {
	if f.Removed.Len > 0 {
		all = append(all, writer.Replayed{Note: "retracted during a move", Edits: slices.Collect(f.Removed.All(&err))})
	}
	for _, w := range f.Writes {
		next := writer.Replayed{Author: w.Author, Note: w.Moved(), Edits: slices.Collect(w.Added.All(&err))}
		for e := range w.Expiring.All(&err) {
			next.Expiries = append(next.Expiries, raftfsm.Edit{Context: e.Context, Source: e.Source, Key: e.Sentence.String(), Expires: w.Due[len(next.Expiries)]})
		}
		all = append(all, next)
	}
	return all, err
}

// parcel collects what becomes of each wanted fact.
type parcel struct {
	wanted  func(engine.Premise) bool
	removed partition.Edits
	facts   []transport.StatedPremise
	fates   []fate
	places  map[raftfsm.ID]int
}

type fate struct {
	added bool
	due   int64
}

func (p *parcel) place(fact engine.Premise) int {
	id := raftfsm.ID{Context: fact.Context, Source: fact.Source, Key: fact.Sentence.String()}
	i, found := p.places[id]
	if !found {
		i, p.places[id] = len(p.facts), len(p.facts)
		p.facts, p.fates = append(p.facts, transport.StatedPremise{Premise: fact}), append(p.fates, fate{})
	}
	return i
}

func (p *parcel) edit(e engine.Edit) bool {
	if !p.wanted(e.Premise) {
		return true
	}
	if e.Removed {
		p.removed.Add(e.Premise, true)
	}
	i := p.place(e.Premise)
	p.facts[i].Premise, p.fates[i].added = e.Premise, !e.Removed
	return true
}

// pack sorts the facts by the writes that had stated them at the reply's revision.
func (p *parcel) pack(store *raftfsm.Store, reply *fetched) error {
	if err := past.Describe(store, reply.Has.Revision)(p.facts); err != nil {
		return err
	}
	reply.Removed = p.removed
	writes := map[partition.Origin]*stated{}
	for i, fact := range p.facts {
		origin, fate := partition.Origin{Time: fact.Time, Author: fact.Author, Note: fact.Note}, p.fates[i]
		if !fate.added && fate.due == 0 {
			continue
		}
		w := writes[origin]
		if w == nil {
			w = &stated{Origin: origin}
			writes[origin], reply.Writes = w, append(reply.Writes, w)
		}
		if fate.added {
			w.Added.Add(fact.Premise, false)
		}
		if fate.due != 0 {
			w.Expiring.Add(fact.Premise, false)
			w.Due = append(w.Due, fate.due)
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
	p := &parcel{places: map[raftfsm.ID]int{}, wanted: func(p engine.Premise) bool {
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
		err = h.fetchPage(ctx, &reply.Has, p)
	}
	if err == nil && req.Has.Whole && req.Fence != 0 {
		err = h.fetchExpiries(&reply.Has, p)
	}
	if err == nil {
		err = p.pack(h.config.Store, &reply)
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

func (h *Host) fetchPage(ctx context.Context, has *progress, p *parcel) error {
	v, err := h.config.Versions.Past(ctx, has.Revision)
	if err != nil {
		return h.gone(err, has.Revision)
	}
	for len(p.facts) < movePage && !has.Whole {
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
func (h *Host) fetchExpiries(has *progress, p *parcel) error {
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
			i := p.place(e.Premise)
			p.fates[i].due = stored.Expires
		}
		return unread == nil
	})
	return cmp.Or(err, unread)
}
