package host

import (
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// trial is how the common shard asks a member whether its facts could stand a write.
const trial partition.Op[trialRequest, struct{}] = "trial"

// trialFor is how long other writes to the common shard may be kept waiting.
const trialFor = 15 * time.Second

type trialRequest struct {
	partition.Of
	update
}

// tryOnMembers refuses a write to the common shard that states a table or a merge which a member's facts would break,
// or that would make a mark merge their terms. A member that is down is not waited for.
func (h *Host) tryOnMembers(r *role, p *placement.Plan, before, after *engine.Value) error {
	req := trialRequest{partition.Of{View: r.View}, update{Shape: partition.Planned(r.shape.Definition, p), NewRules: true}}
	constrains := false
	for e := range after.Edits(before) {
		shapes := placement.Shapes(e.Sentence)
		constrains = constrains || p.Merging && e.Source != partition.Source || shapes && !e.Removed && placement.Constrains(e.Sentence)
		if (shapes || e.Removed || p.Merging) && !placement.IsRule(e.Sentence) {
			req.Edits.Add(e.Premise, e.Removed)
		}
	}
	if !constrains {
		return nil
	}
	req.addRules(after)
	heard, _ := h.members.all()
	members := slices.DeleteFunc(r.shape.Slots.Members(), func(member string) bool {
		m, known := heard[member]
		return known && !m.leased()
	})
	ctx, cancel := context.WithTimeout(h.config.Term.Context(), trialFor)
	defer cancel()
	_, err := partition.Each(ctx, members, func(ctx context.Context, member string) (struct{}, error) {
		if _, err := trial.Call(ctx, h.config.Caller, member, req); transport.HasCode(err, transport.CodeMalformed) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	return err
}

func (h *Host) trial(ctx context.Context, req *trialRequest) (none struct{}, err error) {
	now, err := h.newest()
	if err == nil {
		ctx, err = reads.Allow(ctx, 0)
	}
	if err == nil {
		err = h.serves(now.role, req.View)
	}
	if err != nil {
		return none, err
	}
	v := viewed{state: now, equated: &h.roles.equated, base: now.value.Fork(), supposed: true}
	v.role = &role{stamp: now.role.stamp, shape: now.role.shape}
	if v.value, err = v.role.suppose(v.base, &req.update); err != nil {
		return none, err
	}
	if err := v.checkTables(); err != nil {
		return none, err
	}
	return none, v.checkMerges(ctx, now.role)
}
