package raftfsm

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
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

// State is how far the state machine has got.
type State struct {
	// Applied is the raft index of the last entry that took effect, and Step counts such entries.
	Applied, Step uint64
	// Every revision from Floor to Revision at which an entry ended can still be read.
	Floor, Revision uint64
	// Time is the latest Entry.Time.
	Time int64
}

func (s State) encode() []byte {
	return appendNumbers(nil, s.Applied, s.Step, s.Floor, s.Revision, uint64(s.Time))
}

// position is a State and the generation that holds it.
type position struct {
	generation generation
	State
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
	snapshots snapshotStore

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
		Lock:               s.lock,
		ErrorIfNotExists:   exists,
		FS:                 s.fs,
		FormatMajorVersion: pebble.FormatValueSeparation,
		MemTableSize:       memTableBytes,
		CacheSize:          cacheBytes,
		Logger:             pebbleLogger{s},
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
	if err := s.claim(owner, exists); err != nil {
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
	if err := s.setWatermark(0); err != nil {
		return err
	}
	return s.snapshots.tidy()
}

// claim stamps a new store with the format and its owner, and checks an old one's.
func (s *Store) claim(owner string, exists bool) error {
	version, found, err := get(s.db, []byte{keyFormat})
	if err != nil {
		return err
	}
	if !found && exists {
		return damaged(errDataLost)
	}
	if !found {
		b := s.newBatch()
		b.set([]byte{keyFormat}, []byte{formatVersion})
		b.set([]byte{keyOwner}, []byte(owner))
		b.commit(pebble.Sync)
		return nil
	}
	if err := checkVersion("the store", (&decoder{rest: version}).byte()); err != nil {
		return err
	}
	stored, _, err := get(s.db, []byte{keyOwner})
	if err == nil && string(stored) != owner {
		return fmt.Errorf("it belongs to %s, not to %s: give each replica a directory of its own", stored, owner)
	}
	return err
}

func readPosition(r pebble.Reader) (at position, err error) {
	value, found, err := get(r, []byte{keyGeneration})
	if err != nil {
		return at, err
	}
	if found {
		at.generation = generation((&decoder{rest: value}).number())
	}
	at.State, err = readState(r, at.generation)
	return at, err
}

func readState(r pebble.Reader, g generation) (State, error) {
	value, found, err := get(r, g.section(sectionState))
	if !found {
		return State{}, err
	}
	d := &decoder{rest: value}
	state := State{Applied: d.number(), Step: d.number(), Floor: d.number(), Revision: d.number(), Time: int64(d.number())}
	return state, d.end("the applied state")
}

// State is how far the state machine has got just now.
func (s *Store) State() State { return s.position.Load().State }

// DiskUsage is the size of the store's files, in bytes.
func (s *Store) DiskUsage() uint64 { return s.db.Metrics().DiskSpaceUsage() }

// Close closes the store. Shut raft down and close every View first.
func (s *Store) Close() error {
	err := s.db.Close()
	if err == nil && s.Err() == nil {
		err = s.setWatermark(s.State().Step)
	}
	return errors.Join(err, s.lock.Close())
}

// get returns a copy of the value at key.
func get(r pebble.Reader, key []byte) (value []byte, found bool, err error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	value = slices.Clone(value)
	return value, true, closer.Close()
}

// scan visits the keys that start with prefix, in order, without the prefix.
// The slices are valid only during the call.
func scan(r pebble.Reader, prefix []byte, visit func(key, value []byte) error) (err error) {
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: prefixEnd(prefix)})
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := it.Close(); err == nil {
			err = closeErr
		}
	}()
	for it.First(); it.Valid(); it.Next() {
		value, err := it.ValueAndErr()
		if err != nil {
			return err
		}
		if err := visit(it.Key()[len(prefix):], value); err != nil {
			return err
		}
	}
	return nil
}

// prefixEnd is the least key above all that start with prefix.
func prefixEnd(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
