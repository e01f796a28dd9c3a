package writer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxInFlight = 2 // groups that are proposed and not yet committed
	// slowSettle is the time from which a settle is logged.
	slowSettle = time.Second
	tickPace   = 50 * time.Millisecond
)

var errUnknown = transport.Errorf(transport.CodeUnavailable,
	"the shard's leader changed, and this write may or may not have been applied: send it again with the same id")

// Config is what a Writer works with.
type Config struct {
	Settings
	Term    *replica.Term
	Store   *raftfsm.Store
	Logger  *slog.Logger
	Metrics *Metrics
	// Running lists ingested writes, and says what a write may spend.
	Running *rpc.Running
	// Room is how many bytes a reply may take.
	Room func() int
	// Floor is the oldest revision that is still wanted.
	Floor func(now time.Time) uint64
	// Publish is given each version as it commits, before any request is told of it.
	Publish func(*versions.Version)
	// Answering, if set, is called between Publish and the replies of every group, and may hold them back.
	Answering func()
	// Rewatch is called when the watched contexts may have changed.
	Rewatch func()
	// BeforePropose, which tests set, holds a settled entry back.
	BeforePropose func()
}

// Writer runs Step for one term. It settles the next group while the last one replicates.
type Writer struct {
	config Config
	state  *State
	queue  *queue
	// due is the state's Due.
	due atomic.Int64
	// slots bounds the proposals in flight, which go to the committer in order.
	slots    chan struct{}
	inFlight chan *proposal
}

// proposal is a group whose entry raft has been given.
type proposal struct {
	jobs     []*job
	version  *versions.Version
	rewatch  bool
	commit   func() error
	proposed time.Time
	span     trace.Span
	// ended is closed when the entry has committed or failed.
	ended chan struct{}
}

// New returns a writer that starts from the store, whose version newest must be.
func New(c Config, newest *versions.Version) (*Writer, error) {
	store, err := c.Store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if store.State().Revision != newest.Revision {
		return nil, replica.ErrDeposed
	}
	state, err := Load(c.Settings, c.Term.Number(), newest.Value, store)
	if err != nil {
		return nil, err
	}
	w := &Writer{config: c, state: state, queue: newQueue(), slots: make(chan struct{}, maxInFlight), inFlight: make(chan *proposal, maxInFlight)}
	w.due.Store(state.Due())
	return w, nil
}

// Run returns when the term has ended, and every request has been answered.
func (w *Writer) Run() {
	var tasks sync.WaitGroup
	tasks.Go(w.commit)
	tasks.Go(w.keepTime)
	w.settle(w.config.Term.Context())
	tasks.Wait()
}

// Submit queues a write, or refuses it at once. Done is called once if it is queued, and must not block.
// If ctx ends before the write has been settled, it is refused.
func (w *Writer) Submit(ctx context.Context, write *Write, done func(Reply)) error {
	limits, err := w.config.Running.Limits(write.request.Budget)
	if err != nil {
		write.Lost = err
	}
	j := &job{Request: Request{Write: write, Context: ctx, Limits: write.Restrain(limits)}, ctx: ctx, done: done}
	if write.Ingested == nil {
		return w.queue.add(j)
	}
	var end func()
	j.Context, end = w.config.Running.Begin(ctx, "ingest")
	j.done = func(r Reply) {
		end()
		done(r)
	}
	if err = w.queue.add(j); err != nil {
		end()
	}
	return err
}

// Change has Step run f, and waits for its entry to commit.
func (w *Writer) Change(ctx context.Context, f func(*Draft) error) error {
	done := make(chan error, 1)
	if err := w.queue.add(&job{Request: Request{Change: f}, ctx: ctx, done: func(r Reply) { done <- r.Err }}); err != nil {
		return err
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("wait for the change to commit: %w", ctx.Err())
	}
}

// Record commits records, after all that waits already.
func (w *Writer) Record(ctx context.Context, records ...raftfsm.Record) error {
	return w.Change(ctx, func(d *Draft) error {
		for _, r := range records {
			d.Record(r)
		}
		return nil
	})
}

// Waiting counts the requests that are queued.
func (w *Writer) Waiting() int { return len(w.queue.jobs) }

func (w *Writer) settle(ctx context.Context) {
	defer close(w.inFlight)
	defer w.queue.close()
	var lastEnded <-chan struct{}
	for {
		select {
		case <-ctx.Done():
			return
		case w.slots <- struct{}{}:
		}
		jobs := w.queue.take(ctx, lastEnded)
		if jobs == nil {
			return
		}
		if ctx.Err() != nil { // The state may be spoilt.
			for _, j := range jobs {
				j.done(Reply{Err: replica.ErrNotLeading})
			}
			return
		}
		p := w.propose(jobs)
		lastEnded = p.ended
		w.inFlight <- p
	}
}

