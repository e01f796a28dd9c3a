package writer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Write is a request to change premises, read and checked as far as it can be without the shard.
type Write struct {
	// Write is that of its last or only message, set/until included. See at.
	engine.Write
	// parts come before it, in an upload.
	parts []part
	tally
	// samples are the sentences to seek warnings in.
	samples []sentence.Expr
	// request holds the options.
	request *transport.WriteRequest
	// id is the request's, set apart from those of writers with other rights.
	id string
	// confined says that it came by a facts subject, and may touch only plain facts in its context.
	confined bool
	// Weight is roughly the memory that its sentences take.
	Weight int64

	// exact, if set, takes the place of the sentences.
	exact *exact

	// Guard, if set, takes the place of the shard's. Alone keeps the write from being settled with others.
	Guard Guard
	Alone bool
	// follows says that it is being vetted with others, and is not the first of them.
	follows bool

	// Lost, if set, refuses the write unless its id has an answer already.
	Lost error
	// Backup, if set, is what to restore.
	Backup *raftfsm.Backup
	// Ingested, if set, is the message that it came in.
	Ingested *Ingested
}

// Unreadable is a write that can only be refused, but must take its turn.
func Unreadable(err error) *Write { return &Write{request: &transport.WriteRequest{}, Lost: err} }

// Preview tries the write on a committed value, and drops the result.
func (wr *Write) Preview(ctx context.Context, limits engine.Limits, at *versions.Version, room int, drafts Drafts) (json.RawMessage, error) {
	b := bounds{ctx, limits, stopper(ctx, memory.Crowded)}
	bound := b.start(at.Value)
	fork := at.Value.Fork()
	next, reply, err := wr.try(attempt{value: fork, revision: at.Revision, write: wr.at(time.Now(), b.stop), bound: bound, apply: bound(fork).Apply})
	if err != nil {
		return nil, err
	}
	reply.Revision = at.Revision
	if wr.request.Plan {
		var edits raftfsm.Edits
		reply.Plan, edits = wr.plan(fork, next)
		reply.Plan.Draft = drafts.Keep(edits)
		if reply.Plan.Expiries, err = wr.planExpiries(drafts.Store); err != nil {
			return nil, err
		}
		if err := wr.checkRefuseIf(bound(next)); transport.HasCode(err, transport.CodeCondition) || transport.HasCode(err, transport.CodeDoubtful) {
			reply.Plan.Refusal = transport.AsError(err)
		} else if err != nil {
			return nil, err
		}
	}
	return wr.encodeReply(bound(next), reply, room)
}

// plain reports whether the write can be settled together with others. A rule is the likeliest to be dear, so it is not.
func (wr *Write) plain() bool {
	req := wr.request
	return wr.Lost == nil && wr.Backup == nil && !wr.Alone && len(wr.RetractNamed) == 0 && !req.Replace && !req.Report && req.IfRevision == nil && req.RefuseIf.IsZero() &&
		req.Where.IsZero() && !req.Strict && req.Budget == 0 && !wr.rules && len(wr.parts) == 0 && !wr.reverts() && req.IfSource == ""
}

// hearsDoubts is false on a facts subject, where they would tell of other people's facts, and where no reply is read.
func (wr *Write) hearsDoubts() bool {
	return !wr.confined && (wr.Ingested == nil || wr.request.Strict)
}

// discreet keeps the rules that a failed settle names from a writer on a facts subject.
func (wr *Write) discreet(err error) error {
	refusal, named := errors.AsType[*sentence.Error](err)
	if !named || !wr.confined {
		return err
	}
	return transport.Errorf(transport.Code(refusal.Code),
		"what follows from these facts is more than the shard's limits allow: send fewer, or have someone who may read its rules preview this write")
}

// attempt is where a write is tried.
type attempt struct {
	value    *engine.Value
	revision uint64
	write    engine.Write
	// bound holds a value to what is left of the write's limits.
	bound func(*engine.Value) *engine.Value
	// apply is value's Apply, within them.
	apply func(...engine.Write) (*engine.Value, []engine.Outcome, error)
}

