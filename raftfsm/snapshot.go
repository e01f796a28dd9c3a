package raftfsm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

const snapshotMagic = "tenet snapshot\n"

// Snapshots returns the raft.SnapshotStore that goes with FSM.
func (s *Store) Snapshots() raft.SnapshotStore { return &s.snapshots }

// snapshotStore keeps no copy of the state machine. Taking a snapshot records how far
// raft had got, and opening it reads the state machine as it stands by then. That may
// be further on, which is harmless: whoever restores it skips the entries it holds.
type snapshotStore struct {
	store *Store

	mu sync.Mutex
	// incoming describes the spool file, between its arrival from the leader and its restore.
	incoming *raft.SnapshotMeta
}

func (s *snapshotStore) spool() string { return s.store.fs.PathJoin(s.store.dir, "incoming.snapshot") }

// tidy finishes, or undoes, a restore that a crash cut short.
func (s *snapshotStore) tidy() error {
	if err := s.store.fs.Remove(s.spool()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	meta, err := s.latest()
	if err != nil || meta == nil {
		return err
	}
	var last raft.Log
	log := s.store.Log()
	found, err := log.read(meta.Index, &last)
	if err != nil || found && last.Term == meta.Term {
		return err
	}
	// The log does not run through the snapshot. Entries before it are from another history.
	if found {
		return log.DeleteRange(0, math.MaxUint64)
	}
	return log.DeleteRange(0, meta.Index)
}

func (s *snapshotStore) latest() (*raft.SnapshotMeta, error) {
	value, found, err := get(s.store.db, []byte{keyMark})
	var meta *raft.SnapshotMeta
	if found {
		err = json.Unmarshal(value, &meta)
	}
	return meta, s.store.check(err)
}

func (b batch) setMark(meta *raft.SnapshotMeta) {
	value, err := json.Marshal(meta)
	b.must(err)
	b.set([]byte{keyMark}, value)
}

func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	meta, err := s.latest()
	if meta == nil {
		return nil, err
	}
	return []*raft.SnapshotMeta{meta}, err
}

func newMeta(index, term uint64, members raft.Configuration, membersIndex uint64) raft.SnapshotMeta {
	return raft.SnapshotMeta{
		Version: raft.SnapshotVersionMax, ID: fmt.Sprintf("%d-%d", term, index),
		Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex,
	}
}

func (s *snapshotStore) Create(
	_ raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, _ raft.Transport,
) (raft.SnapshotSink, error) {
	return &sink{snapshots: s, meta: newMeta(index, term, members, membersIndex)}, nil
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	s.mu.Lock()
	incoming := s.incoming
	s.mu.Unlock()
	if incoming != nil && incoming.ID == id {
		file, err := s.store.fs.Open(s.spool())
		return incoming, file, s.store.check(err)
	}
	// The mark is read first, so that the view is at least as far on.
	meta, err := s.latest()
	if err != nil || meta == nil {
		return nil, nil, errors.Join(err, fmt.Errorf("snapshot %s cannot be opened", id))
	}
	view, err := s.store.View()
	if err != nil {
		return nil, nil, err
	}
	var size byteCounter // Raft sends the size first.
	if err := view.writeSnapshot(&size); err != nil {
		view.Close()
		return nil, nil, err
	}
	meta.Size = int64(size)
	r, w := io.Pipe()
	out := &outgoing{PipeReader: r}
	out.writer.Go(func() {
		defer view.Close()
		w.CloseWithError(view.writeSnapshot(w))
	})
	return meta, out, nil
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// outgoing is a snapshot on its way to a follower.
type outgoing struct {
	*io.PipeReader
	writer sync.WaitGroup
}

func (o *outgoing) Close() error {
	defer o.writer.Wait()
	return o.PipeReader.Close()
}

func (v *View) writeSnapshot(out io.Writer) error {
	w := newFrameWriter(out, snapshotMagic)
	var frame []byte
	err := scan(v.snapshot, v.at.generation.prefix(), func(key, value []byte) error {
		frame = append(appendText(frame[:0], key), value...)
		return w.write(frame)
	})
	if err != nil {
		return err
	}
	return w.finish()
}

// restore fills the next generation and then switches to it, and to the snapshot's mark, in one write.
func (s *snapshotStore) restore(snapshot io.Reader) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	meta := s.incoming
	if meta == nil {
		return errors.New("no snapshot has arrived: raft needs NoSnapshotRestoreOnStart")
	}
	s.incoming = nil
	defer func() { _ = s.store.fs.Remove(s.spool()) }() // Left behind, it is removed at the next start.

	store := s.store
	store.sweeping.Lock()
	defer store.sweeping.Unlock()
	next := store.position.Load().generation + 1
	b := store.newBatch()
	b.deleteRange(next.prefix(), []byte{keyData + 1})
	key := next.prefix()
	prefix, format := len(key), byte(formatVersion)
	err := readFrames(snapshot, snapshotMagic, "the snapshot", func(version byte, frame []byte) error {
		d := &decoder{rest: frame}
		key, format = append(key[:prefix], d.bytes()...), version
		b.set(key, d.rest)
		b = b.spill()
		return nil
	})
	b.commit(pebble.NoSync)
	if errors.Is(err, ErrNewerFormat) {
		return store.check(err)
	}
	if err == nil && format == 1 {
		next, err = store.migrate(next)
	}
	if err != nil {
		return err
	}
	return store.adopt(next, meta)
}

