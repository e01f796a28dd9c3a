package host

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// join is what the common shard asks of a shard that is to be a member.
const join partition.Op[joinRequest, struct{}] = "join"

type joinRequest struct {
	partition.Of
	ID     string         `json:"id"`
	Common string         `json:"common"`
	Keys   placement.Keys `json:"keys"`
	// Slots are those whose facts it may hold already.
	Slots *transport.SlotSet `json:"slots,omitempty"`
	// Try only checks that it could.
	Try bool `json:"try,omitempty"`
}

func conflict(format string, args ...any) error {
	return transport.Errorf(transport.CodeCondition, format, args...)
}

// define creates the view, or sets it moving to other members. Either is safe to repeat.
func (h *Host) define(ctx context.Context, req *partition.DefineRequest) (reply partition.StatusReply, err error) {
	h.defining.Lock()
	defer h.defining.Unlock()
	h.undecided.Store(true)
	defer h.undecided.Store(false)
	// What has been proposed by an earlier request is committed after this.
	if err := h.writer.Record(ctx); err != nil {
		return reply, err
	}
	now, err := h.newest()
	switch r := now.role; {
	case err != nil:
	case (r.isMember() || r.isCommon()) && r.View != req.View || r.isMember():
		err = conflict("shard %s is part of view %s already: use another shard, or delete that view", r.Shard, r.View)
	case !r.isCommon() && req.Keys == nil:
		err = notIn(h.config.Shard, req.View)
	case !r.isCommon():
		err = h.create(ctx, now, req)
	case req.Keys == nil:
		err = h.redefine(ctx, r.shape.Definition, req.Members)
	case !maps.Equal(req.Keys, r.shape.Keys) || !slices.Equal(req.Members, heading(&r.shape.Definition).Members()):
		err = conflict("view %s exists with another definition: change its members with update", req.View)
	}
	if err != nil {
		return reply, err
	}
	return h.status(ctx, &req.Of)
}

// heading gives the owners that a view has or, in a move, will have.
func heading(d *partition.Definition) transport.Owners {
	if d.Move != nil {
		return d.Move.To
	}
	return d.Slots
}

func (h *Host) create(ctx context.Context, now state, req *partition.DefineRequest) error {
	d := partition.Definition{
		View: req.View, ID: rand.Text(), Common: h.config.Shard, Keys: req.Keys,
		Epoch: partition.FirstEpoch, Serial: partition.FirstEpoch, Slots: partition.Rebalance(nil, req.Members),
	}
	if err := checkCommon(now.value, &d); err != nil {
		return err
	}
	if err := h.invite(ctx, &d, req.Members); err != nil {
		return err
	}
	return h.amend(ctx, "create view "+d.View, func(draft *writer.Draft, _ *role) (*role, []engine.Edit, error) {
		d.Created = time.Now().UTC()
		return &role{stamp: stamp{Shard: d.Common, View: d.View, Common: d.Common}, shape: partition.NewShape(d)}, nil, checkCommon(draft.Value(), &d)
	})
}

func checkCommon(value *engine.Value, d *partition.Definition) error {
	for _, name := range slices.Sorted(maps.Keys(d.Keys)) {
		for p := range value.Premises(engine.Filter{Predicate: name, Kind: "fact"}) {
			return conflict("the common shard %s states %s, and facts of %s must live on the members: retract them, create the view, and write them to it", d.Common, p.Sentence.Brief(), name)
		}
	}
	_, err := analyse(d.Keys, value)
	return err
}

// invite has shards join, if they all can. One that joins a definition which is then not written leaves by itself.
func (h *Host) invite(ctx context.Context, d *partition.Definition, shards []string) error {
	for _, try := range []bool{true, false} {
		_, err := partition.Each(ctx, shards, func(ctx context.Context, shard string) (struct{}, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Minute)
			defer cancel()
			return join.Call(ctx, h.config.Caller, shard, joinRequest{partition.Of{View: d.View}, d.ID, d.Common, d.Keys, d.Slots[shard], try})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) redefine(ctx context.Context, d partition.Definition, members []string) error {
	if slices.Equal(members, heading(&d).Members()) {
		return nil
	}
	joining := slices.DeleteFunc(slices.Clone(members), func(member string) bool { return d.Slots[member] != nil })
	if err := h.invite(ctx, &d, joining); err != nil {
		return err
	}
	return h.change(ctx, "move to "+strings.Join(members, " "), func(now *partition.Definition) error {
		if now.Epoch != d.Epoch {
			return errOvertaken
		}
		if now.Move = nil; !slices.Equal(members, now.Slots.Members()) {
			now.Serial++
			now.Move = &partition.Move{ID: now.Serial, To: partition.Rebalance(now.Slots, members)}
		}
		return nil
	})
}

// change writes the definition as edit leaves a copy of it, and returns when the members have heard.
func (h *Host) change(ctx context.Context, note string, edit func(*partition.Definition) error) error {
	return h.amend(ctx, note, func(_ *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if !r.isCommon() {
			return nil, nil, errOvertaken
		}
		d := r.shape.Definition
		if d.Move != nil {
			d.Move = new(*d.Move)
		}
		err := edit(&d)
		r.shape = partition.NewShape(d)
		return r, nil, err
	})
}

// end makes ordinary shards of them all. Each keeps what was stated on it.
func (h *Host) end(ctx context.Context, req *partition.Of) (struct{}, error) {
	h.defining.Lock()
	defer h.defining.Unlock()
	now, err := h.newest()
	if err != nil || !now.role.isCommon() || now.role.View != req.View {
		return struct{}{}, err
	}
	return struct{}{}, h.change(ctx, "delete view "+req.View, func(d *partition.Definition) error {
		d.Ended, d.Move, d.Former = true, nil, nil
		return nil
	})
}

func (h *Host) join(ctx context.Context, req *joinRequest) (struct{}, error) {
	shard := h.config.Shard
	check := func(value *engine.Value, r *role) (joined bool, err error) {
		switch {
		case r.isCommon() || r.isMember() && r.Common != req.Common:
			return false, conflict("shard %s is part of view %s already: use another shard, or delete that view", shard, r.View)
		case r.isMember() && r.Leaving:
			return false, transport.Errorf(transport.CodeUnavailable, "shard %s is still leaving view %s: try again", shard, r.View)
		case r.isMember() && r.View == req.View && r.shape != nil && r.shape.ID == req.ID:
			return true, nil
		}
		for p := range value.Premises(engine.Filter{}) {
			if slot, keyed, err := req.Keys.Home(p.Sentence); !partition.Reserved(p.Source) && (!keyed || err != nil || !req.Slots.Has(slot)) {
				return false, conflict("shard %s states %s, which it would not own as a member of view %s: use an empty shard, and write its premises to the view", shard, p.Sentence.Brief(), req.View)
			}
		}
		return false, nil
	}
	now, err := h.newest()
	if err != nil {
		return struct{}{}, err
	}
	if joined, err := check(now.value, now.role); joined || err != nil || req.Try {
		return struct{}{}, err
	}
	return struct{}{}, h.amend(ctx, "join view "+req.View, func(d *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if joined, err := check(d.Value(), r); joined || err != nil {
			return r, nil, err
		}
		h.following.set(func(c *contact) { c.until, c.failure = time.Time{}, nil })
		return &role{stamp: stamp{Shard: shard, View: req.View, Common: req.Common, Invited: rand.Text()}}, nil, nil
	})
}
