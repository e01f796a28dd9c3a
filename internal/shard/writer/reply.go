package writer

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// maxReported bounds each list of beliefs in a reply, and maxDoubts its doubts.
	maxReported = 20000
	maxDoubts   = 20
)

// adviceLimits bound the search for warnings, which may have to settle a context.
var adviceLimits = engine.Limits{Budget: time.Second, Patience: engine.DefaultPatience}

func changes(before, after *engine.Value, context string, plan bool) (*transport.BeliefChanges, error) {
	old, err := before.Reader(context)
	if err != nil {
		return nil, err
	}
	now, err := after.Reader(context)
	if err != nil {
		return nil, err
	}
	delta, err := now.Difference(old, 0)
	if err != nil {
		return nil, err
	}
	added, removed := delta.Added.Len(), delta.Removed.Len()
	var predicates []transport.PredicateChanges
	if plan {
		predicates = reads.Summarize(delta)
	}
	return &transport.BeliefChanges{
		Predicates: predicates,
		Added:      delta.Added.Slice(0, min(added, maxReported)), AddedCount: added,
		Removed: delta.Removed.Slice(0, min(removed, maxReported)), RemovedCount: removed,
		Clashes:      transport.ClashChanges{Opened: delta.Opened, Closed: delta.Closed},
		DoubtChanges: transport.DoubtChanges{DoubtsOpened: delta.DoubtsOpened, DoubtsClosed: delta.DoubtsClosed},
	}, nil
}

func (wr *Write) warnings(after *engine.Value) []engine.Warning {
	samples := wr.samples
	if condition := wr.request.RefuseIf; !condition.IsZero() {
		samples = append(slices.Clip(samples), condition)
	}
	if wr.Guard != nil {
		return wr.Guard.Warnings(after, after.Warnings(wr.Context, samples...))
	}
	return after.Warnings(wr.Context, samples...)
}

// encodeReply adds the warnings, and cuts the lists until they fit one message:
// the sender of a write that is applied must always hear so.
func (wr *Write) encodeReply(after *engine.Value, reply transport.WriteReply, room int) (json.RawMessage, error) {
	warnings, doubts := reply.Warnings, reply.Doubts
	_ = versions.Contained(func() error { // Warnings are only advice.
		warnings = slices.Concat(warnings, engine.DoubtWarnings(doubts), wr.warnings(after))
		return nil
	})
	whole, most := reply.BeliefChanges, max(len(warnings), len(doubts))
	if whole != nil {
		most = max(most, whole.AddedCount, whole.RemovedCount, len(whole.Clashes.Opened), len(whole.Clashes.Closed), len(whole.DoubtsOpened), len(whole.DoubtsClosed))
	}
	plan := reply.Plan
	if plan != nil {
		most = max(most, len(plan.Rules.Added), len(plan.Rules.Removed), len(plan.Expiries.Added), len(plan.Facts), len(plan.Contexts), len(whole.Predicates))
	}
	// Counted from one, so that Fit can come down to none.
	encoded, _, err := reads.Fit(min(most, maxReported)+1, room, func(n int) transport.WriteReply {
		n--
		reply.Warnings, reply.Doubts, reply.Plan = first(warnings, n), first(doubts, n), cutPlan(plan, n)
		if whole != nil {
			cut := *whole
			cut.Added, cut.Removed, cut.Truncated = first(whole.Added, n), first(whole.Removed, n), n < most
			cut.Clashes = transport.ClashChanges{Opened: first(whole.Clashes.Opened, n), Closed: first(whole.Clashes.Closed, n)}
			cut.DoubtChanges = transport.DoubtChanges{DoubtsOpened: first(whole.DoubtsOpened, n), DoubtsClosed: first(whole.DoubtsClosed, n)}
			cut.Predicates = first(whole.Predicates, n)
			reply.BeliefChanges = &cut
		}
		return reply
	})
	return encoded, err
}

// first returns up to n items, and never nil, which JSON would spell null.
func first[T any](items []T, n int) []T {
	if items == nil {
		return []T{}
	}
	return items[:min(n, len(items))]
}
