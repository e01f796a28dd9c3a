package writer

import (
	"iter"
	"maps"
	"slices"
	"unique"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// expiries holds the spelling of each premise that is due to go. Its ttl is that of the latest write
// to assert it, for its source and context: another ttl renews it, and none makes it last.
type expiries = schedule[raftfsm.ID, string]

func loadExpiries(store *raftfsm.View) (*expiries, error) {
	all := newSchedule[raftfsm.ID, string]()
	all.weigh = func(id raftfsm.ID, spelling string) int { return expiryBytes + 2*(len(id.Key)+len(spelling)) }
	return all, store.Expiries(func(e raftfsm.Edit) bool {
		e.Context, e.Source = unique.Make(e.Context).Value(), unique.Make(e.Source).Value()
		all.set(e.ID(), e.Spelling, e.Expires)
		return true
	})
}

// noteExpiries follows a write that has been accepted, and adds to it the expiries that it sets or ends.
func (d *Draft) noteExpiries(logged *raftfsm.Write, wr *Write) (err error) {
	all := d.state.expiries
	if all.len() > 0 {
		for e := range logged.Edits.All() {
			if e.Removed { // The store ends its expiry by itself.
				all.remove(e.ID())
			}
		}
	}
	if wr.exact != nil {
		logged.Expiries = wr.exact.expiries(all)
	} else if wr.asserted > 0 && (all.len() > 0 || wr.timed > 0 || wr.request.TTL > 0) {
		logged.Expiries, err = d.expiriesOf(wr)
	}
	for e := range logged.Expiries.All() {
		if e.Expires == 0 {
			all.remove(e.ID())
		} else {
			all.set(e.ID(), e.Spelling, e.Expires)
		}
	}
	return err
}

// expiriesOf lists those that a write sets or ends. A premise that it states twice takes the later.
func (d *Draft) expiriesOf(wr *Write) (_ raftfsm.Edits, err error) {
	premises := func(expiring bool) iter.Seq[raftfsm.Edit] {
		return func(yield func(raftfsm.Edit) bool) {
			one := wr.Write
			one.Assert = make([]sentence.Expr, 1)
			for s, due := range wr.stated(d.group.Now) {
				if expiring != (due != 0) {
					continue
				}
				one.Assert[0] = s
				var asserted []engine.Edit
				if asserted, err = one.Asserted(); err != nil {
					return
				}
				e := versions.Stored(asserted[0])
				if e.Expires = due; !yield(e) {
					return
				}
			}
		}
	}
	if wr.timed == 0 {
		ending := wr.request.TTL == 0
		edits := raftfsm.Pack(func(yield func(raftfsm.Edit) bool) {
			for e := range premises(!ending) {
				if (!ending || d.state.expiries.byKey[e.ID()] != nil) && !yield(e) {
					return
				}
			}
		})
		return edits, err
	}
	latest := map[raftfsm.ID]raftfsm.Edit{}
	for e := range premises(true) {
		if e.Expires > latest[e.ID()].Expires {
			latest[e.ID()] = e
		}
	}
	for e := range premises(false) {
		if _, twice := latest[e.ID()]; twice || d.state.expiries.byKey[e.ID()] != nil {
			latest[e.ID()] = e
		}
	}
	if d.state.expiries.len() > 0 {
		d.bringForward(wr, latest)
	}
	return raftfsm.Pack(maps.Values(latest)), err
}

// bringForward makes due each premise whose expiry the write moves into the past, unless it states that premise too.
func (d *Draft) bringForward(wr *Write, latest map[raftfsm.ID]raftfsm.Edit) {
	one := wr.Write
	for s := range wr.lapsed(d.group.Now) {
		one.Assert = []sentence.Expr{s}
		asserted, err := one.Asserted()
		if err != nil { // It states nothing, so the engine has not judged it.
			continue
		}
		e := versions.Stored(asserted[0])
		if _, stated := latest[e.ID()]; !stated && d.state.expiries.byKey[e.ID()] != nil {
			e.Expires = d.group.Now.UnixNano()
			latest[e.ID()] = e
		}
	}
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
