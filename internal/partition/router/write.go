package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// writing is one write on its way to the shards.
type writing struct {
	View
	req *transport.WriteRequest
	// since is the first epoch under which it can have been sent, if the router made up its id.
	since uint64
	// wary says that a shard has asked for a rehearsal, and recalled that a former owner had taken its share.
	wary, recalled bool
	// before is the view before a write to the common shard, if that could be had.
	before *pins

	mu    sync.Mutex
	taken map[taker]transport.WriteReply
}

// taker is a shard in one epoch. A member can take a further share of a write once it has gained slots.
type taker struct {
	shard string
	epoch uint64
}

// Write gives each shard its share. The common shard's goes first, so a rule that is refused changes nothing.
func (v View) Write(ctx context.Context, req *transport.WriteRequest) (reply transport.ViewWriteReply, err error) {
	if err := checkOptions(req); err != nil {
		return reply, err
	}
	if len(req.Describe) > 0 {
		reply.WriteReply, err = call(ctx, v, partition.Write, v.common, partition.WriteRequest{Of: v.Of, Write: *req})
		return reply, err
	}
	// The parts of an upload go through different coordinators, which must all split them alike. A condition needs the latest rules.
	if req.Upload != "" || req.Strict || !req.RefuseIf.IsZero() {
		if _, err := v.refresh(ctx); err != nil {
			return reply, err
		}
	}
	w, unnamed := &writing{View: v, req: new(*req), taken: map[taker]transport.WriteReply{}}, req.ID == ""
	if unnamed && !req.More {
		w.req.ID = rand.Text()
	}
	err = v.routing(ctx, func(shape *partition.Shape) error {
		if unnamed && (w.since == 0 || shape.Epoch < w.since) {
			w.since = shape.Epoch
		}
		if shape.LayoutFor("").Stamped(w.req.ID) > shape.Epoch {
			return partition.Misrouted("the slots of view %s have moved", v.View)
		}
		return w.send(ctx, shape)
	})
	if req.Upload != "" && !req.More && (err == nil && w.recalled || err != nil && !transport.AsError(err).Retryable) {
		w.discard(ctx)
	}
	if reply = w.reply(); err != nil {
		return reply, w.partly(err, reply.Revisions)
	}
	if w.before != nil && reply.Revisions[v.common] > w.before.revisions[v.common] {
		v.addDoubts(ctx, w.before, req, &reply)
	}
	if req.Report && w.recalled {
		return reply, unreported(transport.Errorf(transport.CodeNotFound, "slots have moved since"), reply.Revisions)
	}
	if req.Report {
		err = v.reportOn(ctx, req, &reply)
	}
	return reply, err
}

func (w *writing) send(ctx context.Context, shape *partition.Shape) error {
	done, err := w.recall(ctx, shape)
	if err != nil {
		return err
	}
	all, err := split(shape, w.req, done)
	if err == nil && !w.req.More {
		err = w.vet(ctx, shape, all)
	}
	if err != nil {
		return err
	}
	if headers := w.req.Headers; all[w.common] != nil {
		all[w.common].Headers = headers
	} else if len(headers) > 0 {
		all[w.common] = &transport.WriteRequest{ID: w.req.ID, Headers: headers, Author: w.req.Author, Note: w.req.Note}
	}
	spans := len(all) > 1 && !w.req.More
	tried := spans && (w.wary || shape.Constrained() || w.req.MaxRemoved != nil)
	if tried {
		if err := w.rehearse(ctx, shape, all, done, w.req.MaxRemoved); err != nil {
			return err
		}
	}
	err = w.deliver(ctx, shape, all, partition.WriteRequest{Of: w.Of, Done: done, Tried: tried, Untried: spans && !tried})
	if partition.IsUnrehearsed(err) && !tried {
		w.wary = true
		return w.send(ctx, shape)
	}
	return err
}

// deliver sends each share in a request like this one.
func (w *writing) deliver(ctx context.Context, shape *partition.Shape, all shares, like partition.WriteRequest) error {
	give := func(ctx context.Context, shard string) (failure error, _ error) {
		req := like
		req.Write, req.Layout = *all[shard], shape.LayoutFor(shard)
		reply, err := call(ctx, w.View, partition.Write, shard, req)
		if err == nil {
			w.took(taker{shard, req.Layout.Epoch}, &req.Write, reply)
		}
		// The others go on, so that a member which is down holds up only its own keys.
		return placed(err, &req.Write), nil
	}
	if share := all[w.common]; share != nil {
		if w.before == nil && !w.req.More && !w.req.Strict && (share.Asserts() || len(share.Retract)+len(share.Named) > 0 || !share.Where.IsZero() || share.Upload != "") {
			w.before = w.pinBriefly(ctx)
		}
		if err, _ := give(ctx, w.common); err != nil {
			return err
		}
		delete(all, w.common)
	}
	failures, _ := partition.Each(ctx, slices.Sorted(maps.Keys(all)), give)
	return cmp.Or(failures...)
}

func (w *writing) took(by taker, share *transport.WriteRequest, reply transport.WriteReply) {
	if !share.Where.IsZero() && reply.Retracted == 0 { // A pattern is absent only if it matches nothing anywhere.
		reply.Absent = max(reply.Absent-1, 0)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken[by] = reply
}

// discard frees the parts of an upload on the shards that its last message did not reach. They would lapse by themselves, but slowly.
func (w *writing) discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if shape, err := w.shape(ctx); err == nil {
		_, _ = partition.Each(ctx, everyShard(shape), func(ctx context.Context, shard string) (none struct{}, _ error) {
			_, _ = call(ctx, w.View, partition.Discard, shard, uploadIn(shape, w.req.UploadPart))
			return none, nil
		})
	}
}

func (w *writing) reply() transport.ViewWriteReply {
	reply := transport.ViewWriteReply{WriteReply: transport.WriteReply{Warnings: []engine.Warning{}}, Revisions: map[string]uint64{}}
	for _, by := range slices.SortedFunc(maps.Keys(w.taken), func(a, b taker) int { return cmp.Or(cmp.Compare(a.shard, b.shard), cmp.Compare(a.epoch, b.epoch)) }) {
		took := w.taken[by]
		if reply.Staged = took.Staged; !took.Staged {
			reply.Revision += took.Revision - reply.Revisions[by.shard]
			reply.Revisions[by.shard] = took.Revision
		}
		reply.Absent += took.Absent
		reply.Replaced += took.Replaced
		reply.Retracted += took.Retracted
		reply.Warnings, reply.Doubts = union(reply.Warnings, took.Warnings), append(reply.Doubts, took.Doubts...)
	}
	if !w.req.Where.IsZero() && reply.Retracted == 0 {
		reply.Absent++
	}
	reply.Warnings, reply.Doubts = first(reply.Warnings, 2*maxListed), first(reply.Doubts, maxListed)
	return reply
}

// partly adds to an error the shards that took their share all the same.
func (w *writing) partly(err error, revisions map[string]uint64) error {
	if len(revisions) == 0 {
		return err
	}
	failure := *transport.AsError(err)
	failure.Revisions = revisions
	failure.Message += fmt.Sprintf("; the other shares of the write were taken, at %s", transport.MomentOf(transport.Position{Revisions: revisions}))
	if failure.Retryable {
		failure.Message += ": send it again with the same id to finish it"
	}
	return &failure
}
