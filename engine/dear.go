package engine

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A retraction can release a rule that no budget would let through, and a premise that is cheap for one context can be
// dear for another. Neither is refused. The rule is put on probation instead: later settles of that context give it
// only a moment, so they fail quickly while it is still dear, and pass once it is gone or held back again.

const (
	probation = 100 * time.Millisecond
	// retrial is how often a read gives the rule its full time again, if anything has changed.
	retrial = time.Minute
	// writeRest is how long writes that change no rule go without even the probation.
	writeRest = 2 * time.Second
)

// dearness records that a context could not be settled.
type dearness struct {
	refusal  *meter.Refusal
	patience time.Duration
	memory   int64
	// since numbers the first value that failed. It tells of later ones only if that one was built on, as a preview is not.
	since     uint64
	continued *atomic.Bool
	// seen is the premises of the last failure, and tried its time. tested is that of the last full trial.
	seen          []premise.Context
	tried, tested time.Time
}

// lasting returns err if it is a refusal that trying again would not change.
func lasting(err error) *meter.Refusal {
	if refusal, ok := errors.AsType[*meter.Refusal](err); ok && refusal.Cause != meter.OverBudget {
		return refusal
	}
	return nil
}

// dearness returns the record that bears on a context of v, or nil.
func (v *Value) dearness(context intern.Term) *dearness {
	for _, name := range [...]intern.Term{context, v.universe} {
		if d, found := v.dear.Peek(name); found && (d.since == v.serial || d.since < v.serial && d.continued.Load()) {
			return d
		}
	}
	return nil
}

// restrain puts the rule on probation in limits, or fails at once where a settle would surely fail again.
func (d *dearness) restrain(v *Value, why purpose, seen []premise.Context, limits *meter.Limits) error {
	if d == nil || d.allowsMore(v.binding) {
		return nil
	}
	unchanged := slices.Equal(seen, d.seen)
	switch {
	case why == forReading && time.Since(d.tested) > retrial && (!unchanged || d.refusal.Cause == meter.Crowded):
		return nil
	case unchanged, why != forReading && time.Since(d.tried) < writeRest && sameRules(v.dict, seen, d.seen):
		return d.refusal
	}
	limits.Suspect, limits.Probation = d.refusal.Rule, probation
	return nil
}

func (d *dearness) allowsMore(b binding) bool {
	if d.refusal.Cause == meter.Fruitless {
		return b.patience() > d.patience
	}
	return d.refusal.Cause == meter.OverMemory && (b.memory() == 0 || b.memory() > d.memory)
}

func sameRules(dict *intern.Dictionary, a, b []premise.Context) bool {
	rules := dict.Lookup(intern.Shape{Kind: intern.Rule, Width: 2})
	return slices.EqualFunc(a, b, func(x, y premise.Context) bool { return x.Name == y.Name && x.Tables.Get(rules) == y.Tables.Get(rules) })
}

// noteFailure records what later settles should know of a failed one, and returns the error to give.
func (v *Value) noteFailure(context intern.Term, why purpose, seen []premise.Context, earlier *dearness, err error) error {
	refusal, ok := errors.AsType[*meter.Refusal](err)
	switch {
	case !ok:
	case earlier != nil && earlier.refusal.Rule == refusal.Rule:
		d := *earlier
		d.seen, d.tried = seen, time.Now()
		if refusal.Cause == meter.StillDear {
			err = d.refusal
		} else {
			d.tested, d.patience, d.memory = d.tried, max(d.patience, v.binding.patience()), max(d.memory, v.binding.memory())
		}
		v.dear.Add(context, &d)
	case why != forAdmission && lasting(err) != nil:
		v.markDear(context, seen, refusal)
	}
	return err
}

func (v *Value) markDear(context intern.Term, seen []premise.Context, refusal *meter.Refusal) {
	now := time.Now()
	v.dear.Add(context, &dearness{
		refusal: refusal, patience: v.binding.patience(), memory: v.binding.memory(),
		since: v.serial, continued: v.continued, seen: seen, tried: now, tested: now,
	})
}

// inheritDearness keeps rules on probation across a compaction. A dear rule may itself have made the terms that brought one about.
func (v *Value) inheritDearness(from *Value) {
	for _, context := range from.dear.Keys() {
		d, name := from.dearness(context), v.dict.FindSymbol(from.dict.Text(context))
		if d == nil || name == 0 || int32(d.refusal.Rule) <= 0 { // Only a stated rule can be found again.
			continue
		}
		inherited, refusal := *d, *d.refusal
		refusal.Rule = v.dict.FindRule(from.dict.Spelled(refusal.Rule).Key)
		inherited.refusal, inherited.seen, inherited.since, inherited.continued = &refusal, nil, v.serial, v.continued
		if refusal.Rule != 0 {
			v.dear.Add(name, &inherited)
		}
	}
}

// wasDear reports whether the rule that a write was refused for was too dear before that write, too.
func (v *Value) wasDear(context intern.Term, base *premise.Store, refusal *meter.Refusal) bool {
	if refusal.Rule == 0 {
		return false
	}
	if d := v.dearness(context); d != nil && d.refusal.Rule == refusal.Rule && d.since < v.serial {
		return true
	}
	start, err := v.startFor(v.slot(context), base.Seen(context))
	if err != nil {
		return false
	}
	brief := v.binding
	brief.limits.Patience = min(brief.patience(), DefaultPatience) / 2
	_, _, err = brief.metered(start).Settle(base.Seen(context), nil)
	before := lasting(err)
	if before == nil || before.Rule != refusal.Rule {
		return false
	}
	v.markDear(context, v.store.Seen(context), refusal)
	return true
}

// roomFor refuses a write that takes the data past the allowance.
func (v *Value) roomFor(bytes int64) error {
	if allowed := v.binding.memory(); allowed > 0 && bytes > allowed {
		return limitf("the facts would take %s of memory, and %s is allowed; retract some, or give the process more memory", meter.Size(bytes), meter.Size(allowed))
	}
	return nil
}

func limitf(format string, args ...any) error {
	return sentence.Expr{}.Errorf(sentence.Limit, format, args...)
}
