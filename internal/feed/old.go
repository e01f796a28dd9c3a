package feed

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

// Retention says how a feed's stream is kept.
type Retention struct{ Replicas int }

// EnsureShardStream creates the stream for the feeds of a shard, unless it exists.
func EnsureShardStream(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, shard string, r Retention) error {
	_, err := ShardLog(js, subjects, shard, r.Replicas).Open(ctx)
	return err
}

// EnsureViewStream creates the stream for the feed of a view, unless it exists.
func EnsureViewStream(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, view string, r Retention) error {
	_, err := ViewLog(js, subjects, view, r.Replicas).Open(ctx)
	return err
}
