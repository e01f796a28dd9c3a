package writer

import (
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// AheadFrom is the change in the number of premises from which an entry is sent ahead.
const AheadFrom = 10_000

// run is writes that are settled together.
type run struct {
	draft  *Draft
	writes []*Write
	// bound holds a value to what is left of their limits.
	bound func(*engine.Value) *engine.Value
	// logged are the writes as history will have them, but for their revisions and edits.
	logged []raftfsm.Write
	// value is what apply made of them, and edits gives those of each.
	value *engine.Value
	edits func() []raftfsm.Edits
}

func (d *Draft) newRun(b bounds, requests ...*Request) *run {
	r := &run{draft: d, bound: b.start(d.state.value), writes: make([]*Write, len(requests)), logged: make([]raftfsm.Write, len(requests))}
	for i, request := range requests {
		r.writes[i], r.logged[i] = request.Write, request.Write.logged()
	}
	return r
}

// apply is Value.Apply on the state's value, for the sentences of the run's writes.
func (r *run) apply(writes ...engine.Write) (*engine.Value, []engine.Outcome, error) {
	d := r.draft
	next, outcomes, edits, err := r.record(writes)
	if err == nil {
		err = d.fit(next, r.writes...)
	}
	if err != nil {
		return nil, nil, err
	}
	r.value, r.edits = next, sync.OnceValue(func() []raftfsm.Edits {
		packed := make([]raftfsm.Edits, len(edits))
		for i := range edits {
			packed[i] = versions.Packed(edits[i])
		}
		return packed
	})
	if d.group.Ahead != nil && !d.guessed && len(writes) == len(r.logged) && versions.SizeChange(d.state.value, next) >= AheadFrom {
		d.guessed = true
		d.group.Ahead(r.guess())
	}
	if err := r.bound(next).Settle(); err != nil {
		return nil, nil, r.writes[0].discreet(err) // Only a write that is settled alone is told.
	}
	return next, outcomes, d.fit(next, r.writes...)
}

// guess makes a large entry as it will probably be. That is spelled and replicated while its writes are still
// being settled. Its last command is kept back, and without that the others take no effect. So if the
// writes are refused, or more join them, the true entry is simply proposed from its start.
func (r *run) guess() func() *raftfsm.Entry {
	entry, logged, edits := *r.draft.entry, slices.Clone(r.logged), r.edits
	entry.Writes, entry.Records = slices.Clone(entry.Writes), nil
	return func() *raftfsm.Entry {
		for i, w := range logged {
			entry.Revision++
			w.Revision, w.Edits = entry.Revision, edits()[i]
			entry.Writes = append(entry.Writes, w)
		}
		return &entry
	}
}

// finish moves the state on to what the run came to, and gives each write its edits.
func (r *run) finish(next *engine.Value) {
	d := r.draft
	d.phase("edits", func() {
		if next != r.value || len(r.edits()) != len(r.logged) { // Only a write that is settled alone has another way.
			r.logged[0].Edits = versions.Packed(next.Edits(d.state.value))
			return
		}
		for i, edits := range r.edits() {
			r.logged[i].Edits = edits
		}
	})
	d.advance(next)
}
