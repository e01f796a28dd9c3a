package versions

import (
	"time"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// clockSkew is how far ahead of the leader's clock a time may be, and still mean now.
	clockSkew = time.Minute
	// emptyFor is how long ago a time before the first write may be, and still mean the empty shard.
	emptyFor = 30 * 24 * time.Hour
)

// Locate finds the revision of a shard at a moment, no later than newest, or refuses it as not-found.
func Locate(store *raftfsm.View, shard string, when transport.When, newest uint64) (uint64, error) {
	revision, err := Near(store, shard, when, newest)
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
	case revision == 0 && !when.Time.IsZero() && time.Since(when.Time) > emptyFor:
		return 0, transport.Errorf(transport.CodeNotFound, "shard %s keeps nothing from %s, which is before its first write", shard, transport.MomentAt(when.Time))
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

// Near is the revision that a moment stands for, which may not be one that can be read.
func Near(store *raftfsm.View, shard string, when transport.When, newest uint64) (uint64, error) {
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
