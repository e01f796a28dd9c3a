package raftfsm

import (
	"encoding/binary"
	"fmt"
	"math"
)

// Logged is a write as history keeps it. Its Edits and Expiries are empty: View.Changes lists what it did.
type Logged struct {
	Write
	// Added and Removed count its changes. A premise that changed its strength, spelling or expiry counts as added.
	Added, Removed int
	// offset is the State.logged at its end.
	offset uint64
	// last is the change that was encoded last, while it is being applied.
	last Edit
}

func (w *Logged) append(b []byte) []byte {
	return appendNumbers(w.appendHeader(b), uint64(w.Added), uint64(w.Removed), w.offset)
}

func (d *decoder) logged() Logged {
	return Logged{Write: d.header(), Added: int(d.number()), Removed: int(d.number()), offset: d.number()}
}

// Change is an edit that took effect, with the version that it ended, if any. A removal is spelled as the premise was.
type Change struct {
	Edit
	Was Version
}

// Retimes reports whether only the premise's expiry changed. The edit then has the new one.
func (c Change) Retimes() bool {
	return c.Was.Since > 0 && !c.Removed && c.Monotonic == c.Was.Monotonic && c.Spelling == c.Was.Spelling
}

func (c Change) append(b []byte, last Edit) []byte {
	b = appendNumbers(appendEdit(b, c.Edit, last), c.Was.Since)
	if c.Was.Since == 0 {
		return b
	}
	b = appendNumbers(b, uint64(c.Was.Expires))
	if c.Removed {
		return b
	}
	return appendText(append(b, flagIf(c.Was.Monotonic, flagMonotonic)), c.Was.Spelling)
}

func (d *decoder) change(last Edit) Change {
	c := Change{Edit: d.edit(last), Was: Version{Since: d.number()}}
	if c.Was.Since == 0 {
		return c
	}
	c.Was.Expires, c.Was.Monotonic, c.Was.Spelling = int64(d.number()), c.Monotonic, c.Spelling
	if !c.Removed {
		c.Was.Monotonic, c.Was.Spelling = d.byte() == flagMonotonic, d.text()
	}
	return c
}

// Changes visits, in order, what the writes after one revision did, up to and with another. It stops when visit returns false.
func (v *View) Changes(after, upTo uint64, visit func(revision uint64, c Change) bool) error {
	if after < v.at.Floor && after < upTo {
		return notRetained(after)
	}
	return v.store.check(v.eachChunk(after, upTo, forward, func(revision uint64, changes []Change) error {
		for _, c := range changes {
			if !visit(revision, c) {
				return errStop
			}
		}
		return nil
	}))
}

// eachChunk reuses the slice that it passes to visit.
func (v *View) eachChunk(after, upTo uint64, way direction, visit func(revision uint64, changes []Change) error) error {
	var changes []Change
	return v.at.generation.revisions(sectionChanges, after, upTo).scan(v.snapshot, way, func(key, value []byte) error {
		d := &decoder{rest: value}
		changes = changes[:0]
		for c := (Change{}); len(d.rest) > 0; {
			c = d.change(c.Edit)
			changes = append(changes, c)
		}
		if len(key) < revisionSize {
			d.fault()
		}
		if err := d.end("a write's changes"); err != nil {
			return err
		}
		return visit(binary.BigEndian.Uint64(key), changes)
	})
}

// Writes visits, in order, the kept writes after one revision, up to and with another. It stops when visit returns false.
func (v *View) Writes(after, upTo uint64, visit func(Logged) bool) error {
	return v.eachWrite(max(after, v.at.Floor), upTo, forward, visit)
}

func (v *View) eachWrite(after, upTo uint64, way direction, visit func(Logged) bool) error {
	return v.store.check(v.at.generation.revisions(sectionWrites, after, upTo).scan(v.snapshot, way, func(key, value []byte) error {
		d := &decoder{rest: value}
		w := d.logged()
		if err := d.end("a write"); err != nil || len(key) != revisionSize || binary.BigEndian.Uint64(key) != w.Revision {
			return fmt.Errorf("a write cannot be decoded: %w", ErrDamaged)
		}
		if !visit(w) {
			return errStop
		}
		return nil
	}))
}

// nearest returns the first write that a scan meets, or one whose Revision is 0.
func (v *View) nearest(after, upTo uint64, way direction) (first Logged, err error) {
	err = v.eachWrite(after, upTo, way, func(w Logged) bool {
		first = w
		return false
	})
	return first, err
}

// Write finds the write that made a revision. Below the floor it finds those that stated a premise
// that can still be read, unless they have been forgotten.
func (v *View) Write(revision uint64) (w Logged, found bool, err error) {
	if revision <= v.at.Forgotten {
		return Logged{}, false, nil
	}
	w, err = v.nearest(revision-1, revision, forward)
	return w, w.Revision != 0, err
}

// Next is the revision that follows one, or 0 if that is the newest. A restore can leave a gap between two.
func (v *View) Next(revision uint64) (uint64, error) {
	if revision < v.at.Floor {
		return 0, notRetained(revision)
	}
	w, err := v.nearest(revision, math.MaxUint64, forward)
	return w.Revision, err
}

// Latest is the newest revision that is no later than one, and no earlier than the floor.
func (v *View) Latest(revision uint64) (uint64, error) {
	w, err := v.nearest(v.at.Floor, revision, backward)
	return max(w.Revision, v.at.Floor), err
}

// Oldest is the earliest time whose revision is known, in Unix nanoseconds. It is 0 while all history is kept.
func (v *View) Oldest() (int64, error) {
	floor, err := v.nearest(0, v.at.Floor, backward)
	return max(floor.Time, v.at.undated), err
}

// RevisionAt is the revision that was newest at a time, in Unix nanoseconds. Before Oldest, it is the floor.
func (v *View) RevisionAt(time int64) (uint64, error) {
	return v.search(func(w Logged) bool { return w.Time <= time })
}

// HistoryBytes is about what the writes above the floor take, before compression.
func (v *View) HistoryBytes() (uint64, error) {
	floor, err := v.nearest(0, v.at.Floor, backward)
	return v.at.logged - floor.offset, err
}

// FloorWithin is the lowest floor that keeps HistoryBytes within a limit.
func (v *View) FloorWithin(limit uint64) (uint64, error) {
	if size, err := v.HistoryBytes(); err != nil || size <= limit {
		return v.at.Floor, err
	}
	tooLow, err := v.search(func(w Logged) bool { return v.at.logged-w.offset > limit })
	if err != nil {
		return 0, err
	}
	return v.Next(tooLow)
}

// search returns the last revision whose write is early, or else the floor. The early writes must come first.
func (v *View) search(early func(Logged) bool) (uint64, error) {
	low, high := v.at.Floor, v.at.Revision
	for low < high {
		middle := low + (high-low)/2
		w, err := v.nearest(middle, high, forward)
		switch {
		case err != nil:
			return 0, err
		case w.Revision != 0 && early(w):
			low = w.Revision
		default:
			high = middle
		}
	}
	return low, nil
}
