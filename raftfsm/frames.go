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

// put writes a frame with its kind. It leaves any error to finish.
func (w *frameWriter) put(kind byte, body []byte) {
	w.length = append(binary.AppendUvarint(w.length[:0], uint64(1+len(body))), kind)
	_, _ = w.buffer.Write(w.length)
	_, _ = w.buffer.Write(body)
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
func readFrames(in io.Reader, magic, what string, visit func(version byte, frame []byte) error) error {
	r, sum := bufio.NewReaderSize(in, 64<<10), sha256.New()
	cutShort := func(err error) error { return fmt.Errorf("%s is cut short or altered (%w): %w", what, err, ErrDamaged) }
	header := make([]byte, len(magic)+1)
	if _, err := io.ReadFull(r, header); err != nil || string(header[:len(magic)]) != magic {
		return fmt.Errorf("%s does not begin as one should: %w", what, ErrDamaged)
	}
	version := header[len(magic)]
	if err := checkVersion(what, version); err != nil {
		return err
	}
	sum.Write(header)
	var frame bytes.Buffer
	for {
		if err := readSized(r, &frame); err != nil {
			return cutShort(err)
		}
		header = binary.AppendUvarint(header[:0], uint64(frame.Len()))
		sum.Write(header)
		if frame.Len() == 0 {
			break
		}
		sum.Write(frame.Bytes())
		if err := visit(version, frame.Bytes()); err != nil {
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
