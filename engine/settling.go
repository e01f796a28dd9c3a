package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
)

// settled is one context's model in one value, made on first use. Only a success is kept.
type settled struct {
	context intern.Term
	start   atomic.Pointer[model.Model] // an earlier value's, until ready; then its own
	ready   atomic.Bool
	private bool // its caller keeps it
	work    model.Work
	running atomic.Pointer[settleRun]
}

// settleRun is a settle under way, which others wait for.
type settleRun struct {
	done  chan struct{}
	meter atomic.Pointer[meter.Meter]
}

// purpose says why a context is settled.
type purpose uint8

const (
	forReading    purpose = iota
	forRetraction         // to keep it warm
	forAdmission          // to see whether a write can be accepted
)

// settleFor returns the context's slot once it is ready. One caller does the work. If that one leaves, another takes over.
func (v *Value) settleFor(context intern.Term, why purpose) (*settled, error) {
	s := v.slot(context)
	if !s.ready.Load() && v.unaccepted() != nil && slices.Contains(v.asserted, context) {
		why = forAdmission
	}
	for !s.ready.Load() {
		mine := &settleRun{done: make(chan struct{})}
		var err error
		if s.running.CompareAndSwap(nil, mine) {
			err = v.attempt(s, mine, why)
		} else if other := s.running.Load(); other != nil {
			err = v.await(other)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (v *Value) attempt(s *settled, a *settleRun, why purpose) error {
	defer close(a.done)
	defer s.running.Store(nil)
	if s.ready.Load() {
		return nil
	}
	seen := v.store.Seen(s.context)
	start, err := v.startFor(s, seen)
	if err != nil {
		return err
	}
	limits := v.binding.meterLimits()
	if why != forAdmission { // what was accepted must fit again, though a settle from further back needs more room
		limits.Memory += limits.Memory / 3
	}
	earlier := v.dearness(s.context)
	if err := earlier.restrain(v, why, seen, &limits); err != nil {
		return err
	}
	bound := meter.New(v.binding.context(), limits)
	a.meter.Store(bound)
	m, work, err := start.Metered(bound).Settle(seen, nil)
	if err != nil {
		return v.noteFailure(s.context, why, seen, earlier, err)
	}
	if why == forAdmission && m.Rows > start.Rows {
		if err := v.roomFor(m.Bytes()); err != nil {
			return err
		}
	}
	if earlier != nil {
		v.dear.Remove(s.context)
	}
	s.work = work
	s.start.Store(m)
	s.ready.Store(true)
	if !s.private {
		v.latest.Add(s.context, m)
	}
	v.noteSize(m.Rows)
	return nil
}

// await returns when the attempt ends, or fails once the waiter's own limits would have ended it.
func (v *Value) await(a *settleRun) error {
	ctx, looks := v.binding.context(), time.NewTicker(50*time.Millisecond)
	defer looks.Stop()
	for {
		select {
		case <-a.done:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case now := <-looks.C:
			if deadline := v.binding.deadline; !deadline.IsZero() && now.After(deadline) {
				return limitf("the budget of %s ran out while the beliefs were still being settled; ask again, or give the request a larger budget", v.binding.limits.Budget)
			}
			if m := a.meter.Load(); m != nil {
				if stall := m.Stall(); stall != nil && stall.After > v.binding.patience() {
					return stall
				}
			}
		}
	}
}

// readyModel is nil unless the context has been settled.
func (v *Value) readyModel(context intern.Term) *model.Model {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.readers {
		if s.context == context && s.ready.Load() {
			return s.start.Load()
		}
	}
	return nil
}

func (v *Value) slot(context intern.Term) *settled {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.readers, func(s *settled) bool { return s.context == context }); i >= 0 {
		return v.readers[i]
	}
	if len(v.readers) == pinnedModels {
		v.readers = slices.Delete(v.readers, 0, 1)
	}
	s := &settled{context: context}
	v.readers = append(v.readers, s)
	return s
}

// startFor returns the nearest model: the context's own, or else that of the fullest context that it sees.
func (v *Value) startFor(s *settled, seen []premise.Context) (*model.Model, error) {
	if m := s.start.Load(); m != nil {
		return m, nil
	}
	if m, kept := v.latest.Get(s.context); kept {
		return m, nil
	}
	if s.context != v.universe {
		parent := v.universe
		most := 0
		for _, above := range seen {
			if m, kept := v.latest.Peek(above.Name); kept && len(m.Seen) > most && len(m.Seen) < len(seen) && !v.store.Sees(above.Name)[s.context] {
				parent, most = above.Name, len(m.Seen)
			}
		}
		above, err := v.settleFor(parent, forReading)
		if err == nil {
			return above.start.Load(), nil
		}
		if lasting(err) == nil {
			return nil, err
		}
		// The context's own premises may hold back what is too dear for the one above it.
		if m, kept := v.latest.Peek(parent); kept {
			return m, nil
		}
	}
	return model.Empty(v.dict, v.options.maxFacts()), nil
}
