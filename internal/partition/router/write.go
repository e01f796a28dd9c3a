package router

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// shares are the parts of one write, by shard.
type shares map[string]*transport.WriteRequest

// split gives each shard its share of a write, but for the slots that are done.
func split(shape *partition.Shape, req *transport.WriteRequest, done *transport.SlotSet) (shares, error) {
	whole, err := req.Write()
	if err != nil {
		return nil, err
	}
	all := shares{}
	to := func(shard string) *transport.WriteRequest {
		if all[shard] == nil {
			w := *req
			w.Assert, w.Retract, w.Text, w.Named, w.Where, w.Headers, w.Report = []sentence.Expr{}, nil, "", nil, sentence.Expr{}, nil, false
			all[shard] = &w
		}
		return all[shard]
	}
	var owners [placement.Slots]*transport.WriteRequest
	for i, s := range slices.Concat(whole.Retract, whole.Assert) {
		slot, keyed, err := shape.Keys.Home(s)
		var w *transport.WriteRequest
		switch {
		case s.IsZero():
			return nil, malformed("a sentence is empty: leave it out")
		case err != nil:
			return nil, err
		case !keyed:
			w = to(shape.Common)
		case done.Has(slot):
			continue
		case owners[slot] == nil:
			owners[slot] = to(shape.Slots.Of(slot))
		}
		if w = cmp.Or(w, owners[slot]); i < len(whole.Retract) {
			w.Retract = append(w.Retract, s)
		} else {
			w.Assert = append(w.Assert, s)
		}
	}
	if len(req.Named) > 0 {
		to(shape.Common).Named = req.Named
	}
	for _, shard := range matching(shape, req.Where) {
		to(shard).Where = req.Where
	}
	// The last message of an upload cannot know where the others went.
	if req.Replace || req.Upload != "" {
		for _, shard := range everyShard(shape) {
			to(shard)
		}
	}
	if len(all) == 0 && done == nil {
		to(shape.Common)
	}
	if len(all) > 1 {
		return all, check(whole)
	}
	for _, w := range all {
		if done == nil { // Its errors then have their places in the text.
			w.Assert, w.Text = req.Assert, req.Text
			if w.Assert == nil && w.Text == "" {
				w.Assert = []sentence.Expr{}
			}
		}
	}
	return all, nil
}

// matching lists the shards that could state a fact which matches a pattern.
func matching(shape *partition.Shape, pattern sentence.Expr) []string {
	literal := placement.Bare(pattern)
	switch position := shape.Keys[literal.Head()]; {
	case pattern.IsZero():
		return nil
	case position == 0 || position >= len(literal.Items()):
		return []string{shape.Common}
	default:
		return askedOf(shape, placement.Route{Place: placement.Local, Key: literal.Items()[position]})
	}
}

func check(w engine.Write) error {
	for _, s := range w.Retract {
		if err := placement.CheckRetraction(s); err != nil {
			return err
		}
	}
	for _, s := range w.Assert {
		if err := placement.Check(s); err != nil {
			return err
		}
	}
	return nil
}

func checkOptions(req *transport.WriteRequest) error {
	switch {
	case req.Revert != nil || req.RevertTo != "":
		return malformed("a view has no revisions of its own to revert: revert on the shard that took the write")
	case req.Plan || req.Draft != "" || req.IfSource != "":
		return malformed("plan, draft and if_source are about one shard: send them there")
	case req.EmptySource() && req.Source == "" && (len(req.Retract)+len(req.Named) > 0 || !req.Where.IsZero()):
		return malformed("the source is empty: name one, or leave the field out to retract from every source")
	case req.Replace && !req.Asserts() && req.Upload == "":
		return malformed(`this replace has neither assert nor text, so it would remove all that %s states: send "assert": [] to allow that`, req.Source)
	}
	return nil
}

