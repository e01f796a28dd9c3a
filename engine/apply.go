package engine

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Apply checks the writes, records them in order, and settles the contexts that they assert in.
// If it refuses one, it refuses all. Either way v stays as it is.
func (v *Value) Apply(writes ...Write) (*Value, []Outcome, error) {
	next, outcomes, err := v.Record(writes...)
	if err == nil {
		err = next.boundBy(v.binding).Settle()
	}
	if err != nil {
		return nil, nil, err
	}
	return next, outcomes, nil
}

// Record is Apply without the settle, which is left to Settle or to the first Reader.
// A load in many parts is quickest this way.
func (v *Value) Record(writes ...Write) (*Value, []Outcome, error) {
	r := v.recorder(len(writes))
	for i, w := range writes {
		if err := r.write(w, &r.outcomes[i]); err != nil {
			return nil, nil, err
		}
	}
	return v.recorded(r), r.outcomes, nil
}

// RecordEach is Record, and also gives the edits that each write made to the premises that it found.
func (v *Value) RecordEach(writes ...Write) (*Value, []Outcome, []iter.Seq[Edit], error) {
	r, edits := v.recorder(len(writes)), make([]iter.Seq[Edit], len(writes))
	for i, w := range writes {
		var err error
		if edits[i], err = r.writeWithEdits(w, &r.outcomes[i]); err != nil {
			return nil, nil, nil, err
		}
	}
	return v.recorded(r), r.outcomes, edits, nil
}

func (r *recorder) writeWithEdits(w Write, outcome *Outcome) (iter.Seq[Edit], error) {
	if !w.brief() {
		before := r.draft.Store()
		err := r.write(w, outcome)
		return editsBetween(before, r.draft.Store()), err
	}
	r.draft.Journal()
	err := r.write(w, outcome)
	changed, dict := r.draft.Changed(), r.dict
	return func(yield func(Edit) bool) {
		for _, p := range changed {
			if !yield(editOf(dict, p)) {
				return
			}
		}
	}, err
}

// brief reports whether the write only retracts a few sentences, and then states a few facts.
func (w Write) brief() bool {
	const few = 16
	if len(w.Assert)+len(w.Retract) > few || w.More != nil || w.Table != nil || w.Replace || len(w.RetractNamed)+len(w.RetractWhere) > 0 {
		return false
	}
	for _, s := range w.Assert {
		if slices.ContainsFunc(s.Items(), func(item sentence.Expr) bool { return len(item.Items()) > 0 }) {
			return false
		}
	}
	return true
}

func (v *Value) recorded(r *recorder) *Value {
	next := v.successor(r.draft.Store())
	next.asserted, next.retracted, next.base = r.asserted, r.retracted, v.store
	if base := v.unaccepted(); base != nil {
		next.asserted, next.retracted, next.base = union(v.asserted, r.asserted), union(v.retracted, r.retracted), base
	}
	return next
}

func union(a, b []intern.Term) []intern.Term {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (v *Value) unaccepted() *premise.Store {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.base
}

// Settle does the rest of Apply for the Records that made v, and fails if Apply would have.
func (v *Value) Settle() error {
	base := v.unaccepted()
	if base == nil {
		return nil
	}
	var work Work
	for _, context := range v.asserted {
		s, err := v.settleFor(context, forAdmission)
		if err == nil {
			work.add(s.work)
			continue
		}
		if refusal := lasting(err); refusal == nil || !v.wasDear(context, base, refusal) {
			return err
		}
		// With no model to weigh, allow for each premise as it is kept, stated and believed.
		if err := v.roomFor(3*table.Footprint(v.store.Words, 0) + v.dict.Bytes()); err != nil {
			return err
		}
	}
	// A retraction is never refused: a context that it takes past a limit says so when read.
	for _, context := range v.retracted {
		if !slices.Contains(v.asserted, context) && v.latest.Contains(context) {
			if s, err := v.settleFor(context, forRetraction); err == nil {
				work.add(s.work)
			}
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.work, v.base = work, nil
	return nil
}
