package raftfsm

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// Log is a Store's raft.LogStore and raft.StableStore. Every write is synced before it returns.
type Log struct{ store *Store }

var (
	_ raft.LogStore          = Log{}
	_ raft.MonotonicLogStore = Log{}
	_ raft.StableStore       = Log{}
)

// Log returns the raft log and stable values.
func (s *Store) Log() Log { return Log{s} }

// FirstIndex is 0 for an empty log.
func (l Log) FirstIndex() (uint64, error) { return l.end((*pebble.Iterator).First) }

// LastIndex is 0 for an empty log.
func (l Log) LastIndex() (uint64, error) { return l.end((*pebble.Iterator).Last) }

func (l Log) end(seek func(*pebble.Iterator) bool) (index uint64, err error) {
	it, err := l.store.db.NewIter(&pebble.IterOptions{LowerBound: []byte{keyLog}, UpperBound: []byte{keyLog + 1}})
	if err != nil {
		return 0, l.store.check(err)
	}
	if seek(it) {
		index = binary.BigEndian.Uint64(it.Key()[1:])
	}
	return index, l.store.check(it.Close())
}

// GetLog returns the bare raft.ErrLogNotFound for a missing entry: raft compares it with ==.
func (l Log) GetLog(index uint64, out *raft.Log) error {
	found, err := l.read(index, out)
	if err != nil {
		l.store.halt(err)
	}
	if !found {
		return raft.ErrLogNotFound
	}
	return nil
}

func (l Log) read(index uint64, out *raft.Log) (bool, error) {
	value, found, err := get(l.store.db, logKey(index))
	if !found {
		return false, err
	}
	d := &decoder{rest: value}
	*out = raft.Log{Index: index, Term: d.number(), Type: raft.LogType(d.byte())}
	if nanos := d.number(); nanos != 0 {
		out.AppendedAt = time.Unix(0, int64(nanos))
	}
	out.Data, out.Extensions = d.bytes(), d.bytes()
	return true, d.end("a raft log entry")
}

// StoreLog appends one entry.
func (l Log) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

// StoreLogs appends entries with one sync.
func (l Log) StoreLogs(entries []*raft.Log) error {
	b := l.store.newBatch()
	var value []byte
	for _, e := range entries {
		var nanos uint64
		if !e.AppendedAt.IsZero() {
			nanos = uint64(e.AppendedAt.UnixNano())
		}
		value = appendNumbers(append(appendNumbers(value[:0], e.Term), byte(e.Type)), nanos)
		value = appendText(appendText(value, e.Data), e.Extensions)
		b.set(logKey(e.Index), value)
	}
	b.commit(pebble.Sync)
	return nil
}

// DeleteRange includes both ends.
func (l Log) DeleteRange(first, last uint64) error {
	b := l.store.newBatch()
	b.deleteRange(logKey(first), append(logKey(last), 0))
	b.commit(pebble.Sync)
	return nil
}

// IsMonotonic has raft clear the log after it installs a snapshot, so that the log has no gap.
func (Log) IsMonotonic() bool { return true }

// Size estimates the bytes that the log takes on disk.
func (l Log) Size() (uint64, error) {
	first, err := l.FirstIndex()
	if err != nil || first == 0 {
		return 0, err
	}
	return l.store.db.EstimateDiskUsage(logKey(first), logKey(math.MaxUint64))
}

// Set stores one of raft's stable values.
func (l Log) Set(key, value []byte) error {
	b := l.store.newBatch()
	b.set(append([]byte{keyStable}, key...), value)
	b.commit(pebble.Sync)
	return nil
}

// Get returns nil for a value that was never set.
func (l Log) Get(key []byte) ([]byte, error) {
	value, _, err := get(l.store.db, append([]byte{keyStable}, key...))
	return value, l.store.check(err)
}

// SetUint64 stores one of raft's stable numbers.
func (l Log) SetUint64(key []byte, n uint64) error { return l.Set(key, appendNumbers(nil, n)) }

// GetUint64 returns 0 for a number that was never set.
func (l Log) GetUint64(key []byte) (uint64, error) {
	value, err := l.Get(key)
	if len(value) == 0 {
		return 0, err
	}
	d := &decoder{rest: value}
	n := d.number()
	return n, l.store.check(errors.Join(err, d.end("a stable value")))
}
