package replica

import (
	"context"
	"sync"
	"time"
)

// rounds lets the reads that arrive during one round of heartbeats share the next.
type rounds struct {
	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	done chan struct{}
	err  error
	// then are called when it ends.
	then []func(error)
}

// maxThen bounds the calls that wait for one round.
const maxThen = 4096

// Confirm returns nil if no other leader had been elected when it was called.
func (t *Term) Confirm(ctx context.Context) error {
	if t.leadsAlone() {
		return nil
	}
	t.rounds.mu.Lock()
	shared := t.nextRound()
	t.rounds.mu.Unlock()
	select {
	case <-shared.done:
		return shared.err
	case <-ctx.Done():
		return ErrNotLeading
	}
}

// ConfirmThen is Confirm for a caller that cannot wait. It gives the outcome to then, which must not block.
// It returns false, and does nothing, if too many are waiting.
func (t *Term) ConfirmThen(then func(error)) bool {
	if t.leadsAlone() {
		then(nil)
		return true
	}
	t.rounds.mu.Lock()
	defer t.rounds.mu.Unlock()
	shared := t.nextRound()
	if len(shared.then) == maxThen {
		return false
	}
	shared.then = append(shared.then, then)
	return true
}

// leadsAlone is true of a shard's only voter.
func (t *Term) leadsAlone() bool { return t.leading() && t.heardSince(time.Now()) }

func (t *Term) leading() bool { return t.ctx.Err() == nil && t.replica.leads(t.number) }

func (t *Term) heardSince(asked time.Time) bool {
	return t.replica.peers.quorumSince(t.replica.members(), t.number, asked)
}

// nextRound needs the lock of the rounds.
func (t *Term) nextRound() *round {
	if t.rounds.next == nil {
		t.rounds.next = &round{done: make(chan struct{})}
	}
	if !t.rounds.running {
		t.rounds.running = true
		go t.runRounds()
	}
	return t.rounds.next
}

// runRounds ends when nobody waits. Once the term is over, each round fails at once.
func (t *Term) runRounds() {
	for {
		t.rounds.mu.Lock()
		current := t.rounds.next
		t.rounds.next, t.rounds.running = nil, current != nil
		t.rounds.mu.Unlock()
		if current == nil {
			return
		}
		current.err = t.awaitQuorum(time.Now())
		close(current.done)
		for _, then := range current.then {
			then(current.err)
		}
	}
}

// awaitQuorum does not rely on raft's own check, which counts replicas that have no vote, and replies to
// requests that were sent earlier. That serves here to send the heartbeats.
func (t *Term) awaitQuorum(asked time.Time) error {
	for t.leading() {
		if t.heardSince(asked) {
			return nil
		}
		if await(t.ctx, t.raft.VerifyLeader()) != nil {
			break
		}
	}
	return ErrNotLeading
}
