package versions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/wait"
)

// CheckpointFile, in a replica's directory, holds a model that the replica once believed.
// It only saves time: the premises always come from the store, and are settled from that model.
const CheckpointFile = "checkpoint"

const (
	// checkpointFrom is the number of facts from which deriving them again is slow enough to avoid.
	checkpointFrom = 100_000
	partialSuffix  = ".partial"
	checkpointPace = 250 * time.Millisecond
	// A checkpoint is written again when one part in driftShare has changed, or anything has and it is staleAfter old.
	driftShare = 20
	staleAfter = time.Hour
	// lookAgain is how soon it is written after a start, or tried again after a failure.
	lookAgain = time.Minute
	// restShare is how many times longer than a checkpoint took the next one waits.
	restShare = 100
	// roomPerFact is the free disk that a checkpoint needs. It is several times what one takes, so that the log keeps its room.
	roomPerFact = 128
)

// thisBuild is a hash of the executable. It is first called at the start, before an upgrade can replace the file.
var thisBuild = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := xxhash.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%016x", hash.Sum64()), err
})

// checkpoints keeps the replica's CheckpointFile close to its newest version.
type checkpoints struct {
	config   Config
	versions *Versions
	fs       vfs.FS
	path     string
	// edits counts those that were published since the file was written, and facts is the size of the model then.
	edits, facts atomic.Int64
	// staleAt, in Unix nanoseconds, is when a single edit makes it due.
	staleAt atomic.Int64
	// writing is held from when a version is chosen until its file is in place.
	writing sync.Mutex
}

func newCheckpoints(versions *Versions, c Config) *checkpoints {
	return &checkpoints{config: c, versions: versions, fs: c.FS, path: c.FS.PathJoin(c.Dir, CheckpointFile)}
}

// resume returns the value that load makes, settled from the checkpoint, or nil if there is none that serves.
func (c *checkpoints) resume(ctx context.Context, limits engine.Limits, load func(start *engine.Value) (*engine.Value, error)) *engine.Value {
	var value *engine.Value
	var beliefs *engine.Reader
	began := time.Now()
	err := Contained(func() (err error) {
		if value, err = c.read(); err == nil {
			value, err = load(value)
		}
		if err == nil {
			beliefs, err = value.Within(ctx, limits).Reader(engine.Universe)
		}
		return err
	})
	switch {
	case err == nil:
		c.config.Logger.Info("resumed from the checkpoint", "facts", beliefs.Size(), "took", time.Since(began))
		// How far behind the file is, nobody knows. It is written again once the start is out of the way.
		c.facts.Store(int64(beliefs.Size()))
		c.edits.Add(1)
		c.staleAt.Store(time.Now().Add(lookAgain).UnixNano())
		return value
	case !errors.Is(err, fs.ErrNotExist) && ctx.Err() == nil:
		c.config.Logger.Info("deriving everything afresh", "reason", err)
		_ = c.fs.Remove(c.path) // If it stays, it is refused again.
	}
	c.facts.Store(0)
	return nil
}

func (c *checkpoints) read() (*engine.Value, error) {
	file, err := c.fs.Open(c.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	build, err := thisBuild()
	if err != nil {
		return nil, err
	}
	// s2 gives out no byte of a block that fails its checksum.
	return engine.Resume(s2.NewReader(file), build, c.config.Engine)
}

func (c *checkpoints) run(ctx context.Context) error {
	if c.config.Dir == "" {
		return nil
	}
	build, err := thisBuild()
	if err != nil {
		c.config.Logger.Warn("no checkpoint is kept, so a restart derives everything", "error", err)
		return nil
	}
	var unseen uint64 // the first revision that is yet to be looked at
	for rest := time.Duration(0); wait.For(ctx, rest); {
		waiting, cancel := context.WithTimeout(ctx, lookAgain)
		_, _ = c.versions.Reach(waiting, unseen) // With nothing new, the file may have grown stale.
		cancel()
		if c.versions.Newest() == nil || ctx.Err() != nil {
			continue
		}
		c.writing.Lock()
		began, edits := time.Now(), c.edits.Load() // The version that is loaded next holds these edits.
		newest := c.versions.Newest()
		err := Contained(func() error { return c.keepUp(newest.Value.Within(ctx, engine.Limits{}), edits, build) })
		c.writing.Unlock()
		if unseen, rest = newest.Revision+1, max(checkpointPace, restShare*time.Since(began)); err != nil {
			c.config.Logger.Warn("the checkpoint was not written, so a restart may take longer", "error", err)
			rest = max(rest, lookAgain)
		}
	}
	return nil
}

// discard removes the file, which may hold what is to be forgotten. Another is written in due course.
func (c *checkpoints) discard() error {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.facts.Store(0)
	for _, path := range []string{c.path, c.path + partialSuffix} {
		if err := c.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// keepUp writes the file if that is due.
func (c *checkpoints) keepUp(value *engine.Value, edits int64, build string) error {
	beliefs, err := value.Reader(engine.Universe)
	if err != nil {
		return nil //nolint:nilerr // Its readers are told why it cannot be settled.
	}
	facts := int64(beliefs.Size())
	if !c.due(facts, edits, int64(value.Size()), edits > 0 && time.Now().UnixNano() > c.staleAt.Load()) {
		return nil
	}
	if err := c.write(value, build, facts); err != nil {
		return err
	}
	c.edits.Add(-edits)
	c.facts.Store(facts)
	c.staleAt.Store(time.Now().Add(staleAfter).UnixNano())
	return nil
}

func (c *checkpoints) due(facts, edits, premises int64, stale bool) bool {
	had := c.facts.Load()
	return max(facts, had) >= checkpointFrom && (stale || edits*driftShare > premises || max(facts-had, had-facts)*driftShare > had)
}

func (c *checkpoints) write(value *engine.Value, build string, facts int64) error {
	if usage, err := c.fs.GetDiskUsage(c.config.Dir); err == nil && usage.AvailBytes < uint64(facts)*roomPerFact {
		return fmt.Errorf("only %d MiB of the disk is free", usage.AvailBytes>>20)
	}
	partial := c.path + partialSuffix
	file, err := c.fs.Create(partial, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	// Syncing as it goes keeps one long flush from holding up the log's.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	packed := s2.NewWriter(copying{file}, s2.WriterConcurrency(1))
	if err := errors.Join(value.Checkpoint(packed, build), packed.Close(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, c.fs.Remove(partial))
	}
	dir, err := c.fs.OpenDir(c.config.Dir)
	if err != nil {
		return err
	}
	return errors.Join(c.fs.Rename(partial, c.path), dir.Sync(), dir.Close())
}

// copying is an io.Writer. A vfs.File is not, since it may overwrite what it is given, and s2 gives it a header that all streams share.
type copying struct{ file vfs.File }

func (c copying) Write(p []byte) (int, error) { return c.file.Write(slices.Clone(p)) }
