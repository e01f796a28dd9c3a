package raftfsm

import (
	"cmp"
	"slices"
	"strings"
)

// Entry is one atomic change to a shard. The leader settles it before proposing it.
type Entry struct {
	// Term, Step and Base stamp the entry with the raft term and the state that it was
	// settled on. The state machine ignores it unless all three still hold.
	Term, Step, Base uint64
	// Revision is the one that the entry makes. It equals Base only if there are no Edits.
	Revision uint64
	// Floor gives up the revisions below it, but for those that are held.
	Floor uint64
	// Time is the leader's clock, in Unix nanoseconds.
	Time    int64
	Edits   []Edit
	Records []Record
}

// Edit sets or removes the premise that Context, Source and Key identify.
type Edit struct {
	Context, Source, Key string
	// Spelling is the sentence as it was stated, where that differs from Key.
	Spelling  string
	Monotonic bool
	Removed   bool
}

// Table names one kind of Record.
type Table byte

// The tables. The state machine reads only Replies and Holds; the rest are the leader's.
const (
	// Replies are the answers given to request ids. They are reclaimed once Expires has passed.
	Replies Table = 'r'
	// Holds keep their Revision readable until they are deleted.
	Holds Table = 'h'
	// Expiries say when premises with a ttl are due.
	Expiries Table = 'x'
	// Blobs are data by digest, and BlobNames are digests by name.
	Blobs     Table = 'b'
	BlobNames Table = 'n'
	// Watches are the contexts that have a feed.
	Watches Table = 'w'
	// Refusals are dead letters that have yet to be published.
	Refusals Table = 'f'
	// Settings are single values, such as the ingest position.
	Settings Table = 's'
)

var tables = []Table{Replies, Holds, Expiries, Blobs, BlobNames, Watches, Refusals, Settings}

// Record is replicated state other than a premise. It has no history.
type Record struct {
	Table    Table
	Key      string
	Value    []byte
	Revision uint64
	// Expires is in Unix nanoseconds.
	Expires int64
	Deleted bool
}

const (
	flagRemoved = 1 << iota
	flagMonotonic
	flagSpelled
	flagSamePlace // the context and source are those of the edit before
)

func (e Edit) flags() (flags byte) {
	if e.Removed {
		flags |= flagRemoved
	}
	if e.Monotonic {
		flags |= flagMonotonic
	}
	if e.Spelling != "" {
		flags |= flagSpelled
	}
	return flags
}

func (r Record) appendValue(b []byte) []byte {
	return appendText(appendNumbers(b, r.Revision, uint64(r.Expires)), r.Value)
}

func (r *Record) decodeValue(d *decoder) {
	r.Revision, r.Expires = d.number(), int64(d.number())
	if value := d.bytes(); len(value) > 0 {
		r.Value = slices.Clone(value)
	}
}

// SortEdits puts an entry's edits in about the order in which a store keeps them, so that every
// replica writes them sooner. No premise may have two.
func SortEdits(edits []Edit) {
	slices.SortFunc(edits, func(a, b Edit) int {
		if a.Context != b.Context || a.Source != b.Source {
			return cmp.Or(compareStored(a.Context, b.Context), compareStored(a.Source, b.Source))
		}
		return compareStored(a.Key, b.Key)
	})
}

// compareStored orders texts that are stored after their length.
func compareStored(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// storedSize is a little more than the entry takes in a batch or a log.
func (e *Entry) storedSize() int {
	const entry, item = 256, 32
	size := entry
	for i := range e.Edits {
		edit := &e.Edits[i]
		size += item + len(edit.Context) + len(edit.Source) + len(edit.Key) + len(edit.Spelling)
	}
	for i := range e.Records {
		size += 2*item + len(e.Records[i].Key) + len(e.Records[i].Value)
	}
	return size
}

func (e *Entry) encode() []byte {
	b := make([]byte, 0, e.storedSize())
	b = appendNumbers(b, e.Term, e.Step, e.Base, e.Revision, e.Floor, uint64(e.Time), uint64(len(e.Edits)))
	var last Edit
	for _, edit := range e.Edits {
		if edit.Context == last.Context && edit.Source == last.Source {
			b = append(b, edit.flags()|flagSamePlace)
		} else {
			b = appendText(appendText(append(b, edit.flags()), edit.Context), edit.Source)
		}
		b = appendText(b, edit.Key)
		if edit.Spelling != "" {
			b = appendText(b, edit.Spelling)
		}
		last = edit
	}
	b = appendNumbers(b, uint64(len(e.Records)))
	for _, r := range e.Records {
		b = appendText(append(b, byte(r.Table)), r.Key)
		if r.Deleted {
			b = append(b, flagRemoved)
		} else {
			b = r.appendValue(append(b, 0))
		}
	}
	return b
}

func decodeEntry(data []byte) (*Entry, error) {
	d := &decoder{rest: data}
	e := &Entry{Term: d.number(), Step: d.number(), Base: d.number(), Revision: d.number(), Floor: d.number(), Time: int64(d.number())}
	var last Edit
	count := d.count()
	e.Edits = slices.Grow(e.Edits, min(count, len(d.rest)/8)) // A false count must not take much memory.
	for ; count > 0 && !d.damaged; count-- {
		flags := d.byte()
		edit := Edit{Context: last.Context, Source: last.Source, Removed: flags&flagRemoved != 0, Monotonic: flags&flagMonotonic != 0}
		if flags&flagSamePlace == 0 {
			edit.Context, edit.Source = d.text(), d.text()
		}
		edit.Key = d.text()
		if flags&flagSpelled != 0 {
			edit.Spelling = d.text()
		}
		e.Edits, last = append(e.Edits, edit), edit
	}
	for count = d.count(); count > 0 && !d.damaged; count-- {
		r := Record{Table: Table(d.byte()), Key: d.text(), Deleted: d.byte() == flagRemoved}
		if !r.Deleted {
			r.decodeValue(d)
		}
		if !slices.Contains(tables, r.Table) {
			d.fault()
		}
		e.Records = append(e.Records, r)
	}
	if e.Revision < e.Base || e.Revision == e.Base && len(e.Edits) > 0 {
		d.fault()
	}
	return e, d.end("an entry")
}
