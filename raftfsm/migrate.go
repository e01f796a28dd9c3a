package raftfsm

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// The sections of a generation in format 1, besides its state and tables.
const (
	oldVersions = 'P' // + context, source, key, revision: how that revision left the premise
	oldCommits  = 'C' // + revision: an entry ended at it
)

// migrateInPlace converts a store of format 1, which must have reached a step. Until its last write the store
// is still one of format 1, so a crash only means starting again.
func (s *Store) migrateInPlace(step uint64) error {
	old, err := readGeneration(s.db)
	if err != nil {
		return err
	}
	state, err := readOldState(s.db, old)
	if err != nil {
		return err
	}
	if state.Step < step {
		return damaged(errDataLost)
	}
	s.log.Info("migrating the store", "from", 1, "to", formatVersion, "revision", state.Revision)
	next, err := s.migrate(old)
	if err != nil {
		return fmt.Errorf("migrate it from format 1: %w", err)
	}
	return s.adopt(next, nil)
}

func readOldState(r pebble.Reader, g generation) (State, error) {
	value, found, err := get(r, g.section(sectionState))
	if !found {
		return State{}, err
	}
	d := &decoder{rest: value}
	state := State{Applied: d.number(), Step: d.number(), Floor: d.number(), Revision: d.number(), Time: int64(d.number())}
	return state, d.end("the applied state")
}

// migrate fills the generation after one of format 1. It sorts the versions of premises by
// revision and applies them as writes, so that every revision that could be read still can.
func (s *Store) migrate(old generation) (generation, error) {
	next := old + 1
	state, err := readOldState(s.db, old)
	if err != nil {
		return 0, err
	}
	m := migration{applier: s.newApplier(position{generation: next}), old: old, now: state.Time}
	m.batch.deleteRange(next.prefix(), []byte{keyData + 1})
	for _, step := range []func() error{m.sortVersions, m.replayVersions, m.copyRecords} {
		if err == nil {
			err = step()
		}
		m.refresh()
	}
	state.written, state.logged = m.at.written, m.at.logged
	if state.Revision > 0 {
		state.undated = state.Time
	}
	scratch := next.whole(sectionScratch)
	m.batch.deleteRange(scratch.from, scratch.to)
	m.batch.set(next.section(sectionState), state.append(nil))
	m.batch.commit(pebble.NoSync)
	return next, err
}

type migration struct {
	*applier
	old generation
	// now is the time of the last entry, which stands for that of every write.
	now int64
}

func (m migration) spill() {
	if m.full() {
		m.logChanges()
		m.refresh()
	}
}

func (m migration) sortVersions() error {
	scratch := m.at.generation.section(sectionScratch)
	byRevision := func(key, value []byte) error {
		id := len(key) - revisionSize
		if id < 0 {
			return fmt.Errorf("a premise is cut short: %w", ErrDamaged)
		}
		m.batch.set(append(append(scratch, key[id:]...), key[:id]...), value)
		m.spill()
		return nil
	}
	return errors.Join(scan(m.store.db, m.old.section(oldCommits), byRevision), scan(m.store.db, m.old.section(oldVersions), byRevision))
}

func (m migration) replayVersions() error {
	defer m.endWrite()
	defer m.logChanges()
	return scan(m.store.db, m.at.generation.section(sectionScratch), func(key, value []byte) error {
		m.spill()
		if revision := binary.BigEndian.Uint64(key); revision != m.write.Revision {
			m.logChanges()
			if err := m.beginWrite(Write{Revision: revision, Kind: Grouped}, m.now); err != nil {
				return err
			}
		}
		if len(key) == revisionSize {
			return nil
		}
		d, v := &decoder{rest: key[revisionSize:]}, &decoder{rest: value}
		flags := v.byte()
		e := Edit{Context: d.text(), Source: d.text(), Key: d.text(), Spelling: string(v.rest), Removed: flags&flagRemoved != 0, Monotonic: flags&flagMonotonic != 0}
		if err := d.end("a premise"); err != nil {
			return err
		}
		return m.oldEdit(e)
	})
}

func (m migration) copyRecords() error {
	for _, table := range append([]Table{oldExpiries}, tables...) {
		err := scan(m.store.db, m.old.section(byte(table)), func(key, value []byte) error {
			m.spill()
			r, d := Record{Table: table, Key: string(key)}, &decoder{rest: value}
			r.decodeOldValue(d)
			if table != oldExpiries {
				m.record(r)
				return d.end("a record")
			}
			if e, named := expiryOfOld(r); named {
				return m.oldExpiry(e)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
