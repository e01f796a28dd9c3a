package raftfsm

import (
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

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