// writing is one write on its way to the shards.
type writing struct {
	View
	req *transport.WriteRequest
	// since is the first epoch under which it can have been sent.
	since uint64
	// tried says that the members have tried its declarations.
	tried bool
	// before is the view before a write to the common shard, if that could be had.
	before *pins

	mu    sync.Mutex
	taken map[string]transport.WriteReply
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
	w, unnamed := &writing{View: v, req: new(*req), taken: map[string]transport.WriteReply{}}, req.ID == ""
	if unnamed && !req.More {
		w.req.ID = rand.Text()
	}
	err = v.routing(ctx, func(shape *partition.Shape) error {
		if unnamed && (w.since == 0 || shape.Epoch < w.since) {
			w.since = shape.Epoch
		}
		return w.send(ctx, shape)
	})
	if reply = w.reply(); err != nil {
		return reply, w.partly(err, reply.Revisions)
	}
	if w.before != nil && reply.Revisions[v.common] > w.before.revisions[v.common] {
		v.addDoubts(ctx, w.before, req, &reply)
	}
	if req.Report {
		err = v.reportOn(ctx, req, &reply)
	}
	return reply, err
}

func (w *writing) send(ctx context.Context, shape *partition.Shape) error {
	all, err := split(shape, w.req, nil)
	if err != nil {
		return err
	}
	if !w.req.More {
		if err := w.vet(ctx, shape, all); err != nil {
			return err
		}
	}
	done, err := w.recall(ctx, shape)
	if err == nil && done != nil {
		all, err = split(shape, w.req, done)
	}
	if err != nil {
		return err
	}
	if headers := w.req.Headers; all[w.common] != nil {
		all[w.common].Headers = headers
	} else if len(headers) > 0 {
		all[w.common] = &transport.WriteRequest{ID: w.req.ID, Headers: headers, Author: w.req.Author, Note: w.req.Note}
	}
	give := func(ctx context.Context, shard string) (failure error, _ error) {
		req := partition.WriteRequest{Of: w.Of, Write: *all[shard], Layout: shape.LayoutFor(shard), Done: done, Tried: w.tried}
		if req.Write.Upload != "" {
			req.Write.Upload = partition.Scope(shape.LayoutFor("")) + partition.Digest(req.Write.Upload)
		}
		reply, err := call(ctx, w.View, partition.Write, shard, req)
		if err == nil {
			w.took(shard, &req.Write, reply)
		}
		return err, nil // The others go on, so that a member which is down holds up only its own keys.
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

func (w *writing) took(shard string, share *transport.WriteRequest, reply transport.WriteReply) {
	if !share.Where.IsZero() && reply.Retracted == 0 { // A pattern is absent only if it matches nothing anywhere.
		reply.Absent = max(reply.Absent-1, 0)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.taken[shard] = reply
}

// recall finds the slots whose owners, under a former layout, applied a write with this id.
func (w *writing) recall(ctx context.Context, shape *partition.Shape) (done *transport.SlotSet, err error) {
	for _, former := range shape.Remembered(time.Now()) {
		if former.Epoch < w.since || w.req.More {
			continue
		}
		then := *shape
		then.Slots, then.Epoch = former.Slots, former.Epoch
		all, err := split(&then, w.req, nil)
		if err != nil {
			return nil, err
		}
		delete(all, w.common)
		members := slices.Sorted(maps.Keys(all))
		replies, err := partition.Each(ctx, members, func(ctx context.Context, member string) (*transport.WriteReply, error) {
			seen, err := call(ctx, w.View, partition.Seen, member, partition.SeenRequest{Of: w.Of, ID: w.req.ID, Layout: then.LayoutFor(member)})
			if errors.Is(err, partition.ErrSilent) && shape.Slots[member] == nil {
				return nil, nil // It has left, and been switched off.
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
			w.took(members[i], all[members[i]], *reply)
			done = cmp.Or(done, new(transport.SlotSet))
			for slot := range former.Slots[members[i]].All() {
				done.Add(slot)
			}
		}
	}
	return done, nil
}

// vet refuses the conditions that no one shard could judge, and judges what it can of the others beforehand.
func (w *writing) vet(ctx context.Context, shape *partition.Shape, all shares) error {
	req := w.req
	switch {
	case len(all) > 1 && (!req.RefuseIf.IsZero() || req.IfRevision != nil || req.MaxRemoved != nil):
		return malformed("this write spans the shards %v, each of which takes its share by itself, so it cannot have refuse_if, if_revision or max_removed: leave that out, or write one key at a time", slices.Sorted(maps.Keys(all)))
	case req.Report && all[w.common] != nil:
		return malformed("a write that reaches the common shard cannot have a report: preview it first")
	}
	err := cmp.Or(w.vetGate(ctx, shape, all), w.vetDeclarations(ctx, all))
	if err == nil && req.Strict && req.Upload == "" && (len(all) > 1 || all[w.common] != nil || len(shape.Places.Globals()) > 0) {
		err = w.vetStrict(ctx)
	}
	if !transport.HasCode(err, transport.CodeCondition) && !transport.HasCode(err, transport.CodeDoubtful) {
		return err
	}
	// A repeat gets its first answer, whatever holds now.
	for shard := range all {
		seen := partition.SeenRequest{Of: w.Of, ID: req.ID, Layout: shape.LayoutFor(shard)}
		if reply, _ := call(ctx, w.View, partition.Seen, shard, seen); reply.Reply != nil {
			return nil
		}
	}
	return err
}

// vetDeclarations has the members try one that their facts could break. If one is down, that is left to the common shard.
func (w *writing) vetDeclarations(ctx context.Context, all shares) error {
	if all[w.common] == nil || w.req.Upload != "" {
		return nil
	}
	if whole, err := all[w.common].Write(); err != nil || !slices.ContainsFunc(whole.Assert, placement.Constrains) {
		return err
	}
	p, err := w.pin(ctx, moment{stale: true}, everyShard)
	if err == nil {
		p.suppose = shares{}
		for shard, share := range all {
			p.suppose[shard] = new(*share)
			p.suppose[shard].Strict, p.suppose[shard].IfRevision = false, nil
		}
		_, err = partition.Each(ctx, p.shape.Slots.Members(), func(ctx context.Context, member string) (partition.Share[transport.DecideReply], error) {
			return call(ctx, w.View, partition.Decide, member, partition.ReadRequest{At: p.at(ctx, member), Context: w.req.Context})
		})
	}
	if w.tried = err == nil; transport.HasCode(err, transport.CodeMalformed) {
		return err
	}
	return nil
}

// vetGate asks the members that the write leaves as they are. The one that it changes judges its own keys.
func (w *writing) vetGate(ctx context.Context, shape *partition.Shape, all shares) error {
	gate := w.req.RefuseIf
	if gate.IsZero() {
		return nil
	}
	route, err := shape.Places.Route(gate, nil)
	if err != nil || route.Place == placement.Common {
		return err
	}
	if route.Place == placement.Global || all[w.common] != nil {
		return malformed("no one shard can judge the refuse_if %s after this write: preview the write, or ask about its key alone", gate.Brief())
	}
	asked := askedOf(shape, route)
	others := slices.DeleteFunc(slices.Clone(asked), func(member string) bool { return all[member] != nil })
	if len(others) == 0 {
		return nil
	}
	if len(others) == len(asked) {
		return malformed("the refuse_if %s is about a key of shard %s, which this write does not change: query it first", gate.Brief(), asked[0])
	}
	p, err := w.pin(ctx, moment{}, func(*partition.Shape) []string { return slices.Clone(others) })
	if err != nil {
		return err
	}
	b := &beliefs{pins: p, want: reads.Want{ReadOptions: transport.ReadOptions{Context: w.req.Context}}, standing: new(transport.Standing)}
	part, err := b.merged(ctx, others, reads.Query{Body: gate}, reads.Page{Limit: 1})
	if err != nil || part.Reply.Total == 0 {
		return err
	}
	return partition.Gated(part.Reply.Total, part.Reply.Answers[0].Sentence)
}

func (w *writing) vetStrict(ctx context.Context) error {
	lax := *w.req
	lax.Strict, lax.RefuseIf, lax.IfRevision = false, sentence.Expr{}, nil
	preview, err := w.Preview(ctx, &transport.ViewPreviewRequest{Writes: map[string]transport.WriteRequest{w.View.View: lax}, Budget: lax.Budget})
	if err != nil {
		return err
	}
	return transport.Strictly(true, append(engine.DoubtWarnings(preview.Doubts), preview.Warnings...))
}

func (w *writing) reply() transport.ViewWriteReply {
	reply := transport.ViewWriteReply{WriteReply: transport.WriteReply{Warnings: []engine.Warning{}}, Revisions: map[string]uint64{}}
	for _, shard := range slices.Sorted(maps.Keys(w.taken)) {
		took := w.taken[shard]
		if reply.Staged = took.Staged; !took.Staged {
			reply.Revisions[shard] = took.Revision
		}
		reply.Revision += took.Revision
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
