package streams

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// streamIdentity is metadata that tells a stream from an earlier one of its name, whose sequences it repeats.
	streamIdentity = "tenet.identity"

	ingestWindow     = 1024       // messages that may wait for the writer, or for their commit
	maxIngestBacklog = 10_000_000 // messages
	ingestBuffer     = 16 << 20
	trimPace         = 10 * time.Second
)

var (
	errRewound  = errors.New("a restore has rewound ingest")
	errReplaced = errors.New("the ingest stream has been replaced")
)

func (c *Config) findIngestStream(ctx context.Context) (jetstream.Stream, error) {
	return jetstore.Find(ctx, c.JetStream, c.Subjects.Resource("ingest", c.Shard), c.Subjects.Ingest(c.Shard))
}

func (c *Config) openIngestStream(ctx context.Context) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	return jetstore.Ensure(ctx, c.JetStream, jetstream.StreamConfig{
		Name: c.Subjects.Resource("ingest", c.Shard), Subjects: []string{c.Subjects.Ingest(c.Shard)},
		Storage: jetstream.FileStorage, Replicas: c.Replicas,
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

// progress is how ingest stands in the store, with regard to one stream.
func (s *Streams) progress(stream string) (at writer.Position, err error) {
	err = s.config.inStore(func(store *raftfsm.View) (err error) {
		at, err = writer.IngestPosition(store)
		return err
	})
	if at.Stream != stream {
		at.Message, at.Undone = writer.Message{Stream: stream}, 0
	}
	return at, err
}

// applied is the last sequence up to which every message that the stream now holds has committed, or 0.
func applied(ctx context.Context, stream jetstream.Stream, at writer.Message) (uint64, error) {
	state := stream.CachedInfo().State
	last := min(at.Sequence, state.LastSeq)
	if state.Msgs == 0 || last < state.FirstSeq {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	message, err := stream.GetMsg(ctx, last)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	if err != nil || !at.Covers(writer.Message{Stream: at.Stream, Sequence: last, Time: message.Time.UnixNano()}) {
		return 0, err
	}
	return last, nil
}

// ingest reads on from the committed position. That may be behind the writer's, which skips what it has had.
func (s *Streams) ingest(ctx context.Context, working func()) error {
	stream, err := s.config.openIngestStream(ctx)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	at, err := s.progress(identity(stream))
	if err != nil {
		return err
	}
	if at.Sequence > 0 && at.Time == 0 {
		at.Time = max(info.State.LastTime.UnixNano(), info.Created.UnixNano())
		if err := s.config.Writer.Change(ctx, func(d *writer.Draft) error { d.DateIngest(at.Time); return nil }); err != nil {
			return err
		}
	}
	from, err := applied(ctx, stream, at.Message)
	if err != nil {
		return err
	}
	pull, err := transport.NewPull(ctx, s.config.JetStream, info.Config.Name, "", from, ingestBuffer)
	if err != nil {
		return err
	}
	defer pull.Stop()
	if from > 0 && pull.Pending == 0 {
		return errReplaced
	}
	working()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error { return s.trim(ctx, at) })
	tasks.Go(func() error {
		window := make(chan struct{}, ingestWindow)
		for {
			message, err := pull.Next(ctx)
			if err != nil {
				return err
			}
			switch position := (writer.Message{Stream: at.Stream, Sequence: message.Sequence, Time: message.Time.UnixNano()}); {
			case at.Covers(position):
			case message.Sequence == from: // It was covered a moment ago, so there may be new ones before it.
				return errReplaced
			default:
				if err := s.submit(transport.ExtractTrace(ctx, message.Header), readIngested(position, message, at), window); err != nil {
					return err
				}
			}
		}
	})
	return tasks.Wait()
}

func readIngested(place writer.Message, message transport.Delivery, reading writer.Position) (wr *writer.Write) {
	req := &transport.WriteRequest{}
	err := transport.Decode(message.Data, req)
	if len(bytes.TrimSpace(message.Data)) == 0 { // JetStream's status messages are like that, and go to any reply subject.
		err = transport.Errorf(transport.CodeMalformed, "the message is empty: send a write as JSON")
	}
	if err == nil && req.UploadPart != (transport.UploadPart{}) {
		err = transport.Errorf(transport.CodeMalformed, "an ingested write must fit one message: send an upload to the write subject")
	}
	if author := transport.HeaderValue(message.Header, transport.AuthorHeader); author != "" {
		req.SetAuthor(author)
	}
	if err == nil {
		wr, err = writer.Read(req, "")
	}
	if err != nil {
		wr = writer.Unreadable(err)
	}
	wr.CameIn(place, message.Data, reading)
	return wr
}

func (s *Streams) submit(ctx context.Context, wr *writer.Write, window chan struct{}) error {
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
	// The message is not a request that its sender could give up, so the end of this reading must not cancel it.
	for s.config.Writer.Submit(context.WithoutCancel(ctx), wr, done) != nil {
		if !wait.For(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}
