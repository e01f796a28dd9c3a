package shard

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	settingIngest = "ingest"
	// streamIdentity is metadata that tells a stream from an earlier one of its name, whose sequences it repeats.
	streamIdentity = "tenet.identity"

	ingestWindow  = 1024 // messages that may wait for the writer, or for their commit
	ingestBuffer  = 16 << 20
	streamTimeout = 5 * time.Second
	trimPace      = 10 * time.Second
)

// ingestPosition is the last message that was applied or refused. It commits with that
// message's edits, which is what makes ingest happen once.
type ingestPosition struct {
	Stream   string
	Sequence uint64
}

// ingested is a message on its way to the writer.
type ingested struct {
	ingestPosition
	body []byte
}

func (s *Shard) ingestStream() string { return s.config.Subjects.Resource("ingest", s.config.Name) }

func (s *Shard) ingestPosition() (ingestPosition, error) {
	record, _, err := s.store.Record(raftfsm.Settings, settingIngest)
	return ingestPosition{string(record.Value), record.Revision}, err
}

// redelivered reports whether the writer has had this message before. If not, it moves the position to it.
func (w *writer) redelivered(wr *write) bool {
	if wr.ingested == nil {
		return false
	}
	at := wr.ingested.ingestPosition
	if at.Stream == w.ingested.Stream && at.Sequence <= w.ingested.Sequence {
		return true
	}
	w.ingested = at
	w.record(raftfsm.Record{Table: raftfsm.Settings, Key: settingIngest, Value: []byte(at.Stream), Revision: at.Sequence})
	return false
}

// startStreams starts ingest and feeds. A shard serves without JetStream, but its
// first leader waits a moment for the streams, which clients will expect at once.
func (l *leader) startStreams(founding bool) {
	if founding {
		ctx, cancel := context.WithTimeout(l.ctx, streamTimeout)
		defer cancel()
		var streams errgroup.Group
		streams.Go(func() error { return l.ensureFeedStream(ctx) })
		streams.Go(func() error { return l.ensureRefusedStream(ctx) })
		streams.Go(func() error {
			_, err := l.openIngestStream(ctx)
			return err
		})
		if err := streams.Wait(); err != nil {
			l.log.Warn("ingest and feeds must wait for JetStream", "error", err)
		}
	}
	l.feeds.update(founding)
	l.workers.Go(func() { l.persevere("the starting of feeds", l.serveAudience) })
	l.workers.Go(func() { l.persevere("ingest", l.ingest) })
	l.workers.Go(func() { l.persevere("the publishing of refusals", l.publishRefusals) })
}

// persevere runs a task that depends on JetStream again whenever it fails.
func (l *leader) persevere(what string, task func(context.Context) error) {
	const longest = 2 * time.Second
	var logged time.Time
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, longest) {
		err := task(l.ctx)
		if !pause(l.ctx, wait) {
			return
		}
		if time.Since(logged) > time.Minute {
			l.log.Warn(what+" was interrupted, and will resume", "error", err)
			logged = time.Now()
		}
	}
}

// openIngestStream leaves an existing stream as it is: an operator may have tuned it.
func (l *leader) openIngestStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, l.ingestStream())
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return l.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: l.ingestStream(), Subjects: []string{l.config.Subjects.Ingest(l.config.Name)},
		Storage: jetstream.FileStorage, Replicas: l.config.StreamReplicas,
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
func (l *leader) ingest(ctx context.Context) error {
	stream, err := l.openIngestStream(ctx)
	if err != nil {
		return err
	}
	at, err := l.ingestPosition()
	if err != nil {
		return err
	}
	if at.Stream != identity(stream) {
		at = ingestPosition{Stream: identity(stream)}
	}
	messages, err := l.consume(ctx, stream, at.Sequence+1)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, messages.Stop)
	tasks.Go(func() error { return l.trim(ctx, at.Stream) })
	tasks.Go(func() error {
		window := make(chan struct{}, ingestWindow)
		for {
			message, err := messages.Next()
			if err != nil {
				return err
			}
			if err := l.submitIngested(ctx, at.Stream, message, window); err != nil {
				return err
			}
		}
	})
	return tasks.Wait()
}

// consume makes a consumer that is used once. After any doubt about what it has delivered,
// ingest makes another: unlike an ordered consumer's own reset, that checks the stream's identity.
func (l *leader) consume(ctx context.Context, stream jetstream.Stream, from uint64) (jetstream.MessagesContext, error) {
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

func (l *leader) submitIngested(ctx context.Context, stream string, message jetstream.Msg, window chan struct{}) error {
	meta, err := message.Metadata()
	if err != nil {
		return err
	}
	req := &transport.WriteRequest{}
	var wr *write
	if err = transport.Decode(message.Data(), req); err == nil && req.UploadPart != (transport.UploadPart{}) {
		err = malformed("an ingested write must fit one message: send an upload to the write subject")
	}
	if err == nil {
		wr, err = readWrite(req, "")
	}
	if err != nil {
		wr = &write{request: &transport.WriteRequest{}, lost: err}
	}
	wr.ingested = &ingested{ingestPosition{stream, meta.Sequence.Stream}, message.Data()}
	j := &job{ctx: transport.ExtractTrace(ctx, message.Headers()), write: wr, done: func(j *job) {
		<-window
		if j.err != nil {
			nudge(l.refused)
		}
	}}
	select {
	case window <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	for l.queue.add(j) != nil {
		if !pause(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

// trim drops the messages that have committed. It fails if the stream has been made anew,
// or if the consumer has gone quiet while messages wait.
func (l *leader) trim(ctx context.Context, name string) error {
	var before ingestPosition
	waiting := false
	for pause(ctx, trimPace) {
		stream, err := l.openIngestStream(ctx)
		if err != nil {
			return err
		}
		at, err := l.ingestPosition()
		if err != nil {
			return err
		}
		if at.Stream != name {
			at = ingestPosition{Stream: name}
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
