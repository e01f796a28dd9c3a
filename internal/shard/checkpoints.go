package shard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/klauspost/compress/s2"

	"github.com/tenet-kb/tenet/engine"
)

// CheckpointFile, in a replica's directory, holds a model that the replica once believed.
// It only saves time: the premises always come from the store, and are settled from that model.
const CheckpointFile = "checkpoint"

const (
	checkpointPace = 250 * time.Millisecond
	// A checkpoint is written again when one part in driftShare has changed, or anything has and it is staleAfter old.
	driftShare = 20
	staleAfter = time.Hour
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
	shard *Shard
	fs    vfs.FS
	path  string
	// edits counts those since the file was written, and facts is what it believes.
	edits, facts atomic.Int64
}

func newCheckpoints(s *Shard) *checkpoints {
	return &checkpoints{shard: s, fs: s.config.FS, path: s.config.FS.PathJoin(s.config.Dir, CheckpointFile)}
}

// resume returns the value that load makes, settled from the checkpoint, or nil if there is none that serves.
func (c *checkpoints) resume(load func(start *engine.Value) (*engine.Value, error)) *engine.Value {
	var value *engine.Value
	began := time.Now()
	err := contained(func() (err error) {
		if value, err = c.read(); err == nil {
			value, err = load(value)
		}
		if err == nil {
			err = c.noteFacts(value)
		}
		return err
	})
	switch {
	case err == nil:
		c.shard.log.Info("resumed from the checkpoint", "facts", c.facts.Load(), "took", time.Since(began))
		return value
	case !errors.Is(err, fs.ErrNotExist):
		c.shard.log.Info("deriving everything afresh", "reason", err)
		_ = c.fs.Remove(c.path) // If it stays, it is refused again.
	}
	c.facts.Store(0)
	return nil
}

func (c *checkpoints) noteFacts(value *engine.Value) error {
	beliefs, err := value.Reader(engine.Universe)
	if err == nil {
		c.facts.Store(int64(beliefs.Size()))
	}
	return err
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
	return engine.Resume(s2.NewReader(file), build, c.shard.config.engineOptions())
}

func (c *checkpoints) run(ctx context.Context) error {
	build, err := thisBuild()
	if err != nil {
		c.shard.log.Warn("no checkpoint is kept, so a restart derives everything", "error", err)
		return nil
	}
	var unseen uint64 // the first revision that is yet to be looked at
	for written := time.Now(); ; {
		waiting, cancel := context.WithTimeout(ctx, staleAfter/10)
		_, _ = c.shard.history.reach(waiting, unseen) // With nothing new, the file may have grown stale.
		cancel()
		began := time.Now()
		if newest := c.shard.history.newest.Load(); newest != nil && ctx.Err() == nil {
			unseen = newest.revision + 1
			if c.keepUp(newest.value, build, time.Since(written) > staleAfter) {
				written = began
			}
		}
		if !pause(ctx, max(checkpointPace, restShare*time.Since(began))) {
			return nil
		}
	}
}

// keepUp writes the file if that is due, and reports whether it tried.
func (c *checkpoints) keepUp(value *engine.Value, build string, old bool) (due bool) {
	err := contained(func() error {
		beliefs, err := value.Reader(engine.Universe)
		if err != nil {
			return nil //nolint:nilerr // Its readers are told why it cannot be settled.
		}
		facts, edits := int64(beliefs.Size()), c.edits.Load()
		if due = c.due(facts, edits, int64(value.Size()), old && edits > 0); !due {
			return nil
		}
		c.edits.Add(-edits)
		c.facts.Store(facts)
		return c.write(value, build, facts)
	})
	if err != nil {
		c.shard.log.Warn("the checkpoint was not written, so a restart may take longer", "error", err)
	}
	return due
}

func (c *checkpoints) due(facts, edits, premises int64, stale bool) bool {
	had := c.facts.Load()
	return max(facts, had) >= checkpointFrom && (stale || edits*driftShare > premises || max(facts-had, had-facts)*driftShare > had)
}

func (c *checkpoints) write(value *engine.Value, build string, facts int64) error {
	if usage, err := c.fs.GetDiskUsage(c.shard.config.Dir); err == nil && usage.AvailBytes < uint64(facts)*roomPerFact {
		return fmt.Errorf("only %d MiB of the disk is free", usage.AvailBytes>>20)
	}
	partial := c.path + ".partial"
	file, err := c.fs.Create(partial, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	// Syncing as it goes keeps one long flush from holding up the log's.
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: 1 << 20})
	packed := s2.NewWriter(file, s2.WriterConcurrency(1))
	if err := errors.Join(value.Checkpoint(packed, build), packed.Close(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, c.fs.Remove(partial))
	}
	dir, err := c.fs.OpenDir(c.shard.config.Dir)
	if err != nil {
		return err
	}
	return errors.Join(c.fs.Rename(partial, c.path), dir.Sync(), dir.Close())
}
