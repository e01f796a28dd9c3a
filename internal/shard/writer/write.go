package writer

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// maxReported bounds each list in a reply.
const maxReported = 20000

// Write is a request to change premises, read and checked as far as it can be without the shard.
type Write struct {
	engine.Write
	// request holds the options.
	request *transport.WriteRequest
	// id is the request's, set apart from those of writers with other rights.
	id string
	// confined says that it came by a facts subject, and may touch only plain facts in its context.
	confined bool
	// Weight is roughly the memory that its sentences take.
	Weight int64
	// sum is sumOf its sentences, if it may need a fingerprint.
	sum uint64

	// Lost, if set, refuses the write unless its id has an answer already.
	Lost error
	// Backup, if set, is what to restore.
	Backup *raftfsm.Backup
	// Ingested, if set, is the message that it came in.
	Ingested *Ingested
}

// Unreadable is a write that can only be refused, but must take its turn.
func Unreadable(err error) *Write { return &Write{request: &transport.WriteRequest{}, Lost: err} }

// Join makes one write of the parts of an upload. The last has the options.
func Join(parts []*Write) *Write {
	whole := *parts[len(parts)-1]
	asserted, retracted := make([][]sentence.Expr, len(parts)), make([][]sentence.Expr, len(parts))
	whole.Weight, whole.sum = 0, 0
	for i, part := range parts {
		asserted[i], retracted[i] = part.Assert, part.Retract
		whole.Weight += part.Weight
		whole.sum += part.sum
	}
	whole.Assert, whole.Retract = slices.Concat(asserted...), slices.Concat(retracted...)
	return &whole
}

// Preview tries the write on a committed value, and drops the result.
func (wr *Write) Preview(at *versions.Version, room int) (json.RawMessage, error) {
	next, reply, err := wr.try(at.Value, at.Revision, at.Value.Apply)
	if err != nil {
		return nil, err
	}
	reply.Revision = at.Revision
	return wr.encodeReply(next, reply, room)
}

// plain reports whether the write can be settled together with others.
func (wr *Write) plain() bool {
	req := wr.request
	return wr.Lost == nil && wr.Backup == nil && !req.Replace && !req.Report && req.IfRevision == nil && req.RefuseIf.IsZero() &&
		req.Where.IsZero() && !req.Strict && req.Budget == 0
}

// applier is the Apply of some value.
type applier func(...engine.Write) (*engine.Value, []engine.Outcome, error)

// try applies the write by itself, with its conditions, to the value at a revision.
func (wr *Write) try(value *engine.Value, revision uint64, apply applier) (*engine.Value, transport.WriteReply, error) {
	var none transport.WriteReply
	req := wr.request
	if wr.Lost != nil {
		return nil, none, wr.Lost
	}
	if req.IfRevision != nil && *req.IfRevision != revision {
		return nil, none, transport.Errorf(transport.CodeRevisionMismatch,
			"the shard is at revision %d, not %d: read it again, and retry", revision, *req.IfRevision)
	}
	next, outcome, err := wr.record(value, apply)
	if err != nil {
		return nil, none, err
	}
	if req.MaxRemoved != nil && outcome.Removed > *req.MaxRemoved {
		return nil, none, transport.Errorf(transport.CodeCondition,
			"the write would remove %d premises, and max_removed is %d: check that the upload is whole or the pattern is right, or raise it",
			outcome.Removed, *req.MaxRemoved)
	}
	if err := cmp.Or(wr.checkStrict(next), wr.checkRefuseIf(next)); err != nil {
		return nil, none, err
	}
	reply := transport.WriteReply{Absent: outcome.Absent, Replaced: outcome.Removed}
	if !req.Replace {
		reply.Replaced, reply.Retracted = 0, outcome.Removed
	}
	if req.Report {
		reply.BeliefChanges, err = changes(value, next, wr.Context)
	}
	return next, reply, err
}

