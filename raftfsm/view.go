package raftfsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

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

// View freezes the state machine as it stands.
func (s *Store) View() (*View, error) {
	v := &View{store: s, snapshot: s.db.NewSnapshot()}
	var err error
	if v.at, err = readPosition(v.snapshot); err != nil {
		v.Close()
		return nil, s.check(err)
	}
	return v, nil
}

// Close releases the view.
func (v *View) Close() { _ = v.store.check(v.snapshot.Close()) }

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
	err := v.eachRecord(table, func(r Record) { records = append(records, r) })
	return records, err
}

func (v *View) eachRecord(table Table, visit func(Record)) error {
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
		if _, found, err := get(v.snapshot, v.at.generation.commit(revision)); found || err != nil {
			return v.store.check(err)
		}
	}
	held, err := v.held()
	if err == nil && !slices.Contains(held, revision) {
		return fmt.Errorf("revision %d: %w", revision, ErrNotRetained)
	}
	return err
}

// held lists the held revisions in order.
func (v *View) held() ([]uint64, error) {
	var held []uint64
	err := v.eachRecord(Holds, func(r Record) { held = append(held, r.Revision) })
	slices.Sort(held)
	return held, err
}

// Between gives visit the edits that turn the premises of one revision into those of
// another, earlier or later. It stops when visit returns false.
func (v *View) Between(from, to uint64, visit func(Edit) bool) error {
	if err := errors.Join(v.Retains(from), v.Retains(to)); err != nil {
		return err
	}
	return v.eachPremise(func(h *history) bool {
		was, is := h.at(from), h.at(to)
		return bytes.Equal(was, is) || visit(h.edit(is))
	})
}

// Commit is what one entry did to the premises.
type Commit struct {
	Revision uint64
	Edits    []Edit
}

// Since lists, in order, the commits after revision, which must not be below the floor.
func (v *View) Since(revision uint64) ([]Commit, error) {
	if revision < v.at.Floor {
		return nil, fmt.Errorf("revision %d: %w", revision, ErrNotRetained)
	}
	var commits []Commit
	place := map[uint64]int{}
	err := scan(v.snapshot, v.at.generation.section(sectionCommits), func(key, _ []byte) error {
		if len(key) != revisionSize {
			return ErrDamaged
		}
		if r := binary.BigEndian.Uint64(key); r > revision {
			place[r] = len(commits)
			commits = append(commits, Commit{Revision: r})
		}
		return nil
	})
	if err != nil {
		return nil, v.store.check(err)
	}
	return commits, v.eachPremise(func(h *history) bool {
		for _, version := range h.versions {
			if i, after := place[version.revision]; after {
				commits[i].Edits = append(commits[i].Edits, h.edit(version.value))
			}
		}
		return true
	})
}

const revisionSize = 8

// history is every stored version of one premise, oldest first.
type history struct {
	id       []byte
	versions []version
	// The parts of id. Context and source are kept while they stay the same, to share the strings.
	context, source string
	key             []byte
}

// version is how a revision left a premise: flags and spelling, or nil if it was removed.
type version struct {
	revision uint64
	value    []byte
}

func (h *history) at(revision uint64) (value []byte) {
	for _, v := range h.versions {
		if v.revision <= revision {
			value = v.value
		}
	}
	return value
}

func (h *history) edit(value []byte) Edit {
	e := Edit{Context: h.context, Source: h.source, Key: string(h.key), Removed: value == nil}
	if value != nil {
		e.Monotonic, e.Spelling = value[0]&flagMonotonic != 0, string(value[1:])
	} else {
		// A key need not be a sentence, so a removal borrows the last spelling.
		for _, v := range h.versions {
			if v.value != nil {
				e.Spelling = string(v.value[1:])
			}
		}
	}
	return e
}

func (h *history) begin(id []byte) error {
	h.id, h.versions = append(h.id[:0], id...), h.versions[:0]
	d := &decoder{rest: h.id}
	if context := d.bytes(); string(context) != h.context {
		h.context = string(context)
	}
	if source := d.bytes(); string(source) != h.source {
		h.source = string(source)
	}
	h.key = d.bytes()
	return d.end("a premise")
}

var errStop = errors.New("stopped by the visitor")

// eachPremise reuses the history that it passes to visit.
func (v *View) eachPremise(visit func(*history) bool) error {
	var h history
	err := scan(v.snapshot, v.at.generation.section(sectionPremises), func(key, value []byte) error {
		if len(key) <= revisionSize || len(value) == 0 {
			return fmt.Errorf("a premise is cut short: %w", ErrDamaged)
		}
		id, revision := key[:len(key)-revisionSize], binary.BigEndian.Uint64(key[len(key)-revisionSize:])
		if !bytes.Equal(id, h.id) {
			if len(h.versions) > 0 && !visit(&h) {
				return errStop
			}
			if err := h.begin(id); err != nil {
				return err
			}
		}
		if value[0]&flagRemoved != 0 {
			value = nil
		}
		h.versions = append(h.versions, version{revision, slices.Clone(value)})
		return nil
	})
	if errors.Is(err, errStop) {
		return nil
	}
	if err == nil && len(h.versions) > 0 {
		visit(&h)
	}
	return v.store.check(err)
}
