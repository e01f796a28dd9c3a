package streams

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/raftfsm"
)

const (
	maxRefusals = 100_000 // dead letters that are kept
	refusalsFor = 30 * 24 * time.Hour
)

func (s *Streams) ensureRefusedStream(ctx context.Context) error {
	_, err := s.config.JetStream.CreateStream(ctx, jetstream.StreamConfig{
		Name: s.config.Subjects.Resource("refused", s.config.Shard), Subjects: []string{s.config.Subjects.Refused(s.config.Shard)},
		Storage: jetstream.FileStorage, Replicas: s.config.Replicas, MaxMsgs: maxRefusals, MaxAge: refusalsFor,
	})
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}

func (s *Streams) publishRefusals(ctx context.Context) error {
	for {
		var letters []raftfsm.Record
		err := s.config.inStore(func(store *raftfsm.View) (err error) {
			letters, err = store.Records(raftfsm.Refusals)
			return err
		})
		if err == nil && len(letters) > 0 {
			err = s.post(ctx, letters)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.refused:
		}
	}
}

// post publishes letters and then forgets them. Their ids keep a retry from repeating one.
func (s *Streams) post(ctx context.Context, letters []raftfsm.Record) error {
	ensuring, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if err := s.ensureRefusedStream(ensuring); err != nil {
		return err
	}
	for _, letter := range letters {
		publishing, cancel := context.WithTimeout(ctx, streamTimeout)
		ack, err := s.config.JetStream.Publish(publishing, s.config.Subjects.Refused(s.config.Shard), letter.Value, jetstream.WithMsgID(letter.Key))
		cancel()
		if err != nil {
			return err
		}
		if !ack.Duplicate {
			s.config.DeadLettered(ctx)
		}
	}
	for i, letter := range letters {
		letters[i] = raftfsm.Record{Table: raftfsm.Refusals, Key: letter.Key, Deleted: true}
	}
	return s.config.Writer.Record(ctx, letters...)
}
