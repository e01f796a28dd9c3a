package raftfsm

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Table names one kind of Record.
type Table byte

// The tables. The state machine reads only Replies and Holds; the rest are the leader's.
const (
	// Replies are the answers given to request ids. They are reclaimed once Expires has passed.
	Replies Table = 'r'
	// Holds keep their Revision readable until they are deleted.
	Holds Table = 'h'
	// Blobs are data by digest, and BlobNames are digests by name.
	Blobs     Table = 'b'
	BlobNames Table = 'n'
	// Watches are the contexts that have a feed.
	Watches Table = 'w'
	// Refusals are dead letters that have yet to be published.
	Refusals Table = 'f'
	// Settings are single values, such as the ingest position.
	Settings Table = 's'
	// Headers are the names of a predicate's columns, as it was last loaded.
	Headers Table = 'c'
)

var tables = []Table{Replies, Holds, Blobs, BlobNames, Watches, Refusals, Settings, Headers}

// Record is replicated state other than a premise. It has no history.
type Record struct {
	Table    Table
	Key      string
	Value    []byte
	Revision uint64
	// Expires and Time are in Unix nanoseconds.
	Expires, Time int64
	// Fingerprint tells the request that a reply answered from another with its id. Format 1 had none.
	Fingerprint string
	Deleted     bool
}

func (r Record) append(b []byte) []byte {
	b = append(appendText(append(b, byte(r.Table)), r.Key), flagIf(r.Deleted, flagRemoved))
	if r.Deleted {
		return b
	}
	return r.appendValue(b)
}

func (r Record) appendValue(b []byte) []byte {
	return appendText(appendText(appendNumbers(b, r.Revision, uint64(r.Expires), uint64(r.Time)), r.Fingerprint), r.Value)
}

func (r *Record) decodeValue(d *decoder) {
	r.Revision, r.Expires, r.Time, r.Fingerprint = d.number(), int64(d.number()), int64(d.number()), d.text()
	if value := d.bytes(); len(value) > 0 {
		r.Value = slices.Clone(value)
	}
}

func decodeRecordFrame(body []byte) (Record, error) {
	d := &decoder{rest: body}
	r := Record{Table: Table(d.byte()), Key: d.text(), Deleted: d.byte() == flagRemoved}
	if !r.Deleted {
		r.decodeValue(d)
	}
	if !slices.Contains(tables, r.Table) {
		d.fault()
	}
	return r, d.end("a record")
}

// Record reads one record as it stands now.
func (s *Store) Record(table Table, key string) (Record, bool, error) {
	for {
		g := s.position.Load().generation
		r, found, err := readRecord(s.db, g, table, key)
		if g == s.position.Load().generation {
			return r, found, s.check(err)
		}
	}
}

// Records reads those of some records that there are now. It is quicker than Record for each, and sorts keys.
func (s *Store) Records(table Table, keys []string) ([]Record, error) {
	slices.Sort(keys)
	for {
		g := s.position.Load().generation
		found, err := readRecords(s.db, g, table, keys)
		if g == s.position.Load().generation {
			return found, s.check(err)
		}
	}
}

func readRecords(from pebble.Reader, g generation, table Table, keys []string) (found []Record, err error) {
	section := g.section(byte(table))
	it, err := from.NewIter(&pebble.IterOptions{LowerBound: section, UpperBound: prefixEnd(section), UseL6Filters: true})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, it.Close()) }()
	for _, key := range keys {
		if !it.SeekPrefixGE(append(section, key...)) {
			if err := it.Error(); err != nil { // The next seek would forget it.
				return nil, err
			}
			continue
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return nil, err
		}
		r, err := decodeRecord(table, key, value)
		if err != nil {
			return nil, err
		}
		found = append(found, r)
	}
	return found, nil
}

func readRecord(from pebble.Reader, g generation, table Table, key string) (Record, bool, error) {
	value, found, err := get(from, g.record(table, key))
	if !found {
		return Record{}, false, err
	}
	r, err := decodeRecord(table, key, value)
	return r, true, err
}

func decodeRecord(table Table, key string, value []byte) (Record, error) {
	r, d := Record{Table: table, Key: key}, &decoder{rest: value}
	r.decodeValue(d)
	return r, d.end("a record")
}
