package versions

import (
	"context"
	"errors"
	"time"

	"github.com/tenet-kb/tenet/internal/wait"
)

const (
	upkeepPace = 250 * time.Millisecond
	// A sweep reads the whole store. The next waits sweepRest times as long as it took, and at least sweepPace.
	sweepPace = time.Minute
	sweepRest = 50
)

// Upkeep runs for the life of a replica. It indexes history, frees what has been given up, and erases what is to
// be forgotten. cutLog drops the raft log up to what has been applied, but for its last entries.
func (b *Standby) Upkeep(ctx context.Context, history time.Duration, cutLog func(ctx context.Context, trailing uint64) error) error {
	store, log := b.versions.store, b.config.Logger
	erased, err := store.Erased()
	if err != nil {
		return err
	}
	var tended, rested, swept uint64 // steps
	pace := min(history/5, sweepPace)
	sweepAt := time.Now().Add(pace)
	for wait.For(ctx, upkeepPace) {
		began, state := time.Now(), store.State()
		b.versions.sweep(began)
		if state.Step != tended {
			err = errors.Join(store.Index(ctx), store.Trim())
			tended = state.Step
		} else if state.Step != rested {
			err, rested = store.Rest(), state.Step
		}
		switch {
		case err != nil:
			return err
		case state.Forgets > erased:
			if err := b.erase(ctx, state.Revision, state.Forgets, cutLog); err != nil {
				log.Warn("what was forgotten is not erased yet", "error", err)
				wait.For(ctx, time.Second)
				continue
			}
			erased = state.Forgets
			log.Info("erased what was forgotten", "before", state.Forgotten, "took", time.Since(began))
		case state.Step != swept && began.After(sweepAt):
			deleted, err := store.Reclaim(ctx)
			if err != nil {
				return err
			}
			log.Debug("reclaimed history", "records", deleted, "took", time.Since(began))
			swept, sweepAt = state.Step, time.Now().Add(max(pace, sweepRest*time.Since(began)))
		}
	}
	return nil
}

func (b *Standby) erase(ctx context.Context, revision, forgets uint64, cutLog func(context.Context, uint64) error) error {
	if _, err := b.versions.Reach(ctx, revision); err != nil { // So that the next checkpoint is of no older a value.
		return err
	}
	b.versions.rebuilt.Clear()
	b.versions.past.Clear()
	if err := errors.Join(b.checkpoints.discard(), cutLog(ctx, 0)); err != nil {
		return err
	}
	return b.versions.store.Erase(ctx, forgets)
}
