package raftfsm

import (
	"cmp"
	"encoding/binary"
	"fmt"
)

// writeOverhead is about what a write's keys, and its part of the index, take on disk.
const writeOverhead = 32

func (a *applier) beginWrite(w Write, now int64) error {
	a.endWrite()
	if w.Revision <= a.at.Revision {
		return fmt.Errorf("revision %d comes after %d: %w", w.Revision, a.at.Revision, ErrDamaged)
	}
	if w.Kind == Restore && w.Time == 0 && a.at.Revision == 0 { // The shard takes the place of one whose past it does not know.
		a.at.undated = now
	}
	w.Time = max(cmp.Or(w.Time, now), a.at.written)
	a.write, a.at.Revision, a.at.written = Logged{Write: w}, w.Revision, w.Time
	return nil
}

func (a *applier) endWrite() {
	w := &a.write
	if w.Revision == 0 {
		return
	}
	a.at.logged += uint64(writeOverhead + len(w.Source) + len(w.Author) + len(w.Note))
	w.offset = a.at.logged
	a.changed += w.Added + w.Removed
	a.value = w.append(a.value[:0])
	a.batch.set(a.at.generation.revision(sectionWrites, w.Revision), a.value)
	a.write = Logged{}
}

// chunk applies a frame's edits, and stores the changes that they made as a chunk of history.
func (a *applier) chunk(f frame, apply func(Edit) error) error {
	var failed error
	err := eachEdit(f.body, func(e Edit) bool {
		failed = apply(e)
		return failed == nil
	})
	a.logChanges()
	return cmp.Or(failed, err)
}

func (a *applier) logChanges() {
	if len(a.changes) == 0 {
		return
	}
	key := binary.BigEndian.AppendUint64(a.at.generation.revision(sectionChanges, a.write.Revision), uint64(a.write.Added+a.write.Removed))
	a.batch.set(key, a.changes)
	a.at.logged += uint64(len(a.changes))
	a.changes, a.write.last = a.changes[:0], Edit{}
}

func (a *applier) edit(e Edit) error {
	if a.write.Revision == 0 {
		return fmt.Errorf("an edit belongs to no write: %w", ErrDamaged)
	}
	was, err := a.rows.version(e.ID())
	stated := was.Since > 0
	if err != nil || e.Removed && !stated || !e.Removed && stated && e.Monotonic == was.Monotonic && e.Spelling == was.Spelling {
		return err
	}
	if e.Removed {
		a.write.Removed++
		a.rows.put(a.batch, sectionPremises, e.ID(), nil)
		if was.Expires != 0 {
			a.rows.put(a.batch, sectionExpiries, e.ID(), nil)
		}
		// History from a backup says in the edit what expiry the premise had.
		was.Expires = cmp.Or(was.Expires, e.Expires)
		e.Spelling, e.Monotonic = was.Spelling, was.Monotonic
	} else {
		a.write.Added++
		a.value = Version{Since: a.write.Revision, Monotonic: e.Monotonic, Spelling: e.Spelling}.appendRow(a.value[:0])
		a.rows.put(a.batch, sectionPremises, e.ID(), a.value)
	}
	e.Expires = 0
	a.changes, a.write.last = Change{e, was}.append(a.changes, a.write.last), e
	if len(a.changes) >= 2*chunkSize { // What was replaced can be far longer than its edit.
		a.logChanges()
	}
	return nil
}

// loggedExpiry also keeps in history what becomes of a premise that the write leaves as it was, but for its expiry.
// A restore is left out: the writes of a backup's history set no expiries, and it only gives those back.
func (a *applier) loggedExpiry(e Edit) error {
	if a.write.Kind == Restore {
		return a.expiry(e)
	}
	was, err := a.rows.version(e.ID())
	if err != nil {
		return err
	}
	now := was
	if now.Since, now.Expires = a.write.Revision, e.Expires; e.Removed {
		now.Expires = 0
	}
	if was.Since > 0 && was.Since < now.Since && Retimed(was.Expires, now.Expires, a.write.Renews) {
		a.write.Added++
		a.value = now.appendRow(a.value[:0])
		a.rows.put(a.batch, sectionPremises, e.ID(), a.value)
		change := Change{now.Edit(e.ID()), was}
		a.changes, a.write.last = change.append(a.changes, a.write.last), change.Edit
	}
	return a.expiry(e)
}

// Retimed reports whether history keeps a change of expiry. It leaves out the renewal of a ttl, which may come every few seconds.
func Retimed(from, to int64, renews bool) bool {
	return from != to && (from == 0 || to == 0 || !renews)
}

func (a *applier) expiry(e Edit) error {
	if e.Removed || e.Expires == 0 {
		a.rows.put(a.batch, sectionExpiries, e.ID(), nil)
		return nil
	}
	a.value = append(appendNumbers(a.value[:0], uint64(e.Expires)), e.Spelling...)
	a.rows.put(a.batch, sectionExpiries, e.ID(), a.value)
	return nil
}
