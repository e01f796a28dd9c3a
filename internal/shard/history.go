package shard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// eraseWait is how long a forget waits for the replicas that answer to erase their files.
	eraseWait = 2 * time.Minute
	erasePace = 100 * time.Millisecond
	// A replica that has not answered for silentFor is not waited for.
	silentFor = 3 * time.Second
)

// listenForHistory subscribes a leader to the past, to watches and to forget.
func (s *Shard) listenForHistory(r *rpc.Routes, l *leader) {
	p := &past.Past{Shard: s.config.Name, Store: s.store, Versions: s.versions, Present: s.present(l.term), Reads: s.reads, Timeline: s.timeline}
	p.Listen(r, l.term.Route)
	rpc.AddAsync(r, l.term.Route(transport.VerbWatch), func(ctx context.Context, subject string, req *transport.ChangesRequest, reply rpc.Responder) {
		if req.Query.IsZero() && req.Watch == nil {
			reply(l.streams.Watch(ctx, subject, &transport.WatchRequest{Context: req.Context}))
		} else {
			p.Watch(ctx, req, reply)
		}
	})
	rpc.AddAsync(r, l.term.Route(transport.VerbForget), func(ctx context.Context, _ string, req *transport.ForgetRequest, reply rpc.Responder) {
		if err := s.forget(ctx, l, req.Before); err != nil {
			reply(nil, err)
			return
		}
		state, members := s.store.State(), s.replica.Members()
		go func() { // It ends with ctx, and touches only NATS.
			reply(transport.ForgetReply{Oldest: state.Floor, Pending: s.awaitErasure(ctx, members, state.Forgets)}, nil)
		}()
	})
}

// forget commits the new floor, and clears the streams. Each replica then erases its own files.
func (s *Shard) forget(ctx context.Context, l *leader, before transport.Moment) error {
	if err := l.term.Confirm(ctx); err != nil {
		return err
	}
	newest := s.versions.Newest().Revision
	store, err := s.store.View()
	if err != nil {
		return err
	}
	var quoting []string
	floor, cutoff, err := past.Cutoff(store, s.config.Name, before, newest)
	if err == nil {
		quoting, err = writer.Quoting(store, floor)
	}
	store.Close()
	if err != nil {
		return err
	}
	err = l.writer.Change(ctx, func(d *writer.Draft) error {
		replies, err := s.store.Records(raftfsm.Replies, quoting)
		if err != nil {
			return err
		}
		return d.Forget(floor, replies)
	})
	if err != nil {
		return err
	}
	l.writes.drafts.kept.Clear()
	s.timeline.Shed()
	return errors.Join(l.streams.Forget(ctx, cutoff), s.forgetInViews(ctx))
}

// forgetInViews has the feeds of the views over this shard emptied.
func (s *Shard) forgetInViews(ctx context.Context) error {
	_, err := transport.Call[struct{}](ctx, s.config.Conn, s.config.Subjects.Internal("views", "forget"), map[string]string{"shard": s.config.Name})
	if !errors.Is(err, nats.ErrNoResponders) {
		return err
	}
	if exist, err := s.viewsExist(ctx); err != nil || !exist {
		return err
	}
	return transport.Errorf(transport.CodeCondition,
		"shard %s has forgotten it, but no coordinator is running to empty the feeds of views, which may still hold it: start one, and ask again", s.config.Name)
}

func (s *Shard) viewsExist(ctx context.Context) (bool, error) {
	js := s.streams.JetStream
	var views jetstream.KeyValue
	var status jetstream.KeyValueStatus
	name, err := jetstore.BucketName(ctx, js, s.config.Subjects, "views")
	if err == nil {
		views, err = js.KeyValue(ctx, name)
	}
	if err == nil {
		status, err = views.Status(ctx)
	}
	switch {
	case err == nil:
		return status.Values() > 0, nil
	case errors.Is(err, jetstream.ErrBucketNotFound), s.config.NoStreams: // There may be no JetStream at all.
		return false, nil
	}
	return false, transport.Errorf(transport.CodeUnavailable, "the feeds of views may still hold some of it, so ask again: %w", err)
}

// awaitErasure returns the ids of the replicas that have not carried out so many forgets in time.
func (s *Shard) awaitErasure(ctx context.Context, members []transport.ReplicaStatus, forgets uint64) []string {
	ctx, cancel := context.WithTimeout(ctx, eraseWait)
	defer cancel()
	pending, heard := []string{}, time.Now()
	for _, m := range members {
		pending = append(pending, m.ID)
	}
	for len(pending) > 0 && time.Since(heard) < silentFor && wait.For(ctx, erasePace) {
		pending = slices.DeleteFunc(pending, func(id string) bool {
			asking, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			status, err := transport.Call[transport.StatusReply](asking, s.config.Conn, s.subject(transport.ReplicaVerb(id, transport.VerbStatus)), nil)
			if err == nil {
				heard = time.Now()
			}
			return status.History.Erased >= forgets
		})
	}
	return pending
}
