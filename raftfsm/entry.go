package raftfsm

import (
	"fmt"
	"iter"
	"slices"
)

// Entry is one atomic change to a shard. The leader settles it before proposing it.
type Entry struct {
	// Term, Step and Base stamp the entry with the raft term and the state that it was
	// settled on. The state machine ignores it unless all three still hold.
	Term, Step, Base uint64
	// Revision is that of the last of Writes, or Base if there are none.
	Revision uint64
	// Floor gives up the revisions below it, but for those that are held.
	Floor uint64
	// Forget has each replica erase from its files whatever lies below the floor. See Store.Erase.
	Forget bool
	// Time is the leader's clock, in Unix nanoseconds.
	Time    int64
	Writes  []Write
	Records []Record
}

// Write is what one revision did.
type Write struct {
	Revision uint64
	// Time is in Unix nanoseconds, and 0 means the entry's. The store never lets it go back.
	Time int64
	Kind Kind
	// Reverts is the revision that a Revert undoes, or goes back to.
	Reverts              uint64
	Source, Author, Note string
	// Renews says that its Expiries come of a ttl. See Retimed.
	Renews bool
	// Edits change the premises. One that changes nothing is dropped, and a removal ends the premise's expiry.
	Edits Edits
	// Expiries come after Edits. Each sets when a stated premise is due or, if Removed, makes it last.
	Expiries Edits
}

// Kind says what made a Write.
type Kind byte

// The kinds of Write.
const (
	Ordinary Kind = iota
	Expiry
	Restore
	Revert
	// Grouped is the net change of one or more writes that were made in format 1, which kept nothing else of them.
	Grouped
)

// An entry is a run of frames: its stamp, each write with its edits and expiries, and then the records.
// Backups are made of the same frames. The first byte of a frame says which it is.
const (
	frameStamp    = 's'
	frameWrite    = 'w'
	frameEdits    = 'e'
	frameExpiries = 'x'
	frameRecord   = 'r'
	// The frames that an entry of format 1 is turned into. They are never stored.
	frameOldEdits    = 'E'
	frameOldExpiries = 'X'

	frameOverhead = 6
)

// frame is valid until the next is read.
type frame struct {
	kind byte
	body []byte
}

// Size is a little more than the entry takes in the log. However large that is, it is applied in small batches.
func (e *Entry) Size() int {
	const item = 64
	size := item
	for i := range e.Writes {
		w := &e.Writes[i]
		size += item + len(w.Source) + len(w.Author) + len(w.Note) + w.Edits.Size() + w.Expiries.Size()
	}
	for i := range e.Records {
		r := &e.Records[i]
		size += item + len(r.Key) + len(r.Value) + len(r.Fingerprint)
	}
	return size
}

// Streamed reports whether some edits are too many to keep in memory. Size then counts only a piece of them.
func (e *Entry) Streamed() bool {
	return slices.ContainsFunc(e.Writes, func(w Write) bool { return w.Edits.source != nil })
}

func (e *Entry) frames() iter.Seq[frame] {
	return func(yield func(frame) bool) {
		body := e.appendStamp(make([]byte, 0, 256))
		if !yield(frame{frameStamp, body}) {
			return
		}
		for i := range e.Writes {
			w := &e.Writes[i]
			body = w.appendHeader(body[:0])
			if !yield(frame{frameWrite, body}) || !yieldChunks(yield, frameEdits, w.Edits) || !yieldChunks(yield, frameExpiries, w.Expiries) {
				return
			}
		}
		for _, r := range e.Records {
			body = r.append(body[:0])
			if !yield(frame{frameRecord, body}) {
				return
			}
		}
	}
}

func yieldChunks(yield func(frame) bool, kind byte, edits Edits) bool {
	for chunk := range edits.eachChunk {
		if !yield(frame{kind, chunk}) {
			return false
		}
	}
	return true
}

func (e *Entry) appendStamp(b []byte) []byte {
	return append(appendNumbers(b, e.Term, e.Step, e.Base, e.Revision, e.Floor, uint64(e.Time)), flagIf(e.Forget, 1))
}

// decodeStamp returns an entry with no writes or records.
func decodeStamp(f frame) (Entry, error) {
	d := &decoder{rest: f.body}
	e := Entry{Term: d.number(), Step: d.number(), Base: d.number(), Revision: d.number(), Floor: d.number(), Time: int64(d.number()), Forget: d.byte() != 0}
	if f.kind != frameStamp || e.Revision < e.Base {
		d.fault()
	}
	return e, d.end("an entry")
}

// flagRenews shares a byte with the Kind.
const flagRenews = 0x80

func (w *Write) appendHeader(b []byte) []byte {
	b = appendNumbers(append(b, byte(w.Kind)|flagIf(w.Renews, flagRenews)), w.Revision, uint64(w.Time), w.Reverts)
	return appendText(appendText(appendText(b, w.Source), w.Author), w.Note)
}

func (d *decoder) header() Write {
	w := Write{Kind: Kind(d.byte()), Revision: d.number(), Time: int64(d.number()), Reverts: d.number(), Source: d.text(), Author: d.text(), Note: d.text()}
	w.Kind, w.Renews = w.Kind&^flagRenews, w.Kind&flagRenews != 0
	if w.Kind > Grouped {
		d.fault()
	}
	return w
}

func decodeHeader(body []byte) (Write, error) {
	d := &decoder{rest: body}
	w := d.header()
	return w, d.end("a write")
}

func unknownFrame(f frame) error {
	return fmt.Errorf("a frame of kind %q is unknown, or out of place: %w", f.kind, ErrDamaged)
}