// adopt switches to a generation that is whole and, if one is given, to a snapshot's mark, in one write.
func (s *Store) adopt(next generation, meta *raft.SnapshotMeta) error {
	state, err := readState(s.db, next)
	if err != nil {
		return err
	}
	b := s.newBatch()
	b.set([]byte{keyFormat}, []byte{formatVersion})
	b.set([]byte{keyGeneration}, appendNumbers(nil, uint64(next)))
	if meta != nil {
		b.setMark(meta)
	}
	b.commit(pebble.Sync)
	s.position.Store(&position{next, state})

	// Only now is nobody sent to the old generation.
	b = s.newBatch()
	b.deleteRange([]byte{keyData}, next.prefix())
	b.commit(pebble.NoSync)
	return nil
}

// mark is the raft.FSMSnapshot of a state machine that is already on disk.
type mark struct{}

func (mark) Persist(raft.SnapshotSink) error { return nil }
func (mark) Release()                        {}

// sink receives either a snapshot from the leader or, with no bytes, a mark.
type sink struct {
	snapshots *snapshotStore
	meta      raft.SnapshotMeta
	spool     vfs.File
	closed    bool
}

func (k *sink) ID() string { return k.meta.ID }

func (k *sink) Write(p []byte) (n int, err error) {
	store := k.snapshots.store
	if k.spool == nil {
		if k.spool, err = store.fs.Create(k.snapshots.spool(), vfs.WriteCategoryUnspecified); err != nil {
			return 0, store.check(err)
		}
	}
	n, err = k.spool.Write(append([]byte{}, p...)) // A vfs.File may overwrite what it is given.
	k.meta.Size += int64(n)
	return n, store.check(err)
}

func (k *sink) Close() error {
	if k.closed {
		return nil
	}
	k.closed = true
	s := k.snapshots
	s.mu.Lock()
	defer s.mu.Unlock()
	if k.spool != nil {
		s.incoming = &k.meta
		return s.store.check(k.spool.Close())
	}
	latest, err := s.latest()
	if err != nil || latest != nil && latest.Index > k.meta.Index {
		return err
	}
	b := s.store.newBatch()
	b.setMark(&k.meta)
	b.commit(pebble.Sync) // This also saves every entry that was applied before it.
	return nil
}

func (k *sink) Cancel() error {
	if k.closed || k.spool == nil {
		k.closed = true
		return nil
	}
	k.closed = true
	return errors.Join(k.spool.Close(), k.snapshots.store.fs.Remove(k.snapshots.spool()))
}
