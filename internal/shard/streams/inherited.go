package streams

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// keepFor is how long a shard that was founded anew keeps the messages that it has applied, for a restore.
const keepFor = 7 * 24 * time.Hour

func (s *Streams) enterStage(ctx context.Context, stage writer.Stage, from ...writer.Stage) error {
	return s.config.Writer.Change(ctx, func(d *writer.Draft) error {
		d.EnterStage(stage, from...)
		return nil
	})
}

// meetStream has a new shard find out whether another of its name went before it. See writer.Stage.
func (s *Streams) meetStream(ctx context.Context, working func()) error {
	at, err := writer.IngestPosition(s.config.Store)
	if err != nil || at.Stage != writer.Founded {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := s.config.findIngestStream(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && stream.CachedInfo().Config.Metadata[streamIdentity] == "" {
		working()
		return s.enterStage(ctx, writer.Own, writer.Founded)
	}
	if err != nil {
		return err
	}
	former, err := s.formerRevision(ctx)
	if err != nil {
		return err
	}
	working()
	s.config.Logger.Warn("a shard of this name has run before: ingested messages are kept, so that a restore can apply them again", "former_revision", former)
	return s.config.Writer.Change(ctx, func(d *writer.Draft) error {
		d.EnterStage(writer.Keeping, writer.Founded)
		if former > 0 {
			d.SkipTo(former + 1) // Whoever holds a revision of the former shard must not take it for one of this.
		}
		return nil
	})
}

// formerRevision is the last that the feeds' stream knows of.
func (s *Streams) formerRevision(ctx context.Context) (revision uint64, err error) {
	stream, err := s.feeds.log.Find(ctx)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	c := s.config
	for _, subject := range []string{c.Subjects.ShardFeed(c.Shard, engine.Universe), c.Subjects.ShardFeed(c.Shard, "") + "*"} {
		var event transport.FeedEvent
		switch last, err := stream.GetLastMsgForSubject(ctx, subject); {
		case errors.Is(err, jetstream.ErrMsgNotFound):
		case err != nil:
			return 0, err
		case json.Unmarshal(last.Data, &event) == nil && event.Revision < 1<<62:
			revision = max(revision, event.Revision)
		}
	}
	return revision, nil
}

// reviewKeeping lets the messages go when no restore has come for a long time, or when they take the room of new ones.
func (s *Streams) reviewKeeping(ctx context.Context, at writer.Position, info *jetstream.StreamInfo) error {
	crowded := s.problems.full() || info.Config.MaxMsgs > 0 && int64(info.State.Msgs) >= info.Config.MaxMsgs
	pressed := crowded && info.State.LastSeq <= at.Sequence && time.Since(time.Unix(0, at.Since)) > time.Hour
	if !pressed && time.Since(time.Unix(0, at.Since)) < keepFor {
		return nil
	}
	s.config.Logger.Warn("no backup has been restored: ingested messages are no longer kept for one")
	return s.enterStage(ctx, writer.Own, writer.Keeping, writer.Mixed)
}
