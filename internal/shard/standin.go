package shard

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
	"github.com/tenet-kb/tenet/transport"
)

// standIn listens on the leader's subjects while no leader does, so that a shard that
// is electing does not look like one that does not exist. It answers stale reads from
// this replica. Other requests wait briefly, and go on to a leader if one appears.
type standIn struct {
	shard *Shard
	held  atomic.Int64 // bytes

	mu            sync.Mutex
	subscriptions []*nats.Subscription
	// withdrawn is closed while the stand-in is not listening.
	withdrawn chan struct{}
}

func newStandIn(s *Shard) *standIn {
	in := &standIn{shard: s, withdrawn: make(chan struct{})}
	close(in.withdrawn)
	return in
}

var readVerbs = []string{transport.VerbQuery, transport.VerbWhy, transport.VerbClashes, transport.VerbResolve, transport.VerbPremises, transport.VerbProfile}

func (in *standIn) engage() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	s := in.shard
	if in.subscriptions != nil || s.leader.Load() != nil {
		return nil
	}
	in.withdrawn = make(chan struct{})
	others := []string{
		transport.VerbAssert, transport.VerbRetract, transport.VerbWrite, transport.VerbPreview,
		transport.VerbWatch, transport.VerbPrepare, "facts.*", "admin.*",
	}
	for _, verb := range slices.Concat(readVerbs, others) {
		route := rpc.Route{Subject: s.subject(verb), Queue: leaderQueue, Name: "shard.stand-in", Inline: true}
		sub, err := rpc.HandleAsync(s.server, route, in.receive)
		if err != nil {
			return err
		}
		in.subscriptions = append(in.subscriptions, sub)
	}
	return nil
}

// withdraw stops listening first, so that what is sent on cannot come back here.
func (in *standIn) withdraw() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.subscriptions != nil {
		drain(in.subscriptions)
		in.subscriptions = nil
		close(in.withdrawn)
	}
}

// drain unsubscribes, but still handles what has arrived.
func drain(subscriptions []*nats.Subscription) {
	for _, sub := range subscriptions {
		_ = sub.Drain() // It fails only if the subscription has already ended.
	}
}

// finish waits for a new leader to take the requests that are held.
func (in *standIn) finish(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*electionWait)
	defer cancel()
	select {
	case <-in.whenWithdrawn():
	case <-ctx.Done():
	}
	in.shard.flush()
	for pause(ctx, 10*time.Millisecond) {
		if in.held.Load() == 0 {
			return
		}
	}
}

func (in *standIn) whenWithdrawn() <-chan struct{} {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.withdrawn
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

func (in *standIn) receive(ctx context.Context, subject string, req *body, reply rpc.Responder) {
	weight := int64(len(*req)) + 16<<10
	if in.held.Add(weight) > maxHeldBytes {
		in.held.Add(-weight)
		reply(nil, errNoLeader)
		return
	}
	go func() { // It ends with ctx, and touches only NATS.
		defer in.held.Add(-weight)
		reply(in.pass(ctx, subject, *req))
	}()
}

func (in *standIn) pass(ctx context.Context, subject string, req body) (json.RawMessage, error) {
	s := in.shard
	send := func(subject string) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
		defer cancel()
		return transport.Call[json.RawMessage](ctx, s.config.Conn, subject, []byte(req))
	}
	var read transport.ReadOptions
	verb := strings.TrimPrefix(subject, s.subject(""))
	if slices.Contains(readVerbs, verb) && json.Unmarshal(req, &read) == nil && read.Stale {
		return send(s.subject(transport.ReplicaVerb(s.config.ID, verb)))
	}
	waiting, cancel := context.WithTimeout(ctx, electionWait)
	defer cancel()
	for {
		select {
		case <-in.whenWithdrawn():
		case <-waiting.Done():
			return nil, errNoLeader
		}
		if reply, err := send(subject); !errors.Is(err, nats.ErrNoResponders) {
			return reply, err
		}
		if !pause(waiting, eagerPace) {
			return nil, errNoLeader
		}
	}
}
