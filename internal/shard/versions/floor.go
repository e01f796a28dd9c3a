package versions

import (
	"errors"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	// FeedLag is how far behind a feed may fall, and still go on with no reset.
	FeedLag = time.Hour
	// feedPatience is how many times longer than a short history a revision is kept for a feed that lags.
	feedPatience = 12

	// History takes up to one part in diskShare of the disk or, where that has no size, sizeWithoutDisk.
	diskShare       = 4
	sizeWithoutDisk = 256 << 20

	// History gives way to keep free one part in reserveShare of the disk, up to mostReserved.
	// It does so once in reliefPace, since what it frees takes a while to show.
	reserveShare = 20
	mostReserved = 1 << 30
	reliefPace   = 2 * time.Minute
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
	// Disk says how full the store's disk is.
	Disk   func() (vfs.DiskUsage, error)
	Logger *slog.Logger

	next, nextRelief time.Time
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
	return min(max(floor, f.relief(store, now)), f.Versions.Newest().Revision)
}

// relief is the floor that gives a nearly full disk its reserve back, or 0. It spares what cursors may need.
func (f *Floor) relief(store *raftfsm.View, now time.Time) uint64 {
	disk, err := f.Disk()
	reserve := min(disk.TotalBytes/reserveShare, mostReserved)
	if err != nil || disk.AvailBytes >= reserve || now.Before(f.nextRelief) {
		return 0
	}
	f.nextRelief = now.Add(reliefPace)
	size, sizeErr := store.HistoryBytes()
	floor, floorErr := store.FloorWithin(size - min(size, reserve-disk.AvailBytes))
	recent, err := store.RevisionAt(now.Add(-Recent).UnixNano())
	if floor = min(floor, recent); errors.Join(sizeErr, floorErr, err) != nil || floor <= store.State().Floor {
		return 0
	}
	f.Logger.Warn("the disk is nearly full, so older history is given up", "oldest", floor, "free_bytes", disk.AvailBytes)
	return floor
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
