package coordinator

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

// watchPace lets commits gather for a watch that has caught up.
const watchPace = 10 * time.Millisecond

// serveQueries serves the subject that takes both queries and watches of a view, and that of watches from further back.
func (c *Coordinator) serveQueries() {
	serveHandle(c, transport.VerbQuery, func(ctx context.Context, req *transport.ComposedQueryRequest) (json.RawMessage, error) {
		return c.query(ctx, handles{c}, req)
	})
	serveWatch(c, transport.VerbQuery, func(req *transport.ViewQueryRequest) *transport.Follow { return req.Watch },
		func(ctx context.Context, v *view, req *transport.ViewQueryRequest) (json.RawMessage, error) {
			if req.Watch == nil {
				return c.query(ctx, v, &req.ComposedQueryRequest)
			}
			watch, err := req.Changes()
			if err != nil {
				return nil, err
			}
			return c.watch(ctx, v, watch, false)
		})
	serveWatch(c, transport.PastVerb(transport.VerbWatch), func(req *transport.ChangesRequest) *transport.Follow { return req.Watch },
		func(ctx context.Context, v *view, req *transport.ChangesRequest) (json.RawMessage, error) {
			return c.watch(ctx, v, req, true)
		})
}

func (c *Coordinator) query(ctx context.Context, from source, req *transport.ComposedQueryRequest) (json.RawMessage, error) {
	return read(ctx, c, from, func(r *request) (json.RawMessage, error) { return c.reads.Query(ctx, r, req) })
}

func (c *Coordinator) watch(ctx context.Context, v *view, req *transport.ChangesRequest, past bool) (json.RawMessage, error) {
	return onLine(ctx, v, func(open timeline.Open) (json.RawMessage, error) {
		reply, _, err := c.timeline.Watch(ctx, open, req, past)
		if err != nil {
			return nil, err
		}
		return transport.Marshal(reply)
	})
}

// serveWatch is serveView for a verb that can be a watch. One with nothing to tell waits where it came in, and takes no worker.
func serveWatch[Req any](c *Coordinator, verb string, follow func(*Req) *transport.Follow, handler func(context.Context, *view, *Req) (json.RawMessage, error)) {
	route, answer := routeView(c, verb, handler)
	route.Queue = queueGroup
	c.routes = append(c.routes, func(routes *rpc.Routes) {
		rpc.AddAsync(routes, route, func(ctx context.Context, subject string, req *Req, respond rpc.Responder) {
			bound, cancel := c.bound(ctx)
			body, err := answer(bound, subject, req)
			cancel()
			var reply transport.ChangesReply
			if from := follow(req); err != nil || from == nil || from.Cursor == "" || json.Unmarshal(body, &reply) != nil || len(reply.Changes) > 0 {
				respond(body, err)
				return
			}
			time.AfterFunc(watchPace, func() {
				waiting, cancel := context.WithTimeout(ctx, timeline.IdleWait)
				defer cancel()
				c.news.await(waiting, reply.At.Revisions)
				respond(body, nil)
			})
		})
	})
}

// news has the revision that each shard last announced.
type news struct {
	lock      sync.Mutex
	revisions map[string]uint64
	// waiting has, by shard, those whom its next notice wakes.
	waiting map[string]map[chan struct{}]bool
}

func (n *news) hear(notice *nats.Msg) {
	shard := notice.Subject[strings.LastIndexByte(notice.Subject, '.')+1:]
	n.lock.Lock()
	defer n.lock.Unlock()
	n.revisions[shard] = leafhost.NoticedRevision(notice)
	for wake := range n.waiting[shard] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// await returns when one of some shards has announced a later revision than these, or ctx ends.
func (n *news) await(ctx context.Context, revisions map[string]uint64) {
	wake := make(chan struct{}, 1)
	n.lock.Lock()
	for shard, revision := range revisions {
		if n.waiting[shard] == nil {
			n.waiting[shard] = map[chan struct{}]bool{}
		}
		if n.waiting[shard][wake] = true; n.revisions[shard] > revision && len(wake) == 0 {
			wake <- struct{}{}
		}
	}
	n.lock.Unlock()
	select {
	case <-wake:
	case <-ctx.Done():
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	for shard := range revisions {
		delete(n.waiting[shard], wake)
	}
}
