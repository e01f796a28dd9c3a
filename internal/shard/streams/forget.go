package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// Forget erases from JetStream the text that a shard's history has given up: every event of its feeds,
// which begin again with a reset; the dead letters from before a time; and the messages that it has applied.
// It is safe to repeat.
func (s *Streams) Forget(ctx context.Context, before time.Time) error {
	if s.config.Off {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 4*streamTimeout)
	defer cancel()
	if err := errors.Join(s.forgetFeeds(ctx), s.forgetLetters(ctx, before), s.forgetIngested(ctx)); err != nil {
		return transport.Errorf(transport.CodeUnavailable, "JetStream may still hold some of it, so ask again: %w", err)
	}
	return nil
}

// forgetFeeds stops the publishers first, since one that lags would publish the past again.
func (s *Streams) forgetFeeds(ctx context.Context) error {
	return s.feeds.without(func() error {
		stream, err := s.feeds.log.Open(ctx)
		if err != nil {
			return err
		}
		return stream.Purge(ctx)
	})
}

func (s *Streams) forgetLetters(ctx context.Context, before time.Time) error {
	stream, err := s.letters.Open(ctx)
	if err != nil || stream.CachedInfo().State.Msgs == 0 {
		return err
	}
	// A consumer is the way to ask JetStream which message is the first from a time on.
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &before, AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true,
	})
	if err != nil {
		return err
	}
	if last := consumer.CachedInfo().Delivered.Stream; last >= stream.CachedInfo().State.FirstSeq {
		return stream.Purge(ctx, jetstream.WithPurgeSequence(last+1))
	}
	return nil
}

func (s *Streams) forgetIngested(ctx context.Context) error {
	stream, err := s.config.openIngestStream(ctx)
	if err == nil {
		err = s.enterStage(ctx, writer.Own, writer.Keeping, writer.Mixed)
	}
	if err != nil {
		return err
	}
	at, err := s.progress(identity(stream))
	if err == nil {
		_, err = s.purgeApplied(ctx, at)
	}
	return err
}
