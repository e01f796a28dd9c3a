package writer

import (
	"bytes"
	"sync"

	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/raftfsm"
)

// sendWindow is how many commands of one entry raft may hold in memory.
const sendWindow = 64

// sender proposes one entry's commands: those of a guess, if Step makes one, and then what the guess lacked.
type sender struct {
	term *replica.Term
	// guessing is done when sent is set.
	guessing sync.WaitGroup
	sent     [][]byte
	waits    []func() error
}

// propose returns what waits for the command. If one fails, the entry is never whole, and its last command says so.
func (s *sender) propose(command []byte) (commit func() error) {
	if len(s.waits) == sendWindow {
		_ = s.waits[0]()
		s.waits[0], s.waits = nil, s.waits[1:]
	}
	commit = s.term.Propose(command)
	s.waits = append(s.waits, commit)
	return commit
}

func (s *sender) sendAhead(guess func() *raftfsm.Entry) {
	s.guessing.Go(func() {
		entry := guess()
		if entry.Streamed() { // It is too large to keep for the comparison.
			return
		}
		commands := entry.Commands()
		s.sent = commands[:len(commands)-1]
		for _, command := range s.sent {
			s.term.Propose(command)
		}
	})
}

// send returns a function that waits for the entry to take effect.
func (s *sender) send(result Result) (commit func() error) {
	if result.Err != nil {
		s.term.End(result.Err)
	}
	s.guessing.Wait()
	if result.Err != nil {
		return func() error { return result.Err }
	}
	agreed := 0 // The guess's commands that the entry has had so far, or -1 once it has gone past or away from them.
	for command := range result.Entry.EachCommand {
		if agreed >= 0 && agreed < len(s.sent) && bytes.Equal(command, s.sent[agreed]) {
			agreed++
			continue
		}
		if agreed >= 0 && agreed < len(s.sent) { // A wrong guess: the entry must begin again.
			for _, again := range s.sent[:agreed] {
				s.propose(again)
			}
		}
		agreed, commit = -1, s.propose(command)
		if s.term.Context().Err() != nil {
			return func() error { return replica.ErrNotLeading }
		}
	}
	return commit
}
