package streams

import (
	"cmp"
	"context"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Watched lists the contexts that have a feed, sorted.
func Watched(store *raftfsm.Store) ([]string, error) {
	view, err := store.View()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return writer.Watched(view)
}

// Watch starts a context's feed, and returns once that is flowing.
func (s *Streams) Watch(ctx context.Context, _ string, req *transport.WatchRequest) (transport.WatchReply, error) {
	name := cmp.Or(req.Context, engine.Universe)
	reply := transport.WatchReply{Subject: s.config.Subjects.ShardFeed(s.config.Shard, name)}
	switch {
	case s.config.Off:
		return reply, transport.Errorf(transport.CodeMalformed, "shard %s runs without JetStream, so it has no feeds", s.config.Shard)
	case len(name) > writer.MaxNameBytes:
		return reply, transport.Errorf(transport.CodeLimit, "the context is %d bytes long and the limit is %d", len(name), writer.MaxNameBytes)
	}
	// The first settle of a context can be long, so it is done here and not by the writer.
	if _, err := s.config.Versions.Newest().Value.Reader(name); err != nil {
		return reply, err
	}
	if err := s.config.Writer.Change(ctx, func(d *writer.Draft) error { return d.Watch(name) }); err != nil {
		return reply, err
	}
	ctx, cancel := s.config.Term.Within(ctx)
	defer cancel()
	for began := time.Now(); !s.feeds.want(name); {
		if !wait.For(ctx, 5*time.Millisecond) || time.Since(began) > 20*time.Second {
			return reply, transport.Errorf(transport.CodeUnavailable, "the feed has not started: check that JetStream is running, and try again")
		}
	}
	reply.Stream, reply.Revision = s.feeds.log.Name(), s.config.Versions.Newest().Revision
	return reply, nil
}

// Unwatch stops a context's feed.
func (s *Streams) Unwatch(ctx context.Context, _ string, req *transport.WatchRequest) (struct{}, error) {
	return struct{}{}, s.config.Writer.Change(ctx, func(d *writer.Draft) error {
		d.Unwatch(cmp.Or(req.Context, engine.Universe))
		return nil
	})
}