// propose settles the jobs and hands their entry to raft.
func (w *Writer) propose(jobs []*job) *proposal {
	p := &proposal{jobs: jobs, ended: make(chan struct{})}
	traced, span := startSettle(jobs)
	sender := &sender{term: w.config.Term}
	group, err := w.group(jobs)
	group.Ahead, group.Phase = sender.sendAhead, phasesOf(traced)
	result := Result{Err: err} // Any of the jobs could be a repeat.
	if err == nil {
		result = w.step(group)
		w.due.Store(w.state.Due())
		w.config.Metrics.settled(traced, span, len(jobs), result.Entry, result.Work, time.Since(group.Now))
	}
	span.End()
	if result.Value != nil {
		p.version = &versions.Version{Value: result.Value, Revision: result.Entry.Revision, Trace: span.SpanContext()}
	}

	if w.config.BeforePropose != nil {
		w.config.BeforePropose()
	}
	_, p.span = startPhase(traced, "raft.commit")
	p.rewatch, p.proposed, p.commit = result.Rewatch, time.Now(), sender.send(result)
	return p
}

// step is Step, with a word in the log if it is slow.
func (w *Writer) step(group Group) Result {
	log := w.config.Logger
	slow := time.AfterFunc(slowSettle, func() {
		log.Warn("a settle is slow, and writes wait for it: status lists what is running", "requests", len(group.Requests))
	})
	result := Step(w.state, group)
	if !slow.Stop() {
		var refused []transport.Code // Their messages quote sentences, which a log may not hold.
		for _, r := range group.Requests {
			if r.Err != nil && !slices.Contains(refused, transport.AsError(r.Err).Code) {
				refused = append(refused, transport.AsError(r.Err).Code)
			}
		}
		log.Warn("a slow settle has ended", "took", time.Since(group.Now).Round(time.Millisecond), "revision", result.Entry.Revision,
			"derived", result.Work.Derived, "steps", result.Work.Steps, "refused", refused)
	}
	if result.Unsettled != nil && result.Err == nil {
		log.Warn("the default context cannot be settled", "error", result.Unsettled)
	}
	return result
}

// group reads what Step will need to know.
func (w *Writer) group(jobs []*job) (g Group, err error) {
	g = Group{Requests: make([]*Request, len(jobs)), Now: time.Now(), Room: w.config.Room(), StoredStep: w.config.Store.State().Step}
	g.Context, g.Full, g.Crowded = w.config.Term.Context(), memory.Full(), memory.Crowded
	var ids []string
	for i, j := range jobs {
		g.Requests[i] = &j.Request
		if j.Write == nil {
			continue
		}
		j.Write.ReadRevert(w.config.Store, w.config.Shard, g.Now)
		if j.Write.id != "" {
			ids = append(ids, j.Write.id)
		}
	}
	if len(ids) > 0 {
		g.Answered, err = w.config.Store.Records(raftfsm.Replies, ids)
	}
	return g, err
}

// commit publishes each group as it commits, and only then answers it.
func (w *Writer) commit() {
	term := w.config.Term
	for p := range w.inFlight {
		err := p.commit()
		if err != nil {
			term.End(fmt.Errorf("commit: %w", err))
		}
		w.config.Metrics.committed(p.span, time.Since(p.proposed), err)
		// After one failure nothing more is published, so that versions stay consecutive.
		failed := term.Context().Err() != nil
		if !failed && p.version != nil {
			w.config.Publish(p.version)
		}
		if !failed && w.config.Answering != nil {
			w.config.Answering()
			failed = term.Context().Err() != nil
		}
		if p.rewatch {
			w.config.Rewatch()
		}
		w.queue.answering(len(p.jobs))
		<-w.slots
		for _, j := range p.jobs {
			if failed {
				j.Reply = Reply{Err: errUnknown}
			}
			j.done(j.Reply)
		}
		close(p.ended)
	}
}

// keepTime asks for an entry whenever something is due, or history can be given up.
func (w *Writer) keepTime() {
	ctx := w.config.Term.Context()
	for wait.For(ctx, tickPace) {
		now := time.Now()
		floor := w.config.Floor(now)
		if floor <= w.config.Store.State().Floor && w.due.Load() > now.UnixNano() {
			continue
		}
		if err := w.Change(ctx, func(d *Draft) error { return d.Tick(floor) }); err != nil && ctx.Err() == nil {
			w.config.Logger.Warn("expiry is delayed", "error", err)
			wait.For(ctx, time.Second)
		}
	}
}
