package coordinator

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

const passedOnKind = "passed_on"

// shortID begins the ids of the requests that a coordinator has in hand.
func shortID(id string) string { return strings.ToLower(id[:8]) }

// inHand lists this coordinator's requests. One that was passed on is there under its own verb.
func (c *Coordinator) inHand() []transport.RunningRequest {
	return slices.DeleteFunc(c.work.List(), func(r transport.RunningRequest) bool { return r.Kind == passedOnKind })
}

// serveCancel takes a request to the coordinator that its id names.
func (c *Coordinator) serveCancel() {
	own := func(owner string) string { return c.Subjects.Internal("cancel", owner) }
	serve(c, rpc.Route{Subject: own(shortID(c.id)), Name: "coordinator.cancel", Prompt: true},
		func(_ context.Context, _ string, req *transport.CancelRequest) (transport.RunningRequest, error) {
			return c.work.Cancel(req.ID)
		})
	serve(c, rpc.Route{Subject: c.Subjects.View("*", transport.VerbCancel), Name: "view.cancel", Prompt: true},
		func(ctx context.Context, _ string, req *transport.CancelRequest) (stopped transport.RunningRequest, err error) {
			owner := rpc.Owner(req.ID)
			if owner == shortID(c.id) {
				return c.work.Cancel(req.ID)
			}
			if transport.CheckName("coordinator", owner) != nil {
				return stopped, rpc.NotRunning(req.ID)
			}
			ctx, cancel := context.WithTimeout(ctx, c.beat())
			defer cancel()
			if stopped, err = transport.Call[transport.RunningRequest](ctx, c.Conn, own(owner), req); errors.Is(err, nats.ErrNoResponders) {
				err = rpc.NotRunning(req.ID)
			}
			return stopped, err
		})
}

// turns lets one request at a time define each view, so that a request that is sent again does not build a second copy.
type turns struct{ taken sync.Map }

func (t *turns) take(ctx context.Context, name string) (done func(), err error) {
	mine := make(chan struct{})
	for {
		other, taken := t.taken.LoadOrStore(name, mine)
		if !taken {
			return func() {
				t.taken.Delete(name)
				close(mine)
			}, nil
		}
		ended, _ := other.(chan struct{})
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
