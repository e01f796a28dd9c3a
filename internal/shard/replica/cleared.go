package replica

import (
	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
)

// watchedLog notices when raft has lost track of its own log.
//
// Raft clears the log once it has installed a snapshot, but goes on believing in the last entry
// that it had. If that lay at or beyond the snapshot, as on a leader that died during a large write,
// raft refuses whatever comes next and is sent the snapshot again, for ever. Only a new start mends it.
type watchedLog struct {
	raftfsm.Log
	snapshots raft.SnapshotStore
	misled    wait.Signal
}

func (l watchedLog) DeleteRange(first, last uint64) error {
	var end raft.Log
	lowest, _ := l.FirstIndex() // A store that fails stops the replica.
	index, _ := l.LastIndex()
	if lowest < first || index > last || l.GetLog(index, &end) != nil {
		return l.Log.DeleteRange(first, last)
	}
	snapshots, err := l.snapshots.List()
	if err == nil && len(snapshots) > 0 {
		if s := snapshots[0]; end.Index > s.Index || end.Index == s.Index && end.Term != s.Term {
			defer l.misled.Raise()
		}
	}
	return l.Log.DeleteRange(first, last)
}

// lentTransport keeps raft from closing the transport, which outlives it.
type lentTransport struct{ *peers }

func (lentTransport) Close() error { return nil }
