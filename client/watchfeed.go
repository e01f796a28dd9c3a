package client

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

func (r Reader) openFeed(ctx context.Context, policy jetstream.DeliverPolicy) (jetstream.MessagesContext, error) {
	where, err := r.findFeed(ctx)
	if err != nil {
		return nil, err
	}
	config := jetstream.OrderedConsumerConfig{FilterSubjects: []string{where.Subject}, DeliverPolicy: policy}
	consumer, err := r.to.client.streams.OrderedConsumer(ctx, where.Stream, config)
	if err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "open the feed %s: %w", where.Subject, err)
	}
	// An event can be a megabyte, so few wait at a time.
	feed, err := consumer.Messages(jetstream.PullMaxMessages(32))
	if err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "read the feed %s: %w", where.Subject, err)
	}
	return feed, nil
}

func nextEvent(ctx context.Context, feed jetstream.MessagesContext) (event transport.FeedEvent, err error) {
	message, err := feed.Next(jetstream.NextContext(ctx))
	for errors.Is(err, jetstream.ErrNoHeartbeat) {
		message, err = feed.Next(jetstream.NextContext(ctx))
	}
	if err != nil {
		return event, transport.Errorf(transport.CodeUnavailable, "read the feed: %w", err)
	}
	if err := json.Unmarshal(message.Data(), &event); err != nil {
		return event, transport.Errorf(transport.CodeInternal, "read an event of the feed: %w", err)
	}
	return event, nil
}
