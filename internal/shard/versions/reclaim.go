package versions

import (
	"context"
	"log/slog"
	"time"

	"github.com/tenet-kb/tenet/internal/wait"
)

// Reclaim runs for the life of a replica, and frees what it gathers: old values, history and ids.
func (h *Versions) Reclaim(ctx context.Context, history time.Duration, log *slog.Logger) error {
	var reclaimed uint64 // the step at which the store was last swept
	due := time.Now().Add(history / 5)
	for wait.For(ctx, min(2*time.Second, history)) {
		h.forget()
		step, began := h.store.State().Step, time.Now()
		if step == reclaimed || began.Before(due) {
			continue
		}
		deleted, err := h.store.Reclaim(ctx)
		if err != nil {
			return err
		}
		log.Debug("reclaimed history", "records", deleted, "took", time.Since(began))
		// A sweep reads the whole store, so a large one is swept less often.
		reclaimed, due = step, time.Now().Add(max(history/5, 50*time.Since(began)))
	}
	return nil
}
