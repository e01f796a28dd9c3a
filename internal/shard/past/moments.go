package past

import (
	"errors"
	"time"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// clockSkew is how far ahead of the leader's clock a time may be, and still mean now.
const clockSkew = time.Minute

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
	return inStore(p.Store, func(store *raftfsm.View) (uint64, error) { return Locate(store, p.Shard, when, newest) })
}

// Locate finds the revision of a shard at a moment, no later than newest, or refuses it as not-found.
func Locate(store *raftfsm.View, shard string, when transport.When, newest uint64) (uint64, error) {
	revision, err := near(store, shard, when, newest)
	if err != nil {
		return 0, err
	}
	oldest, err := store.Oldest()
	floor := store.State().Floor
	switch {
	case err != nil:
		return 0, err
	case revision < floor || !when.Time.IsZero() && when.Time.UnixNano() < oldest:
		return 0, transport.Errorf(transport.CodeNotFound, "shard %s no longer keeps that moment: its history goes back to revision %d, and to %s",
			shard, floor, transport.MomentAt(time.Unix(0, oldest)))
	case revision > newest:
		return 0, transport.Errorf(transport.CodeNotFound, "shard %s is at revision %d, and has no revision %d yet", shard, newest, revision)
	case time.Until(when.Time) > clockSkew:
		return 0, transport.Errorf(transport.CodeNotFound, "%s is still to come: a time with no zone is in UTC", transport.MomentAt(when.Time))
	}
	before, err := store.Latest(revision)
	if err == nil && before != revision {
		err = transport.Errorf(transport.CodeNotFound,
			"shard %s passed over revision %d, in a restore or in a group of writes that an earlier release made: the one before it is %d", shard, revision, before)
	}
	return revision, err
}

// near is the revision that a moment stands for, which may not be one that can be read.
func near(store *raftfsm.View, shard string, when transport.When, newest uint64) (uint64, error) {
	switch {
	case when.Position != nil && when.Position.Revisions != nil:
		revision, named := when.Position.Revisions[shard]
		if !named {
			return 0, transport.Errorf(transport.CodeMalformed, "the moment %s gives no revision of shard %s", transport.MomentOf(*when.Position), shard)
		}
		return revision, nil
	case when.Position != nil:
		return when.Position.Revision, nil
	case when.Time.IsZero():
		return newest, nil
	}
	revision, err := store.RevisionAt(when.Time.UnixNano())
	return min(revision, newest), err
}

// Cutoff is the revision that a forget keeps as the oldest, and the time before which it erases.
// A moment that has been given up already will do, since its text may still lie in files.
func Cutoff(store *raftfsm.View, shard string, before transport.Moment, newest uint64) (floor uint64, at time.Time, err error) {
	if before == "" {
		return 0, at, transport.Errorf(transport.CodeMalformed, `forget needs a moment: send one, such as {"before": "30d"} or {"before": "now"}`)
	}
	when, err := before.Parse(time.Now())
	if err == nil {
		floor, err = near(store, shard, when, newest)
	}
	if err == nil && (floor > newest || time.Until(when.Time) > clockSkew) {
		_, err = Locate(store, shard, when, newest)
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
