package streams

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// serveAudience starts the feed of each context that a JetStream consumer asks for
// by its subject, so that a plain NATS client needs no watch request.
func (s *Streams) serveAudience(ctx context.Context, working func()) error {
	opening, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if _, err := s.feeds.log.Open(opening); err != nil {
		return err
	}
	stream, arrived := s.feeds.log.Name(), wait.NewSignal()
	advisories, err := s.config.Conn.Subscribe("$JS.EVENT.ADVISORY.CONSUMER.CREATED."+stream+".*", func(*nats.Msg) { arrived.Raise() })
	if err != nil {
		return err
	}
	defer func() { _ = advisories.Unsubscribe() }() // It fails only once the connection is closed.
	for {
		wanted, err := s.consumedContexts(ctx, stream)
		if err != nil {
			return err
		}
		working()
		for _, name := range wanted {
			if s.feeds.has(name) {
				continue
			}
			if _, err := s.Watch(ctx, "", &transport.WatchRequest{Context: name}); err != nil && ctx.Err() == nil {
				s.config.Logger.Warn("a consumer waits for a feed that cannot start", "context", name, "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-arrived:
		}
	}
}

// consumedContexts lists those that a consumer names. The default one is left out: it is off only if an operator said so.
func (s *Streams) consumedContexts(ctx context.Context, streamName string) (contexts []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := s.config.JetStream.Stream(ctx, streamName)
	if err != nil || stream.CachedInfo().State.Consumers == 0 {
		return nil, err
	}
	prefix, consumers := s.config.Subjects.ShardFeed(s.config.Shard, ""), stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		for _, subject := range append(consumer.Config.FilterSubjects, consumer.Config.FilterSubject) {
			token, ours := strings.CutPrefix(subject, prefix)
			name, err := transport.DecodeToken(token)
			if ours && err == nil && transport.EncodeToken(name) == token && name != engine.Universe && !slices.Contains(contexts, name) {
				contexts = append(contexts, name)
			}
		}
	}
	return contexts, consumers.Err()
}
