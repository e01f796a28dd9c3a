package shard

import (
	"time"

	"github.com/tenet-kb/tenet/transport"
)

// Every limit of a shard. docs/operations.md lists them too.
const (
	maxQueuedJobs  = 4096
	maxQueuedBytes = 256 << 20 // of parsed sentences; one write may be larger
	maxGroup       = 1024      // writes that are settled together
	maxInFlight    = 2         // groups that are proposed and not yet committed

	// maxLinger is how long a group may wait to grow, with none in flight.
	maxLinger = 8 * time.Millisecond

	maxNameBytes = 1024 // an id, a source, a context, or the name of an upload
	maxTTL       = 10 * 365 * 24 * time.Hour

	maxUploads     = 64
	maxUploadParts = 65536
	maxUploadBytes = 4 << 30 // of parsed sentences, over all uploads
	uploadIdle     = 2 * time.Minute

	defaultPage = 5000
	maxPage     = 20000
	maxListings = 32 // answers kept for cursors
	maxRebuilt  = 16 // old values rebuilt from the store
	maxRecent   = 1024
	recentFor   = 10 * time.Second
	cacheIdle   = time.Minute
	maxSupports = 100
	// A change of more than largeDelta facts waits up to audienceWait for somebody to want it.
	largeDelta   = 100_000
	audienceWait = time.Minute
	maxWatches   = 256

	maxHolds     = 10_000
	maxBlobs     = 1024
	maxBlobBytes = 64 << 20

	maxBackups     = 2
	backupPage     = 512 << 10
	maxBackupBytes = 4 << 30 // unpacked

	maxReplicas      = 9
	maxIngestBacklog = 10_000_000 // messages
	maxRefusals      = 100_000    // dead letters that are kept
	refusalsFor      = 30 * 24 * time.Hour
	maxRefusedBody   = 128 << 10

	// maxHeldBytes bounds the requests that wait out an election, each for up to electionWait.
	maxHeldBytes = 64 << 20
	electionWait = 750 * time.Millisecond
	// afterWait is how long a read waits for the revision that it must be no older than.
	afterWait = 2 * time.Second

	// checkpointFrom is the number of facts from which deriving them again is slow enough to avoid.
	checkpointFrom = 100_000
	// maxBacklog is the edits that may wait for the standby before it reloads from the store.
	maxBacklog = 16 << 20
	// maxLogBytes has the log cut early, since raft only counts entries.
	maxLogBytes = 128 << 20
)

var (
	errOverloaded = transport.Errorf(transport.CodeOverloaded, "too many requests are waiting for this shard: try again shortly")
	errNotLeading = transport.Errorf(transport.CodeUnavailable, "the shard's leader is changing, and did not act on this request: try again")
	errNoLeader   = transport.Errorf(transport.CodeUnavailable, "the shard has no leader just now, and did not act on this request: try again")
	errUnknown    = transport.Errorf(transport.CodeUnavailable,
		"the shard's leader changed, and this write may or may not have been applied: send it again with the same id")
)

func malformed(format string, args ...any) error {
	return transport.Errorf(transport.CodeMalformed, format, args...)
}

func overLimit(format string, args ...any) error {
	return transport.Errorf(transport.CodeLimit, format, args...)
}

func notFound(format string, args ...any) error {
	return transport.Errorf(transport.CodeNotFound, format, args...)
}

func unavailable(format string, args ...any) error {
	return transport.Errorf(transport.CodeUnavailable, format, args...)
}
