package feed

import (
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxAge    = 7 * 24 * time.Hour
	maxEvents = 1_000_000
)

// ShardLog holds all the feeds of a shard. Replicas are as for jetstore.Ensure.
func ShardLog(js jetstream.JetStream, subjects transport.Subjects, shard string, replicas int) *jetstore.Log {
	return newLog(js, subjects.ShardFeedStream(shard), subjects.ShardFeed(shard, "")+"*", replicas)
}

// ViewLog holds the feed of a view.
func ViewLog(js jetstream.JetStream, subjects transport.Subjects, view string, replicas int) *jetstore.Log {
	return newLog(js, subjects.ViewFeedStream(view), subjects.ViewFeed(view), replicas)
}

func newLog(js jetstream.JetStream, name, subject string, replicas int) *jetstore.Log {
	return jetstore.NewLog(js, jetstream.StreamConfig{
		Name: name, Subjects: []string{subject}, Storage: jetstream.FileStorage, Replicas: replicas, MaxAge: maxAge, MaxMsgs: maxEvents,
	})
}
