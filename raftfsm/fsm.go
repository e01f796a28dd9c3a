package raftfsm

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"
)

// Observer hears of changes on raft's own goroutine, after the store holds them. It must not block.
type Observer interface {
	// Applied says that the store has reached a revision, by so many changes to premises.
	Applied(revision uint64, changes int)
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
	// twins is kept between batches, for as long as the leader writes format 1.
	twins *twins
}

// FSM returns the state machine. Give it to one raft, with NoSnapshotRestoreOnStart set. The observer may be nil.
func (s *Store) FSM(observer Observer) raft.BatchingFSM { return &fsm{store: s, observer: observer} }

func (f *fsm) Apply(log *raft.Log) any { return f.ApplyBatch([]*raft.Log{log})[0] }

func (f *fsm) ApplyBatch(logs []*raft.Log) []any {
	f.store.applying.Lock()
	defer f.store.applying.Unlock()
	results := make([]any, len(logs))
	a := f.store.newApplier(*f.store.position.Load())
	a.twins = f.twins
	before := a.at.Revision
	for i, log := range logs {
		result := Result{Term: log.Term}
		// After a restart or a restore, raft offers again what the store already holds.
		if log.Type == raft.LogCommand && log.Index > a.at.Applied {
			var err error
			result.Applied, err = f.command(a, log)
			a.batch.must(err)
		}
		results[i] = result
	}
	a.finish()
	f.twins = a.twins
	if a.at.Revision != before && f.observer != nil {
		f.observer.Applied(a.at.Revision, a.changed)
	}
	return results
}

// command applies the entry that log completes, if any.
func (f *fsm) command(a *applier, log *raft.Log) (applied bool, err error) {
	c, err := decodeCommand(log.Data)
	switch {
	case err != nil:
		return false, err
	case c.kind == commandOpening:
		f.assembly = assembly{}
		return false, nil
	case !f.assembly.add(c, log) || c.kind != commandLastPiece:
		return false, nil
	}
	p := progress{version: c.version, term: log.Term, first: f.assembly.first, last: log.Index}
	f.assembly = assembly{}
	if p.first < p.last {
		return a.largeEntry(p)
	}
	applied, err = a.entry(framesOfPiece(c), &p)
	if a.full() {
		a.publish()
	}
	return applied, err
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	if f.assembly.pieces > 0 {
		return nil, ErrMidEntry
	}
	return mark{}, nil
}

func (f *fsm) Restore(snapshot io.ReadCloser) error {
	if err := f.store.snapshots.restore(snapshot); err != nil {
		return err
	}
	f.assembly, f.twins = assembly{}, nil
	if f.observer != nil {
		f.observer.Restored()
	}
	return nil
}
