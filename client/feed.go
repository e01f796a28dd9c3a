package client

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

// Follow yields the feed of a shard's context or of a view, from just after a position: that of an
// earlier read, or where the last event that was handled ends. From the zero Position it yields the
// feed from its start. It ends with transport.CodeNotFound if the feed no longer leads on from
// there, and otherwise only with an error or with ctx.
func (r Reader) Follow(ctx context.Context, from transport.Position) iter.Seq2[transport.FeedEvent, error] {
	return func(yield func(transport.FeedEvent, error) bool) {
		feed, err := r.openFeed(ctx, jetstream.DeliverAllPolicy)
		if err != nil {
			yield(transport.FeedEvent{}, err)
			return
		}
		defer feed.Stop()
		at, started := from, false
		for {
			event, err := nextEvent(ctx, feed)
			switch {
			case err != nil:
			case event.Reset && (started || from.IsZero() || !reached(from, event.To())):
			case !started && !from.IsZero() && reached(from, event.To()):
				continue
			case event.Offset == 0 && !event.From.Equal(at), event.Offset > 0 && !started:
				err = transport.Errorf(transport.CodeNotFound, "the feed no longer holds the changes since that position: read again, and follow from there")
			}
			if !yield(event, err) || err != nil {
				return
			}
			at, started = event.To(), true
		}
	}
}

// reached reports whether a reader at have has seen everything up to want.
func reached(have, want transport.Position) bool {
	for shard, revision := range want.Revisions {
		if have.Revisions[shard] < revision {
			return false
		}
	}
	return have.Revision >= want.Revision
}

func (r Reader) openFeed(ctx context.Context, policy jetstream.DeliverPolicy) (jetstream.MessagesContext, error) {
	subjects := r.to.client.subjects
	var where transport.WatchReply
	var err error
	switch {
	case r.to.shard != "":
		where, err = call[transport.WatchReply](ctx, r.to, r.subject(transport.VerbWatch), transport.WatchRequest{Context: r.options.Context})
	case r.view == "":
		err = transport.Errorf(transport.CodeMalformed, "a handle never changes: follow a shard or a view")
	case r.scope.Shard != "" || len(r.scope.Assume) > 0:
		err = transport.Errorf(transport.CodeMalformed, "a view's feed has only its boundary: follow it with no shard and no assumption")
	default:
		where = transport.WatchReply{Stream: subjects.ViewFeedStream(r.view), Subject: subjects.ViewFeed(r.view)}
		_, err = View{r}.Status(ctx)
	}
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
