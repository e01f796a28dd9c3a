package transport

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	pullTimeout   = 5 * time.Second
	pullHeartbeat = time.Second
	pullIdle      = 30 * time.Second
)

// Delivery is one message of a stream.
type Delivery struct {
	// Sequence alone does not tell it from another message: a stream that is made anew, or comes back
	// from an older copy, gives the same numbers out again.
	Sequence uint64
	Time     time.Time
	Header   nats.Header
	Data     []byte
}

// Pull reads a stream in order, through a consumer that is used once.
//
// It fails at any doubt about what it has delivered, and its caller then finds its own place again.
// An ordered consumer would go on by sequence, and wait in silence if the numbers had gone back.
type Pull struct {
	// Pending is how many messages awaited it when it began.
	Pending uint64

	messages  jetstream.MessagesContext
	delivered uint64
}

// NewPull begins at a sequence, or with 0 at the start. An empty subject takes every message.
// It keeps at most buffer bytes waiting, or one message of the largest size.
func NewPull(ctx context.Context, js jetstream.JetStream, stream, subject string, from uint64, buffer int) (*Pull, error) {
	ctx, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	name := rand.Text()
	ctx, stop := watchPermissions(ctx, js.Conn(), strings.TrimSuffix(jetstream.DefaultAPIPrefix+"CONSUMER.CREATE."+stream+"."+name+"."+subject, "."))
	defer stop()
	consumer, err := js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
		Name:          name,
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: max(from, 1), FilterSubject: subject,
		AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: pullIdle, Replicas: 1, MemoryStorage: true,
	})
	if err != nil && HasCode(context.Cause(ctx), CodeForbidden) {
		return nil, Errorf(CodeForbidden, "NATS does not let this user read the stream %s: use a role that may", stream)
	}
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(max(buffer, 2*int(js.Conn().MaxPayload())+2*MaxSubjectBytes)),
		jetstream.PullExpiry(pullTimeout), jetstream.PullHeartbeat(pullHeartbeat), jetstream.WithMessagesErrOnMissingHeartbeat(true))
	return &Pull{Pending: consumer.CachedInfo().NumPending, messages: messages}, err
}

// Next waits for a message. After an error the Pull is of no more use.
func (p *Pull) Next(ctx context.Context) (Delivery, error) {
	message, err := p.messages.Next(jetstream.NextContext(ctx))
	if err != nil {
		return Delivery{}, err
	}
	meta, err := message.Metadata()
	if err != nil {
		return Delivery{}, err
	}
	p.delivered++
	if meta.Sequence.Consumer != p.delivered {
		return Delivery{}, fmt.Errorf("delivery %d was lost", p.delivered)
	}
	return Delivery{Sequence: meta.Sequence.Stream, Time: meta.Timestamp, Header: message.Headers(), Data: message.Data()}, nil
}

// Stop ends it. JetStream removes the consumer a little later.
func (p *Pull) Stop() { p.messages.Stop() }
