package shard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const maxBlobBytes = 64 << 20

// leaves is what a leader offers to the host of its leaves.
type leaves struct {
	shard    string
	term     *replica.Term
	writer   *writer.Writer
	store    *raftfsm.Store
	versions *versions.Versions
}

// Current is the newest committed value, and its revision.
func (l *leaves) Current(ctx context.Context) (*engine.Value, uint64, error) {
	if err := l.term.Confirm(ctx); err != nil {
		return nil, 0, err
	}
	v := l.versions.Newest()
	return v.Value, v.Revision, nil
}

// At is the value at a recent or held revision.
func (l *leaves) At(ctx context.Context, revision uint64) (*engine.Value, error) {
	v, err := l.versions.At(revision)
	if err != nil {
		return nil, l.gone(ctx, revision, err)
	}
	return v.Value, nil
}

func (l *leaves) gone(ctx context.Context, revision uint64, err error) error {
	if errors.Is(err, raftfsm.ErrNotRetained) {
		err = writer.RevisionGone(l.shard, revision)
	}
	return l.missing(ctx, err)
}

// missing returns err only if this is still the leader: a later one may have what it lacks.
func (l *leaves) missing(ctx context.Context, err error) error {
	if deposed := l.term.Confirm(ctx); deposed != nil {
		return deposed
	}
	return err
}

// Hold keeps a revision and some blobs for ttl. The same id again replaces it.
func (l *leaves) Hold(ctx context.Context, id string, revision uint64, digests []string, ttl time.Duration) error {
	store, err := l.store.View()
	if err != nil {
		return err
	}
	err = store.Retains(revision)
	store.Close()
	if err != nil {
		return l.gone(ctx, revision, err)
	}
	return l.writer.Change(ctx, func(d *writer.Draft) error { return d.Hold(id, revision, digests, ttl) })
}

// Holds reports whether a hold stands.
func (l *leaves) Holds(ctx context.Context, id string) (bool, error) {
	_, found, err := l.store.Record(raftfsm.Holds, id)
	if found {
		return true, nil
	}
	return false, l.missing(ctx, err)
}

// Describe fills in what the store knows of premises that were stated at a revision.
func (l *leaves) Describe(revision uint64, premises []transport.StatedPremise) error {
	return past.Describe(l.store, revision)(premises)
}

// Lineage is a digest, since the lineage itself seals cursors.
func (l *leaves) Lineage() (string, error) {
	lineage, _, err := l.store.Record(raftfsm.Settings, replica.SettingLineage)
	return hexDigest(append([]byte("leaf "), lineage.Value...)), err
}

// Release ends a hold, if there is one.
func (l *leaves) Release(ctx context.Context, id string) error {
	return l.writer.Change(ctx, func(d *writer.Draft) error {
		d.Release(id)
		return nil
	})
}

// PutBlob stores data under a name or, if it is empty, deletes the name.
func (l *leaves) PutBlob(ctx context.Context, name string, data []byte) error {
	if len(data) > maxBlobBytes {
		return transport.Errorf(transport.CodeLimit, "the program is %d bytes and the limit is %d: split it, and join the parts", len(data), maxBlobBytes)
	}
	digest := hexDigest(data)
	return l.writer.Change(ctx, func(d *writer.Draft) error { return d.PutBlob(name, digest, data) })
}

// BlobDigest is the digest of what a name stands for now.
func (l *leaves) BlobDigest(ctx context.Context, name string) (string, error) {
	if err := l.term.Confirm(ctx); err != nil {
		return "", err
	}
	record, found, err := l.store.Record(raftfsm.BlobNames, name)
	if err == nil && !found {
		err = transport.Errorf(transport.CodeNotFound, "shard %s has no prepared program %q: prepare it first", l.shard, name)
	}
	return string(record.Value), err
}

// Blob is the data with a digest.
func (l *leaves) Blob(ctx context.Context, digest string) ([]byte, error) {
	record, found, err := l.store.Record(raftfsm.Blobs, digest)
	if err == nil && !found {
		err = l.missing(ctx, transport.Errorf(transport.CodeNotFound, "shard %s no longer keeps that prepared program: make the handle again", l.shard))
	}
	return record.Value, err
}

func hexDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
