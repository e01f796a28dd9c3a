package raftfsm

import "fmt"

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
	kind byte
	// step and index keep the pieces of one Entry apart from those of another.
	step, index uint64
	piece       []byte
}

// Opening is the command that a new leader commits before all others. Like a raft
// barrier, it is answered once everything before it is applied. It also discards what
// an earlier leader left half proposed.
func Opening() []byte { return []byte{formatVersion, commandOpening} }

// Commands splits the entry into raft commands, to be proposed in order with none between.
// Nothing is applied until the last one commits.
func (e *Entry) Commands() [][]byte {
	var commands [][]byte
	for rest := e.encode(); len(rest) > 0; {
		kind, size := byte(commandPiece), pieceSize
		if len(rest) <= pieceSize {
			kind, size = commandLastPiece, len(rest)
		}
		header := appendNumbers([]byte{formatVersion, kind}, e.Step, uint64(len(commands)))
		commands = append(commands, append(header, rest[:size]...))
		rest = rest[size:]
	}
	return commands
}

func decodeCommand(data []byte) (command, error) {
	d := &decoder{rest: data}
	if err := checkVersion("a log entry", d.byte()); err != nil {
		return command{}, err
	}
	c := command{kind: d.byte()}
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

// assembly gathers the pieces of one entry. It lives in memory only: the applied
// index stays below its first piece, so a restart gathers them again from the log.
type assembly struct {
	term, step uint64
	pieces     [][]byte
}

// add reports whether c is the piece that comes next. If not, the entry can never be whole.
func (a *assembly) add(c command, term uint64) bool {
	if c.index == 0 {
		*a = assembly{term: term, step: c.step}
	}
	if a.term != term || a.step != c.step || uint64(len(a.pieces)) != c.index {
		*a = assembly{}
		return false
	}
	a.pieces = append(a.pieces, c.piece)
	return true
}
