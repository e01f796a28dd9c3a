package leafhost

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/transport"
)

func (k Kept) id() string            { return fmt.Sprint(k.Holder, ".", k.Revision) }
func (hold Hold) programsID() string { return hold.Holder + ".programs" }

func (h *Host) current(ctx context.Context, _ none) (uint64, error) {
	_, revision, err := h.Shard.Current(ctx)
	return revision, err
}

func (h *Host) check(ctx context.Context, kept Kept) error {
	stands, err := h.Shard.Holds(ctx, kept.id())
	if err == nil && !stands {
		err = transport.Errorf(transport.CodeNotFound,
			"shard %s does not keep revision %d for %s, perhaps because it was founded anew since: make the handle again", h.Name, kept.Revision, kept.Holder)
	}
	return err
}

func (h *Host) hold(ctx context.Context, hold Hold) (Held, error) {
	_, current, err := h.Shard.Current(ctx)
	if err != nil {
		return Held{}, err
	}
	for _, kept := range hold.Heir {
		if err := h.check(ctx, kept); err != nil {
			return Held{}, err
		}
	}
	held, ttl := Held{Revision: current, Digests: map[string]string{}, Host: h.id}, time.Duration(hold.TTL)
	for _, name := range hold.Programs {
		digest, err := h.Shard.BlobDigest(ctx, name)
		if transport.HasCode(err, transport.CodeNotFound) {
			return Held{}, transport.Errorf(transport.CodeNotFound, "shard %s has no program named %s: store one with tenet prepare", h.Name, name)
		} else if err != nil {
			return Held{}, err
		}
		held.Digests[name], hold.Digests = digest, append(hold.Digests, digest)
	}
	if hold.Current && !slices.Contains(hold.Revisions, current) {
		hold.Revisions = append(hold.Revisions, current)
	}
	for _, revision := range hold.Revisions {
		if err := h.Shard.Hold(ctx, Kept{hold.Holder, revision}.id(), revision, nil, ttl); err != nil {
			return Held{}, err
		}
	}
	if len(hold.Digests) > 0 {
		err = h.Shard.Hold(ctx, hold.programsID(), current, hold.Digests, ttl)
	}
	return held, err
}

func (h *Host) release(ctx context.Context, hold Hold) (none, error) {
	for _, revision := range hold.Revisions {
		if err := h.Shard.Release(ctx, Kept{hold.Holder, revision}.id()); err != nil {
			return none{}, err
		}
	}
	if len(hold.Digests) > 0 {
		return none{}, h.Shard.Release(ctx, hold.programsID())
	}
	return none{}, nil
}
