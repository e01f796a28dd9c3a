package raftfsm

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/hashicorp/raft"
)

// pieceSize keeps a command well under what raft replicates comfortably.
const pieceSize = 256 << 10

// The kinds of command.
const (
	commandOpening = iota
	commandPiece
	commandLastPiece
)

// command is the data of one raft log entry.
type command struct {
	version, kind byte
	// step and index keep the pieces of one Entry apart from those of another.
	step, index uint64
	piece       []byte
}

// Opening is the command that a new leader commits before all others. Like a raft
// barrier, it is answered once everything before it is applied. It also discards what
// an earlier leader left half proposed. It is spelled as in format 1, so it stops no older replica.
func Opening() []byte { return []byte{1, commandOpening} }

// Commands splits the entry into raft commands, to be proposed in order with none between.
// Nothing is applied until the last one commits. Adding a record changes no command but the last.
func (e *Entry) Commands() [][]byte { return slices.Collect(e.EachCommand) }

// EachCommand yields the Commands, and holds only one at a time.
func (e *Entry) EachCommand(yield func([]byte) bool) {
	const header = 32
	var current, length []byte
	var index uint64
	room, expected := 0, min(e.Size(), pieceSize)
	put := func(data []byte) bool {
		for len(data) > 0 {
			if room == 0 {
				if current != nil && !yield(current) {
					return false
				}
				current = append(make([]byte, 0, header+expected), formatVersion, commandPiece)
				current, room = appendNumbers(current, e.Step, index), pieceSize
				index++
			}
			n := min(room, len(data))
			current, data, room = append(current, data[:n]...), data[n:], room-n
		}
		return true
	}
	for f := range e.frames() {
		length = binary.AppendUvarint(append(length[:0], f.kind), uint64(len(f.body)))
		if !put(length) || !put(f.body) {
			return
		}
	}
	current[1] = commandLastPiece
	yield(current)
}

func decodeCommand(data []byte) (command, error) {
	d := &decoder{rest: data}
	c := command{version: d.byte(), kind: d.byte()}
	if err := checkVersion("a log entry", c.version); err != nil {
		return command{}, err
	}
	switch c.kind {
	case commandOpening:
	case commandPiece, commandLastPiece:
		c.step, c.index = d.number(), d.number()
		c.piece, d.rest = d.rest, nil
	default:
		return command{}, fmt.Errorf("a log entry is of unknown kind %d: %w", c.kind, ErrDamaged)
	}
	return c, d.end("a log entry")
}

// assembly follows the pieces of one entry, which stay in the log. It lives in memory only:
// the applied index stays below its first piece, so a restart follows them again.
type assembly struct {
	term, step uint64
	// first is the raft index of the first piece.
	first, pieces uint64
}

// add reports whether c is the piece that comes next. If not, the entry can never be whole.
func (a *assembly) add(c command, log *raft.Log) bool {
	if c.index == 0 {
		*a = assembly{term: log.Term, step: c.step, first: log.Index}
	}
	if a.term != log.Term || a.step != c.step || a.pieces != c.index {
		*a = assembly{}
		return false
	}
	a.pieces++
	return true
}

// pieces reads one entry's bytes from the log, a command at a time.
type pieces struct {
	log        Log
	next, last uint64
	rest       []byte
}

func (p *pieces) Read(into []byte) (int, error) {
	for ; len(p.rest) == 0; p.next++ {
		if p.next > p.last {
			return 0, io.EOF
		}
		var entry raft.Log
		found, err := p.log.read(p.next, &entry)
		if err != nil || !found {
			return 0, errors.Join(err, fmt.Errorf("log entry %d is missing: %w", p.next, ErrDamaged))
		}
		if entry.Type != raft.LogCommand { // A change of members can come between two pieces.
			continue
		}
		c, err := decodeCommand(entry.Data)
		if err != nil {
			return 0, err
		}
		p.rest = c.piece
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// frameSource yields an entry's frames, and stops after an error.
type frameSource = iter.Seq2[frame, error]

// framesOfPiece reads an entry that fits one command.
func framesOfPiece(c command) frameSource {
	if c.version == 1 {
		return framesOfOld(c.piece)
	}
	return func(yield func(frame, error) bool) {
		for d := (&decoder{rest: c.piece}); len(d.rest) > 0; {
			f := frame{kind: d.byte(), body: d.bytes()}
			if d.damaged {
				yield(f, d.end("an entry"))
				return
			}
			if !yield(f, nil) {
				return
			}
		}
	}
}

// frames reads an entry of several commands.
func (p pieces) frames(version byte) frameSource {
	return func(yield func(frame, error) bool) {
		if version == 1 {
			whole, err := io.ReadAll(&p)
			if err != nil {
				yield(frame{}, err)
				return
			}
			framesOfOld(whole)(yield)
			return
		}
		in := bufio.NewReader(&p)
		var body bytes.Buffer
		for {
			kind, err := in.ReadByte()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil {
				err = readSized(in, &body)
			}
			if !yield(frame{kind, body.Bytes()}, err) || err != nil {
				return
			}
		}
	}
}

// readSized reads a length and that many bytes. The buffer grows as they arrive, so a false length allocates nothing.
func readSized(in *bufio.Reader, into *bytes.Buffer) error {
	into.Reset()
	length, err := binary.ReadUvarint(in)
	if err == nil {
		_, err = io.CopyN(into, in, int64(min(length, 1<<62)))
	}
	return err
}
