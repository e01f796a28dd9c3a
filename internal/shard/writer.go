package shard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
)

// writer is the one goroutine that changes a shard. It holds the shard as it will be
// once all that is in flight has committed, and settles the next group on that.
type writer struct {
	*leader
	value *engine.Value
	// entry is the one being made, on base.
	entry raftfsm.Entry
	base  *engine.Value
	ahead *ahead
	// trace is the context of the group's span, and work is what its settles did.
	trace context.Context
	work  engine.Work

	replies  replies
	expiries *schedule[string]
	holds    *holds
	ingested ingestPosition
	// watches are the contexts with a feed. One is false while it cannot be settled.
	watches map[string]bool
	// rewatch says that the entry changes the watches.
	rewatch bool
	// troubled is when a watched context last failed to settle.
	troubled time.Time

	// slots bounds the groups in flight, which go to the committer in order.
	slots    chan struct{}
	inFlight chan *group
}

// group is the jobs that share one entry.
type group struct {
	jobs     []*job
	version  *version
	proposal raft.ApplyFuture
	proposed time.Time
	span     trace.Span
	rewatch  bool
	// ended is closed when the entry has committed or failed.
	ended chan struct{}
}

func newWriter(l *leader, newest *version) (*writer, error) {
	store, err := l.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	state := store.State()
	if state.Revision != newest.revision {
		return nil, errDeposed
	}
	w := &writer{
		leader: l, value: newest.value, watches: map[string]bool{},
		entry:   raftfsm.Entry{Term: l.term, Step: state.Step, Base: state.Revision, Revision: state.Revision, Floor: state.Floor},
		replies: replies{store: l.store, pending: map[string]raftfsm.Record{}, stored: map[string]raftfsm.Record{}},
		slots:   make(chan struct{}, maxInFlight), inFlight: make(chan *group, maxInFlight),
	}
	var errs [4]error
	var watched []string
	w.expiries, errs[0] = loadExpiries(store)
	w.holds, errs[1] = loadHolds(store)
	w.ingested, errs[2] = l.ingestPosition()
	watched, errs[3] = l.watched()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for _, context := range watched {
		w.watches[context] = true
	}
	w.noteDue()
	return w, nil
}

func (w *writer) run() {
	defer close(w.inFlight)
	defer w.queue.close()
	var lastEnded <-chan struct{}
	for {
		select {
		case <-w.ctx.Done():
			return
		case w.slots <- struct{}{}:
		}
		jobs := w.queue.take(w.ctx, lastEnded)
		if jobs == nil {
			return
		}
		g := w.propose(jobs)
		lastEnded = g.ended
		w.inFlight <- g
	}
}

// propose settles the jobs and hands their entry to raft. Even a group of refusals
// makes an entry: only its commit shows that they were judged on the true state.
func (w *writer) propose(jobs []*job) *group {
	began := time.Now()
	g := &group{jobs: jobs, ended: make(chan struct{})}
	w.trace, g.span = startSettle(jobs)
	w.entry.Time, w.base, w.work = began.UnixNano(), w.value, engine.Work{}
	if err := w.replies.prepare(jobs); err != nil {
		w.abandon(err) // Any of the jobs could be a repeat.
	} else {
		w.settle(jobs)
	}
	if w.entry.Revision != w.entry.Base {
		w.phase("edits", func() {
			w.entry.Edits = w.edits()
			w.value = w.value.Compact()
		})
		w.phase("watched", w.settleWatched)
		w.forgetExpiries(w.entry.Edits)
		g.version = &version{value: w.value, revision: w.entry.Revision, trace: g.span.SpanContext()}
	}
	w.noteDue()
	g.rewatch, w.rewatch = w.rewatch, false
	w.telemetry.settled(w.trace, g.span, len(jobs), &w.entry, w.work, time.Since(began))
	g.span.End()

	probe(w.config.probes.beforePropose)
	_, g.span = startPhase(w.trace, "raft.commit")
	g.proposed = time.Now()
	for _, command := range w.unsent() {
		g.proposal = w.raft.Apply(command, 0)
	}
	w.base = nil
	w.entry = raftfsm.Entry{Term: w.term, Step: w.entry.Step + 1, Base: w.entry.Revision, Revision: w.entry.Revision, Floor: w.entry.Floor}
	return g
}

// abandon ends the spell of leadership, and stamps the entry so that it cannot take effect.
func (w *writer) abandon(err error) {
	w.end(err)
	w.entry.Term = 0
}

var errStaleStamp = errors.New("an entry was settled on a state that is gone")

// commit publishes each group as it commits, and only then answers it.
func (w *writer) commit() {
	for g := range w.inFlight {
		err := await(w.ctx, g.proposal)
		if err == nil && !g.proposal.Response().(raftfsm.Result).Applied {
			err = errStaleStamp
		}
		if err != nil {
			w.end(fmt.Errorf("commit: %w", err))
		}
		w.telemetry.committed(g.span, time.Since(g.proposed), err)
		// After one failure nothing more is published, so that versions stay consecutive.
		failed := w.ctx.Err() != nil
		if !failed && g.version != nil {
			w.history.publish(g.version, true)
			w.standby.passed(g.version.revision)
			w.host.Committed(g.version.revision)
		}
		if g.rewatch {
			w.feeds.update(false)
		}
		w.queue.answering(len(g.jobs))
		<-w.slots
		for _, j := range g.jobs {
			if failed {
				j.reply, j.err = nil, errUnknown
			}
			j.done(j)
		}
		close(g.ended)
	}
}

func (w *writer) record(r raftfsm.Record) { w.entry.Records = append(w.entry.Records, r) }

// settleWatched keeps the watched contexts' models current. One that is past a limit
// blocks no write, and is left alone for a while, since finding that out is slow.
func (w *writer) settleWatched() {
	retry := time.Since(w.troubled) > time.Minute
	for context, sound := range w.watches {
		if !sound && !retry {
			continue
		}
		err := warm(w.value, context)
		if w.watches[context] = err == nil; err != nil {
			w.troubled = time.Now()
			w.log.Warn("a watched context cannot be settled", "context", context, "error", err)
		}
	}
}

func (w *writer) noteDue() { w.due.Store(min(w.expiries.next(), w.holds.byID.next())) }
