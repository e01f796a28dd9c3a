package host

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// A fence is lifted if the new owners have not caught up within firstFence, so that one which has died holds no key
// hostage. Each later fence of the same move may last twice as long, up to lastFence.
const (
	firstFence = 2 * time.Second
	lastFence  = 16 * time.Second
)

// direct takes a move one step on, when the members are ready for that. It runs on the common shard.
func (h *Host) direct(ctx context.Context, now state) (more bool, err error) {
	if !now.role.isCommon() || now.role.shape.Move == nil {
		return false, nil
	}
	d := &now.role.shape.Definition
	move := *d.Move
	// await reports whether all the members that gain slots came to pass a test in time.
	await := func(patience time.Duration, passes func(h heard, gained int) bool) bool {
		timeout := time.After(patience)
		for {
			heard, changed := h.members.all()
			if !slices.ContainsFunc(move.To.Members(), func(member string) bool {
				gained := move.To[member].Without(d.Slots[member]).Len()
				return gained > 0 && (heard[member].Move != move.ID || !passes(heard[member], gained))
			}) {
				return move.Fence != 0 || len(waitingFor(d, heard)) == 0
			}
			select {
			case <-changed:
			case <-timeout:
				return false
			case <-ctx.Done():
				return false
			}
		}
	}
	step := func(note string, edit func(*partition.Definition)) (bool, error) {
		return true, h.change(ctx, note, func(d *partition.Definition) error {
			if d.Move == nil || d.Move.ID != move.ID || d.Move.Fence != move.Fence {
				return errOvertaken
			}
			edit(d)
			return nil
		})
	}
	switch {
	case move.Fence == 0 && await(idlePoll, func(h heard, gained int) bool { return h.Slots == gained }):
		return step("freeze the slots that move", func(d *partition.Definition) {
			d.Serial++
			d.Move.Fence = d.Serial
		})
	case move.Fence == 0:
		return true, h.remind(ctx, d)
	case await(min(firstFence<<min(move.Fence-move.ID-1, 8), lastFence), func(h heard, _ int) bool { return h.Ready == move.Fence }):
		return step("switch the slots that move", func(d *partition.Definition) {
			d.Former = append(d.Remembered(time.Now()), partition.Former{Epoch: d.Epoch, Slots: d.Slots, Until: time.Now().Add(h.config.IDRetention).UTC()})
			d.Epoch, d.Slots, d.Move = move.Fence, move.To, nil
		})
	}
	if _, err := step("thaw the slots that move", func(d *partition.Definition) { d.Move.Fence = 0 }); err != nil {
		return true, err
	}
	return true, transport.Errorf(transport.CodeUnavailable, "the new owners did not catch up in time, so the old ones go on")
}

// remind invites again the joining members that are silent. One may have been finishing an earlier leave.
func (h *Host) remind(ctx context.Context, d *partition.Definition) error {
	heard, _ := h.members.all()
	waiting := waitingFor(d, heard)
	if len(waiting) == 0 {
		return nil
	}
	if err := h.invite(ctx, d, slices.DeleteFunc(slices.Clone(waiting), func(member string) bool { return d.Slots[member] != nil })); err != nil {
		return err
	}
	return transport.Errorf(transport.CodeUnavailable, "the move waits for %v", waiting)
}

// waitingFor lists the members that gain or lose slots, and are silent.
func waitingFor(d *partition.Definition, heard map[string]heard) []string {
	return slices.DeleteFunc(d.Involved(), func(member string) bool {
		had, gets := d.Slots[member], d.Move.To[member]
		return heard[member].leased() || had != nil && gets != nil && *had == *gets
	})
}

// asCommon returns the newest revision, if this is the common shard of a view.
func (h *Host) asCommon(ctx context.Context, view string) (state, *planned, error) {
	if err := h.config.Term.Confirm(ctx); err != nil {
		return state{}, nil, err
	}
	now, err := h.newest()
	if err != nil {
		return now, nil, err
	}
	if !now.role.isCommon() || now.role.View != view {
		return now, nil, notIn(h.config.Shard, view)
	}
	p, err := h.plans.at(ctx, now)
	return now, p, err
}

func (h *Host) status(ctx context.Context, req *partition.Of) (reply partition.StatusReply, err error) {
	now, p, err := h.asCommon(ctx, req.View)
	if err != nil {
		return reply, err
	}
	d := &p.shape.Definition
	heard, _ := h.members.all()
	reply = partition.StatusReply{Shape: p.shape, Revision: now.revision, PartitionStatus: transport.PartitionStatus{Epoch: d.Epoch}}
	for _, member := range d.Involved() {
		m := heard[member]
		reply.Members = append(reply.Members, transport.MemberStatus{
			Shard: member, Slots: d.Slots[member].Len(), Premises: m.Premises, Revision: m.Revision, CommonRevision: m.Common,
			Reachable: m.leased(), Conflicted: m.Conflicted, Problem: m.Problem,
		})
	}
	reply.Move = moveStatus(d, heard)
	return reply, nil
}

func moveStatus(d *partition.Definition, heard map[string]heard) *transport.MoveStatus {
	status := &transport.MoveStatus{To: heading(d).Members(), Phase: transport.MoveCopying}
	if d.Move == nil {
		for _, member := range slices.Sorted(maps.Keys(heard)) {
			if m := heard[member]; m.leased() && (m.Strays || d.Slots[member] == nil) {
				status.Phase = transport.MoveDropping
				return status
			}
		}
		return nil
	}
	for member, slots := range d.Move.To {
		status.Slots += slots.Without(d.Slots[member]).Len()
		if m := heard[member]; m.Move == d.Move.ID {
			status.SlotsCopied, status.FactsCopied = status.SlotsCopied+m.Slots, status.FactsCopied+m.Facts
		}
	}
	if status.WaitingFor = waitingFor(d, heard); d.Fenced() {
		status.Phase = transport.MoveSwitching
	}
	return status
}

func (h *Host) explain(ctx context.Context, req *partition.Of) (reply transport.ViewExplainReply, err error) {
	now, p, err := h.asCommon(ctx, req.View)
	if err != nil {
		return reply, err
	}
	var used []string
	for _, use := range now.value.Predicates() {
		if use.Name != rolePredicate {
			used = append(used, use.Name)
		}
	}
	reply = transport.ViewExplainReply{Predicates: p.plan.Explain(used), Layout: p.shape.Layout()}
	if encoded, err := transport.Marshal(reply); err == nil && len(encoded) > h.config.Reads.Room() {
		reply.Truncated = true
		reply.Predicates = slices.DeleteFunc(reply.Predicates, func(p placement.Placed) bool { return p.Place == placement.Common })
	}
	return reply, nil
}

func (h *Host) needs(ctx context.Context, req *partition.NeedsRequest) (reply partition.NeedsReply, err error) {
	ctx, err = reads.Allow(ctx, req.Budget)
	if err != nil {
		return reply, err
	}
	at, err := h.stateAt(ctx, req.At)
	if err != nil {
		return reply, err
	}
	return partition.NeedsReply{
		Thin: at.plan.Need(req.Queries, req.Predicates, true), Whole: at.plan.Need(req.Queries, req.Predicates, false), Shape: at.role.shape,
		Warnings: partition.Warranted(at.role.shape.Keys, at.value.Warnings(req.Context, req.Queries...)),
	}, nil
}
