package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

var (
	subjects    transport.Subjects
	errCaughtUp = errors.New("caught up")
	errDeposed  = errors.New("deposed")
)

// width is how many facts hold at a revision. They need several messages of smallPayload.
const (
	width        = 100
	smallPayload = 2048
)

// beliefs are what holds at a revision. Half of them change from one to the next.
func beliefs(revision uint64) map[string]engine.Belief {
	all := map[string]engine.Belief{}
	for i := range int64(width) {
		fact := sentence.List(sentence.Symbol("p"), sentence.Int(int64(revision)*width/2+i))
		all[fact.String()] = engine.Belief{Sentence: fact}
	}
	return all
}

func reader(revision uint64) *engine.Reader {
	var write engine.Write
	for _, belief := range beliefs(revision) {
		write.Assert = append(write.Assert, belief.Sentence)
	}
	value, _, err := engine.New(engine.Options{}).Apply(write)
	if err != nil {
		panic(err)
	}
	r, err := value.Reader(engine.Universe)
	if err != nil {
		panic(err)
	}
	return r
}

// source remembers the revisions from oldest to newest, and stops its publisher at the newest.
func source(js jetstream.JetStream, oldest, newest uint64) feed.Config {
	return feed.Config{
		Log:     feed.ShardLog(js, subjects, "s", 0),
		Subject: subjects.ShardFeed("s", "Cx"),
		Origin:  "first",
		Confirm: func(context.Context) error { return nil },
		Next: func(_ context.Context, want feed.Want) (feed.Change, error) {
			from := want.From.Revision
			if want.Empty || from < oldest {
				return feed.Change{To: transport.Position{Revision: oldest}, Reset: true, Beliefs: reader(oldest)}, nil
			}
			if from == newest {
				return feed.Change{}, errCaughtUp
			}
			return feed.Change{To: transport.Position{Revision: from + 1}, Since: reader(from), Beliefs: reader(from + 1)}, nil
		},
	}
}

func connect(t *testing.T, s *server.Server) jetstream.JetStream {
	t.Helper()
	js, err := jetstream.New(natstest.Connect(t, s.ClientURL()))
	if err != nil {
		t.Fatal(err)
	}
	return js
}

func start(t *testing.T) jetstream.JetStream {
	return connect(t, natstest.StartWith(t, &server.Options{MaxPayload: smallPayload}))
}

func run(t *testing.T, js jetstream.JetStream, c feed.Config, want error) {
	t.Helper()
	if err := feed.Run(t.Context(), js, c); !errors.Is(err, want) {
		t.Fatalf("the publisher ended with %v, want %v", err, want)
	}
}

// replay follows the feed from its start, and fails at any gap or repeat.
func replay(t *testing.T, js jetstream.JetStream, wantRevision uint64, wantResets int) {
	t.Helper()
	stream, err := js.Stream(t.Context(), subjects.ShardFeedStream("s"))
	if err != nil {
		t.Fatal(err)
	}
	held, revision, resets := map[string]engine.Belief{}, uint64(0), 0
	for sequence := range stream.CachedInfo().State.LastSeq {
		msg, err := stream.GetMsg(t.Context(), sequence+1)
		if err != nil {
			t.Fatal(err)
		}
		var event transport.FeedEvent
		if err := json.Unmarshal(msg.Data, &event); err != nil {
			t.Fatal(err)
		}
		if event.Reset {
			clear(held)
			revision, resets = event.From.Revision, resets+1
		}
		if event.From.Revision != revision {
			t.Fatalf("event %d is from %d, but the feed stood at %d", msg.Sequence, event.From.Revision, revision)
		}
		size := len(held)
		for _, b := range event.Removed {
			delete(held, b.Sentence.String())
		}
		for _, b := range event.Added {
			held[b.Sentence.String()] = b
		}
		if len(held) != size-len(event.Removed)+len(event.Added) {
			t.Fatalf("event %d repeats a change", msg.Sequence)
		}
		if !event.More {
			revision = event.Revision
			if want := beliefs(revision); !slices.Equal(slices.Sorted(maps.Keys(held)), slices.Sorted(maps.Keys(want))) {
				t.Fatalf("event %d leaves the wrong beliefs for revision %d", msg.Sequence, revision)
			}
		}
	}
	if revision != wantRevision || resets != wantResets {
		t.Errorf("the feed ends at %d after %d resets, want %d after %d", revision, resets, wantRevision, wantResets)
	}
}

// intercepted lets a test stand between a publisher and its stream.
type intercepted struct {
	jetstream.JetStream
	publish func(send func() error) error
}

