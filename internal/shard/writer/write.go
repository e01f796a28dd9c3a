package writer

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// MaxNameBytes bounds an id, a source, a context, and the name of an upload.
	MaxNameBytes = 1024
	maxTTL       = 10 * 365 * 24 * time.Hour
	// maxReported bounds each list in a reply.
	maxReported = 20000
)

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

	// Lost, if set, refuses the write unless its id has an answer already.
	Lost error
	// Backup, if set, is what to restore.
	Backup *raftfsm.Entry
	// Ingested, if set, is the message that it came in.
	Ingested *Ingested
}

// Unreadable is a write that can only be refused, but must take its turn.
func Unreadable(err error) *Write { return &Write{request: &transport.WriteRequest{}, Lost: err} }

// Join makes one write of the parts of an upload. The last has the options.
func Join(parts []*Write) *Write {
	whole := *parts[len(parts)-1]
	asserted, retracted := make([][]sentence.Expr, len(parts)), make([][]sentence.Expr, len(parts))
	whole.Weight = 0
	for i, part := range parts {
		asserted[i], retracted[i] = part.Assert, part.Retract
		whole.Weight += part.Weight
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

// Read checks a request. Confinement names the one context that it may touch, if any.
func Read(req *transport.WriteRequest, confinement string) (*Write, error) {
	if err := checkOptions(req); err != nil {
		return nil, err
	}
	sentences, err := req.Write()
	if err != nil {
		return nil, err
	}
	wr := &Write{Write: sentences, request: req, confined: confinement != ""}
	if wr.confined {
		if req.Context != "" && req.Context != confinement {
			return nil, transport.Errorf(transport.CodeMalformed, "this subject writes to %s alone, not to %s: leave the context out", confinement, req.Context)
		}
		wr.Context = confinement
	}
	if req.ID != "" {
		wr.id = strconv.Itoa(len(confinement)) + ":" + confinement + req.ID
	}
	for _, list := range [][]sentence.Expr{wr.Assert, wr.Retract} {
		for _, s := range list {
			switch {
			case s.IsZero():
				return nil, transport.Errorf(transport.CodeMalformed, "a sentence is empty: leave it out")
			case wr.confined && !engine.Plain(s):
				_, err := engine.Write{Assert: []sentence.Expr{s}}.Asserted()
				return nil, cmp.Or[error](err, s.Errorf(sentence.Malformed,
					"%.200s is not a plain fact or denial, which is all that a facts subject takes: send it to the write subject", s))
			}
			wr.Weight += weigh(s)
		}
	}
	return wr, nil
}

func checkOptions(req *transport.WriteRequest) error {
	names := [...][2]string{{"id", req.ID}, {"source", req.Source}, {"context", req.Context}, {"upload", req.Upload}}
	for _, name := range names {
		if len(name[1]) > MaxNameBytes {
			return transport.Errorf(transport.CodeLimit, "the %s is %d bytes long and the limit is %d: shorten it", name[0], len(name[1]), MaxNameBytes)
		}
	}
	switch {
	case req.More: // The options of a part are not read.
	case req.Replace && req.Source == "":
		return transport.Errorf(transport.CodeMalformed, "replace needs a source, whose premises it replaces")
	case req.MaxRemoved != nil && !req.Replace:
		return transport.Errorf(transport.CodeMalformed, "max_removed guards a replace: set replace, or leave it out")
	case req.MaxRemoved != nil && *req.MaxRemoved < 0:
		return transport.Errorf(transport.CodeMalformed, "max_removed cannot be negative")
	case time.Duration(req.TTL) > maxTTL:
		return transport.Errorf(transport.CodeLimit, "the ttl is over ten years: leave it out to keep the premises for good")
	}
	return nil
}

func weigh(e sentence.Expr) int64 {
	const exprSize = 56
	weight := int64(exprSize + len(e.Text()))
	for _, item := range e.Items() {
		weight += weigh(item)
	}
	return weight
}

// plain reports whether the write can be settled together with others.
func (wr *Write) plain() bool {
	req := wr.request
	return wr.Lost == nil && wr.Backup == nil && !req.Replace && !req.Report && req.IfRevision == nil && req.RefuseIf.IsZero()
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
			"the replace would remove %d premises of %s, and max_removed is %d: check that the upload is whole, or raise it",
			outcome.Removed, wr.Source, *req.MaxRemoved)
	}
	if err := wr.checkRefuseIf(next); err != nil {
		return nil, none, err
	}
	reply := transport.WriteReply{Absent: outcome.Absent, Replaced: outcome.Removed}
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
	var warnings []engine.Warning
	_ = versions.Contained(func() error { // Warnings are only advice.
		warnings = after.Warnings(wr.Context, wr.samples()...)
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
