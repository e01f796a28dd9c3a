package writer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// exact is a write that is given as edits, and not as sentences: a revert, or the draft of a plan.
type exact struct {
	// removed go first. Each of stated has the expiry that it is to have.
	removed, stated []raftfsm.Edit
	// reverts is the revision that a revert undoes, or goes back to.
	reverts uint64
	// touched are the premises that no write after reverts may have changed. The store was searched up to searched.
	touched  map[raftfsm.ID]bool
	searched uint64
	// lapsed counts the premises that are left out because their time has passed.
	lapsed int
	// bytes is about the memory that applying it takes.
	bytes int64
}

// take counts an edit, and reports whether there is room for it.
func (x *exact) take(e raftfsm.Edit) bool {
	const editBytes = 640
	x.bytes += editBytes + 2*int64(len(e.Key)+len(e.Spelling))
	return x.tooLarge() == nil
}

func (x *exact) tooLarge() error {
	if x.bytes <= memory.Allowance()/4 {
		return nil
	}
	return errTooManyEdits
}

var errTooManyEdits = transport.Errorf(transport.CodeLimit,
	"that is more premises than this shard has the memory to revert or plan at once: load with replace what the source should state, or give the shard more memory")

func (wr *Write) reverts() bool { return wr.request.Revert != nil || wr.request.RevertTo != "" }

func (wr *Write) checkRevert() error {
	req := wr.request
	switch {
	case req.Revert != nil && req.RevertTo != "":
		return malformed("give revert or revert_to, not both")
	case req.Asserts() || len(req.Retract)+len(req.Named)+len(req.Headers) > 0 || !req.Where.IsZero() || req.Replace || req.Upload != "" || req.TTL != 0:
		return malformed("a revert or a draft is a whole write: leave out its sentences, replace and ttl")
	case req.RevertTo != "" && wr.Source == "":
		return malformed("revert_to needs the source to take back")
	case req.RevertTo == "" && wr.Source != "":
		return malformed("revert undoes a whole revision, whatever its sources: leave the source out, or use revert_to")
	}
	_, err := req.RevertTo.Parse(time.Now())
	return err
}

// UseDraft makes the write the one that a plan came to.
func (wr *Write) UseDraft(edits raftfsm.Edits) {
	wr.exact = &exact{}
	for e := range edits.All() {
		if !wr.exact.take(e) {
			wr.Lost = errTooManyEdits
			return
		}
		wr.exact.removed = append(wr.exact.removed, e)
		if !e.Removed {
			wr.exact.stated = append(wr.exact.stated, e)
		}
	}
}

// ReadRevert finds in the store what a revert is to do. A refusal takes its turn, since the write may be a repeat.
func (wr *Write) ReadRevert(store *raftfsm.Store, shard string, now time.Time) {
	if !wr.reverts() || wr.Lost != nil {
		return
	}
	view, err := store.View()
	if err != nil {
		wr.Lost = err
		return
	}
	defer view.Close()
	x := &exact{searched: view.State().Revision}
	state := func(e raftfsm.Edit) {
		if e.Expires != 0 && e.Expires <= now.UnixNano() {
			x.lapsed++
		} else if x.take(e) {
			x.stated = append(x.stated, e)
		}
	}
	if wr.request.Revert != nil {
		err = x.undo(view, shard, *wr.request.Revert, state)
	} else {
		when, _ := wr.request.RevertTo.Parse(now) // It has been checked.
		if x.reverts, err = versions.Locate(view, shard, when, x.searched); err == nil {
			err = view.StatedBy(sentence.Symbol(wr.Source).Text(), x.reverts, state)
		}
	}
	wr.exact, wr.Lost = x, cmp.Or(x.tooLarge(), err)
}

func (x *exact) undo(store *raftfsm.View, shard string, revision uint64, state func(raftfsm.Edit)) error {
	_, err := versions.Locate(store, shard, transport.When{Position: &transport.Position{Revision: revision}}, x.searched)
	if floor := store.State().Floor; err == nil && revision == floor {
		err = transport.Errorf(transport.CodeNotFound, "shard %s keeps what the revisions after %d did, so revision %d cannot be undone", shard, floor, revision)
	}
	if err != nil {
		return err
	}
	x.reverts, x.touched = revision, map[raftfsm.ID]bool{}
	topics := map[raftfsm.Topic]bool{}
	err = store.Changes(revision-1, revision, func(_ uint64, c raftfsm.Change) bool {
		x.touched[c.ID()], topics[c.Topic()] = true, true
		if !c.Removed {
			x.removed = append(x.removed, c.Edit)
		}
		if c.Was.Since > 0 {
			state(c.Was.Edit(c.ID()))
		}
		return x.take(c.Edit)
	})
	var conflict error
	laterErr := store.ChangesOf(revision, slices.Collect(maps.Keys(topics)), func(later uint64, c raftfsm.Change) bool {
		if conflict == nil {
			conflict = x.conflict(later, c.Edit)
		}
		return conflict == nil
	})
	return cmp.Or(errors.Join(err, laterErr), conflict)
}

