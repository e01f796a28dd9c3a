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

	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Config is what Streams work with, for one term.
type Config struct {
	Shard     string
	Conn      *nats.Conn
	JetStream jetstream.JetStream
	Subjects  transport.Subjects
	Logger    *slog.Logger
	// Off does without JetStream. Replicas is that of the streams that are created.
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

func (c *Config) ingestStream() string { return c.Subjects.Resource("ingest", c.Shard) }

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
	_, err := c.JetStream.Stream(ctx, c.ingestStream())
	return errors.Is(err, jetstream.ErrStreamNotFound)
}

// Streams run from Start until the term ends.
type Streams struct {
	config  *Config
	feeds   *feeds
	workers sync.WaitGroup
	// refused says that a dead letter awaits publication.
	refused wait.Signal
}

func New(c Config) *Streams {
	return &Streams{config: &c, feeds: newFeeds(&c), refused: wait.NewSignal()}
}

// Start starts ingest and feeds. A shard's first leader waits a moment for the streams, which clients will expect at once.
func (s *Streams) Start(founding bool) {
	if s.config.Off {
		return
	}
	if founding {
		ctx, cancel := context.WithTimeout(s.config.Term.Context(), streamTimeout)
		defer cancel()
		var streams errgroup.Group
		streams.Go(func() error { return s.config.ensureFeedStream(ctx) })
		streams.Go(func() error { return s.ensureRefusedStream(ctx) })
		streams.Go(func() error {
			_, err := s.openIngestStream(ctx)
			return err
		})
		if err := streams.Wait(); err != nil {
			s.config.Logger.Warn("ingest and feeds must wait for JetStream", "error", err)
		}
	}
	s.feeds.update(founding)
	s.workers.Go(func() { s.persevere("the starting of feeds", s.serveAudience) })
	s.workers.Go(func() { s.persevere("ingest", s.ingest) })
	s.workers.Go(func() { s.persevere("the publishing of refusals", s.publishRefusals) })
}

// Rewatch starts and stops feeds to match the store.
func (s *Streams) Rewatch() {
	if !s.config.Off {
		s.feeds.update(false)
	}
}

// Slowest is the oldest revision that a feed may yet go on from.
func (s *Streams) Slowest() uint64 { return s.feeds.slowest() }

// Wait returns when the term has ended, and all that was started with it.
func (s *Streams) Wait() {
	s.feeds.wait()
	s.workers.Wait()
}

// persevere runs a task that depends on JetStream again whenever it fails.
func (s *Streams) persevere(what string, task func(context.Context) error) {
	ctx, retry := s.config.Term.Context(), wait.Retry{First: 50 * time.Millisecond, Longest: 2 * time.Second}
	var logged time.Time
	for {
		err := task(ctx)
		if !retry.Pause(ctx) {
			return
		}
		if time.Since(logged) > time.Minute {
			s.config.Logger.Warn(what+" was interrupted, and will resume", "error", err)
			logged = time.Now()
		}
	}
}
