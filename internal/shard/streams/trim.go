package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/shard/writer"
)

// trim drops the messages that have committed. It fails when the reading that began at start must begin
// again: the stream has been made anew, ingest has been rewound, or the consumer is quiet while messages wait.
func (s *Streams) trim(ctx context.Context, start writer.Position) error {
	ticks := time.NewTicker(trimPace)
	defer ticks.Stop()
	var waitingAt *writer.Message
	for {
		due := false
		select {
		case <-ctx.Done():
			return nil
		case <-s.restored:
		case <-ticks.C:
			due = true
		}
		at, err := s.progress(start.Stream)
		switch {
		case err != nil:
			return err
		case (at.Stage == writer.Rewound) != (start.Stage == writer.Rewound):
			return errRewound
		case !due:
			continue
		}
		waiting, err := s.purgeApplied(ctx, at)
		switch {
		case err != nil:
			return err
		case !waiting:
			waitingAt = nil
		case waitingAt != nil && *waitingAt == at.Message && s.config.Writer.Waiting() == 0:
			return errors.New("messages wait, and none has been applied for a while")
		default:
			waitingAt = &at.Message
		}
	}
}

// purgeApplied reports whether any message has yet to be applied.
func (s *Streams) purgeApplied(ctx context.Context, at writer.Position) (waiting bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	conn := s.config.Conn
	reconnects := conn.Stats().Reconnects
	stream, err := s.config.openIngestStream(ctx)
	if err != nil {
		return false, err
	}
	if identity(stream) != at.Stream {
		return false, errReplaced
	}
	last, err := applied(ctx, stream, at.Message)
	state := stream.CachedInfo().State
	if waiting = state.Msgs > 0 && state.LastSeq > last; err != nil || last == 0 {
		return waiting, err
	}
	if at.Stage.Keeps() {
		return waiting, s.reviewKeeping(ctx, at, stream.CachedInfo())
	}
	// A purge that waited for NATS to come back could reach a stream in which those numbers are other messages.
	if !conn.IsConnected() || conn.Stats().Reconnects != reconnects {
		return waiting, nil
	}
	return waiting, stream.Purge(ctx, jetstream.WithPurgeSequence(last+1))
}
