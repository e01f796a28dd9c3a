package coordinator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// holdMargin keeps a hold past its holder's end, since each is timed by another machine.
	holdMargin     = time.Minute
	releaseTimeout = 2 * time.Second
)

// holds are one holder's, by shard.
type holds struct {
	holder  string
	byShard map[string]*leafhost.Hold
}

// holdsOf returns the holds that keep f's leaves.
func holdsOf(holder string, f frozen) holds {
	h := holds{holder, map[string]*leafhost.Hold{}}
	for _, l := range f.Leaves {
		if hold := h.on(l.Shard); !slices.Contains(hold.Revisions, l.Revision) {
			hold.Revisions = append(hold.Revisions, l.Revision)
		}
	}
	for _, p := range f.Programs {
		hold := h.on(p.Shard)
		hold.Digests = append(hold.Digests, p.Digest)
	}
	return h
}

// after has the holds placed only if those that have kept f's leaves still stand.
func (h holds) after(f frozen) holds {
	for _, l := range f.Leaves {
		if hold, kept := h.on(l.Shard), (leafhost.Kept{Holder: f.holder, Revision: l.Revision}); !slices.Contains(hold.Heir, kept) {
			hold.Heir = append(hold.Heir, kept)
		}
	}
	return h
}

func (h holds) on(shard string) *leafhost.Hold {
	if h.byShard[shard] == nil {
		h.byShard[shard] = &leafhost.Hold{Holder: h.holder}
	}
	return h.byShard[shard]
}

// place commits the holds. Afterwards they name all that they keep, even if some failed.
func (c *Coordinator) place(ctx context.Context, h holds, ttl time.Duration) (map[string]leafhost.Held, error) {
	shards := slices.Sorted(maps.Keys(h.byShard))
	replies, err := gather(ctx, shards, func(ctx context.Context, shard string) (leafhost.Held, error) {
		hold := h.byShard[shard]
		hold.TTL = transport.Duration(ttl + holdMargin)
		held, err := c.shards.Hold(ctx, shard, *hold)
		if err != nil {
			return held, unknownIfAbsent(err, shard, len(hold.Revisions)+len(hold.Digests) == 0)
		}
		if hold.Current {
			hold.Revisions = append(hold.Revisions, held.Revision)
		}
		hold.Digests = slices.AppendSeq(hold.Digests, maps.Values(held.Digests))
		return held, nil
	})
	byShard := map[string]leafhost.Held{}
	for i, held := range replies {
		byShard[shards[i]] = held
	}
	return byShard, err
}

// unknownIfAbsent turns a shard with no running replica into not-found, if nothing says that it ever existed.
func unknownIfAbsent(err error, shard string, newlyNamed bool) error {
	if newlyNamed && errors.Is(err, leafhost.ErrNoReplica) {
		return transport.Errorf(transport.CodeNotFound, "no shard named %s is running: check the name, or start it", shard)
	}
	return err
}

// release ends the holds where it can. The rest expire.
func (c *Coordinator) release(ctx context.Context, h holds) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, err := gather(ctx, slices.Collect(maps.Keys(h.byShard)), func(ctx context.Context, shard string) (struct{}, error) {
		if hold := h.byShard[shard]; len(hold.Revisions)+len(hold.Digests) > 0 {
			return struct{}{}, c.shards.Release(ctx, shard, *hold)
		}
		return struct{}{}, nil
	})
	if err != nil {
		c.Logger.InfoContext(ctx, "a hold is left to expire", "holder", h.holder, "error", err)
	}
}