// try applies the write by itself, with its conditions.
func (wr *Write) try(a attempt) (*engine.Value, transport.WriteReply, error) {
	var none transport.WriteReply
	req := wr.request
	if wr.Lost != nil {
		return nil, none, wr.Lost
	}
	if req.IfRevision != nil && *req.IfRevision != a.revision {
		return nil, none, transport.Errorf(transport.CodeRevisionMismatch,
			"the shard is at revision %d, not %d: read it again, and retry", a.revision, *req.IfRevision)
	}
	if err := wr.checkSource(a.value); err != nil {
		return nil, none, err
	}
	next, outcome, err := wr.record(a)
	if err != nil {
		return nil, none, err
	}
	next, spared, err := wr.vet(a.value, next, a.bound)
	if err != nil {
		return nil, none, err
	}
	outcome.Removed = max(outcome.Removed-spared, 0)
	if req.MaxRemoved != nil && outcome.Removed > *req.MaxRemoved {
		return nil, none, transport.Errorf(transport.CodeCondition,
			"the write would remove %d premises, and max_removed is %d: check that the upload is whole or the pattern is right, or raise it",
			outcome.Removed, *req.MaxRemoved)
	}
	reply := transport.WriteReply{Absent: outcome.Absent, Retracted: outcome.Removed, Warnings: wr.exact.warnings()}
	if req.Replace {
		reply.Replaced, reply.Retracted = outcome.Removed, 0
	}
	before, after := a.bound(a.value), a.bound(next)
	if req.Report {
		if reply.BeliefChanges, err = changes(before, after, wr.Context, req.Plan); err != nil {
			return nil, none, err
		}
	}
	if reply.Doubts, err = wr.checkDoubts(before, after); err != nil || req.Plan { // A plan reports its gate.
		return next, reply, err
	}
	return next, reply, wr.checkRefuseIf(after)
}

// record applies the sentences. A confined replace puts back, before anything is
// settled, what its source states beyond the plain facts of its context.
func (wr *Write) record(a attempt) (*engine.Value, engine.Outcome, error) {
	if wr.exact != nil {
		return wr.exact.record(wr, a)
	}
	var spared []engine.Edit
	if wr.confined && wr.Replace {
		for p := range a.value.Premises(engine.Filter{Source: wr.Source}) {
			if p.Context != wr.Context || !engine.Plain(p.Sentence) {
				spared = append(spared, engine.Edit{Premise: p})
			}
		}
	}
	if len(spared) > 0 {
		a.apply = a.value.Record
	}
	next, outcomes, err := a.apply(a.write)
	if err != nil {
		return nil, engine.Outcome{}, err
	}
	outcome := outcomes[0]
	if len(spared) > 0 {
		outcome.Removed -= len(spared)
		if next, err = next.Replay(slices.Values(spared)); err == nil && wr.asserted > 0 {
			_, err = a.bound(next).Reader(wr.Context)
			err = wr.discreet(err)
		}
		if err == nil && next.Size() > a.value.Size() {
			err = next.Fits(0)
		}
	}
	return next, outcome, err
}

// checkDoubts lists those that the write opens or, if it is strict, refuses it for one of them or for a warning.
func (wr *Write) checkDoubts(before, after *engine.Value) (doubts []engine.Violation, err error) {
	if wr.hearsDoubts() {
		if wr.request.Strict {
			_, _ = after.Reader(wr.Context) // A retraction leaves a context that nobody reads unsettled. One past a limit has no doubts.
		}
		doubts, err = after.OpenedDoubts(before, maxDoubts)
		if wr.exact != nil && err == nil && len(doubts) == 0 { // Its removals name no context.
			doubts = openedIn(wr.Context, before, after)
		}
	}
	switch {
	case !wr.request.Strict:
		return doubts, nil
	case err != nil:
		return nil, err
	case len(doubts) > 0:
		return nil, transport.Errorf(transport.CodeDoubtful, "the write is strict, and opens a doubt: %s", doubts[0])
	}
	return nil, transport.Strictly(true, wr.warnings(after))
}

// openedIn passes over a context that is past a limit.
func openedIn(context string, before, after *engine.Value) (opened []engine.Violation) {
	was, wasErr := before.Reader(context)
	if now, err := after.Reader(context); err == nil && wasErr == nil {
		opened, _ = now.DoubtChanges(was, maxDoubts)
	}
	return opened
}

func (wr *Write) checkRefuseIf(after *engine.Value) error {
	condition := wr.request.RefuseIf
	if condition.IsZero() {
		return nil
	}
	reader, err := after.Reader(wr.Context)
	if err != nil {
		return err
	}
	answers, err := reader.Query(condition)
	if doubtful, ok := errors.AsType[*engine.DoubtError](err); ok {
		return transport.Errorf(transport.CodeDoubtful, "refuse_if could rest on a doubt after this write: %s", doubtful.Doubts[0])
	}
	if err != nil || answers.Len() == 0 {
		return err
	}
	return transport.Errorf(transport.CodeCondition, "refuse_if would have %d answers after this write, such as %.1000s", answers.Len(), answers.Sentence(0))
}
