package coordinator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// viewRecord is a view as it is stored, with its leaves and boundary sorted.
type viewRecord struct {
	transport.ViewCreateRequest
	// RestedAt is set while the view is stalled: the held revisions of its last answer.
	RestedAt map[string]uint64 `json:"rested_at,omitempty"`
}

func (r viewRecord) defines(other transport.ViewCreateRequest) bool {
	return r.Common == other.Common && slices.Equal(r.Shards, other.Shards) && slices.Equal(r.Boundary, other.Boundary) && slices.Equal(r.Private, other.Private)
}

// contexts lists, by shard, the contexts that the view reads.
func (r viewRecord) contexts() map[string][]string {
	byShard := map[string][]string{}
	for _, l := range r.Shards {
		byShard[l.Shard] = append(byShard[l.Shard], l.Context)
	}
	return byShard
}

func (r viewRecord) shardNames() []string { return slices.Sorted(maps.Keys(r.contexts())) }

func (r viewRecord) at(revisions map[string]uint64) frozen {
	return frozen{Boundary: r.Boundary, Leaves: leavesAt(r.Shards, revisions)}
}

func (c *Coordinator) viewRecord(ctx context.Context, name string) (record viewRecord, version uint64, err error) {
	if err := transport.CheckName("view", name); err != nil {
		return record, 0, err
	}
	if record, version, err = get[viewRecord](ctx, c.store.views, name); err == nil && version == 0 {
		err = transport.Errorf(transport.CodeNotFound, "there is no view named %s: check the name, or create it", name)
	}
	return record, version, err
}

func newViewRecord(name string, req *transport.ViewCreateRequest) (record viewRecord, err error) {
	switch {
	case transport.IsHandle(name):
		return record, transport.Errorf(transport.CodeMalformed, "%s would be taken for a handle: choose another name", name)
	case len(req.Shards) == 0:
		return record, transport.Errorf(transport.CodeMalformed, "the view has no shards: list those that it joins")
	case req.Boundary == nil:
		return record, transport.Errorf(transport.CodeMalformed, "the view has no boundary: list the predicates that its shards share")
	}
	var t term
	for _, l := range req.Shards {
		if err := t.addLeaf(l.Shard, l.Context); err != nil {
			return record, err
		}
	}
	boundary, err := composite.NewBoundary(req.Boundary...)
	if err != nil {
		return record, err
	}
	record.Shards, record.Boundary = t.leaves.list, orEmpty(boundary.Predicates())
	if record.Private, err = checkPrivate(req.Private, record.Boundary); err != nil {
		return record, err
	}
	slices.SortFunc(record.Shards, func(a, b transport.ViewLeaf) int {
		return cmp.Or(cmp.Compare(a.Shard, b.Shard), cmp.Compare(a.Context, b.Context))
	})
	return record, checkSize(len(record.Shards), 0, 0)
}

// checkPrivate returns the predicates sorted, each once.
func checkPrivate(private, boundary []string) ([]string, error) {
	for _, name := range private {
		if slices.Contains(boundary, name) {
			return nil, transport.Errorf(transport.CodeMalformed, "%s is both on the boundary and private: leave it out of one", name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(private))), nil
}

func without(list, dropped []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(dropped, name) })
}

// defineView stores a new view, once it has come to rest, and starts to run it from that state.
// It does nothing for one that is defined just so already.
func (c *Coordinator) defineView(ctx context.Context, name string, req *transport.ViewCreateRequest) error {
	wanted, err := newViewRecord(name, req)
	if err != nil {
		return err
	}
	done, err := c.defining.take(ctx, name)
	if err != nil {
		return err
	}
	defer done()
	existing, _, err := c.viewRecord(ctx, name)
	switch {
	case err == nil && existing.defines(wanted.ViewCreateRequest):
		return nil
	case err == nil:
		return transport.Errorf(transport.CodeCondition, "view %s exists with another definition: change it with update", name)
	case !transport.HasCode(err, transport.CodeNotFound):
		return err
	}
	first, err := rebuilding(ctx, c, func(bool) (*snapshot, error) { return c.openView(ctx, wanted, true) })
	if err != nil {
		return err
	}
	if req.Strict {
		if err := transport.Strictly(true, c.greeting(ctx, first).Warnings); err != nil {
			return err
		}
	}
	version, err := put(ctx, c.store.views, name, wanted, 0, 0)
	if err != nil {
		return err
	}
	return c.adopt(ctx, name, &head{version, first})
}

