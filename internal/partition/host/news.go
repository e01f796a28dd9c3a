package host

import (
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/internal/partition"
)

// News of a merge travels with the polls, so it can outlast the write that ended the merge. No read fails on it unchecked.
const (
	// recheck has the common shard ask the members that have told of a merge, and say what the news is then.
	recheck partition.Op[partition.Of, string]      = "recheck"
	stand   partition.Op[partition.Of, pollRequest] = "stand"
)

// exact returns the present, or fails if a member has made a merge that the view cannot keep exact.
func (h *Host) exact(ctx context.Context, now state, c contact, stale bool) (state, error) {
	r := now.role
	for giveUp := time.Now().Add(lease); ; {
		told := c.news
		if !r.isMember() {
			heard, _ := h.members.all()
			told = news(heard, r.shape.Involved())
		}
		if told == "" {
			return now, nil
		}
		fresh, err := recheck.Call(ctx, h.config.Caller, r.Common, partition.Of{View: r.View})
		if err != nil || fresh != "" || time.Now().After(giveUp) {
			return now, unmergeable(r.View, told)
		}
		if latest, changed := h.following.get(); r.isMember() && latest.news != "" {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		if now, c, err = h.present(ctx, r.View, stale); err != nil {
			return now, err
		}
	}
}

func (h *Host) recheck(ctx context.Context, req *partition.Of) (string, error) {
	now, err := h.newest()
	if err == nil {
		err = h.serves(now.role, req.View)
	}
	if err != nil {
		return "", err
	}
	heard, _ := h.members.all()
	merged := slices.DeleteFunc(now.role.shape.Involved(), func(member string) bool { return heard[member].Merge == "" || !heard[member].leased() })
	_, err = partition.Each(ctx, merged, func(ctx context.Context, member string) (none struct{}, _ error) {
		if standing, err := stand.Call(ctx, h.config.Caller, member, *req); err == nil { // The last word of one that is silent stands.
			h.members.hear(h.ours(&standing), false)
		}
		return none, nil
	})
	heard, _ = h.members.all()
	return news(heard, now.role.shape.Involved()), err
}

func (h *Host) stand(_ context.Context, req *partition.Of) (none pollRequest, err error) {
	now, err := h.newest()
	if err == nil {
		err = h.serves(now.role, req.View)
	}
	if err != nil {
		return none, err
	}
	return h.pollRequest(now), nil
}
