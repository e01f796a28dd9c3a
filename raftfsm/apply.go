package raftfsm

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// applier writes entries to one generation, in batches of bounded size.
type applier struct {
	store *Store
	at    position
	batch batch
	rows  rows
	// write is the one being applied, if its Revision is not 0.
	write Logged
	twins *twins
	// stored is the state as the store has it.
	stored State
	// changed counts the edits that took effect.
	changed int
	// changes and value are buffers.
	changes, value []byte
}

func (s *Store) newApplier(at position) *applier {
	return &applier{store: s, at: at, stored: at.State, batch: s.newBatch(), rows: rows{db: s.db, generation: at.generation}}
}

func (a *applier) full() bool { return a.batch.inner.Len() >= largeBatch }

// flush does not sync. The log is synced, and a crash loses the applied index along with what it covers.
func (a *applier) flush() {
	a.batch.commit(pebble.NoSync)
	a.batch = a.store.newBatch()
}

// refresh lets lookups find in the store all that has been written.
func (a *applier) refresh() {
	a.flush()
	a.batch.must(a.rows.reset())
}

// publish must be called between entries.
func (a *applier) publish() {
	if a.at.State != a.stored {
		a.batch.set(a.at.generation.section(sectionState), a.at.append(a.value[:0]))
	}
	a.refresh()
	at := a.at
	a.stored = at.State
	a.store.position.Store(&at)
}

func (a *applier) finish() {
	a.publish()
	a.batch.must(a.batch.inner.Close())
}

// progress is how far an entry has been applied.
type progress struct {
	version byte
	// term is that of its commands, and first and last are their raft indexes.
	term, first, last uint64
	// frames counts those that are done.
	frames uint64
}

// largeEntry applies an entry in many batches. It still takes effect at once: views
// see the state before it until it is done, and after a crash Open does the rest.
func (a *applier) largeEntry(p progress) (applied bool, err error) {
	a.publish()
	defer a.store.freeze()()
	return a.finishLarge(p)
}

func (a *applier) finishLarge(p progress) (applied bool, err error) {
	applied, err = a.entry(pieces{log: a.store.Log(), next: p.first, last: p.last}.frames(p.version), &p)
	if err == nil {
		a.batch.delete([]byte{keyProgress})
		a.publish()
	}
	return applied, err
}

// resume finishes the large entry that a crash cut short.
func (s *Store) resume() error {
	value, found, err := get(s.db, []byte{keyProgress})
	if !found {
		return err
	}
	a := s.newApplier(*s.position.Load())
	d := &decoder{rest: value}
	p := progress{version: d.byte(), term: d.number(), first: d.number(), last: d.number(), frames: d.number()}
	a.at.State, a.write = d.state(), d.logged()
	if err := d.end("the progress of an entry"); err != nil {
		return err
	}
	if _, err := a.finishLarge(p); err != nil {
		return err
	}
	a.finish()
	return nil
}

func (a *applier) saveProgress(p *progress) {
	value := appendNumbers([]byte{p.version}, p.term, p.first, p.last, p.frames)
	a.batch.set([]byte{keyProgress}, a.write.append(a.at.append(value)))
}

// entry applies the frames that p has not counted yet, unless their stamp is out of date.
func (a *applier) entry(frames frameSource, p *progress) (applied bool, err error) {
	var stamp Entry
	var seen uint64
	for f, err := range frames {
		seen++
		switch {
		case err != nil:
			return false, err
		case seen == 1:
			if stamp, err = decodeStamp(f); err != nil {
				return false, err
			}
			if p.frames == 0 && (stamp.Term != p.term || stamp.Step != a.at.Step || stamp.Base != a.at.Revision) {
				return false, nil
			}
		case seen > p.frames:
			if err := a.nextFrame(f, &stamp, p); err != nil {
				return false, err
			}
			p.frames = seen
		}
	}
	if seen == 0 || a.at.Revision != stamp.Revision {
		return false, fmt.Errorf("an entry's writes do not lead to its revision: %w", ErrDamaged)
	}
	a.endEntry(&stamp, p)
	return true, nil
}

// nextFrame commits what has gathered, if that is much, and applies a frame.
func (a *applier) nextFrame(f frame, stamp *Entry, p *progress) error {
	switch {
	case p.first == p.last: // An entry of one command goes in one batch.
	case (f.kind == frameWrite || f.kind == frameExpiries) && a.rows.partial, a.full() && p.version == 1:
		a.saveProgress(p)
		a.refresh()
	case a.full():
		a.saveProgress(p)
		a.flush()
		a.rows.partial = true
	}
	if p.version > 1 && (f.kind == frameOldEdits || f.kind == frameOldExpiries) {
		return unknownFrame(f)
	}
	return a.frame(f, stamp)
}

func (a *applier) frame(f frame, stamp *Entry) error {
	switch f.kind {
	case frameWrite:
		w, err := decodeHeader(f.body)
		if err != nil {
			return err
		}
		if w.Kind == Restore && w.Revision <= stamp.Floor { // A history begins here, at a time of its own.
			a.at.written, a.at.undated = 0, 0
		}
		return a.beginWrite(w, stamp.Time)
	case frameEdits:
		return a.chunk(f, a.edit)
	case frameExpiries:
		return a.chunk(f, a.loggedExpiry)
	case frameOldEdits:
		return a.chunk(f, a.oldEdit)
	case frameOldExpiries:
		return a.chunk(f, a.oldExpiry)
	case frameRecord:
		r, err := decodeRecordFrame(f.body)
		a.record(r)
		return err
	}
	return unknownFrame(f)
}

func (a *applier) record(r Record) {
	if r.Deleted {
		a.batch.delete(a.at.generation.record(r.Table, r.Key))
		return
	}
	a.value = r.appendValue(a.value[:0])
	a.batch.set(a.at.generation.record(r.Table, r.Key), a.value)
}

func (a *applier) endEntry(stamp *Entry, p *progress) {
	a.endWrite()
	at := &a.at
	at.Applied, at.Step, at.Time = p.last, at.Step+1, stamp.Time
	at.Floor = max(at.Floor, min(stamp.Floor, at.Revision))
	if stamp.Forget {
		at.Forgotten, at.Forgets = at.Floor, at.Forgets+1
	}
	if p.version == formatVersion && !at.Upgraded {
		at.Upgraded, a.twins = true, nil
		section := at.generation.section(sectionTwins)
		a.batch.deleteRange(section, prefixEnd(section))
	}
}