// openView builds a view's composition at its shards' current revisions.
func (c *Coordinator) openView(ctx context.Context, record viewRecord, isNew bool) (*snapshot, error) {
	contexts := record.contexts()
	return c.assemble(ctx, record, func(ctx context.Context, shard string) (leafhost.Moved, error) {
		moved, err := c.shards.Open(ctx, shard, contexts[shard], record.Boundary, nil)
		return moved, unknownIfAbsent(err, shard, isNew)
	})
}

// assemble joins the leaves that open gives for each of a view's shards.
func (c *Coordinator) assemble(ctx context.Context, record viewRecord, open func(context.Context, string) (leafhost.Moved, error)) (*snapshot, error) {
	boundary, err := c.boundaries.of(record.Boundary)
	if err != nil {
		return nil, err
	}
	shards := record.shardNames()
	if len(shards) == 0 {
		return nil, transport.Errorf(transport.CodeMalformed, "the view's stored definition has no shards: delete it, and create it again")
	}
	opened, err := gather(ctx, shards, open)
	if err != nil {
		return nil, err
	}
	at := &snapshot{revisions: map[string]uint64{}, private: record.Private}
	origin := sha256.New()
	fmt.Fprintf(origin, "%q %q %q", record.Shards, record.Boundary, record.Private)
	var leaves []*composite.State
	for i, moved := range opened {
		at.revisions[shards[i]] = moved.Revision
		fmt.Fprint(origin, moved.Lineage)
		for _, step := range moved.Steps {
			leaf, err := boundary.Open(ctx, step)
			if err != nil {
				return nil, err
			}
			leaves = append(leaves, leaf)
		}
	}
	at.origin = hex.EncodeToString(origin.Sum(nil))
	if at.state, err = c.join(ctx, leaves); err == nil {
		_, err = at.judged(false).Outline(ctx)
	}
	return at, err
}

// greetView is the part of create that the view's own coordinator does.
func (c *Coordinator) greetView(ctx context.Context, v *view, req *transport.ViewCreateRequest) (reply transport.ViewCreateReply, err error) {
	if _, err := insist(ctx, v.feed.Open); err != nil {
		return reply, transport.Errorf(transport.CodeUnavailable, "view %s exists, but its feed does not yet: %v", v.name, err)
	}
	at, err := v.fresh(ctx)
	if err != nil {
		return reply, err
	}
	reply = c.greeting(ctx, at)
	return reply, transport.Strictly(req.Strict, reply.Warnings)
}

func (c *Coordinator) greeting(ctx context.Context, at *snapshot) transport.ViewCreateReply {
	return transport.ViewCreateReply{Warnings: compositionWarnings(ctx, *at, true), Standing: at.standing()}
}

// deleteView runs on the view's own coordinator, which can stop the feed before it removes the stream.
func (c *Coordinator) deleteView(ctx context.Context, v *view, _ *struct{}) (transport.ViewDeleteReply, error) {
	reply := transport.ViewDeleteReply{Warnings: []engine.Warning{}}
	// The lease stays until the record is gone, so that nobody takes over a view that is half deleted.
	if !v.halt() {
		return reply, errMoved
	}
	defer v.stop()
	record, version, err := c.viewRecord(ctx, v.name)
	if err != nil {
		return reply, err
	}
	if err := insistOn(ctx, v.feed.Delete); err != nil {
		return reply, transport.Errorf(transport.CodeUnavailable, "delete the feed of view %s: %v", v.name, err)
	}
	if err := c.store.views.remove(ctx, v.name, version); err != nil {
		return reply, err
	}
	if record.RestedAt != nil {
		c.release(ctx, holdsOf(v.holder(), record.at(record.RestedAt)))
	}
	return reply, nil
}

func (c *Coordinator) listViews(ctx context.Context, _ string, _ *struct{}) (transport.ViewListReply, error) {
	names, err := c.store.views.keys(ctx)
	return transport.ViewListReply{Views: names}, err
}

func (c *Coordinator) viewStatus(ctx context.Context, v *view, _ *struct{}) (transport.ViewStatusReply, error) {
	reply := transport.ViewStatusReply{View: v.name, ViewCreateRequest: v.record.ViewCreateRequest, Coordinator: c.id, Stream: v.feed.Name(), Running: c.inHand()}
	at, err := v.snapshot(ctx, reads.Want{ReadOptions: transport.ReadOptions{Stale: true}}, nil)
	if err != nil {
		reply.Stalled = transport.AsError(err)
		return reply, nil
	}
	reader, err := at.judged(false).Outline(ctx)
	if err != nil {
		return reply, err
	}
	reply.Standing, reply.Facts, reply.Doubts = at.standing(), reader.Size(), reader.DoubtCount()
	return reply, nil
}
