package replica

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// maxHeldBytes bounds the requests that wait out an election, each for up to electionWait.
	maxHeldBytes = 64 << 20
	electionWait = 750 * time.Millisecond
)

// forwarder listens on the leader's subjects while no leader does, so that a shard that
// is electing does not look like one that does not exist. It answers stale reads from
// this replica. Other requests wait briefly, and go on to a leader if one appears.
type forwarder struct {
	replica *Replica
	held    atomic.Int64 // bytes

	mu     sync.Mutex
	routes *rpc.Routes
	// withdrawn is closed while the forwarder is not listening.
	withdrawn chan struct{}
}

func newForwarder(r *Replica) *forwarder {
	f := &forwarder{replica: r, withdrawn: make(chan struct{})}
	close(f.withdrawn)
	return f
}

func (f *forwarder) engage() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.replica
	if f.routes != nil || r.Serving() != nil {
		return nil
	}
	f.withdrawn = make(chan struct{})
	f.routes = rpc.NewRoutes(r.service.Server)
	for _, verb := range slices.Concat(r.service.Reads, r.service.Others) {
		route := rpc.Route{Subject: r.subject(verb), Queue: LeaderQueue, Name: "shard.stand-in", Inline: true}
		rpc.AddAsync(f.routes, route, f.receive)
	}
	return f.routes.Err()
}

// withdraw stops listening first, so that what is sent on cannot come back here.
func (f *forwarder) withdraw() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.routes != nil {
		f.routes.Drain()
		f.routes = nil
		close(f.withdrawn)
	}
}

// finish waits for a new leader to take the requests that are held.
func (f *forwarder) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*electionWait)
	defer cancel()
	select {
	case <-f.whenWithdrawn():
	case <-ctx.Done():
	}
	f.replica.Flush()
	for wait.For(ctx, 10*time.Millisecond) {
		if f.held.Load() == 0 {
			return
		}
	}
}

func (f *forwarder) whenWithdrawn() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.withdrawn
}

// body is a request that is passed on unread.
type body []byte

func (b *body) UnmarshalJSON(data []byte) error {
	*b = slices.Clone(data)
	return nil
}

func (b *body) SetPlainText(text string) error {
	*b = body(text)
	return nil
}

func (f *forwarder) receive(ctx context.Context, subject string, req *body, reply rpc.Responder) {
	weight := int64(len(*req)) + 16<<10
	if f.held.Add(weight) > maxHeldBytes {
		f.held.Add(-weight)
		reply(nil, ErrNoLeader)
		return
	}
	go func() { // It ends with ctx, and touches only NATS.
		defer f.held.Add(-weight)
		reply(f.pass(ctx, subject, *req))
	}()
}

func (f *forwarder) pass(ctx context.Context, subject string, req body) (json.RawMessage, error) {
	r := f.replica
	send := func(subject string) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		request := nats.NewMsg(subject)
		request.Data = req
		if author := rpc.Header(ctx, transport.AuthorHeader); author != "" {
			request.Header.Set(transport.AuthorHeader, author)
		}
		reply, err := transport.Exchange(ctx, r.config.Conn, request)
		if err != nil {
			return nil, err
		}
		return transport.DecodeReply[json.RawMessage](reply.Data)
	}
	var read transport.ReadOptions
	verb := strings.TrimPrefix(subject, r.subject(""))
	if slices.Contains(r.service.Reads, verb) && json.Unmarshal(req, &read) == nil && read.Stale {
		return send(r.subject(transport.ReplicaVerb(r.config.ID, verb)))
	}
	waiting, cancel := context.WithTimeout(ctx, electionWait)
	defer cancel()
	for {
		select {
		case <-f.whenWithdrawn():
		case <-waiting.Done():
			return nil, ErrNoLeader
		}
		if reply, err := send(subject); !errors.Is(err, nats.ErrNoResponders) {
			return reply, err
		}
		if !wait.For(waiting, eagerPace) {
			return nil, ErrNoLeader
		}
	}
}
