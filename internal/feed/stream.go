package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultMaxAge = 7 * 24 * time.Hour
	maxEvents     = 1_000_000
)

// Retention says how a feed's stream is kept. The zero value is one replica
// that keeps a week of events, and at most a million.
type Retention struct {
	Replicas int
	MaxAge   time.Duration
	// MaxBytes has no default, since JetStream reserves it whole for each stream.
	MaxBytes int64
}

// EnsureShardStream creates the stream for the feeds of a shard, unless it exists.
func EnsureShardStream(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, shard string, r Retention) error {
	return ensure(ctx, js, subjects.ShardFeedStream(shard), subjects.ShardFeed(shard, "")+"*", r)
}

// EnsureViewStream creates the stream for the feed of a view, unless it exists.
func EnsureViewStream(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, view string, r Retention) error {
	return ensure(ctx, js, subjects.ViewFeedStream(view), subjects.ViewFeed(view), r)
}

// ensure leaves an existing stream as it is: an operator may have tuned it.
func ensure(ctx context.Context, js jetstream.JetStream, name, subject string, r Retention) error {
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{
		Name:     name,
		Subjects: []string{subject},
		Storage:  jetstream.FileStorage,
		Replicas: r.Replicas,
		MaxAge:   cmp.Or(r.MaxAge, defaultMaxAge),
		MaxMsgs:  maxEvents,
		MaxBytes: r.MaxBytes,
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return fmt.Errorf("create the stream %s: %w", name, err)
	}
	return nil
}
