package writer

import (
	"slices"

	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// expiries holds the spelling of each premise that is due to go. Its ttl is that of the latest write
// to assert it, for its source and context: another ttl renews it, and none makes it last.
type expiries = schedule[raftfsm.ID, string]

func loadExpiries(store *raftfsm.View) (*expiries, error) {
	due := newSchedule[raftfsm.ID, string]()
	return due, store.Expiries(func(e raftfsm.Edit) bool {
		due.set(e.ID(), e.Spelling, e.Expires)
		return true
	})
}

// noteExpiries follows a write that has been accepted, and adds to it the expiries that it sets or ends.
func (d *Draft) noteExpiries(logged *raftfsm.Write, wr *Write) error {
	ttl := int64(wr.request.TTL)
	if ttl == 0 && d.state.expiries.len() == 0 && logged.Expiries.Len() == 0 {
		return nil
	}
	for e := range logged.Edits.All() {
		if e.Removed { // The store ends its expiry by itself.
			d.state.expiries.remove(e.ID())
		}
	}
	asserted, err := wr.Asserted()
	if len(asserted) > 0 {
		logged.Expiries = raftfsm.Pack(func(yield func(raftfsm.Edit) bool) {
			for _, stated := range asserted {
				e := versions.Stored(stated)
				if ttl != 0 {
					e.Expires = d.entry.Time + ttl
				}
				if (e.Expires != 0 || d.state.expiries.byKey[e.ID()] != nil) && !yield(e) {
					return
				}
			}
		})
	}
	for e := range logged.Expiries.All() {
		if e.Expires == 0 {
			d.state.expiries.remove(e.ID())
		} else {
			d.state.expiries.set(e.ID(), e.Spelling, e.Expires)
		}
	}
	return err
}

// expirePremises retracts all that are due in one revision, so that what was stated together goes together.
func (d *Draft) expirePremises() error {
	var due []raftfsm.Edit
	for d.state.expiries.next() <= d.entry.Time {
		id := d.state.expiries.first()
		spelling, _ := d.state.expiries.remove(id)
		due = append(due, raftfsm.Edit{Context: id.Context, Source: id.Source, Key: id.Key, Spelling: spelling, Removed: true})
	}
	if len(due) == 0 {
		return nil
	}
	next, err := versions.Replay(d.state.value, slices.Values(due))
	if err != nil {
		return err
	}
	d.state.value = next
	d.log(raftfsm.Write{Kind: raftfsm.Expiry, Edits: raftfsm.Pack(slices.Values(due))})
	return nil
}
