package raftfsm

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Reclaim deletes the versions of premises that no retained revision can see, and the
// replies that have expired. It reads the whole state machine, beside the log's writes.
// What can be read does not depend on it, so each replica runs it when it likes.
func (s *Store) Reclaim(ctx context.Context) (deleted int, err error) {
	v, err := s.View()
	if err != nil {
		return 0, err
	}
	defer v.Close()
	held, err := v.held()
	if err != nil {
		return 0, err
	}
	b := s.newBatch()
	defer func() { b.commit(pebble.NoSync) }()
	remove := func(key []byte) {
		b.delete(key)
		b = b.spill()
		deleted++
	}
	g := v.at.generation
	err = v.eachPremise(func(h *history) bool {
		for _, revision := range h.unseen(v.at.Floor, held) {
			remove(binary.BigEndian.AppendUint64(append(g.section(sectionPremises), h.id...), revision))
		}
		return ctx.Err() == nil
	})
	if err != nil || ctx.Err() != nil {
		return deleted, err
	}
	if v.at.Floor > 0 {
		b.deleteRange(g.commit(0), g.commit(v.at.Floor))
	}
	var expired []string
	err = v.eachRecord(Replies, func(r Record) {
		if r.Expires < v.at.Time {
			if expired = append(expired, r.Key); len(expired) == 1000 {
				deleted, expired = deleted+s.dropReplies(g, expired), expired[:0]
			}
		}
	})
	return deleted + s.dropReplies(g, expired), err
}

// dropReplies looks again, with the log held off, because an id can be answered anew at any time.
func (s *Store) dropReplies(g generation, keys []string) (deleted int) {
	s.applying.Lock()
	defer s.applying.Unlock()
	b, now := s.newBatch(), s.State().Time
	for _, key := range keys {
		r, found, err := readRecord(s.db, g, Replies, key)
		if s.check(err) == nil && found && r.Expires < now {
			b.delete(g.record(Replies, key))
			deleted++
		}
	}
	b.commit(pebble.NoSync)
	return deleted
}

// unseen lists the versions that make no difference at any held revision, nor from floor on.
// They are oldest first, so that deleting only some of them never uncovers another.
func (h *history) unseen(floor uint64, held []uint64) (revisions []uint64) {
	covering := false // an older version stays, which a removal must go on hiding
	for i, v := range h.versions {
		seen := true
		if i+1 < len(h.versions) {
			until := h.versions[i+1].revision
			first, _ := slices.BinarySearch(held, v.revision)
			seen = until > floor || first < len(held) && held[first] < until
		}
		if seen && (v.value != nil || covering) {
			covering = true
		} else {
			revisions = append(revisions, v.revision)
		}
	}
	return revisions
}
