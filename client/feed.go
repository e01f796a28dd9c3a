package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// feedBuffer is the bytes of events that wait for a follower.
const feedBuffer = 8 << 20

// Follow yields the feed of a shard's context or of a view, from just after a position: that of an
// earlier read, or where the last event that was handled ends. From the zero Position it yields the
// feed from its start. It outlasts trouble with NATS, the loss of the feed's stream included.
//
// It ends with transport.CodeNotFound if the feed no longer leads on from where it stands, or the
// view has been deleted, and otherwise only with an error or with ctx.
func (r Reader) Follow(ctx context.Context, from transport.Position) iter.Seq2[transport.FeedEvent, error] {
	return func(yield func(transport.FeedEvent, error) bool) {
		f := follower{reader: r, place: place{at: from, seeking: !from.IsZero()}}
		defer f.close()
		for {
			event, err := f.next(ctx)
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// place is what a follower has been given.
type place struct {
	at transport.Position
	// offset counts the items that it has of an unfinished change.
	offset int
	// seeking says that the events that come may be ones that it has had.
	seeking bool
}

var errFeedGap = transport.Errorf(transport.CodeNotFound, "the feed no longer holds the changes since that position: read again, and follow from there")

// take reports whether an event is the next for the follower. A reset that is news always is,
// even to an earlier revision, since the shard or the view may have been made anew.
func (p *place) take(event transport.FeedEvent, news bool) (bool, error) {
	had := p.seeking && reached(p.at, event.To())
	switch {
	case event.Reset && (news || !had):
	case had && news && event.From.Equal(p.at) && event.To().Equal(p.at): // a view has stalled there
	case had:
		return false, nil
	case event.Offset != p.offset, p.seeking && p.offset > 0, event.Offset == 0 && !event.From.Equal(p.at):
		return false, errFeedGap
	}
	p.seeking, p.offset = false, event.Offset+event.Items()
	if !event.More {
		p.at, p.offset = event.To(), 0
	}
	return true, nil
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

type follower struct {
	reader Reader
	place  place
	where  transport.WatchReply
	pull   *transport.Pull

	// last is the message that was read last, and newest the latest time of any.
	last   transport.Delivery
	newest time.Time
	// old counts the messages that were there when it began, and have yet to be read.
	old uint64
}

func (f *follower) close() {
	if f.pull != nil {
		f.pull.Stop()
		f.pull = nil
	}
}

func (f *follower) next(ctx context.Context) (transport.FeedEvent, error) {
	for {
		if err := f.connect(ctx); err != nil {
			return transport.FeedEvent{}, err
		}
		message, err := f.pull.Next(ctx)
		if err != nil {
			f.close()
			continue
		}
		var event transport.FeedEvent
		err = json.Unmarshal(message.Data, &event)
		later := message.Time.After(f.newest)
		news := later && f.old == 0
		if later {
			f.newest = message.Time
		}
		f.last, f.old = transport.Delivery{Sequence: message.Sequence, Time: message.Time}, max(f.old, 1)-1
		if err != nil || event.Added == nil {
			continue // A stranger's message, such as a stray reply. If it was an event, the next shows the gap.
		}
		if taken, err := f.place.take(event, news); taken || err != nil {
			return event, err
		}
	}
}

// connect gives up soon the first time, and after that only at a lasting refusal.
func (f *follower) connect(ctx context.Context) error {
	client, first, began := f.reader.to.client, f.where.Stream == "", time.Now()
	for pause, ask := firstPause, first; f.pull == nil; pause = min(2*pause, longestPause) {
		err := ctx.Err()
		if err == nil && ask {
			err = f.ask(ctx)
		}
		if err == nil {
			err = f.open(ctx, first)
		}
		if err == nil {
			break
		}
		if refusal, ok := errors.AsType[*Error](err); ok && (first || !refusal.Retryable) {
			return err
		}
		if first && time.Since(began) > client.options.RetryFor || client.conn.IsClosed() || !wait.For(ctx, pause) {
			return transport.Errorf(transport.CodeUnavailable, "read the feed %s: %w", f.where.Subject, cmp.Or(ctx.Err(), err))
		}
		ask = ask || errors.Is(err, jetstream.ErrStreamNotFound)
	}
	return nil
}

func (f *follower) ask(ctx context.Context) error {
	where, err := f.reader.findFeed(ctx)
	if err != nil {
		return err
	}
	if f.where.Stream == "" && where.Revision < f.place.at.Revision {
		return transport.Errorf(transport.CodeNotFound,
			"the shard is at revision %d, short of %d, so it has been made anew: read again, and follow from there", where.Revision, f.place.at.Revision)
	}
	f.where = where
	return nil
}

// open goes on after the last message, if the stream still has that very one. Otherwise it reads from the start.
func (f *follower) open(ctx context.Context, first bool) error {
	streams := f.reader.to.client.streams
	pull, err := transport.NewPull(ctx, streams, f.where.Stream, f.where.Subject, f.last.Sequence, feedBuffer)
	if err != nil {
		return err
	}
	if first {
		f.old = pull.Pending
	}
	if f.last.Sequence == 0 {
		f.pull = pull
		return nil
	}
	var again transport.Delivery
	if pull.Pending > 0 {
		again, err = pull.Next(ctx)
	}
	if again.Sequence == f.last.Sequence && again.Time.Equal(f.last.Time) {
		f.pull = pull
		return nil
	}
	if pull.Stop(); err != nil {
		return err
	}
	f.last, f.old, f.place.seeking = transport.Delivery{}, 0, true
	return f.open(ctx, false)
}

// findFeed starts the feed if need be, and says where it is.
func (r Reader) findFeed(ctx context.Context) (transport.WatchReply, error) {
	switch {
	case r.to.shard != "":
		return call[transport.WatchReply](ctx, r.to, r.subject(transport.VerbWatch), transport.WatchRequest{Context: r.options.Context})
	case r.view == "":
		return transport.WatchReply{}, transport.Errorf(transport.CodeMalformed, "a handle never changes: follow a shard or a view")
	case r.scope.Shard != "" || len(r.scope.Assume) > 0:
		return transport.WatchReply{}, transport.Errorf(transport.CodeMalformed, "a view's feed has only its boundary: follow it with no shard and no assumption")
	}
	// Until the feed has started, its stream's name is unknown: the usual one may be another installation's.
	for began := time.Now(); ; {
		status, err := View{r}.Status(ctx)
		if err != nil || status.Stream != "" {
			return transport.WatchReply{Stream: status.Stream, Subject: r.to.client.subjects.ViewFeed(r.view)}, err
		}
		if time.Since(began) > r.to.client.options.RetryFor || !wait.For(ctx, longestPause) {
			return transport.WatchReply{}, transport.Errorf(transport.CodeUnavailable, "the view's feed has not started: check that JetStream is running, and try again")
		}
	}
}
