package rpc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// forwarding serves tenet.note, and forwards each note to the subject that it names. One sent to tenet.silent is told of, and never answered.
func forwarding(t *testing.T) (s *rpc.Server, nc *nats.Conn, silenced <-chan *nats.Msg) {
	s, nc = start(t, rpc.Options{})
	route := rpc.Route{Subject: "tenet.note", Name: "test", Forward: func(_ string, body []byte) string {
		var req note
		if transport.Decode(body, &req) != nil || req.Text == "here" {
			return ""
		}
		return "tenet." + req.Text
	}}
	heard := make(chan *nats.Msg, 1)
	_, err := rpc.Handle(s, route, double)
	if err == nil {
		_, err = nc.ChanSubscribe("tenet.silent", heard)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, nc, heard
}

func TestTheHandlerTakesWhatIsNotAnsweredWhereItWasForwarded(t *testing.T) {
	s, nc, _ := forwarding(t)
	handle(t, s, "tenet.there", func(context.Context, string, *note) (note, error) { return note{"forwarded"}, nil })
	handle(t, s, "tenet.refusing", func(context.Context, string, *note) (note, error) {
		return note{}, transport.Errorf(transport.CodeUnavailable, "not here")
	})
	for sent, want := range map[string]string{
		"there": "forwarded", "here": "herehere", "refusing": "refusingrefusing", "absent": "absentabsent", "silent": "silentsilent",
	} {
		if got, err := transport.Call[note](t.Context(), nc, "tenet.note", note{sent}); err != nil || got.Text != want {
			t.Errorf("%s: got %q, %v", sent, got.Text, err)
		}
	}
}

func TestClosingAnswersWhatWasForwarded(t *testing.T) {
	s, nc, silenced := forwarding(t)
	go func() {
		<-silenced
		s.Close()
	}()
	_, err := transport.Call[note](t.Context(), nc, "tenet.note", note{"silent"})
	if wantCode(t, err, transport.CodeUnavailable); !strings.Contains(fmt.Sprint(err), "stopping") {
		t.Errorf("got %v, want the service's own reply", err)
	}
}
