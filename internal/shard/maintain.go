package shard

import (
	"context"
	"time"
)

// maintain reclaims what every replica gathers: old values, history, ids and log.
func (s *Shard) maintain(ctx context.Context) error {
	var reclaimed uint64 // the step at which the store was last swept
	due := time.Now().Add(s.config.History / 5)
	for pause(ctx, min(2*time.Second, s.config.History)) {
		s.history.forget()
		s.listings.dropIdle(cacheIdle)
		if size, err := s.store.Log().Size(); err == nil && size > maxLogBytes {
			if err := s.cutLog(ctx, shortTrail); err != nil {
				s.log.Debug("the log was not cut", "error", err)
			}
		}
		step, began := s.store.State().Step, time.Now()
		if step == reclaimed || began.Before(due) {
			continue
		}
		deleted, err := s.store.Reclaim(ctx)
		if err != nil {
			return err
		}
		s.log.Debug("reclaimed history", "records", deleted, "took", time.Since(began))
		// A sweep reads the whole store, so a large one is swept less often.
		reclaimed, due = step, time.Now().Add(max(s.config.History/5, 50*time.Since(began)))
	}
	return nil
}

// cutLog takes a snapshot and drops the log that it covers, but for the last entries.
func (s *Shard) cutLog(ctx context.Context, trailing uint64) error {
	r := s.raft.Load()
	if r == nil {
		return nil
	}
	keep := func(entries uint64) error {
		c := r.ReloadableConfig()
		c.TrailingLogs = entries
		return r.ReloadConfig(c)
	}
	if err := keep(trailing); err != nil {
		return err
	}
	defer keep(trailingEntries) //nolint:errcheck // It restores a value that raft has accepted before.
	return await(ctx, r.Snapshot())
}
