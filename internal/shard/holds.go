package shard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
)

// holds are the writer's account of what compositions keep alive: revisions, and blobs.
// A blob is stored once, under its digest, for as long as a name or a hold refers to it.
type holds struct {
	byID       *schedule[hold]
	revisions  map[uint64]int
	names      map[string]string
	references map[string]int
}

type hold struct {
	revision uint64
	digests  []string
}

func loadHolds(store *raftfsm.View) (*holds, error) {
	h := &holds{byID: newSchedule[hold](), revisions: map[uint64]int{}, names: map[string]string{}, references: map[string]int{}}
	held, heldErr := store.Records(raftfsm.Holds)
	for _, r := range held {
		h.add(r.Key, hold{r.Revision, strings.Fields(string(r.Value))}, r.Expires)
	}
	named, namedErr := store.Records(raftfsm.BlobNames)
	for _, r := range named {
		h.names[r.Key] = string(r.Value)
		h.references[string(r.Value)]++
	}
	return h, errors.Join(heldErr, namedErr)
}

func (h *holds) add(id string, held hold, due int64) {
	h.byID.set(id, held, due)
	h.revisions[held.revision]++
	for _, digest := range held.digests {
		h.references[digest]++
	}
}

func (w *writer) hold(id string, held hold, ttl time.Duration) error {
	h := w.holds
	if h.revisions[held.revision] == 0 {
		if err := w.checkHoldable(held.revision); err != nil {
			return err
		}
	}
	for _, digest := range held.digests {
		if h.references[digest] == 0 {
			return notFound("a prepared program has been replaced or deleted: make the handle again")
		}
	}
	if h.byID.byKey[id] == nil && h.byID.len() >= maxHolds {
		return overLimit("shard %s keeps %d revisions for handles, which is its limit: release some", w.config.Name, maxHolds)
	}
	old, renewed := h.byID.remove(id)
	due := w.entry.Time + int64(min(ttl, maxTTL))
	h.add(id, held, due)
	if renewed {
		w.letGo(old)
	}
	w.record(raftfsm.Record{Table: raftfsm.Holds, Key: id, Revision: held.revision, Value: []byte(strings.Join(held.digests, " ")), Expires: due})
	return nil
}

// checkHoldable goes by the floor in flight, which the store has not heard of yet.
func (w *writer) checkHoldable(revision uint64) error {
	if revision > 0 && revision < w.entry.Floor {
		return w.revisionGone(revision, raftfsm.ErrNotRetained)
	}
	return w.revisionGone(revision, w.inStore(func(store *raftfsm.View) error { return store.Retains(revision) }))
}

func (s *Shard) revisionGone(revision uint64, err error) error {
	if errors.Is(err, raftfsm.ErrNotRetained) {
		return notFound("shard %s does not keep revision %d: start again from its newest", s.config.Name, revision)
	}
	return err
}

func (w *writer) release(id string) {
	if old, found := w.holds.byID.remove(id); found {
		w.letGo(old)
		w.record(raftfsm.Record{Table: raftfsm.Holds, Key: id, Deleted: true})
	}
}

func (w *writer) letGo(held hold) {
	if w.holds.revisions[held.revision]--; w.holds.revisions[held.revision] == 0 {
		delete(w.holds.revisions, held.revision)
	}
	for _, digest := range held.digests {
		w.unrefer(digest)
	}
}

func (w *writer) unrefer(digest string) {
	if w.holds.references[digest]--; w.holds.references[digest] == 0 {
		delete(w.holds.references, digest)
		w.record(raftfsm.Record{Table: raftfsm.Blobs, Key: digest, Deleted: true})
	}
}

func (w *writer) expireHolds() {
	for w.holds.byID.next() <= w.entry.Time {
		w.release(w.holds.byID.first())
	}
}

// nameBlob points a name at data, whose digest is given. No data deletes the name.
func (w *writer) nameBlob(name, digest string, data []byte) {
	h := w.holds
	old, replaced := h.names[name]
	if len(data) == 0 {
		delete(h.names, name)
		w.record(raftfsm.Record{Table: raftfsm.BlobNames, Key: name, Deleted: true})
	} else {
		if h.references[digest]++; h.references[digest] == 1 {
			w.record(raftfsm.Record{Table: raftfsm.Blobs, Key: digest, Value: data})
		}
		h.names[name] = digest
		w.record(raftfsm.Record{Table: raftfsm.BlobNames, Key: name, Value: []byte(digest)})
	}
	if replaced {
		w.unrefer(old)
	}
}

// leaves is what a leader offers to the host of its leaves.
type leaves struct{ *leader }

// Current is the newest committed value, and its revision.
func (l leaves) Current(ctx context.Context) (*engine.Value, uint64, error) {
	v, err := l.current(ctx)
	if err != nil {
		return nil, 0, err
	}
	return v.value, v.revision, nil
}

// At is the value at a recent or held revision.
func (l leaves) At(ctx context.Context, revision uint64) (*engine.Value, error) {
	v, err := l.history.at(revision)
	if err != nil {
		return nil, l.missing(ctx, l.revisionGone(revision, err))
	}
	return v.value, nil
}

// missing returns err only if this is still the leader: a later one may have what it lacks.
func (l leaves) missing(ctx context.Context, err error) error {
	if deposed := l.confirm(ctx); deposed != nil {
		return deposed
	}
	return err
}

// Hold keeps a revision and some blobs for ttl. The same id again replaces it.
func (l leaves) Hold(ctx context.Context, id string, revision uint64, digests []string, ttl time.Duration) error {
	return l.change(ctx, func(w *writer) error { return w.hold(id, hold{revision, digests}, ttl) })
}

// Release ends a hold, if there is one.
func (l leaves) Release(ctx context.Context, id string) error {
	return l.change(ctx, func(w *writer) error {
		w.release(id)
		return nil
	})
}

// PutBlob stores data under a name or, if it is empty, deletes the name.
func (l leaves) PutBlob(ctx context.Context, name string, data []byte) error {
	if len(data) > maxBlobBytes {
		return overLimit("the program is %d bytes and the limit is %d: split it, and join the parts", len(data), maxBlobBytes)
	}
	digest := hexDigest(data)
	return l.change(ctx, func(w *writer) error {
		if _, named := w.holds.names[name]; !named && len(data) > 0 && len(w.holds.names) >= maxBlobs {
			return overLimit("shard %s stores %d prepared programs, which is its limit: delete some", l.config.Name, maxBlobs)
		}
		w.nameBlob(name, digest, data)
		return nil
	})
}

// BlobDigest is the digest of what a name stands for now.
func (l leaves) BlobDigest(ctx context.Context, name string) (string, error) {
	if err := l.confirm(ctx); err != nil {
		return "", err
	}
	record, found, err := l.store.Record(raftfsm.BlobNames, name)
	if err == nil && !found {
		err = notFound("shard %s has no prepared program %q: prepare it first", l.config.Name, name)
	}
	return string(record.Value), err
}

// Blob is the data with a digest.
func (l leaves) Blob(ctx context.Context, digest string) ([]byte, error) {
	record, found, err := l.store.Record(raftfsm.Blobs, digest)
	if err == nil && !found {
		err = l.missing(ctx, notFound("shard %s no longer keeps that prepared program: make the handle again", l.config.Name))
	}
	return record.Value, err
}

func hexDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
