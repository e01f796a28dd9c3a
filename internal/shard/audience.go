package shard

import (
	"context"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// serveAudience starts the feed of each context that a JetStream consumer asks for
// by its subject, so that a plain NATS client needs no watch request.
func (l *leader) serveAudience(ctx context.Context) error {
	stream, arrived := l.config.Subjects.ShardFeedStream(l.config.Name), make(chan struct{}, 1)
	advisories, err := l.config.Conn.Subscribe("$JS.EVENT.ADVISORY.CONSUMER.CREATED."+stream+".*", func(*nats.Msg) { nudge(arrived) })
	if err != nil {
		return err
	}
	defer func() { _ = advisories.Unsubscribe() }() // It fails only once the connection is closed.
	for {
		wanted, err := l.consumedContexts(ctx, stream)
		if err != nil {
			return err
		}
		for _, name := range wanted {
			if l.feeds.has(name) {
				continue
			}
			if _, err := l.watch(ctx, "", &transport.WatchRequest{Context: name}); err != nil && ctx.Err() == nil {
				l.log.Warn("a consumer waits for a feed that cannot start", "context", name, "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-arrived:
		}
	}
}

// consumedContexts lists those that a consumer names. The default one is left out: it is off only if an operator said so.
func (l *leader) consumedContexts(ctx context.Context, streamName string) (contexts []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, streamTimeout)
	defer cancel()
	stream, err := l.js.Stream(ctx, streamName)
	if err != nil || stream.CachedInfo().State.Consumers == 0 {
		return nil, err
	}
	prefix, consumers := l.config.Subjects.ShardFeed(l.config.Name, ""), stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		for _, subject := range append(consumer.Config.FilterSubjects, consumer.Config.FilterSubject) {
			token, ours := strings.CutPrefix(subject, prefix)
			name, err := transport.DecodeToken(token)
			if ours && err == nil && transport.EncodeToken(name) == token && name != engine.Universe && !slices.Contains(contexts, name) {
				contexts = append(contexts, name)
			}
		}
	}
	return contexts, consumers.Err()
}
