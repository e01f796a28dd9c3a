package streams

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// streamIdentity is metadata that tells a stream from an earlier one of its name, whose sequences it repeats.
	streamIdentity = "tenet.identity"

	ingestWindow     = 1024       // messages that may wait for the writer, or for their commit
	maxIngestBacklog = 10_000_000 // messages
	ingestBuffer     = 16 << 20
	streamTimeout    = 5 * time.Second
	trimPace         = 10 * time.Second
)

// openIngestStream leaves an existing stream as it is: an operator may have tuned it.
func (s *Streams) openIngestStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := s.config.JetStream.Stream(ctx, s.config.ingestStream())
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return s.config.JetStream.CreateStream(ctx, jetstream.StreamConfig{
		Name: s.config.ingestStream(), Subjects: []string{s.config.Subjects.Ingest(s.config.Shard)},
		Storage: jetstream.FileStorage, Replicas: s.config.Replicas,
		// When it is full, the publisher must hear so. Nothing unapplied may be dropped.
		MaxMsgs: maxIngestBacklog, Discard: jetstream.DiscardNew,
		Metadata: map[string]string{streamIdentity: rand.Text()},
	})
}

func identity(stream jetstream.Stream) string {
	info := stream.CachedInfo()
	if name := info.Config.Metadata[streamIdentity]; name != "" {
		return name
	}
	return info.Created.UTC().Format(time.RFC3339Nano)
}

// ingest reads on from the committed position. That may be behind the writer's, which skips what it has had.
func (s *Streams) ingest(ctx context.Context) error {
	stream, err := s.openIngestStream(ctx)
	if err != nil {
		return err
	}
	at, err := writer.IngestPosition(s.config.Store)
	if err != nil {
		return err
	}
	if at.Stream != identity(stream) {
		at = writer.Position{Stream: identity(stream)}
	}
	messages, err := s.consume(ctx, stream, at.Sequence+1)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, messages.Stop)
	tasks.Go(func() error { return s.trim(ctx, at.Stream) })
	tasks.Go(func() error {
		window := make(chan struct{}, ingestWindow)
		for {
			message, err := messages.Next()
			if err != nil {
				return err
			}
			if err := s.submitIngested(ctx, at.Stream, message, window); err != nil {
				return err
			}
		}
	})
	return tasks.Wait()
}

// consume makes a consumer that is used once. After any doubt about what it has delivered,
// ingest makes another: unlike an ordered consumer's own reset, that checks the stream's identity.
func (s *Streams) consume(ctx context.Context, stream jetstream.Stream, from uint64) (jetstream.MessagesContext, error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, AckPolicy: jetstream.AckNonePolicy,
		InactiveThreshold: time.Minute, Replicas: 1, MemoryStorage: true,
	})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(ingestBuffer),
		jetstream.PullExpiry(streamTimeout), jetstream.PullHeartbeat(time.Second), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	return &gapless{MessagesContext: messages}, err
}

// gapless fails when a delivery has been lost on the way.
type gapless struct {
	jetstream.MessagesContext
	delivered uint64
}

func (g *gapless) Next(options ...jetstream.NextOpt) (jetstream.Msg, error) {
	message, err := g.MessagesContext.Next(options...)
	if err != nil {
		return nil, err
	}
	meta, err := message.Metadata()
	if g.delivered++; err == nil && meta.Sequence.Consumer != g.delivered {
		err = fmt.Errorf("delivery %d was lost", g.delivered)
	}
	return message, err
}

func (s *Streams) submitIngested(ctx context.Context, stream string, message jetstream.Msg, window chan struct{}) error {
	meta, err := message.Metadata()
	if err != nil {
		return err
	}
	req := &transport.WriteRequest{}
	var wr *writer.Write
	if err = transport.Decode(message.Data(), req); err == nil && req.UploadPart != (transport.UploadPart{}) {
		err = transport.Errorf(transport.CodeMalformed, "an ingested write must fit one message: send an upload to the write subject")
	}
	if err == nil {
		wr, err = writer.Read(req, "")
	}
	if err != nil {
		wr = writer.Unreadable(err)
	}
	wr.Ingested = &writer.Ingested{Position: writer.Position{Stream: stream, Sequence: meta.Sequence.Stream}, Body: message.Data()}
	traced := transport.ExtractTrace(ctx, message.Headers())
	done := func(reply writer.Reply) {
		<-window
		if reply.Err != nil {
			s.refused.Raise()
		}
	}
	select {
	case window <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	for s.config.Writer.Submit(traced, wr, done) != nil {
		if !wait.For(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

// trim drops the messages that have committed. It fails if the stream has been made anew,
// or if the consumer has gone quiet while messages wait.
func (s *Streams) trim(ctx context.Context, name string) error {
	var before writer.Position
	waiting := false
	for wait.For(ctx, trimPace) {
		stream, err := s.openIngestStream(ctx)
		if err != nil {
			return err
		}
		at, err := writer.IngestPosition(s.config.Store)
		if err != nil {
			return err
		}
		if at.Stream != name {
			at = writer.Position{Stream: name}
		}
		state := stream.CachedInfo().State
		switch {
		case identity(stream) != name:
			return errors.New("the ingest stream has been replaced")
		case waiting && at == before:
			return errors.New("messages wait, and none has been applied for a while")
		case state.Msgs > 0 && at.Sequence >= state.FirstSeq:
			purging, cancel := context.WithTimeout(ctx, streamTimeout)
			err = stream.Purge(purging, jetstream.WithPurgeSequence(at.Sequence+1))
			cancel()
		}
		if err != nil {
			return err
		}
		before, waiting = at, state.Msgs > 0 && state.LastSeq > at.Sequence
	}
	return nil
}
