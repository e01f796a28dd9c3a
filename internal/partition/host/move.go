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
	"github.com/tenet-kb/tenet/transport"
)

// movePage is how many facts are copied, or dropped, in one commit. Other writes wait for no more than that.
const movePage = 10_000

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
func (h *Host) advance(ctx context.Context, was *role, note string, step func(*role) []engine.Edit, first ...writer.Replayed) error {
	return h.amend(ctx, note, func(_ *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if r == nil || r.shape == nil || r.shape.ID != was.shape.ID || r.shape.Serial != was.shape.Serial || r.shape.Epoch != was.shape.Epoch || r.Leaving != was.Leaving {
			return nil, nil, errOvertaken
		}
		return r, step(r), nil
	}, first...)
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
	var revisions []writer.Replayed
	edits, expiries := 0, 0
	for _, page := range pages {
		read, err := page.read(next < 0)
		if err != nil {
			return false, err
		}
		revisions, edits, expiries = append(revisions, read...), edits+page.edits(), expiries+page.Expiring.Len
	}
	if next < 0 && fence == 0 && edits == 0 {
		return false, nil
	}
	return next >= 0 || edits > movePage, h.advance(ctx, r, "moved from "+strings.Join(owners, " or "), func(r *role) []engine.Edit {
		for i, owner := range owners {
			r.Copying = r.Copying.with(owner, pages[i].Has, pages[i].edits())
		}
		r.Ready, r.Copying.Timed = max(r.Ready, fence), expiries > 0
		return nil
	}, revisions...)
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
