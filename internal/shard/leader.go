package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	dutyPace = 50 * time.Millisecond
	// isolatedFor is how long a leader that clients cannot reach keeps its place.
	isolatedFor = 3 * time.Second
)

// leader is one spell of leadership, within one raft term. Whatever goes wrong, it
// ends, and takes with it all that was settled and not committed. The next starts from the store.
type leader struct {
	*Shard
	raft *raft.Raft
	term uint64

	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	// stopListening hands the leader's subjects to the stand-in. It may be called again.
	stopListening func()

	queue   *queue
	uploads *uploads
	backups *cache[string, *backup]
	feeds   *feeds
	host    *leafhost.Host
	// refused says that a dead letter awaits publication.
	refused chan struct{}
	// due is when the next premise or hold expires, in Unix nanoseconds.
	due             atomic.Int64
	changingMembers sync.Mutex
}

var errDeposed = errors.New("another election has begun")

// lead serves until the term ends, and says why it did.
func (s *Shard) lead(ctx context.Context, r *raft.Raft) error {
	opening := r.Apply(raftfsm.Opening(), 0)
	if err := await(ctx, opening); err != nil {
		return err
	}
	l := &leader{
		Shard: s, raft: r, term: opening.Response().(raftfsm.Result).Term,
		queue: newQueue(), uploads: newUploads(), backups: newCache[string, *backup](maxBackups), refused: make(chan struct{}, 1),
	}
	l.feeds = newFeeds(l)
	l.ctx, l.end = context.WithCancelCause(ctx)
	defer l.end(nil)

	newest, err := s.standby.lend(ctx)
	if err != nil {
		return err
	}
	defer s.standby.resume()
	w, err := newWriter(l, newest)
	if err != nil {
		return err
	}
	l.host, err = leafhost.Start(leafhost.Config{Conn: s.config.Conn, Subjects: s.config.Subjects, Name: s.config.Name, Shard: leaves{l}, Logger: s.log})
	if err != nil {
		return err
	}
	l.workers.Go(w.run)
	l.workers.Go(w.commit)
	l.end(l.serve())
	l.feeds.stop()
	l.host.Close()
	l.workers.Wait()
	return context.Cause(l.ctx)
}

func (l *leader) serve() error {
	founding, err := l.nameLineage()
	if err != nil {
		return err
	}
	if !l.config.NoStreams {
		l.startStreams(founding)
	}
	subscriptions, err := l.listen()
	l.stopListening = sync.OnceFunc(func() {
		l.leader.Store(nil)
		_ = l.standIn.engage() // The monitor tries again, and reports.
		drain(subscriptions)
		nudge(l.changed)
	})
	defer l.stopListening()
	if err != nil {
		return err
	}
	l.flush()
	l.leader.Store(l)
	l.standIn.withdraw()
	l.telemetry.elected(l.ctx)
	l.log.Info("leading", "term", l.term, "revision", l.history.newest.Load().revision)

	l.workers.Go(l.tidy)
	return l.keepWatch()
}

// nameLineage reports whether this is the shard's first leader.
func (l *leader) nameLineage() (founding bool, err error) {
	if _, found, err := l.store.Record(raftfsm.Settings, settingLineage); found || err != nil {
		return false, err
	}
	return true, l.change(l.ctx, func(w *writer) error {
		w.record(raftfsm.Record{Table: raftfsm.Settings, Key: settingLineage, Value: []byte(rand.Text())})
		return nil
	})
}

// keepWatch returns when the term is over.
func (l *leader) keepWatch() error {
	ticker := time.NewTicker(dutyPace)
	defer ticker.Stop()
	connected := time.Now()
	for l.leads(l.term) {
		select {
		case <-l.ctx.Done():
			return nil
		case <-l.raft.LeaderCh():
		case <-ticker.C:
		}
		if l.config.Conn.IsConnected() {
			connected = time.Now()
		} else if _, found := l.successor(""); found && time.Since(connected) > isolatedFor {
			ctx, cancel := context.WithTimeout(l.ctx, rpcTimeout)
			defer cancel()
			l.log.Warn("cut off from NATS: handing leadership over")
			return l.handOver(ctx, "")
		}
	}
	return errDeposed
}

// confirm returns nil if no other leader had been elected when it was called.
//
// Raft's own check is not enough: it counts replicas that have no vote, and replies to
// requests that were sent earlier. It serves here to send a round of heartbeats.
func (l *leader) confirm(ctx context.Context) error {
	asked := time.Now()
	ctx, cancel := l.within(ctx)
	defer cancel()
	for l.ctx.Err() == nil && l.leads(l.term) {
		if l.peers.quorumSince(l.members(), l.term, asked) {
			return nil
		}
		if await(ctx, l.raft.VerifyLeader()) != nil {
			break
		}
	}
	return errNotLeading
}

// current returns a version that holds every write acknowledged before the call.
func (l *leader) current(ctx context.Context) (*version, error) {
	if err := l.confirm(ctx); err != nil {
		return nil, err
	}
	return l.history.newest.Load(), nil
}

// change has the writer run f, and waits for its entry to commit.
func (l *leader) change(ctx context.Context, f func(*writer) error) error {
	done := make(chan error, 1)
	if err := l.queue.add(&job{ctx: ctx, change: f, done: func(j *job) { done <- j.err }}); err != nil {
		return err
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("wait for the change to commit: %w", ctx.Err())
	}
}
