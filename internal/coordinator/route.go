package coordinator

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Any coordinator may receive a view's request. It passes it on to the one that runs the view,
// or takes the view over if nobody does.

const (
	maxHandovers  = 8
	handoverPause = 25 * time.Millisecond
)

// errMoved means that the view is not, or is no longer, run where the request went.
var errMoved = errors.New("it is moving between coordinators")

// viewVerb answers a request that was passed on.
type viewVerb func(ctx context.Context, v *view, body json.RawMessage) (json.RawMessage, error)

// passedOn is a request for a view's own coordinator. With no verb, it asks only whether that one is there.
type passedOn struct {
	Verb string          `json:"verb,omitempty"`
	Body json.RawMessage `json:"body,omitempty"`
}

type passedBack struct {
	Moved bool            `json:"moved,omitempty"`
	Body  json.RawMessage `json:"body,omitempty"`
}

func (c *Coordinator) ownerSubject(name string) string { return c.Subjects.Internal("view", name) }

// serveView serves a verb of views, on whichever coordinator runs each.
func serveView[Req, Reply any](c *Coordinator, verb string, handler func(context.Context, *view, *Req) (Reply, error)) {
	route, answer := routeView(c, verb, handler)
	serve(c, route, answer)
}

// routeView returns a verb's route, and the handler that takes its requests to where their view runs.
func routeView[Req, Reply any](c *Coordinator, verb string, handler func(context.Context, *view, *Req) (Reply, error)) (rpc.Route, func(context.Context, string, *Req) (Reply, error)) {
	c.viewVerbs[verb] = func(ctx context.Context, v *view, body json.RawMessage) (json.RawMessage, error) {
		req := new(Req)
		if err := json.Unmarshal(body, req); err != nil {
			return nil, err
		}
		reply, err := handler(ctx, v, req)
		if err != nil {
			return nil, err
		}
		return transport.Marshal(reply)
	}
	route := rpc.Route{Subject: c.Subjects.View("*", verb), Name: "view." + verb, Prompt: verb == transport.VerbStatus}
	route.Forward = c.toOwner(verb, route.Subject)
	return route, func(ctx context.Context, subject string, req *Req) (reply Reply, err error) {
		name := nameIn(subject, route.Subject)
		if err := transport.CheckName("view", name); err != nil {
			return reply, err
		}
		create, creating := any(req).(*transport.ViewCreateRequest)
		if creating && (create.Common != "" || len(create.Keys) > 0) {
			created, err := c.createPartitioned(ctx, name, create)
			reply, _ = any(created).(Reply)
			return reply, err
		}
		if creating {
			if err := c.defineView(ctx, name, create); err != nil {
				return reply, err
			}
		}
		if read, ok := any(req).(interface{ ReadBudget() transport.Duration }); ok {
			// Only here is it known whether the client shows that it is still waiting.
			if ctx, err = reads.Allow(ctx, read.ReadBudget()); err != nil {
				return reply, err
			}
		}
		if !creating && c.runningView(name) == nil {
			if reply, handled, err := asPartitioned[Req, Reply](ctx, c, name, verb, req, false); handled {
				return reply, err
			}
		}
		return whereItRuns(ctx, c, name, verb, req, handler)
	}
}

// whereItRuns has a request answered by the view's coordinator, which may come to be this one.
func whereItRuns[Req, Reply any](ctx context.Context, c *Coordinator, name, verb string, req *Req, handler func(context.Context, *view, *Req) (Reply, error)) (reply Reply, err error) {
	for attempt := range maxHandovers {
		if v := c.runningView(name); v != nil {
			if err = v.confirm(ctx); err == nil {
				reply, err = handler(ctx, v, req)
			}
		} else if reply, err = passOn[Reply](ctx, c, name, verb, req); errors.Is(err, errMoved) {
			if err := c.adopt(ctx, name, nil); errors.Is(err, errPartitioned) {
				if reply, handled, err := asPartitioned[Req, Reply](ctx, c, name, verb, req, true); handled {
					return reply, err
				}
			} else if err != nil {
				return reply, err
			}
		}
		if !errors.Is(err, errMoved) {
			return reply, err
		}
		wait.For(ctx, time.Duration(attempt)*handoverPause)
	}
	return reply, transport.Errorf(transport.CodeUnavailable, "view %s: %v: try again", name, errMoved)
}

// passOn waits for the view's coordinator for as long as that one keeps its lease.
func passOn[Reply, Req any](ctx context.Context, c *Coordinator, name, verb string, req *Req) (reply Reply, err error) {
	body, err := transport.Marshal(req)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		c.awaitHandover(ctx, name)
		cancel(errMoved)
	}()
	back, err := rpc.Call[passedBack](ctx, c.Conn, c.ownerSubject(name), passedOn{verb, body})
	cancel(nil)
	<-watched
	switch {
	case back.Moved, errors.Is(err, nats.ErrNoResponders), err != nil && errors.Is(context.Cause(ctx), errMoved):
		return reply, errMoved
	case err != nil:
		return reply, err
	}
	return transport.DecodeReply[Reply](back.Body)
}

// awaitHandover returns when the view's lease lapses or changes hands, or ctx ends.
func (c *Coordinator) awaitHandover(ctx context.Context, name string) {
	holder := ""
	for wait.For(ctx, c.beat()/4) {
		now, version, err := get[leaseRecord](ctx, c.store.leases, name)
		if err != nil {
			continue
		}
		if version == 0 || now.Coordinator == c.id || holder != "" && holder != now.Coordinator {
			return
		}
		holder = now.Coordinator
	}
}

// answerPeer serves what other coordinators pass on.
func (v *view) answerPeer(ctx context.Context, _ string, req *passedOn) (back passedBack, err error) {
	if req.Verb == "" {
		return back, nil
	}
	verb, ok := v.c.viewVerbs[req.Verb]
	if !ok {
		return back, transport.Errorf(transport.CodeUnavailable, "the coordinator of view %s is too old to know %s", v.name, req.Verb)
	}
	ctx, end := v.c.work.Begin(ctx, req.Verb[strings.LastIndexByte(req.Verb, '.')+1:])
	defer end()
	ctx, cancel := v.c.bound(ctx)
	defer cancel()
	if v.c.runningView(v.name) != v {
		err = errMoved
	} else if err = v.confirm(ctx); err == nil {
		back.Body, err = verb(ctx, v, req.Body)
	}
	if errors.Is(err, errMoved) {
		return passedBack{Moved: true}, nil
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return back, err
}