func (i intercepted) PublishMsg(ctx context.Context, msg *nats.Msg, options ...jetstream.PublishOpt) (ack *jetstream.PubAck, err error) {
	err = i.publish(func() error {
		ack, err = i.JetStream.PublishMsg(ctx, msg, options...)
		return err
	})
	return ack, err
}

// dieAfter runs a publisher that stops for good after so many messages.
func dieAfter(t *testing.T, js jetstream.JetStream, c feed.Config, messages int) {
	t.Helper()
	ctx, die := context.WithCancel(t.Context())
	defer die()
	mortal := intercepted{js, func(send func() error) error {
		if messages--; messages < 0 {
			die()
			return ctx.Err()
		}
		return send()
	}}
	if err := feed.Run(ctx, mortal, c); !errors.Is(err, context.Canceled) {
		t.Fatalf("the publisher ended early: %v", err)
	}
}

func TestASuccessorResumesWhereverThePublisherDied(t *testing.T) {
	js := start(t)
	run(t, js, source(js, 1, 1), errCaughtUp)
	for range 20 {
		dieAfter(t, js, source(js, 1, 10), 1)
	}
	run(t, js, source(js, 1, 10), errCaughtUp)
	replay(t, js, 10, 1)
}

func TestASuccessorWithoutTheHistoryResets(t *testing.T) {
	js := start(t)
	run(t, js, source(js, 1, 3), errCaughtUp)
	dieAfter(t, js, source(js, 1, 4), 2)
	run(t, js, source(js, 7, 9), errCaughtUp)
	replay(t, js, 9, 2)
}

func TestAHalfPublishedResetBeginsAgain(t *testing.T) {
	js := start(t)
	dieAfter(t, js, source(js, 0, 2), 2)
	run(t, js, source(js, 0, 2), errCaughtUp)
	replay(t, js, 2, 2)
}

func TestAnotherShardOfTheSameNameResets(t *testing.T) {
	js := start(t)
	run(t, js, source(js, 1, 3), errCaughtUp)
	anew := source(js, 1, 5)
	anew.Origin = "second"
	run(t, js, anew, errCaughtUp)
	replay(t, js, 5, 2)
}

func TestAFeedThatOthersPushOutGoesOnWithNoReset(t *testing.T) {
	js := start(t)
	c, pushed := source(js, 1, 3), false
	next := c.Next
	c.Next = func(ctx context.Context, want feed.Want) (feed.Change, error) {
		if want.Empty && pushed {
			t.Fatal("the feed asked for a second reset")
		}
		if want.From.Revision == 2 {
			pushed = true
			ack, err := js.Publish(ctx, subjects.ShardFeed("s", "Other"), nil)
			stream, failure := c.Log.Find(ctx)
			if err := errors.Join(err, failure); err != nil {
				t.Fatal(err)
			}
			if err := stream.Purge(ctx, jetstream.WithPurgeSequence(ack.Sequence)); err != nil {
				t.Fatal(err)
			}
		}
		return next(ctx, want)
	}
	run(t, js, c, errCaughtUp)
}

func TestADeposedPublisherIsFenced(t *testing.T) {
	js := start(t)
	old, deposed := source(js, 1, 5), false
	next := old.Next
	old.Confirm = func(context.Context) error {
		if deposed {
			return errDeposed
		}
		return nil
	}
	old.Next = func(ctx context.Context, want feed.Want) (feed.Change, error) {
		if want.From.Revision == 2 {
			deposed = true
			run(t, js, source(js, 1, 8), errCaughtUp)
		}
		return next(ctx, want)
	}
	run(t, js, old, errDeposed)
	replay(t, js, 8, 1)
}

func TestALostAcknowledgementRepeatsNothing(t *testing.T) {
	js := start(t)
	run(t, js, source(js, 1, 1), errCaughtUp)
	sent := 0
	lossy := intercepted{js, func(send func() error) error {
		err := send()
		if sent++; sent%5 == 0 {
			return nats.ErrTimeout
		}
		return err
	}}
	run(t, lossy, source(js, 1, 4), errCaughtUp)
	replay(t, js, 4, 1)
}

func TestThePublisherOutlastsARestartOfNATS(t *testing.T) {
	store := t.TempDir()
	first := natstest.StartWith(t, &server.Options{MaxPayload: smallPayload, StoreDir: store})
	js, port := connect(t, first), first.Addr().(*net.TCPAddr).Port
	var sent atomic.Int32
	interrupted := intercepted{js, func(send func() error) error {
		if sent.Add(1) == 12 {
			first.Shutdown()
			first.WaitForShutdown()
			natstest.StartWith(t, &server.Options{MaxPayload: smallPayload, StoreDir: store, Port: port})
		}
		return send()
	}}
	run(t, interrupted, source(js, 1, 6), errCaughtUp)
	replay(t, js, 6, 1)
}
