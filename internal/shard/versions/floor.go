package versions

import (
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	// FeedLag is how far behind a feed may fall, and still go on with no reset.
	FeedLag = time.Hour
	// feedPatience is how many times longer than a short history a revision is kept for a feed that lags.
	feedPatience = FeedLag / Recent

	// History takes up to one part in diskShare of the disk or, where that has no size, sizeWithoutDisk.
	diskShare       = 4
	sizeWithoutDisk = 256 << 20
)

// DefaultHistorySize is how many bytes history may take in a directory.
func DefaultHistorySize(fs vfs.FS, dir string) int64 {
	usage, err := fs.GetDiskUsage(dir)
	if err != nil || usage.TotalBytes == 0 {
		return sizeWithoutDisk
	}
	return int64(usage.TotalBytes / diskShare)
}

// Floor decides, for a leader, which revisions are given up. It goes by the times and sizes
// in the store, so a new leader decides as the last one would have.
type Floor struct {
	Versions *Versions
	// History is how long a revision is kept once it is superseded, and Size is how many bytes all may take, if it is set.
	History time.Duration
	Size    int64
	// Slowest is the oldest revision that a feed may yet go on from.
	Slowest func() uint64

	next time.Time
}

// At returns the oldest revision that is still wanted, or 0 if it is too soon to look again.
func (f *Floor) At(now time.Time) uint64 {
	if now.Before(f.next) {
		return 0
	}
	f.next = now.Add(min(f.History/10, time.Second))
	store, err := f.Versions.store.View()
	if err != nil {
		return 0 // The store has failed, and the replica is stopping.
	}
	defer store.Close()
	floor, _ := f.of(store, now)
	return min(floor, f.Versions.Newest().Revision)
}

func (f *Floor) of(store *raftfsm.View, now time.Time) (uint64, error) {
	byAge, err := store.RevisionAt(now.Add(-f.History).UnixNano())
	if slowest := f.Slowest(); err == nil && slowest < byAge && f.History < FeedLag {
		var lagLimit uint64
		lagLimit, err = store.RevisionAt(now.Add(-min(feedPatience*f.History, FeedLag)).UnixNano())
		if byAge = lagLimit; err == nil && slowest > lagLimit {
			byAge, err = store.Latest(slowest)
		}
	}
	if err != nil || f.Size == 0 {
		return byAge, err
	}
	bySize, err := store.FloorWithin(uint64(f.Size))
	return max(byAge, bySize), err
}
