package raftfsm

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

const remedy = "If the disk is full, make room and start the replica again. " +
	"If the data is damaged, empty the directory and start the replica again to copy it from the others, or restore a backup"

// Failed is closed when the store meets a disk error or damage. The replica must then
// stop serving. Calls that were writing never return, so do not wait for raft or call Close.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Err says why the store failed, or is nil.
func (s *Store) Err() error {
	select {
	case <-s.failed:
		return s.failure
	default:
		return nil
	}
}

func (s *Store) fail(err error) {
	s.failOnce.Do(func() {
		s.failure = fmt.Errorf("the store in %s has failed: %w. %s", s.dir, err, remedy)
		close(s.failed)
	})
}

// check fails the store if a read did.
func (s *Store) check(err error) error {
	if unlessStopped(err) != nil {
		s.fail(err)
		return s.Err()
	}
	return nil
}

// halt fails the store and never returns. Pebble forbids going on after a failed
// commit, and raft answers most storage errors with a panic, which would take the
// whole process down without saying what to do.
func (s *Store) halt(err error) {
	s.fail(err)
	select {}
}

// haltOnPanic must be deferred. Pebble panics on some errors in its write-ahead log.
func (s *Store) haltOnPanic() {
	if cause := recover(); cause != nil {
		s.halt(fmt.Errorf("%v", cause))
	}
}

// batch is a Pebble batch that is written whole or halts the store.
type batch struct {
	store *Store
	inner *pebble.Batch
}

func (s *Store) newBatch() batch { return batch{s, s.db.NewBatch()} }

func (b batch) must(err error) {
	if err != nil {
		b.store.halt(err)
	}
}

func (b batch) set(key, value []byte)       { b.must(b.inner.Set(key, value, nil)) }
func (b batch) delete(key []byte)           { b.must(b.inner.Delete(key, nil)) }
func (b batch) deleteRange(from, to []byte) { b.must(b.inner.DeleteRange(from, to, nil)) }

func (b batch) commit(options *pebble.WriteOptions) {
	defer b.store.haltOnPanic()
	b.must(b.store.Err())
	b.must(errors.Join(b.inner.Commit(options), b.inner.Close()))
}

// largeBatch is the size at which a batch is committed. Pebble panics at 4 GiB, and copies a batch as it grows.
const largeBatch = 1 << 20

// spill commits a batch that has grown large, for work that need not be atomic.
func (b batch) spill() batch {
	if b.inner.Len() < largeBatch {
		return b
	}
	b.commit(pebble.NoSync)
	return b.store.newBatch()
}

type pebbleLogger struct{ store *Store }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.store.log.Debug("pebble: " + fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.store.log.Error("pebble: " + fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Fatalf(format string, args ...any) { l.store.halt(fmt.Errorf(format, args...)) }
