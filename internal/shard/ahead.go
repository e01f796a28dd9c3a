package shard

import (
	"bytes"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
)

// aheadFrom is the change in the number of premises from which an entry is sent ahead.
const aheadFrom = 10_000

// ahead is a guess at a large entry, which is spelled and replicated while its writes are still being
// settled. Its last command is kept back, and without that the others take no effect. So if the writes
// are refused, or more join them, the true entry is simply proposed from its start.
type ahead struct {
	// value is the one whose premises the guess leads to.
	value *engine.Value
	done  chan struct{}
	// These are set when done is closed.
	edits []raftfsm.Edit
	sent  [][]byte
}

// apply is Value.Apply on the writer's value.
func (w *writer) apply(writes ...engine.Write) (*engine.Value, []engine.Outcome, error) {
	next, outcomes, err := w.value.Record(writes...)
	if err != nil {
		return nil, nil, err
	}
	if w.ahead == nil && sizeChange(w.base, next) >= aheadFrom {
		guess := w.entry
		guess.Revision, guess.Records = guess.Revision+uint64(len(writes)), nil
		w.sendAhead(guess, w.base, next)
	}
	if err := next.Settle(); err != nil {
		return nil, nil, err
	}
	return next, outcomes, nil
}

func (w *writer) sendAhead(guess raftfsm.Entry, base, next *engine.Value) {
	a := &ahead{value: next, done: make(chan struct{})}
	w.ahead = a
	go func() { // The writer waits for it before it proposes anything.
		defer close(a.done)
		guess.Edits = editsBetween(base, next)
		commands := guess.Commands()
		a.edits, a.sent = guess.Edits, commands[:len(commands)-1]
		for _, command := range a.sent {
			w.raft.Apply(command, 0) // If one fails, the entry is never whole, and its last command says so.
		}
	}()
}

// edits are the group's net changes to the premises.
func (w *writer) edits() []raftfsm.Edit {
	if a := w.ahead; a != nil && a.value == w.value {
		<-a.done
		return a.edits
	}
	return editsBetween(w.base, w.value)
}

// unsent returns those of the entry's commands that have yet to be proposed.
func (w *writer) unsent() [][]byte {
	commands, a := w.entry.Commands(), w.ahead
	if w.ahead = nil; a == nil {
		return commands
	}
	<-a.done
	if n := len(a.sent); n < len(commands) && slices.EqualFunc(commands[:n], a.sent, bytes.Equal) {
		return commands[n:]
	}
	return commands
}
