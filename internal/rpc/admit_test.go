package rpc_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

func TestAnAnswerAimedAtAServiceIsNotRun(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	ran := make(chan string, 16)
	for _, route := range []rpc.Route{{Subject: "tenet.delete", Inline: true}, {Subject: "tenet.write", Inline: true, OneWay: true}} {
		_, err := rpc.Handle(s, route, func(_ context.Context, subject string, req *note) (note, error) {
			ran <- subject + " " + req.Text
			return note{}, nil
		})
		must(t, err)
	}
	js, _ := jetstream.New(nc)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "feed", Subjects: []string{"events"}, AllowDirect: true})
	must(t, err)
	_, err = js.Publish(t.Context(), "events", []byte(`{"text": "stored"}`))
	must(t, err)
	_, err = stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Name: "reader", DeliverPolicy: jetstream.DeliverNewPolicy})
	must(t, err)

	for _, target := range []string{"tenet.delete", "tenet.write"} {
		seen, err := nc.SubscribeSync(target)
		must(t, err)
		for subject, body := range map[string]string{
			"$JS.API.CONSUMER.MSG.NEXT.feed.reader": `{"batch": 1, "no_wait": true}`,
			"$JS.API.DIRECT.GET.feed":               `{"seq": 1}`,
		} {
			must(t, nc.PublishRequest(subject, target, []byte(body)))
			_, err := seen.NextMsg(time.Minute)
			must(t, err)
		}
		must(t, nc.Publish(target, nil))
		_, err = nc.Request(target, []byte(`{"text": "asked"}`), time.Minute)
		must(t, err)
		if first := <-ran; first != target+" asked" {
			t.Errorf("%q was run", first)
		}
	}
	must(t, nc.Publish("tenet.write", []byte(`{"text": "told"}`)))
	if first := <-ran; first != "tenet.write told" {
		t.Errorf("%q was run", first)
	}
}

func TestAReplyIsNotStoredByAStream(t *testing.T) {
	s, nc := start(t, rpc.Options{Workers: 1})
	handle(t, s, "tenet.double", double)
	js, _ := jetstream.New(nc)
	stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "orders", Subjects: []string{"orders.>"}})
	must(t, err)
	seen, err := nc.SubscribeSync("orders.new")
	must(t, err)
	must(t, nc.PublishRequest("tenet.double", "orders.new", nil))
	_, err = seen.NextMsg(time.Minute)
	must(t, err)
	ack, err := js.Publish(t.Context(), "orders.new", nil)
	if must(t, err); ack.Sequence != 1 {
		t.Errorf("%s stored the reply", stream.CachedInfo().Config.Name)
	}
}

func TestEveryPipelinedMessageIsAnswered(t *testing.T) {
	s, nc := start(t, rpc.Options{})
	const count = 400 // over the most that may wait, which is over what the NATS client would keep
	arrived := make(chan struct{})
	_, err := rpc.Handle(s, rpc.Route{Subject: "tenet.part", Inline: true}, func(context.Context, string, *ignored) (note, error) {
		<-arrived
		return note{}, nil
	})
	must(t, err)
	replies, err := nc.SubscribeSync(nc.NewInbox())
	must(t, err)
	part := bytes.Repeat([]byte("x"), 900<<10)
	for range count {
		must(t, errors.Join(nc.PublishRequest("tenet.part", replies.Subject, part), nc.FlushTimeout(time.Minute)))
	}
	close(arrived)
	codes := map[bool]int{}
	for range count {
		reply, err := replies.NextMsg(time.Minute)
		must(t, err)
		_, err = transport.DecodeReply[note](reply.Data)
		codes[transport.HasCode(err, transport.CodeOverloaded)]++
	}
	if codes[true] == 0 || codes[false] == 0 {
		t.Errorf("%d were overloaded, and %d were not", codes[true], codes[false])
	}
}

type ignored struct{}

func (*ignored) SetPlainText(string) error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
