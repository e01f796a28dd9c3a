package shard

import (
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// A context has a feed if it has an empty record among the Watches. The default
// context has one unless its record says otherwise.
var unwatched = []byte("off")

// watched lists the contexts that have a feed, sorted.
func (s *Shard) watched() ([]string, error) {
	contexts := []string{}
	if s.config.NoStreams {
		return contexts, nil
	}
	store, err := s.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	records, err := store.Records(raftfsm.Watches)
	if !slices.ContainsFunc(records, func(r raftfsm.Record) bool { return r.Key == engine.Universe }) {
		contexts = append(contexts, engine.Universe)
	}
	for _, r := range records {
		if len(r.Value) == 0 {
			contexts = append(contexts, r.Key)
		}
	}
	slices.Sort(contexts)
	return contexts, err
}

func (w *writer) setWatch(context string, on bool) {
	record := raftfsm.Record{Table: raftfsm.Watches, Key: context}
	switch {
	case on:
		w.watches[context] = true
	case context == engine.Universe:
		record.Value = unwatched
	default:
		record.Deleted = true
	}
	if !on {
		delete(w.watches, context)
	}
	w.record(record)
	w.rewatch = true
}

func (l *leader) watch(ctx context.Context, _ string, req *transport.WatchRequest) (transport.WatchReply, error) {
	name := contextOrUniverse(req.Context)
	reply := transport.WatchReply{Stream: l.config.Subjects.ShardFeedStream(l.config.Name), Subject: l.config.Subjects.ShardFeed(l.config.Name, name)}
	switch {
	case l.config.NoStreams:
		return reply, malformed("shard %s runs without JetStream, so it has no feeds", l.config.Name)
	case len(name) > maxNameBytes:
		return reply, overLimit("the context is %d bytes long and the limit is %d", len(name), maxNameBytes)
	}
	// The first settle of a context can be long, so it is done here and not by the writer.
	if _, _, err := (reader{l.Shard, l}).beliefs(ctx, transport.ReadOptions{Context: name}); err != nil {
		return reply, err
	}
	err := l.change(ctx, func(w *writer) error {
		if _, watching := w.watches[name]; !watching && len(w.watches) >= maxWatches {
			return overLimit("shard %s has %d feeds, which is its limit: unwatch some", l.config.Name, maxWatches)
		}
		w.setWatch(name, true)
		return nil
	})
	if err != nil {
		return reply, err
	}
	ctx, cancel := l.within(ctx)
	defer cancel()
	for began := time.Now(); !l.feeds.want(name); {
		if !pause(ctx, 5*time.Millisecond) || time.Since(began) > 20*time.Second {
			return reply, unavailable("the feed has not started: check that JetStream is running, and try again")
		}
	}
	reply.Revision = l.history.newest.Load().revision
	return reply, nil
}

func (l *leader) unwatch(ctx context.Context, _ string, req *transport.WatchRequest) (struct{}, error) {
	return struct{}{}, l.change(ctx, func(w *writer) error {
		w.setWatch(contextOrUniverse(req.Context), false)
		return nil
	})
}
