package raftfsm

import (
	"bytes"
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// Observer hears of changes on raft's own goroutine, after the store holds them. It must not block.
type Observer interface {
	// Applied is given each entry that took effect.
	Applied(*Entry)
	// Restored says that a snapshot has replaced everything.
	Restored()
}

// Result is the response to a command.
type Result struct {
	// Term is that of the log entry.
	Term uint64
	// Applied is false if the command ended no entry, or ended one whose stamp was out of date.
	Applied bool
}

// ErrMidEntry refuses a snapshot while an entry has only partly arrived. Raft tries again later.
var ErrMidEntry = errors.New("a large write is still arriving")

type fsm struct {
	store    *Store
	observer Observer
	assembly assembly
}

// FSM returns the state machine. Give it to one raft, with NoSnapshotRestoreOnStart set.
func (s *Store) FSM(observer Observer) raft.BatchingFSM { return &fsm{store: s, observer: observer} }

func (f *fsm) Apply(log *raft.Log) any { return f.ApplyBatch([]*raft.Log{log})[0] }

func (f *fsm) ApplyBatch(logs []*raft.Log) []any {
	f.store.applying.Lock()
	defer f.store.applying.Unlock()
	results := make([]any, len(logs))
	at := *f.store.position.Load()
	var applied []*Entry
	b := f.store.newBatch()
	for i, log := range logs {
		result := Result{Term: log.Term}
		// After a restart or a restore, raft offers again what the store already holds.
		if log.Type == raft.LogCommand && log.Index > at.Applied {
			entry, err := f.gather(log)
			b.must(err)
			if entry != nil && entry.Term == log.Term && entry.Step == at.Step && entry.Base == at.Revision {
				b = b.withRoom(entry.storedSize())
				at.apply(b, entry, log.Index)
				applied, result.Applied = append(applied, entry), true
			}
		}
		results[i] = result
	}
	if len(applied) > 0 {
		b.set(at.generation.section(sectionState), at.encode())
	}
	// The log is synced, and a crash loses the applied index along with what it covers.
	b.commit(pebble.NoSync)
	f.store.position.Store(&at)
	for _, entry := range applied {
		f.observer.Applied(entry)
	}
	return results
}

// gather returns the entry that log completes, if any.
func (f *fsm) gather(log *raft.Log) (*Entry, error) {
	c, err := decodeCommand(log.Data)
	if err != nil {
		return nil, err
	}
	var entry *Entry
	switch {
	case c.kind == commandOpening:
		f.assembly = assembly{}
	case f.assembly.add(c, log.Term) && c.kind == commandLastPiece:
		entry, err = decodeEntry(bytes.Join(f.assembly.pieces, nil))
		f.assembly = assembly{}
	}
	return entry, err
}

// apply reads nothing: an edit is a new version beside the old ones, which Reclaim removes later.
func (at *position) apply(b batch, e *Entry, index uint64) {
	key := at.generation.section(sectionPremises)
	prefix := len(key)
	var value []byte
	for _, edit := range e.Edits {
		key = appendPremiseKey(key[:prefix], edit, e.Revision)
		value = append(append(value[:0], edit.flags()), edit.Spelling...)
		b.set(key, value)
	}
	if e.Revision != e.Base {
		b.set(at.generation.commit(e.Revision), nil)
	}
	for _, r := range e.Records {
		if r.Deleted {
			b.delete(at.generation.record(r.Table, r.Key))
		} else {
			value = r.appendValue(value[:0])
			b.set(at.generation.record(r.Table, r.Key), value)
		}
	}
	at.State = State{Applied: index, Step: at.Step + 1, Floor: max(at.Floor, e.Floor), Revision: e.Revision, Time: e.Time}
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if len(f.assembly.pieces) > 0 {
		return nil, ErrMidEntry
	}
	return mark{}, nil
}

func (f *fsm) Restore(snapshot io.ReadCloser) error {
	if err := f.store.snapshots.restore(snapshot); err != nil {
		return err
	}
	f.assembly = assembly{}
	f.observer.Restored()
	return nil
}
