package raftfsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
)

// Snapshots and backups share one layout: a magic line, the format version, frames that
// each begin with their length, a length of 0, and the SHA-256 of all that came before.

type frameWriter struct {
	out    io.Writer
	sum    hash.Hash
	buffer *bufio.Writer
	length []byte
}

func newFrameWriter(out io.Writer, magic string) *frameWriter {
	w := &frameWriter{out: out, sum: sha256.New()}
	w.buffer = bufio.NewWriterSize(io.MultiWriter(out, w.sum), 64<<10)
	_, _ = w.buffer.Write(append([]byte(magic), formatVersion)) // The buffer keeps its first error.
	return w
}

func (w *frameWriter) write(frame []byte) error {
	w.length = binary.AppendUvarint(w.length[:0], uint64(len(frame)))
	_, _ = w.buffer.Write(w.length)
	_, err := w.buffer.Write(frame)
	return err
}

func (w *frameWriter) finish() error {
	if err := errors.Join(w.write(nil), w.buffer.Flush()); err != nil {
		return err
	}
	_, err := w.out.Write(w.sum.Sum(nil))
	return err
}

// readFrames passes each frame to visit, which must copy what it keeps and act on none
// of it until readFrames returns nil: the checksum comes last.
func readFrames(in io.Reader, magic, what string, visit func(frame []byte) error) error {
	r, sum := bufio.NewReaderSize(in, 64<<10), sha256.New()
	cutShort := func(err error) error { return fmt.Errorf("%s is cut short or altered (%w): %w", what, err, ErrDamaged) }
	header := make([]byte, len(magic)+1)
	if _, err := io.ReadFull(r, header); err != nil || string(header[:len(magic)]) != magic {
		return fmt.Errorf("%s does not begin as one should: %w", what, ErrDamaged)
	}
	if err := checkVersion(what, header[len(magic)]); err != nil {
		return err
	}
	sum.Write(header)
	var frame bytes.Buffer // It grows as bytes arrive, so a false length allocates nothing.
	for {
		length, err := binary.ReadUvarint(r)
		if err != nil {
			return cutShort(err)
		}
		header = binary.AppendUvarint(header[:0], length)
		sum.Write(header)
		if length == 0 {
			break
		}
		frame.Reset()
		if _, err := io.CopyN(&frame, r, int64(min(length, 1<<62))); err != nil {
			return cutShort(err)
		}
		sum.Write(frame.Bytes())
		if err := visit(frame.Bytes()); err != nil {
			return err
		}
	}
	trailer, err := io.ReadAll(io.LimitReader(r, sha256.Size+1))
	if err != nil {
		return cutShort(err)
	}
	if !bytes.Equal(trailer, sum.Sum(nil)) {
		return fmt.Errorf("%s does not match its checksum: %w", what, ErrDamaged)
	}
	return nil
}
