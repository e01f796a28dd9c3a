package engine

import "slices"

// Apply checks the writes, records them in order, and settles the contexts that they assert in.
// If it refuses one, it refuses all. Either way v stays as it is.
func (v *Value) Apply(writes ...Write) (*Value, []Outcome, error) {
	next, outcomes, err := v.Record(writes...)
	if err == nil {
		err = next.Settle()
	}
	if err != nil {
		return nil, nil, err
	}
	return next, outcomes, nil
}

// Record is Apply without the settle, which is left to Settle or to the first Reader.
// A load in many parts is quickest this way.
func (v *Value) Record(writes ...Write) (*Value, []Outcome, error) {
	r, err := v.record(writes)
	if err != nil {
		return nil, nil, err
	}
	next := v.successor(r.draft.Store())
	next.asserted, next.retracted = r.asserted, r.retracted
	return next, r.outcomes, nil
}

// Settle does the rest of Apply for the Record that made v, and fails if Apply would have.
func (v *Value) Settle() error {
	var work Work
	for _, context := range v.asserted {
		s := v.settle(context)
		if s.err != nil {
			return s.err
		}
		work.add(s.work)
	}
	// A retraction is never refused: a context that it takes past a limit says so when read.
	for _, context := range v.retracted {
		if !slices.Contains(v.asserted, context) && v.latest.Contains(context) {
			work.add(v.settle(context).work)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.work = work
	return nil
}
