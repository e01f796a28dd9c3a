package router

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// recall finds the slots whose owners, under a former layout, applied this write. It refuses one whose id they know as another's.
func (w *writing) recall(ctx context.Context, shape *partition.Shape) (done *transport.SlotSet, err error) {
	since := max(w.since, shape.LayoutFor("").Stamped(w.req.ID))
	for _, former := range shape.Remembered(time.Now()) {
		if former.Epoch < since || w.req.More {
			continue
		}
		then := *shape
		then.Slots, then.Epoch = former.Slots, former.Epoch
		all, err := split(&then, w.req, done)
		if err != nil {
			return nil, err
		}
		delete(all, w.common)
		members := slices.Sorted(maps.Keys(all))
		staged := sync.OnceValues(func() (map[string]uint64, error) { return w.staged(ctx, shape, former.Slots) })
		replies, err := partition.Each(ctx, members, func(ctx context.Context, member string) (*transport.WriteReply, error) {
			req := partition.SeenRequest{Of: w.Of, Write: *all[member], Layout: then.LayoutFor(member)}
			req.Write.UploadPart = transport.UploadPart{}
			seen, err := call(ctx, w.View, partition.Seen, member, req)
			if errors.Is(err, partition.ErrSilent) && shape.Slots[member] == nil {
				return nil, nil // It has left, and been switched off.
			}
			if err == nil && seen.Reply != nil && w.req.Upload != "" {
				sums, unknown := staged()
				if unknown != nil {
					return nil, unknown
				}
				req.Staged = sums[member]
				seen, err = call(ctx, w.View, partition.Seen, member, req)
			}
			if seen.Different {
				return nil, partition.Reused(w.req.ID)
			}
			return seen.Reply, err
		})
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			if reply == nil {
				continue
			}
			w.took(taker{members[i], former.Epoch}, all[members[i]], *reply)
			done, w.recalled = cmp.Or(done, new(transport.SlotSet)), true
			for slot := range former.Slots[members[i]].All() {
				done.Add(slot)
			}
		}
	}
	return done, nil
}

// staged adds up the earlier parts of the upload, by the members that would once have been sent their sentences.
func (w *writing) staged(ctx context.Context, shape *partition.Shape, owners transport.Owners) (map[string]uint64, error) {
	req := partition.SumsRequest{UploadPart: uploadIn(shape, w.req.UploadPart), Keys: shape.Keys, Owners: owners}
	all, err := partition.Each(ctx, shape.Slots.Members(), func(ctx context.Context, member string) (map[string]uint64, error) {
		return call(ctx, w.View, partition.Sums, member, req)
	})
	sums := map[string]uint64{}
	for _, some := range all {
		for owner, sum := range some {
			sums[owner] += sum
		}
	}
	return sums, err
}
