// Package streams is a shard's leader's use of JetStream: ingest, dead letters and feeds.
// A shard serves without JetStream, so each of them waits for it and tries again.
package streams

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const streamTimeout = 5 * time.Second

// Config is what Streams work with, for one term.
type Config struct {
	Shard     string
	Conn      *nats.Conn
	JetStream jetstream.JetStream
	Subjects  transport.Subjects
	Logger    *slog.Logger
	// Off does without JetStream. Replicas is that of the streams, as for jetstore.Ensure.
	Off      bool
	Replicas int

	Term     *replica.Term
	Store    *raftfsm.Store
	Versions *versions.Versions
	Writer   *writer.Writer

	// DeadLettered counts a refused message.
	DeadLettered func(context.Context)
	// BeforeFeed, which tests set, holds an event back.
	BeforeFeed func()
}

// inStore reads the store as it stands at one moment.
func (c *Config) inStore(read func(*raftfsm.View) error) error {
	store, err := c.Store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	return read(store)
}

// NeverRan asks JetStream, where a shard's first leader leaves a stream. If that is
// there, a peer that does not answer may be the only one with the data.
func (c *Config) NeverRan(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_, err := c.findIngestStream(ctx)
	return errors.Is(err, jetstream.ErrStreamNotFound)
}

// Streams run from Start until the term ends.
type Streams struct {
	config   *Config
	feeds    *feeds
	letters  *jetstore.Log
	problems *problems
	workers  sync.WaitGroup
	// refused says that a dead letter awaits publication, and restored that ingest may have been rewound.
	refused, restored wait.Signal
}

// New returns streams that have yet to start.
func New(c Config) *Streams {
	s := &Streams{config: &c, letters: letterLog(&c), problems: &problems{}, refused: wait.NewSignal(), restored: wait.NewSignal()}
	s.feeds = newFeeds(&c, feed.ShardLog(c.JetStream, c.Subjects, c.Shard, c.Replicas), s.problems)
	return s
}

// Start starts ingest and feeds. A shard's first leader waits a moment for the streams, which clients will expect at once.
func (s *Streams) Start(founding bool) {
	if s.config.Off {
		return
	}
	if founding {
		if err := s.found(); err != nil {
			s.config.Logger.Warn("ingest and feeds must wait for JetStream", "error", err)
		}
	}
	s.workers.Go(func() {
		if !s.persevere("ingest", s.meetStream) {
			return
		}
		s.feeds.begin()
		s.workers.Go(func() { s.persevere("the starting of feeds", s.serveAudience) })
		s.workers.Go(func() { s.persevere("dead letters", s.publishRefusals) })
		s.workers.Go(s.tend)
		s.persevere("ingest", s.ingest)
	})
}

func (s *Streams) found() error {
	ctx, cancel := context.WithTimeout(s.config.Term.Context(), streamTimeout)
	defer cancel()
	if err := errors.Join(s.enterStage(ctx, writer.Founded, writer.Own), s.meetStream(ctx, func() {})); err != nil {
		return err
	}
	var streams errgroup.Group
	for _, open := range []func(context.Context) (jetstream.Stream, error){s.feeds.log.Open, s.letters.Open, s.config.openIngestStream} {
		streams.Go(func() error {
			_, err := open(ctx)
			return err
		})
	}
	return streams.Wait()
}

// Rewatch starts and stops feeds to match the store.
func (s *Streams) Rewatch() {
	s.feeds.update()
	s.restored.Raise()
}

// Slowest is the oldest revision that a feed may yet go on from.
func (s *Streams) Slowest() uint64 { return s.feeds.slowest() }

// Problems says what keeps ingest, dead letters or feeds from working.
func (s *Streams) Problems() []string { return s.problems.list() }

// Wait returns when the term has ended, and all that was started with it.
func (s *Streams) Wait() {
	s.workers.Wait()
	s.feeds.halt()
}

// persevere runs a task that depends on JetStream again whenever it fails, and reports whether
// it finished before the term did. The task calls working once it is past its troubles.
func (s *Streams) persevere(what string, task func(ctx context.Context, working func()) error) bool {
	ctx, retry := s.config.Term.Context(), wait.Retry{First: 50 * time.Millisecond, Longest: 2 * time.Second}
	complaints := rate.Sometimes{Interval: time.Minute}
	for {
		began := time.Now()
		err := task(ctx, func() { s.problems.set(what, nil) })
		if ctx.Err() != nil || err == nil {
			return ctx.Err() == nil
		}
		if time.Since(began) > retry.Longest {
			retry.Reset()
		}
		if !errors.Is(err, errRewound) {
			s.problems.set(what, err)
			complaints.Do(func() { s.config.Logger.Warn(what+" was interrupted, and will resume", "error", err) })
		}
		retry.Pause(ctx)
	}
}
