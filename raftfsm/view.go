package raftfsm

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// ErrNotRetained reports a revision that cannot be read, or no longer can.
var ErrNotRetained = errors.New("the revision is not retained")

// View is the state machine frozen at one State. Close it soon: it keeps old files on disk.
type View struct {
	store    *Store
	snapshot *pebble.Snapshot
	at       position
}

// views counts the users of each Pebble snapshot.
type views struct {
	mu    sync.Mutex
	users map[*pebble.Snapshot]int
	// frozen is what new views are given while a large entry is half applied.
	frozen *pebble.Snapshot
}

func (s *Store) takeSnapshot(freeze bool) *pebble.Snapshot {
	s.views.mu.Lock()
	defer s.views.mu.Unlock()
	snapshot := s.views.frozen
	if snapshot == nil {
		snapshot = s.db.NewSnapshot()
	}
	if freeze {
		s.views.frozen = snapshot
	}
	if s.views.users == nil {
		s.views.users = map[*pebble.Snapshot]int{}
	}
	s.views.users[snapshot]++
	return snapshot
}

func (s *Store) releaseSnapshot(snapshot *pebble.Snapshot, thaw bool) {
	s.views.mu.Lock()
	defer s.views.mu.Unlock()
	if thaw {
		s.views.frozen = nil
	}
	s.views.users[snapshot]--
	if s.views.users[snapshot] == 0 {
		delete(s.views.users, snapshot)
		_ = s.check(snapshot.Close())
	}
}

// freeze has new views see the store as it is now, until thaw.
func (s *Store) freeze() (thaw func()) {
	snapshot := s.takeSnapshot(true)
	return func() { s.releaseSnapshot(snapshot, true) }
}

// View freezes the state machine as it stands.
func (s *Store) View() (*View, error) {
	v := &View{store: s, snapshot: s.takeSnapshot(false)}
	var err error
	if v.at, err = readPosition(v.snapshot); err != nil {
		v.Close()
		return nil, s.check(err)
	}
	return v, nil
}

// Close releases the view.
func (v *View) Close() { v.store.releaseSnapshot(v.snapshot, false) }

// State is where the view stands.
func (v *View) State() State { return v.at.State }

// Record reads one record.
func (v *View) Record(table Table, key string) (Record, bool, error) {
	r, found, err := readRecord(v.snapshot, v.at.generation, table, key)
	return r, found, v.store.check(err)
}

// Records lists a table in key order.
func (v *View) Records(table Table) ([]Record, error) {
	var records []Record
	err := v.EachRecord(table, func(r Record) { records = append(records, r) })
	return records, err
}

// EachRecord visits a table in key order.
func (v *View) EachRecord(table Table, visit func(Record)) error {
	return v.store.check(scan(v.snapshot, v.at.generation.section(byte(table)), func(key, value []byte) error {
		r, err := decodeRecord(table, string(key), value)
		visit(r)
		return err
	}))
}

// Retains returns ErrNotRetained unless revision can be read. Revision 0, which is empty, always can.
func (v *View) Retains(revision uint64) error {
	if revision == 0 {
		return nil
	}
	if revision >= v.at.Floor {
		if _, found, err := get(v.snapshot, v.at.generation.revision(sectionWrites, revision)); found || err != nil {
			return v.store.check(err)
		}
	}
	held, err := v.held()
	if err == nil && !slices.Contains(held, revision) {
		return notRetained(revision)
	}
	return err
}

func notRetained(revision uint64) error {
	return fmt.Errorf("revision %d: %w", revision, ErrNotRetained)
}

// held lists the held revisions in order.
func (v *View) held() ([]uint64, error) {
	var held []uint64
	err := v.EachRecord(Holds, func(r Record) { held = append(held, r.Revision) })
	slices.Sort(held)
	return held, err
}