// record applies the sentences. A confined replace puts back, before anything is
// settled, what its source states beyond the plain facts of its context.
func (wr *Write) record(value *engine.Value, apply applier) (*engine.Value, engine.Outcome, error) {
	var spared []engine.Edit
	if wr.confined && wr.Replace {
		for p := range value.Premises(engine.Filter{Source: wr.Source}) {
			if p.Context != wr.Context || !engine.Plain(p.Sentence) {
				spared = append(spared, engine.Edit{Premise: p})
			}
		}
	}
	if len(spared) > 0 {
		apply = value.Record
	}
	next, outcomes, err := apply(wr.Write)
	if err != nil {
		return nil, engine.Outcome{}, err
	}
	outcome := outcomes[0]
	if len(spared) > 0 {
		outcome.Removed -= len(spared)
		if next, err = next.Replay(slices.Values(spared)); err == nil && len(wr.Assert) > 0 {
			_, err = next.Reader(wr.Context)
		}
	}
	return next, outcome, err
}

func (wr *Write) checkStrict(next *engine.Value) error {
	if !wr.request.Strict {
		return nil
	}
	if warnings := next.Warnings(wr.Context, wr.samples()...); len(warnings) > 0 {
		return transport.Errorf(transport.CodeCondition, "the write is strict, and raises a warning: %s", warnings[0].Message)
	}
	return nil
}

func (wr *Write) checkRefuseIf(next *engine.Value) error {
	condition := wr.request.RefuseIf
	if condition.IsZero() {
		return nil
	}
	reader, err := next.Reader(wr.Context)
	if err != nil {
		return err
	}
	answers, err := reader.Query(condition)
	if err != nil || answers.Len() == 0 {
		return err
	}
	return transport.Errorf(transport.CodeCondition, "refuse_if would have %d answers after this write, such as %.1000s", answers.Len(), answers.Sentence(0))
}

func changes(before, after *engine.Value, context string) (*transport.BeliefChanges, error) {
	old, err := before.Reader(context)
	if err != nil {
		return nil, err
	}
	now, err := after.Reader(context)
	if err != nil {
		return nil, err
	}
	delta, err := now.Difference(old, 0)
	added, removed := delta.Added.Len(), delta.Removed.Len()
	return &transport.BeliefChanges{
		Added: delta.Added.Slice(0, min(added, maxReported)), AddedCount: added,
		Removed: delta.Removed.Slice(0, min(removed, maxReported)), RemovedCount: removed,
		Clashes: transport.ClashChanges{Opened: delta.Opened, Closed: delta.Closed},
	}, err
}

// encodeReply adds the warnings, and cuts the lists until they fit one message:
// the sender of a write that is applied must always hear so.
func (wr *Write) encodeReply(after *engine.Value, reply transport.WriteReply, room int) (json.RawMessage, error) {
	warnings := reply.Warnings
	_ = versions.Contained(func() error { // Warnings are only advice.
		warnings = append(warnings, after.Warnings(wr.Context, wr.samples()...)...)
		return nil
	})
	whole, most := reply.BeliefChanges, len(warnings)
	if whole != nil {
		most = max(most, whole.AddedCount, whole.RemovedCount, len(whole.Clashes.Opened), len(whole.Clashes.Closed))
	}
	// Counted from one, so that Fit can come down to none.
	encoded, _, err := reads.Fit(min(most, maxReported)+1, room, func(n int) transport.WriteReply {
		n--
		reply.Warnings = first(warnings, n)
		if whole != nil {
			cut := *whole
			cut.Added, cut.Removed, cut.Truncated = first(whole.Added, n), first(whole.Removed, n), n < most
			cut.Clashes = transport.ClashChanges{Opened: first(whole.Clashes.Opened, n), Closed: first(whole.Clashes.Closed, n)}
			reply.BeliefChanges = &cut
		}
		return reply
	})
	return encoded, err
}

// samples are the sentences to seek warnings in. One row of a table speaks for the rest.
func (wr *Write) samples() []sentence.Expr {
	var samples []sentence.Expr
	type shape struct {
		head   string
		length int
	}
	seen := map[shape]bool{}
	for _, s := range wr.Assert {
		row := shape{s.Head(), len(s.Items())}
		if !seen[row] {
			samples = append(samples, s)
			if len(wr.Assert) > 100 && !slices.ContainsFunc(s.Items(), func(e sentence.Expr) bool { return len(e.Items()) > 0 }) {
				seen[row] = true
			}
		}
	}
	if condition := wr.request.RefuseIf; !condition.IsZero() {
		samples = append(samples, condition)
	}
	return samples
}

// first returns up to n items, and never nil, which JSON would spell null.
func first[T any](items []T, n int) []T {
	if items == nil {
		return []T{}
	}
	return items[:min(n, len(items))]
}
