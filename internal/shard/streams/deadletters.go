package streams

import (
	"context"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	maxRefusals = 100_000 // dead letters that are kept
	refusalsFor = 30 * 24 * time.Hour
	// lettersAtOnce are published before they are forgotten, so that a retry falls within JetStream's memory of ids.
	lettersAtOnce = 256
)

func letterLog(c *Config) *jetstore.Log {
	return jetstore.NewLog(c.JetStream, jetstream.StreamConfig{
		Name: c.Subjects.Resource("refused", c.Shard), Subjects: []string{c.Subjects.Refused(c.Shard)},
		Storage: jetstream.FileStorage, Replicas: c.Replicas, MaxMsgs: maxRefusals, MaxAge: refusalsFor,
	})
}

func (s *Streams) publishRefusals(ctx context.Context, working func()) error {
	for {
		var letters []raftfsm.Record
		err := s.config.inStore(func(store *raftfsm.View) (err error) {
			letters, err = store.Records(raftfsm.Refusals)
			return err
		})
		if err != nil {
			return err
		}
		for some := range slices.Chunk(letters, lettersAtOnce) {
			if err := s.post(ctx, some); err != nil {
				return err
			}
		}
		working()
		select {
		case <-ctx.Done():
			return nil
		case <-s.refused:
		}
	}
}

// post publishes letters and then forgets them. Their ids keep a retry from repeating one.
func (s *Streams) post(ctx context.Context, letters []raftfsm.Record) error {
	opening, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if _, err := s.letters.Open(opening); err != nil {
		return err
	}
	for i, letter := range letters {
		if err := s.postOne(ctx, letter); err != nil {
			return err
		}
		letters[i] = raftfsm.Record{Table: raftfsm.Refusals, Key: letter.Key, Deleted: true}
	}
	return s.config.Writer.Record(ctx, letters...)
}

func (s *Streams) postOne(ctx context.Context, letter raftfsm.Record) error {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if err := s.letters.MakeRoom(ctx, len(letter.Value)); err != nil {
		return err
	}
	ack, err := s.config.JetStream.Publish(ctx, s.config.Subjects.Refused(s.config.Shard), letter.Value, jetstream.WithMsgID(letter.Key))
	if err == nil && !ack.Duplicate {
		s.config.DeadLettered(ctx)
	}
	return err
}
