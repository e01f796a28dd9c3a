package raftfsm

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// formatVersion is that of the store, its log entries, snapshots and backups.
const formatVersion = 2

// ErrDamaged reports stored bytes that are not what was written.
var ErrDamaged = errors.New("the data is damaged")

// ErrNewerFormat reports data that only a later release can read.
var ErrNewerFormat = errors.New("the data was written by a newer release of tenet: upgrade this one")

var errStop = errors.New("stopped by the visitor")

// unlessStopped drops the error with which a visitor ended a scan.
func unlessStopped(err error) error {
	if errors.Is(err, errStop) {
		return nil
	}
	return err
}

func checkVersion(what string, version byte) error {
	switch {
	case version > formatVersion:
		return fmt.Errorf("%s has format %d, and this release reads up to %d: %w", what, version, formatVersion, ErrNewerFormat)
	case version == 0:
		return fmt.Errorf("%s has no format version: %w", what, ErrDamaged)
	}
	return nil
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// decoder reads what the append functions wrote. After the first fault every read gives zero.
type decoder struct {
	rest    []byte
	damaged bool
}

func (d *decoder) fault() { d.rest, d.damaged = nil, true }

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fault()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads the number of items to come. Each takes a byte or more, which bounds what a caller allocates.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fault()
		return 0
	}
	return int(n)
}

func (d *decoder) byte() byte {
	if len(d.rest) == 0 {
		d.fault()
		return 0
	}
	b := d.rest[0]
	d.rest = d.rest[1:]
	return b
}

// bytes points into the input.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) text() string { return string(d.bytes()) }

// end reports whether exactly the input was read.
func (d *decoder) end(what string) error {
	if d.damaged || len(d.rest) > 0 {
		return fmt.Errorf("%s cannot be decoded: %w", what, ErrDamaged)
	}
	return nil
}
