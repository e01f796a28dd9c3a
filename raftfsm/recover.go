package raftfsm

import (
	"errors"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// Recover makes survivor the only member of a shard that has lost its quorum for good.
// It takes every entry in the log as committed. Raft must not be running.
func (s *Store) Recover(survivor raft.Server) error {
	meta, err := s.snapshots.latest()
	if err != nil {
		return err
	}
	var last raft.Log
	if meta != nil {
		last.Index, last.Term = meta.Index, meta.Term
	}
	machine := s.FSM(nil)
	for {
		var next raft.Log
		found, err := s.Log().read(last.Index+1, &next)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		machine.Apply(&next)
		last = next
	}
	if last.Index == 0 {
		return errors.New("this replica holds nothing to recover from: use another, or restore a backup")
	}
	// A restored state machine can be ahead of the log, and would skip new entries.
	index := max(last.Index, s.State().Applied)
	recovered := newMeta(index, last.Term, raft.Configuration{Servers: []raft.Server{survivor}}, index)
	b := s.newBatch()
	b.setMark(&recovered)
	b.deleteRange(logKey(0), logKey(math.MaxUint64))
	b.commit(pebble.Sync)
	return nil
}
