package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// What members ask of the common shard.
const (
	poll       partition.Op[pollRequest, pollReply]    = "poll"
	tell       partition.Op[pollRequest, struct{}]     = "tell"
	difference partition.Op[differenceRequest, update] = "difference"
)

type pollRequest struct {
	partition.Of
	standing
	// ID and Shape are those of the member's definition, if it has one.
	ID    string `json:"id,omitempty"`
	Shape string `json:"shape,omitempty"`
	// Wait says that its lease has a while to run, so the reply can wait for news.
	Wait bool `json:"wait,omitempty"`
}

type pollReply struct {
	// Leave says that the view has ended, or has no such member. Then there is only a Shape, unless another view has taken its place.
	Leave bool `json:"leave,omitempty"`
	update
	News   string `json:"news,omitempty"`
	Secret string `json:"secret,omitempty"`
}

// update takes a member's copy to a revision.
type update struct {
	Lineage  string `json:"lineage"`
	Revision uint64 `json:"revision"`
	// Shape is set if it has changed.
	Shape *partition.Shape `json:"shape,omitempty"`
	// Reset says that the edits begin from nothing, and NewRules that they begin from no rules.
	Reset    bool            `json:"reset,omitempty"`
	NewRules bool            `json:"new_rules,omitempty"`
	Edits    partition.Edits `json:"edits"`
}

type differenceRequest struct {
	partition.At
	Lineage string `json:"lineage"`
	Since   uint64 `json:"since"`
}

func (h *Host) poll(ctx context.Context, req *pollRequest) (reply pollReply, err error) {
	if err := h.config.Term.Confirm(ctx); err != nil {
		return reply, err
	}
	req.standing = h.ours(req)
	undecided := h.undecided.Load()
	now, err := h.newest()
	if err != nil {
		return reply, err
	}
	if reply, decided, err := h.dismiss(now, req, undecided); decided {
		return reply, err
	}
	// The lease is noted before the revision is chosen. A write that commits later will wait for this member.
	h.members.hear(req.standing, true)
	if req.Wait {
		h.awaitNews(ctx, req, now.role.shape.Involved())
	}
	if now, err = h.newest(); err != nil {
		return reply, err
	}
	if reply, decided, err := h.dismiss(now, req, undecided); decided {
		return reply, err
	}
	p, err := h.plans.at(ctx, now)
	if err != nil {
		return reply, err
	}
	heard, _ := h.members.all()
	reply.News, reply.Secret = news(heard, p.shape.Involved()), h.cursorSecret(p.shape)
	reply.update, err = h.sharedUpdate(now, p, req.Common)
	if p.shape.Digest == req.Shape {
		reply.Shape = nil
	}
	return reply, err
}

// sharedUpdate lists the edits once for all the members that ask at a time. It goes on if they give up, so that they can ask again.
func (h *Host) sharedUpdate(to state, p *planned, since uint64) (update, error) {
	u, err, _ := h.updating.Do(fmt.Sprint(since, " ", to.revision), func() (any, error) {
		return h.updateTo(h.config.Term.Context(), to, p, since, nil)
	})
	return u.(update), err
}

// dismiss answers a member that has no place in the view. Undecided says that a definition which gives it one may be on its way.
func (h *Host) dismiss(now state, req *pollRequest, undecided bool) (reply pollReply, decided bool, err error) {
	defined := now.role != nil && !now.role.isMember()
	same := defined && now.role.View == req.View && (req.ID == "" || req.ID == now.role.shape.ID)
	switch {
	case same && slices.Contains(now.role.shape.Involved(), req.Member):
		return reply, false, nil
	case req.ID == "" && undecided:
		return reply, true, errOvertaken
	case req.ID != "" && !defined:
		return reply, true, notIn(h.config.Shard, req.View)
	}
	if reply.Leave = true; same {
		reply.Shape = now.role.shape
	}
	return reply, true, nil
}

func (h *Host) awaitNews(ctx context.Context, req *pollRequest, involved []string) {
	ctx, cancel := context.WithTimeout(ctx, idlePoll)
	defer cancel()
	advanced := make(chan struct{})
	go func() {
		defer close(advanced)
		_, _ = h.config.Versions.Reach(ctx, req.Common+1) // It fails only when ctx ends.
	}()
	for {
		heard, changed := h.members.all()
		if news(heard, involved) != req.News {
			return
		}
		select {
		case <-changed:
		case <-advanced:
			return
		}
	}
}

func (h *Host) cursorSecret(shape *partition.Shape) string {
	return partition.Digest("cursors " + shape.ID + h.secret)
}

// ours counts a copy of another shard of this name as none.
func (h *Host) ours(req *pollRequest) standing {
	s := req.standing
	if s.Lineage != h.lineage {
		s.Common = 0
	}
	return s
}

// told hears a member between its polls.
func (h *Host) told(_ context.Context, req *pollRequest) (struct{}, error) {
	now, err := h.newest()
	if err == nil && now.role != nil && now.role.View == req.View {
		h.members.hear(h.ours(req), false)
	}
	return struct{}{}, err
}

// updateTo leads from a revision, or from nothing if that is 0 or is not kept. If to is only supposed, base is the value that it came from.
func (h *Host) updateTo(ctx context.Context, to state, p *planned, since uint64, base *engine.Value) (u update, err error) {
	u = update{Lineage: h.lineage, Revision: to.revision, Shape: p.shape}
	add := func(e engine.Edit) bool {
		u.NewRules = u.NewRules || placement.Shapes(e.Sentence)
		if e.Source != partition.Source && !placement.IsRule(e.Sentence) {
			u.Edits.Add(e.Premise, e.Removed)
		}
		return true
	}
	if since > 0 && since <= to.revision {
		err = h.between(ctx, since, to.revision, add)
	}
	switch {
	case since == 0 || since > to.revision || transport.HasCode(err, transport.CodeNotFound):
		u.Reset, u.NewRules, u.Edits = true, true, partition.Edits{}
		for stated := range to.value.Premises(engine.Filter{}) {
			add(engine.Edit{Premise: stated})
		}
	case err != nil:
		return u, err
	case base != nil:
		for e := range to.value.Edits(base) {
			add(e)
		}
	}
	if u.NewRules {
		u.addRules(to.value)
	}
	return u, nil
}

// addRules adds all those that the members are to have.
func (u *update) addRules(value *engine.Value) {
	for stated := range value.Premises(engine.Filter{Kind: "rule"}) {
		if u.Shape.Places.OnMembers(stated.Sentence) {
			u.Edits.Add(stated, false)
		}
	}
}

// difference lets a member answer one request from a later revision than its own, or from a supposed one.
func (h *Host) difference(ctx context.Context, req *differenceRequest) (update, error) {
	to, err := h.stateAt(ctx, partition.At{Of: req.Of, Revision: req.Common, Common: req.Common, Suppose: req.Suppose, Budget: req.Budget})
	if err != nil {
		return update{}, err
	}
	if req.Lineage != h.lineage {
		return update{}, transport.Errorf(transport.CodeNotFound, "shard %s has been replaced since: ask about a later moment", h.config.Shard)
	}
	return h.updateTo(ctx, to.state, to.planned, req.Since, to.base)
}
