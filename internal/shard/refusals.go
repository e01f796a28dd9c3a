package shard

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// deadLetter keeps the refusal of an ingested message in the entry that moves past it.
// It is published once that has committed, by this leader or the next.
func (w *writer) deadLetter(j *job) {
	message := j.write.ingested
	if message == nil || j.err == nil {
		return
	}
	refusal := *transport.AsError(j.err)
	refusal.Message = fmt.Sprintf("%.8192s", refusal.Message)
	body := message.body[:min(len(message.body), maxRefusedBody, w.room()/8)] // JSON may spell a byte with six.
	letter, _ := transport.Marshal(transport.RefusedIngest{                   // Strings and numbers always encode.
		Sequence: message.Sequence, Error: &refusal,
		Body: strings.ToValidUTF8(string(body), "\uFFFD"), Truncated: len(body) < len(message.body),
	})
	w.record(raftfsm.Record{Table: raftfsm.Refusals, Key: fmt.Sprintf("%s-%020d", message.Stream, message.Sequence), Value: letter})
}

func (l *leader) ensureRefusedStream(ctx context.Context) error {
	_, err := l.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: l.config.Subjects.Resource("refused", l.config.Name), Subjects: []string{l.config.Subjects.Refused(l.config.Name)},
		Storage: jetstream.FileStorage, Replicas: l.config.StreamReplicas, MaxMsgs: maxRefusals, MaxAge: refusalsFor,
	})
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}

func (l *leader) publishRefusals(ctx context.Context) error {
	for {
		var letters []raftfsm.Record
		err := l.inStore(func(store *raftfsm.View) (err error) {
			letters, err = store.Records(raftfsm.Refusals)
			return err
		})
		if err == nil && len(letters) > 0 {
			err = l.post(ctx, letters)
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-l.refused:
		}
	}
}

// post publishes letters and then forgets them. Their ids keep a retry from repeating one.
func (l *leader) post(ctx context.Context, letters []raftfsm.Record) error {
	ensuring, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	if err := l.ensureRefusedStream(ensuring); err != nil {
		return err
	}
	for _, letter := range letters {
		publishing, cancel := context.WithTimeout(ctx, streamTimeout)
		ack, err := l.js.Publish(publishing, l.config.Subjects.Refused(l.config.Name), letter.Value, jetstream.WithMsgID(letter.Key))
		cancel()
		if err != nil {
			return err
		}
		if !ack.Duplicate {
			l.telemetry.refusedIngest(ctx)
		}
	}
	return l.change(ctx, func(w *writer) error {
		for _, letter := range letters {
			w.record(raftfsm.Record{Table: raftfsm.Refusals, Key: letter.Key, Deleted: true})
		}
		return nil
	})
}
