package writer

import (
	"bytes"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/raftfsm"
)

// sender proposes one entry's commands: those of a guess, if Step makes one, and then what the guess lacked.
type sender struct {
	term *replica.Term
	// guessing is done when sent is set.
	guessing sync.WaitGroup
	sent     [][]byte
}

func (s *sender) sendAhead(guess func() *raftfsm.Entry) {
	s.guessing.Go(func() {
		commands := guess().Commands()
		s.sent = commands[:len(commands)-1]
		for _, command := range s.sent {
			s.term.Propose(command) // If one fails, the entry is never whole, and its last command says so.
		}
	})
}

// send returns a function that waits for the entry to take effect.
func (s *sender) send(result Result) (commit func() error) {
	if result.Err != nil {
		s.term.End(result.Err)
		s.guessing.Wait()
		return func() error { return result.Err }
	}
	commands := result.Entry.Commands()
	s.guessing.Wait()
	if n := len(s.sent); n < len(commands) && slices.EqualFunc(commands[:n], s.sent, bytes.Equal) {
		commands = commands[n:]
	}
	for _, command := range commands {
		commit = s.term.Propose(command)
	}
	return commit
}
