package raftfsm

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
)

// Pebble takes a missing manifest for a new store, and a short one for a crash. The
// watermark is a file beside Pebble's own, which says that the store exists and, if it
// was closed in good order, at what step. A store that falls short of it has lost data.
const watermarkName = "tenet"

func (s *Store) readWatermark() (step uint64, exists bool, err error) {
	text, err := atomicfs.ReadMarker(s.fs, s.dir, watermarkName)
	if text == "" {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return 0, false, err
	}
	step, err = strconv.ParseUint(text, 10, 64)
	return step, true, err
}

func (s *Store) setWatermark(step uint64) error {
	marker, _, err := atomicfs.LocateMarker(s.fs, s.dir, watermarkName)
	if err != nil {
		return err
	}
	return errors.Join(marker.Move(strconv.FormatUint(step, 10)), marker.RemoveObsolete(), marker.Close())
}

func damaged(cause error) error { return fmt.Errorf("%w (%w). %s", ErrDamaged, cause, remedy) }

var errDataLost = errors.New("it holds less than it once did")
