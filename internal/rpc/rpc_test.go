package rpc_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

type note struct {
	Text string `json:"text"`
}

type handler = func(ctx context.Context, subject string, req *note) (note, error)

func double(_ context.Context, _ string, req *note) (note, error) {
	return note{req.Text + req.Text}, nil
}

func start(t *testing.T, o rpc.Options) (*rpc.Server, *nats.Conn) {
	nc := natstest.Connect(t, natstest.Start(t))
	s := rpc.NewServer(nc, o)
	t.Cleanup(s.Close)
	return s, nc
}

func handle(t *testing.T, s *rpc.Server, subject string, h handler) {
	t.Helper()
	if _, err := rpc.Handle(s, rpc.Route{Subject: subject, Queue: "q", Name: "test"}, h); err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code transport.Code) {
	t.Helper()
	if !transport.HasCode(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}

func TestErrorsTravel(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	handle(t, s, "tenet.parse", func(_ context.Context, _ string, req *note) (note, error) {
		_, err := sentence.Parse(req.Text)
		return note{}, err
	})
	handle(t, s, "tenet.panic", func(context.Context, string, *note) (note, error) { panic("broken") })

	_, err := transport.Call[note](t.Context(), nc, "tenet.panic", nil)
	wantCode(t, err, transport.CodeInternal)
	_, err = transport.Call[note](t.Context(), nc, "tenet.parse", note{"\n)"})
	if e := transport.AsError(err); e == nil || e.Code != transport.CodeSyntax || e.Line != 2 || e.Retryable {
		t.Errorf("got %+v", e)
	}
	_, err = transport.Call[note](t.Context(), nc, "tenet.parse", []byte(`{"txet":""}`))
	wantCode(t, err, transport.CodeMalformed)
	_, err = transport.Call[note](t.Context(), nc, "tenet.nobody", nil)
	if !errors.Is(err, nats.ErrNoResponders) || !transport.AsError(err).Retryable {
		t.Errorf("got %v, want no responders", err)
	}
}

func TestLargeBodiesPassOnlyBetweenServices(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	handle(t, s, "tenet.internal.double", double)
	handle(t, s, "tenet.internal.double", double) // a second member of the queue group
	handle(t, s, "tenet.double", double)

	for _, size := range []int{1, 1<<20 - 11, 3 << 20} {
		text := strings.Repeat("0123456", size/7+1)[:size]
		got, err := rpc.Call[note](t.Context(), nc, "tenet.internal.double", note{text})
		if err != nil || got.Text != text+text {
			t.Errorf("%d bytes came back as %d: %v", size, len(got.Text), err)
		}
	}
	_, err := transport.Call[note](t.Context(), nc, "tenet.double", note{strings.Repeat("x", 600<<10)})
	wantCode(t, err, transport.CodeLimit)
	_, err = transport.Call[note](t.Context(), nc, "tenet.double", note{strings.Repeat("x", 2<<20)})
	wantCode(t, err, transport.CodeLimit)
	_, err = rpc.Call[note](t.Context(), nc, "tenet.double", note{strings.Repeat("x", 2<<20)})
	wantCode(t, err, transport.CodeMalformed)
}

func TestAFullQueueAnswersAtOnceAndCloseAnswersTheRest(t *testing.T) {
	s, nc := start(t, rpc.Options{Workers: 1, Queue: 1})
	entered := make(chan struct{}, 1)
	handle(t, s, "tenet.slow", func(ctx context.Context, _ string, _ *note) (note, error) {
		entered <- struct{}{}
		<-ctx.Done()
		return note{}, ctx.Err()
	})
	results := make(chan error)
	call := func() {
		_, err := transport.Call[note](t.Context(), nc, "tenet.slow", nil)
		results <- err
	}
	go call()
	<-entered
	go call()
	go call()
	wantCode(t, <-results, transport.CodeOverloaded)
	s.Close()
	for range 2 {
		if err := <-results; !transport.HasCode(err, transport.CodeUnavailable) || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a reply of unavailable", err)
		}
	}
}

func TestAReplyMayOutliveItsHandler(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	waiting := make(chan rpc.Responder, 1)
	_, err := rpc.HandleAsync(s, rpc.Route{Subject: "tenet.pair", Inline: true}, func(_ context.Context, _ string, req *note, reply rpc.Responder) {
		select {
		case first := <-waiting:
			first(req, nil)
			reply(req, nil)
		default:
			waiting <- reply
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	replies := make(chan note)
	for _, text := range []string{"a", "b"} {
		go func() {
			got, _ := transport.Call[note](t.Context(), nc, "tenet.pair", note{text})
			replies <- got
		}()
	}
	if a, b := <-replies, <-replies; a != b || a.Text == "" {
		t.Errorf("got %v and %v, want the later request's text twice", a, b)
	}
}

func TestRepliesNeverGoToReservedSubjects(t *testing.T) {
	s, nc := start(t, rpc.Options{Workers: 1})
	handle(t, s, "tenet.double", double)
	replies := make(chan *nats.Msg, 4)
	for _, subject := range []string{"tenet.feed.view.v", "acme.prod.feed.shard.s.CxUniverse", "$KV.bucket.key", "mine"} {
		if _, err := nc.ChanSubscribe(subject, replies); err != nil {
			t.Fatal(err)
		}
		if err := nc.PublishRequest("tenet.double", subject, nil); err != nil {
			t.Fatal(err)
		}
	}
	if first := <-replies; first.Subject != "mine" {
		t.Errorf("a reply went to %s", first.Subject)
	}
}

func TestTraceparentInAnyCase(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	handle(t, s, "tenet.trace", func(ctx context.Context, _ string, _ *note) (note, error) {
		return note{trace.SpanContextFromContext(ctx).TraceID().String()}, nil
	})
	const id = "0123456789abcdef0123456789abcdef"
	for _, name := range []string{"traceparent", "Traceparent"} {
		reply, err := nc.RequestMsg(&nats.Msg{Subject: "tenet.trace", Header: nats.Header{name: {"00-" + id + "-0123456789abcdef-01"}}}, time.Minute)
		if err != nil || !strings.Contains(string(reply.Data), id) {
			t.Errorf("%s: got %v, %v", name, reply, err)
		}
	}
}

func TestAShortcutLeavesTheRestToTheHandler(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	_, err := rpc.HandleAfter(s, rpc.Route{Subject: "tenet.note", Name: "test"}, func(_ string, req *note, reply rpc.Responder) bool {
		switch req.Text[0] {
		case 'p':
			panic("broken")
		case 's':
			reply(note{"short"}, nil)
			return true
		}
		return false
	}, double)
	if err != nil {
		t.Fatal(err)
	}
	_, err = transport.Call[note](t.Context(), nc, "tenet.note", note{"p"})
	wantCode(t, err, transport.CodeInternal)
	large := strings.Repeat("s", 2000)
	for sent, want := range map[string]string{"s": "short", "a": "aa", large: large + large} {
		if got, err := transport.Call[note](t.Context(), nc, "tenet.note", note{sent}); err != nil || got.Text != want {
			t.Errorf("%.10s: got %.10s, %v", sent, got.Text, err)
		}
	}
}
