package client_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

func TestARequestThatIsBeingWorkedOnIsNotSentAgainAndAgain(t *testing.T) {
	t.Parallel()
	url := natstest.Start(t)
	serving := natstest.Connect(t, url)
	server := rpc.NewServer(serving, rpc.Options{})
	defer server.Close()
	var copies atomic.Int32
	_, err := rpc.Handle(server, rpc.Route{Subject: transport.Subjects{}.Views(), Name: "views.list"}, func(ctx context.Context, _ string, _ *struct{}) (struct{}, error) {
		copies.Add(1)
		wait.For(ctx, 4*transport.PulseLasts)
		return struct{}{}, nil
	})
	if err != nil || serving.Flush() != nil {
		t.Fatal(err)
	}
	c, err := client.New(natstest.Connect(t, url), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	// On a busy machine the first sign of life can be late, and cost one copy. With no signs there would be three.
	if _, err := c.Views(t.Context()); err != nil || copies.Load() > 2 {
		t.Errorf("the request came %d times: %v", copies.Load(), err)
	}
}
