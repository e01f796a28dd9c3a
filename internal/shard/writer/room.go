package writer

import (
	"errors"
	"iter"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// What a leader accepts, its followers and its own restart must hold. So a write that adds
// premises is judged by the weight of what it leads to, which is the same on every replica.

const (
	// expiryBytes is what the writer keeps for a premise with an expiry, besides its text.
	expiryBytes = 256
	// termBytes is more than a new term takes, besides its text.
	termBytes = 96
	// wasteShare of the allowance may be lost to the terms of refused writes before the value is made anew.
	wasteShare = 8
	// rebuildShare of the allowance is the most that a value may weigh for that, since both are in memory at once.
	rebuildShare = 5
	// unrehearsedShare of the allowance may go to the terms of an upload before it is known to fit.
	unrehearsedShare = 32
)

var errCrowded = transport.Errorf(transport.CodeLimit,
	"the shard is out of memory, so nothing was written: retract some premises, split the write, or give the shard more memory")

// fit refuses a value that writes have made too heavy.
func (d *Draft) fit(next *engine.Value, writes ...*Write) error {
	expiries := int64(d.state.expiries.bytes)
	grows := next.Size() > d.state.value.Size()
	for _, wr := range writes {
		expiring := wr.timed
		if wr.request.TTL > 0 {
			expiring = wr.asserted
		}
		// It may only be renewing those that have one.
		if added := min(expiring, next.Size()-d.state.expiries.len()); added > 0 {
			expiries += int64(added) * (expiryBytes + 2*wr.text/int64(wr.asserted))
			grows = true
		}
	}
	switch {
	case !grows:
		return nil
	case d.group.Full:
		return errCrowded
	}
	return next.Fits(expiries)
}

var errManyTerms = errors.New("the write has many new terms")

// record is RecordEach on the state's value. A refused write's terms stay in that, so a write that could leave too many is first
// tried on a fork: an upload that turns out to have many, or a rule that computes terms in a value too heavy to be made anew.
func (r *run) record(writes []engine.Write) (*engine.Value, []engine.Outcome, []iter.Seq[engine.Edit], error) {
	s, wr := r.draft.state, r.writes[0] // Either kind is settled alone.
	allowed := s.settings.Memory
	computes := wr.computes && allowed > 0 && s.value.Bytes() > allowed/rebuildShare
	if !computes {
		if len(wr.parts) == 0 || s.value.Fits(wr.terms*termBytes+wr.text+int64(s.expiries.bytes)) == nil {
			return s.value.RecordEach(writes...)
		}
		next, outcomes, edits, err := s.value.RecordEach(withFewTerms(writes[0], s.value, allowed/unrehearsedShare))
		if !errors.Is(err, errManyTerms) {
			return next, outcomes, edits, err
		}
	}
	next, _, err := s.value.Fork().Record(writes...)
	if err == nil {
		err = r.draft.fit(next, wr)
	}
	if err == nil && computes {
		err = r.bound(next).Settle()
	}
	if err != nil {
		return nil, nil, nil, err
	}
	return s.value.RecordEach(writes...)
}

// withFewTerms has an upload fail with errManyTerms once it has added that many bytes of them to a value.
func withFewTerms(w engine.Write, value *engine.Value, bytes int64) engine.Write {
	all, most := w.More, value.TermBytes()+bytes
	w.More = func(yield func(sentence.Expr, error) bool) {
		for s, err := range all {
			if value.TermBytes() > most {
				err = errManyTerms
			}
			if !yield(s, err) {
				return
			}
		}
	}
	return w
}

// compact drops the terms that nothing uses: when they are most of all, or when refused writes have left many.
func (d *Draft) compact() {
	s := d.state
	if d.group.Now.Sub(s.cramped) < time.Minute {
		return
	}
	value := s.value.Compact()
	if allowed := s.settings.Memory; value == s.value && allowed > 0 && s.waste > allowed/wasteShare && value.Bytes()-s.waste <= allowed/rebuildShare {
		value = value.Rebuild()
	}
	switch {
	case value == s.value:
	// It is settled afresh here, or the next write would be charged for that.
	case s.settled && versions.Warm(value.Within(d.context(), engine.Limits{Patience: engine.Forever}), engine.Universe) != nil:
		s.cramped = d.group.Now
	default:
		s.value, s.waste = value, 0
	}
}

// guarded yields edits until stop gives an error, which it leaves in failure.
func guarded(edits iter.Seq[raftfsm.Edit], stop func() error, failure *error) iter.Seq[raftfsm.Edit] {
	return func(yield func(raftfsm.Edit) bool) {
		read := 0
		for e := range edits {
			if read++; read%lookEvery == 0 {
				*failure = stop()
			}
			if *failure != nil || !yield(e) {
				return
			}
		}
	}
}
