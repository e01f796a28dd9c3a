package raftfsm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const erasePace = 10 * time.Millisecond

// Erased is the State.Forgets that this replica's files have been cleared for.
func (s *Store) Erased() (uint64, error) {
	n, err := readNumber(s.db, []byte{keyErased})
	return n, s.check(err)
}

// Erase leaves nothing that has been deleted, or lies below the floor, in any of the store's files, and then
// notes that it has done so for a State.Forgets. It writes every file anew. The raft log is the caller's to cut first.
//
// A deleted key outlives its deletion in three places: in tables that no compaction has reached, in write-ahead
// logs, which Pebble reuses without clearing, and in the manifest, which quotes the ends of each table.
func (s *Store) Erase(ctx context.Context, forgets uint64) error {
	s.erasing.Store(true)
	defer s.erasing.Store(false)
	if _, err := s.Reclaim(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{s.outwaitViews, s.rewriteTables, s.replaceLogs} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("erase what was forgotten: %w", err)
		}
	}
	b := s.newBatch()
	b.set([]byte{keyErased}, appendNumbers(nil, forgets))
	b.commit(pebble.Sync)
	return nil
}

// until repeats a step until it is done.
func until(ctx context.Context, step func() (done bool, err error)) error {
	for ctx.Err() == nil {
		if done, err := step(); done || err != nil {
			return err
		}
		time.Sleep(erasePace)
	}
	return ctx.Err()
}

// outwaitViews waits for those that are open, since a compaction keeps what they can see.
func (s *Store) outwaitViews(ctx context.Context) error {
	open := func() map[*pebble.Snapshot]int {
		s.views.mu.Lock()
		defer s.views.mu.Unlock()
		return maps.Clone(s.views.users)
	}
	old := slices.Collect(maps.Keys(open()))
	return until(ctx, func() (bool, error) {
		now := open()
		return !slices.ContainsFunc(old, func(snapshot *pebble.Snapshot) bool { return now[snapshot] > 0 }), nil
	})
}

func (s *Store) rewriteTables(ctx context.Context) error {
	if err := s.db.Flush(); err != nil {
		return err
	}
	old, err := s.files(".sst")
	if err != nil {
		return err
	}
	// A compaction leaves alone a table that nothing above it overlaps. This overlaps them all, and
	// deletes nothing, as the store has no range keys.
	first, last := []byte{0}, []byte{0xff}
	if err := errors.Join(s.db.RangeKeyDelete(first, last, pebble.NoSync), s.db.Compact(ctx, first, last, false)); err != nil {
		return err
	}
	return until(ctx, func() (bool, error) { return s.gone(old) })
}

// replaceLogs flushes until Pebble has moved on to new write-ahead logs and a new manifest.
func (s *Store) replaceLogs(ctx context.Context) error {
	logs, logsErr := s.files(".log")
	manifests, err := s.files("MANIFEST-")
	if err = errors.Join(logsErr, err); err != nil {
		return err
	}
	return until(ctx, func() (bool, error) {
		if err := errors.Join(s.db.Delete([]byte{0}, pebble.NoSync), s.db.Flush()); err != nil {
			return false, err
		}
		markers, err := s.files("marker.manifest.")
		if err != nil || len(markers) != 1 {
			return false, err
		}
		for _, name := range manifests { // Pebble keeps one that it no longer needs.
			if strings.HasSuffix(markers[0], name) {
				return false, nil
			}
		}
		for _, name := range manifests {
			if err := s.fs.Remove(s.fs.PathJoin(s.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false, err
			}
		}
		return s.gone(logs)
	})
}

// files lists those whose names begin or end so.
func (s *Store) files(affix string) ([]string, error) {
	names, err := s.fs.List(s.dir)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, affix) && !strings.HasSuffix(name, affix) }), err
}

func (s *Store) gone(old []string) (bool, error) {
	names, err := s.files("")
	return !slices.ContainsFunc(old, func(name string) bool { return slices.Contains(names, name) }), err
}

// recycler lets Pebble reuse its write-ahead logs, which makes a sync cheaper, except during an erasure.
type recycler struct {
	vfs.FS
	erasing *atomic.Bool
}

func (r recycler) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !r.erasing.Load() {
		return r.FS.ReuseForWrite(old, name, category)
	}
	if err := r.Remove(old); err != nil {
		return nil, err
	}
	return r.Create(name, category)
}

func (r recycler) Unwrap() vfs.FS { return r.FS }
