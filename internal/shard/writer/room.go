package writer

import (
	"iter"

	"github.com/tenet-kb/tenet/engine"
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

// rehearse records a write that may not fit on a fork first, so that its terms do not stay if it is refused.
func (d *Draft) rehearse(wr *Write, write engine.Write) error {
	value := d.state.value
	if len(wr.parts) == 0 || value.Fits(wr.terms*termBytes+wr.text+int64(d.state.expiries.bytes)) == nil {
		return nil
	}
	next, _, err := value.Fork().Record(write)
	if err != nil {
		return err
	}
	return d.fit(next, wr)
}

// compact drops the terms that nothing uses: when they are most of all, or when refused writes have left many.
func (d *Draft) compact() {
	s := d.state
	value := s.value.Compact()
	if allowed := s.settings.Memory; value == s.value && allowed > 0 && s.waste > allowed/wasteShare && value.Bytes()-s.waste < allowed/3 {
		value = value.Rebuild()
	}
	if value != s.value {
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
