package writer

import (
	"iter"
	"time"

	"github.com/tenet-kb/tenet/engine"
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

// rehearse tries a write on a fork first if, refused, it could leave more terms than there is room for: an upload
// that may not fit, or a rule that computes terms in a value that is too heavy to be made anew. Each is settled alone.
func (r *run) rehearse(write engine.Write) error {
	s, wr := r.draft.state, r.writes[0]
	computes := wr.computes && s.settings.Memory > 0 && s.value.Bytes() > s.settings.Memory/rebuildShare
	if !computes && (len(wr.parts) == 0 || s.value.Fits(wr.terms*termBytes+wr.text+int64(s.expiries.bytes)) == nil) {
		return nil
	}
	next, _, err := s.value.Fork().Record(write)
	if err == nil {
		err = r.draft.fit(next, wr)
	}
	if err == nil && computes {
		err = r.bound(next).Settle()
	}
	return err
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
