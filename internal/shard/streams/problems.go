package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/wait"
)

const (
	// hiccup is how long a failure may last before it is a problem. A stream elects its leader in less.
	hiccup      = 3 * time.Second
	maxProblems = 10
	probePace   = time.Second
	tendPace    = 30 * time.Second
)

var errFull = errors.New("JetStream is full, so ingest, feeds and new views fail: give NATS more disk, or delete streams that are not needed")

// problems are the failures that have not yet been followed by a success.
type problems struct {
	mu     sync.Mutex
	byTask map[string]problem
}

type problem struct {
	err   error
	since time.Time
}

// set with a nil error ends a task's problem.
func (p *problems) set(task string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier, found := p.byTask[task]
	switch {
	case err == nil:
		delete(p.byTask, task)
	case found:
		p.byTask[task] = problem{err, earlier.since}
	case p.byTask == nil:
		p.byTask = map[string]problem{task: {err, time.Now()}}
	default:
		p.byTask[task] = problem{err, time.Now()}
	}
}

func (p *problems) list() (texts []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for task, found := range p.byTask {
		switch {
		case jetstore.Full(found.err):
			texts = append(texts, errFull.Error())
		case time.Since(found.since) > hiccup:
			texts = append(texts, fmt.Sprintf("%s is held up: %.300v", task, found.err))
		}
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	return texts[:min(len(texts), maxProblems)]
}

// tend finds out whether JetStream is full, and now and then gives the streams the copies that they lack.
func (s *Streams) tend() {
	ctx, tended := s.config.Term.Context(), time.Time{}
	for ok := true; ok; ok = wait.For(ctx, probePace) {
		if time.Since(tended) > tendPace {
			s.addCopies(ctx)
			tended = time.Now()
		}
		if err := s.probeRoom(ctx); jetstore.Full(err) {
			s.problems.set(probeTask, err)
		} else {
			s.problems.set(probeTask, nil) // Ingest reports a JetStream that is down.
		}
	}
}

const probeTask = "JetStream"

func (p *problems) full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byTask[probeTask].err != nil
}

// probeRoom is needed because a full JetStream tells only those who publish, and a shard does not
// see its producers. The probe's stream takes one message and refuses the rest, so nothing is written.
func (s *Streams) probeRoom(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	c, subject := s.config, s.config.Subjects.Internal("probe")
	_, err := c.JetStream.Publish(ctx, subject, nil, jetstream.WithRetryAttempts(0))
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		_, err = jetstore.Ensure(ctx, c.JetStream, jetstream.StreamConfig{
			Name: c.Subjects.Resource("probe"), Subjects: []string{subject}, Replicas: c.Replicas, MaxMsgs: 1, Discard: jetstream.DiscardNew,
		})
	}
	return err
}

func (s *Streams) addCopies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := s.config.openIngestStream(ctx)
	if err == nil {
		_, feeds := s.feeds.log.Tend(ctx)
		_, letters := s.letters.Tend(ctx)
		err = errors.Join(jetstore.AddCopies(ctx, s.config.JetStream, stream, s.config.Replicas), feeds, letters)
	}
	if err != nil {
		s.config.Logger.Debug("the streams were not checked for missing copies", "error", err)
	}
}
