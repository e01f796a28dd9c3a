package past

import (
	"errors"
	"time"

	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

func inStore[T any](store *raftfsm.Store, read func(*raftfsm.View) (T, error)) (none T, err error) {
	v, err := store.View()
	if err != nil {
		return none, err
	}
	defer v.Close()
	return read(v)
}

func (p *Past) locate(when transport.When, newest uint64) (uint64, error) {
	if when == (transport.When{}) {
		return newest, nil
	}
	return inStore(p.Store, func(store *raftfsm.View) (uint64, error) { return versions.Locate(store, p.Shard, when, newest) })
}

// Cutoff is the revision that a forget keeps as the oldest, and the time before which it erases.
// A moment that has been given up already will do, since its text may still lie in files.
func Cutoff(store *raftfsm.View, shard string, before transport.Moment, newest uint64) (floor uint64, at time.Time, err error) {
	if before == "" {
		return 0, at, transport.Errorf(transport.CodeMalformed, `forget needs a moment: send one, such as {"before": "30d"} or {"before": "now"}`)
	}
	when, err := before.Parse(time.Now())
	if err == nil {
		floor, err = versions.Near(store, shard, when, newest)
	}
	if err == nil && (floor > newest || when.Time.After(time.Now())) {
		_, err = versions.Locate(store, shard, when, newest)
	}
	if err == nil {
		floor, err = store.Latest(floor)
	}
	switch {
	case err != nil || !when.Time.IsZero():
		return floor, when.Time, err
	case when.Position == nil:
		return floor, time.Now(), nil
	case floor == store.State().Floor:
		oldest, err := store.Oldest()
		return floor, timeOf(oldest), err
	}
	write, _, err := store.Write(floor)
	return floor, timeOf(write.Time), err
}

// gone is for a revision that was given up while it was being read.
func (p *Past) gone(err error, revision uint64) error {
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return transport.Errorf(transport.CodeNotFound, "shard %s no longer keeps revision %d", p.Shard, revision)
	}
	return err
}

// Status says how much history a store keeps.
func Status(store *raftfsm.Store) (transport.HistoryStatus, error) {
	return inStore(store, func(v *raftfsm.View) (transport.HistoryStatus, error) {
		status := transport.HistoryStatus{Oldest: v.State().Floor, Forgets: v.State().Forgets}
		since, err := v.Oldest()
		if since != 0 {
			status.Since = timeOf(since)
		}
		var bytesErr, erasedErr error
		status.Bytes, bytesErr = v.HistoryBytes()
		status.Erased, erasedErr = store.Erased()
		return status, errors.Join(err, bytesErr, erasedErr)
	})
}
