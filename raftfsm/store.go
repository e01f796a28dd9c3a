package raftfsm

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	memTableBytes = 16 << 20
	// Pebble takes its memtables, of which there are two, out of the cache. Without more, every lookup reads a file.
	cacheBytes = 2*memTableBytes + 32<<20
)

// Options say where a store lives.
type Options struct {
	Dir string
	// FS is the file system that holds Dir. Nil means the real one.
	FS vfs.FS
	// Owner names the replica. A store that another owner made is refused.
	Owner  string
	Logger *slog.Logger
}

// Store is one replica's Pebble database. It is safe for concurrent use.
type Store struct {
	db   *pebble.DB
	fs   vfs.FS
	dir  string
	lock *pebble.Lock
	log  *slog.Logger

	position  atomic.Pointer[position]
	applying  sync.Mutex // held while the log writes to the state machine
	sweeping  sync.Mutex // held by whatever works through a generation, or replaces it; taken before applying
	snapshots snapshotStore
	views     views
	erasing   atomic.Bool

	failure  error
	failOnce sync.Once
	failed   chan struct{}
}

// Open opens the store in o.Dir, making it if need be.
func Open(o Options) (*Store, error) {
	s := &Store{fs: o.FS, dir: o.Dir, log: o.Logger, failed: make(chan struct{})}
	s.snapshots.store = s
	if s.fs == nil {
		s.fs = vfs.Default
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	opened := make(chan error, 1)
	go func() { opened <- s.lockAndOpen(o.Owner) }() // A failed write never returns: see halt.
	select {
	case err := <-opened:
		if err != nil {
			return nil, fmt.Errorf("open the store in %s: %w", o.Dir, err)
		}
		return s, nil
	case <-s.failed:
		return nil, s.Err()
	}
}

func (s *Store) lockAndOpen(owner string) (err error) {
	if err := s.fs.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if s.lock, err = pebble.LockDirectory(s.dir, s.fs); err != nil {
		return fmt.Errorf("%w: check that no other replica is using the directory, and that it can be written", err)
	}
	if err := s.open(owner); err != nil {
		return errors.Join(err, s.lock.Close())
	}
	return nil
}

func (s *Store) open(owner string) error {
	step, exists, err := s.readWatermark()
	if err != nil {
		return err
	}
	options := &pebble.Options{
		Lock:             s.lock,
		ErrorIfNotExists: exists,
		FS:               recycler{s.fs, &s.erasing},
		// The manifest quotes keys. At this size it is written anew as often as Pebble allows, which Erase needs.
		MaxManifestFileSize: 1,
		FormatMajorVersion:  pebble.FormatValueSeparation,
		MemTableSize:        memTableBytes,
		CacheSize:           cacheBytes,
		Logger:              pebbleLogger{s},
		EventListener: &pebble.EventListener{
			BackgroundError: s.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.fail(fmt.Errorf("%w: %w", ErrDamaged, info.Details)) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // Most request ids are new.
	if s.db, err = pebble.Open(s.dir, options); err != nil {
		if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w: check that the directory can be written, and that its disk has room", err)
		}
		return damaged(err)
	}
	if err := s.prepare(owner, exists, step); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

func (s *Store) prepare(owner string, exists bool, step uint64) error {
	format, err := s.claim(owner, exists)
	if err == nil && format == 1 {
		err = s.migrateInPlace(step)
	}
	if err != nil {
		return err
	}
	at, err := readPosition(s.db)
	if err != nil {
		return err
	}
	if at.Step < step {
		return damaged(errDataLost)
	}
	s.position.Store(&at)
	if err := errors.Join(s.setWatermark(0), s.resume()); err != nil {
		return err
	}
	return s.snapshots.tidy()
}

// claim stamps a new store with the format and its owner, and checks an old one's.
func (s *Store) claim(owner string, exists bool) (format byte, err error) {
	version, found, err := get(s.db, []byte{keyFormat})
	if err != nil {
		return 0, err
	}
	if !found && exists {
		return 0, damaged(errDataLost)
	}
	if !found {
		b := s.newBatch()
		b.set([]byte{keyFormat}, []byte{formatVersion})
		b.set([]byte{keyOwner}, []byte(owner))
		b.commit(pebble.Sync)
		return formatVersion, nil
	}
	format = (&decoder{rest: version}).byte()
	if err := checkVersion("the store", format); err != nil {
		return 0, err
	}
	stored, _, err := get(s.db, []byte{keyOwner})
	if err == nil && string(stored) != owner {
		return 0, fmt.Errorf("it belongs to %s, not to %s: give each replica a directory of its own", stored, owner)
	}
	return format, err
}

// State is how far the state machine has got just now.
func (s *Store) State() State { return s.position.Load().State }

// Rest begins to move the write-ahead log into tables, if it is long. The next start would otherwise do that, before it took any request.
func (s *Store) Rest() error {
	const worthFlushing = memTableBytes / 4
	if s.db.Metrics().WAL.Size < worthFlushing {
		return nil
	}
	defer s.haltOnPanic()
	_, err := s.db.AsyncFlush()
	return s.check(err)
}

// DiskUsage is the size of the store's files, in bytes.
func (s *Store) DiskUsage() uint64 {
	m := s.db.Metrics()
	// Pebble counts the open write-ahead log at the size that it had when it was opened.
	return m.DiskSpaceUsage() + max(m.WAL.Size, m.WAL.PhysicalSize) - m.WAL.PhysicalSize
}

// Close closes the store. Shut raft down and close every View first.
func (s *Store) Close() error {
	err := s.db.Close()
	if err == nil && s.Err() == nil {
		err = s.setWatermark(s.State().Step)
	}
	return errors.Join(err, s.lock.Close())
}
