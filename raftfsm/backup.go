package raftfsm

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const (
	backupMagic = "tenet backup\n"
	// backupFrame is how many premises or records share a frame.
	backupFrame = 4096
)

// ErrTooLarge reports a backup that unpacks to more than the caller allowed.
var ErrTooLarge = errors.New("the backup is too large")

// WriteBackup writes the view's premises, with their expiry times, its named blobs and
// its watches. History, holds, replies and positions belong to one shard's life and stay behind.
func (v *View) WriteBackup(out io.Writer) error {
	packed, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	w := newFrameWriter(packed, backupMagic)
	part := Entry{Revision: v.at.Revision}
	flush := func() {
		_ = w.write(part.encode()) // finish reports it.
		part.Edits, part.Records = part.Edits[:0], part.Records[:0]
	}
	err = v.Between(0, v.at.Revision, func(e Edit) bool {
		if part.Edits = append(part.Edits, e); len(part.Edits) == backupFrame {
			flush()
		}
		return true
	})
	if err != nil {
		return err
	}
	for _, table := range []Table{Expiries, Watches, BlobNames, Blobs} {
		err := v.eachRecord(table, func(r Record) {
			if part.Records = append(part.Records, r); len(part.Records) == backupFrame || table == Blobs {
				flush()
			}
		})
		if err != nil {
			return err
		}
	}
	flush()
	return errors.Join(w.finish(), packed.Close())
}

// ReadBackup checks a backup and returns it as the entry that makes it from nothing.
// It unpacks at most limit bytes.
func ReadBackup(in io.Reader, limit int64) (*Entry, error) {
	packed, err := gzip.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("the file is not a tenet backup: %w", ErrDamaged)
	}
	unpacked := &io.LimitedReader{R: packed, N: limit}
	whole := &Entry{}
	err = readFrames(unpacked, backupMagic, "the backup", func(frame []byte) error {
		part, err := decodeEntry(frame)
		whole.Revision = part.Revision
		whole.Edits = append(whole.Edits, part.Edits...)
		whole.Records = append(whole.Records, part.Records...)
		return err
	})
	if err != nil && unpacked.N == 0 {
		return nil, fmt.Errorf("it unpacks to over %d bytes: %w", limit, ErrTooLarge)
	}
	if err != nil {
		return nil, err
	}
	return whole, nil
}