func (x *exact) conflict(later uint64, e raftfsm.Edit) error {
	if !x.touched[e.ID()] {
		return nil
	}
	return transport.Errorf(transport.CodeCondition,
		"revision %d cannot be reverted, since revision %d also changed %.300s: revert the later writes first, or take its source back with revert_to",
		x.reverts, later, e.Text())
}

func (s *State) noteUnstored(entry *raftfsm.Entry) {
	const large = 1 << 20
	kept := &raftfsm.Entry{Step: entry.Step, Base: entry.Base, Revision: entry.Revision}
	if entry.Size() < large {
		kept.Writes = entry.Writes
	}
	s.unstored = append(s.unstored, kept)
}

// checkUnstored looks for a conflict among the writes that the store did not have when it was searched.
func (d *Draft) checkUnstored(x *exact) error {
	if x == nil || len(x.touched) == 0 {
		return nil
	}
	for _, entry := range append(slices.Clip(d.state.unstored), d.entry) {
		if entry.Revision > max(entry.Base, x.searched) && len(entry.Writes) == 0 {
			return transport.Errorf(transport.CodeOverloaded, "a large write is being committed: send the revert again shortly")
		}
		for i := range entry.Writes {
			w := &entry.Writes[i]
			if w.Revision <= x.searched {
				continue
			}
			for e := range w.Edits.All() {
				if err := x.conflict(w.Revision, e); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// record is Value.Apply. What it states again is checked like any write, since the rest may have changed.
func (x *exact) record(wr *Write, a attempt) (*engine.Value, engine.Outcome, error) {
	bySource := map[string]*engine.Write{}
	if wr.request.RevertTo != "" {
		source := sentence.Symbol(wr.Source).Text()
		bySource[source] = &engine.Write{Source: source, Replace: true}
	}
	for _, e := range x.stated {
		s, err := sentence.Parse(e.Text())
		if err != nil {
			return nil, engine.Outcome{}, err
		}
		if e.Monotonic {
			s = sentence.Literal("set/monotonic", s)
		}
		if bySource[e.Source] == nil {
			bySource[e.Source] = &engine.Write{Source: e.Source}
		}
		bySource[e.Source].Assert = append(bySource[e.Source].Assert, inContext(e.Context, s))
	}
	var writes []engine.Write
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		writes = append(writes, *bySource[source])
	}
	next, err := versions.Replay(a.value, func(yield func(raftfsm.Edit) bool) {
		for _, e := range x.removed {
			if e.Removed = true; !yield(e) {
				return
			}
		}
	})
	if err != nil {
		return nil, engine.Outcome{}, err
	}
	next, outcomes, err := a.bound(next).Apply(writes...)
	if err != nil {
		refusal := *transport.AsError(err)
		refusal.Line, refusal.Column = 0, 0 // The sender never saw this text.
		return nil, engine.Outcome{}, &refusal
	}
	outcome := engine.Outcome{Removed: len(x.removed)}
	if wr.request.RevertTo != "" {
		outcome = outcomes[0]
	}
	if next.Size() > a.value.Size() {
		err = next.Fits(0)
	}
	return next, outcome, err
}

func inContext(context string, s sentence.Expr) sentence.Expr {
	if context == engine.Universe {
		return s
	}
	return sentence.Literal("ist", sentence.Symbol(context), s)
}

// expiries gives each premise that is stated again the expiry that it had, or none.
func (x *exact) expiries(due *expiries) raftfsm.Edits {
	return raftfsm.Pack(func(yield func(raftfsm.Edit) bool) {
		for _, e := range x.stated {
			if (e.Expires != 0 || due.byKey[e.ID()] != nil) && !yield(e) {
				return
			}
		}
	})
}

func (x *exact) warnings() []engine.Warning {
	if x == nil || x.lapsed == 0 {
		return nil
	}
	return historyWarning(fmt.Sprintf("%d of the premises had an expiry that has passed, so they are not stated again", x.lapsed))
}
