package raftfsm

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const backupMagic = "tenet backup\n"

// ErrTooLarge reports a backup that unpacks to more than the caller allowed.
var ErrTooLarge = errors.New("the backup is too large")

// backedUp are the tables that a backup holds. Holds and replies belong to one shard's life, and stay behind.
var backedUp = []Table{Watches, BlobNames, Blobs, Headers, Settings}

// Backup is what a shard stated at one revision.
type Backup struct {
	Revision uint64
	// Time is the shard's clock when it was taken, in Unix nanoseconds.
	Time int64
	// Expiries say when those of the Premises that have a ttl are due.
	Premises, Expiries Edits
	// Records include the Settings, which say what shard it came from. They are not for another to take as its own.
	Records []Record
	// Past, if the backup has its history, are writes that lead from nothing to Premises.
	Past []Write
	// Floor is the first revision that Past can give. If it is not 0, the first write states all that stood then.
	Floor uint64
}

// WriteBackup writes the view's premises with their expiry times, and its named blobs, watches, headers and settings.
func (v *View) WriteBackup(out io.Writer) error { return v.writeBackup(out, false) }

// WriteBackupWithHistory also writes every write above the floor, retracted text included.
func (v *View) WriteBackupWithHistory(out io.Writer) error { return v.writeBackup(out, true) }

func (v *View) writeBackup(out io.Writer, history bool) error {
	packed, err := gzip.NewWriterLevel(out, gzip.BestSpeed)
	if err != nil {
		return err
	}
	w := backupWriter{newFrameWriter(packed, backupMagic), v}
	floor, err := v.datedFloor()
	if err != nil {
		return err
	}
	w.put(frameStamp, (&Entry{Revision: v.at.Revision, Floor: floor, Time: v.at.Time}).appendStamp(nil))
	for _, table := range backedUp {
		if err := v.EachRecord(table, func(r Record) { w.put(frameRecord, r.append(nil)) }); err != nil {
			return err
		}
	}
	err = errors.Join(w.edits(frameExpiries, v.Expiries), w.premises(v.at.Revision))
	if err == nil && history {
		err = w.history(floor)
	}
	return errors.Join(err, w.finish(), packed.Close())
}

// datedFloor is the first revision whose time is known.
func (v *View) datedFloor() (uint64, error) {
	if v.at.undated == 0 {
		return v.at.Floor, nil
	}
	return v.RevisionAt(v.at.undated)
}

type backupWriter struct {
	*frameWriter
	view *View
}

func (w backupWriter) edits(kind byte, each func(visit func(Edit) bool) error) error {
	p := packer{emit: func(chunk []byte) { w.put(kind, chunk) }}
	defer p.flush()
	return each(func(e Edit) bool {
		p.add(e)
		return true
	})
}

func (w backupWriter) premises(revision uint64) error {
	return w.edits(frameEdits, func(visit func(Edit) bool) error { return w.view.Between(0, revision, visit) })
}

func (w backupWriter) history(floor uint64) error {
	v := w.view
	if floor > 0 {
		first, err := v.nearest(0, floor, backward)
		if err != nil {
			return err
		}
		w.put(frameWrite, (&Write{Revision: floor, Time: first.Time, Kind: Restore}).appendHeader(nil))
		if err := w.premises(floor); err != nil {
			return err
		}
	}
	var failed error
	err := v.Writes(floor, v.at.Revision, func(write Logged) bool {
		w.put(frameWrite, write.appendHeader(nil))
		failed = w.edits(frameEdits, func(visit func(Edit) bool) error {
			return v.Changes(write.Revision-1, write.Revision, func(_ uint64, c Change) bool {
				if c.Removed {
					c.Expires = c.Was.Expires
				}
				return visit(c.Edit)
			})
		})
		return failed == nil
	})
	return errors.Join(failed, err)
}

// OpenBackup checks a backup, of this format or an earlier one, and returns it packed. It unpacks at most limit bytes.
func OpenBackup(in io.Reader, limit int64) (*Backup, error) {
	packed, err := gzip.NewReader(in)
	if err != nil {
		return nil, fmt.Errorf("the file is not a tenet backup: %w", ErrDamaged)
	}
	unpacked := &io.LimitedReader{R: packed, N: limit}
	b, old := &Backup{}, false
	err = readFrames(unpacked, backupMagic, "the backup", func(version byte, body []byte) error {
		if old = version == 1; old {
			return b.addOld(body)
		}
		return b.add(frame{body[0], body[1:]})
	})
	switch {
	case err != nil && unpacked.N == 0:
		return nil, fmt.Errorf("it unpacks to over %d bytes: %w", limit, ErrTooLarge)
	case err != nil:
		return nil, err
	case len(b.Past) > 0 && b.Past[len(b.Past)-1].Revision != b.Revision:
		return nil, fmt.Errorf("the backup's history does not lead to its revision: %w", ErrDamaged)
	case old:
		b.rekey()
	}
	return b, nil
}

func (b *Backup) add(f frame) error {
	last := len(b.Past) - 1
	switch {
	case f.kind == frameStamp:
		stamp, err := decodeStamp(f)
		b.Revision, b.Floor, b.Time = stamp.Revision, stamp.Floor, stamp.Time
		return err
	case f.kind == frameRecord:
		r, err := decodeRecordFrame(f.body)
		b.Records = append(b.Records, r)
		return err
	case f.kind == frameExpiries:
		return b.Expiries.extend(f.body)
	case f.kind == frameEdits && last < 0:
		return b.Premises.extend(f.body)
	case f.kind == frameEdits:
		return b.Past[last].Edits.extend(f.body)
	case f.kind == frameWrite:
		w, err := decodeHeader(f.body)
		if err == nil && (w.Revision == 0 || last >= 0 && w.Revision <= b.Past[last].Revision) {
			return unknownFrame(f)
		}
		b.Past = append(b.Past, w)
		return err
	}
	return unknownFrame(f)
}
