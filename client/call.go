package client

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 250 * time.Millisecond
	firstLook    = 150 * time.Millisecond
	firstResend  = 2 * time.Second
	probeTimeout = time.Second
)

// service is who answers a request: a shard or, with no shard's name, the coordinators.
type service struct {
	client *Client
	shard  string
	// err is why its subjects cannot be used, such as a name that is not one.
	err error
	// at, if it is set, sends every read to the past.
	at transport.Moment
}

// call sends a request that is safe to repeat, until it has an answer or a lasting refusal.
func call[Reply any](ctx context.Context, to service, subject string, request any) (Reply, error) {
	var none Reply
	if to.err != nil {
		return none, to.err
	}
	body, err := transport.Marshal(request)
	if err != nil {
		return none, transport.Errorf(transport.CodeMalformed, "encode the request: %w", err)
	}
	if to.at != "" {
		if subject, body, err = to.dated(subject, body); err != nil {
			return none, err
		}
	}
	return repeat[Reply](ctx, to, subject, body)
}

// repeat is call for a request that is already encoded.
func repeat[Reply any](ctx context.Context, to service, subject string, body []byte) (Reply, error) {
	var none Reply
	ctx, cancel := to.client.bounded(ctx)
	defer cancel()

	var giveUp time.Time
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		reply, sent, err := exchange[Reply](ctx, to, subject, body)
		if errors.Is(err, nats.ErrNoResponders) && sent == 1 {
			if absent := to.absent(ctx); absent != nil {
				return none, absent
			}
		} else if _, known := to.client.answered.Load(to.shard); !known {
			to.client.answered.Store(to.shard, true)
		}
		if err == nil || !transport.AsError(err).Retryable || to.client.conn.IsClosed() {
			return reply, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(to.client.options.RetryFor)
		}
		if time.Now().After(giveUp) || !wait.For(ctx, pause/2+rand.N(pause/2)) {
			return none, err
		}
	}
}

func (c *Client) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, c.options.Timeout)
}

// exchange returns the first reply to any of the copies that it sent. Silence may be a dead or paused
// leader, or a long settle, so it sends again at growing intervals but goes on waiting for each.
func exchange[Reply any](ctx context.Context, to service, subject string, body []byte) (reply Reply, sent int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx, pulse := transport.WithPulse(ctx)
	var first sync.Once
	send := func() {
		got, failure := transport.Call[Reply](ctx, to.client.conn, subject, body)
		first.Do(func() { reply, err = got, failure })
		cancel()
	}
	// Nearly every request is answered before the timer, and so starts no goroutine.
	reconnects, copies := to.client.conn.Stats().Reconnects, make(chan int, 1)
	timer := time.AfterFunc(firstLook, func() { copies <- to.resend(ctx, reconnects, pulse, send) })
	if send(); !timer.Stop() {
		sent = <-copies
	}
	return reply, sent + 1, err
}

// resend sends copies of a request that has waited firstLook, until ctx ends, and counts them.
func (s service) resend(ctx context.Context, reconnects uint64, pulse *transport.Pulse, send func()) (copies int) {
	var senders sync.WaitGroup
	defer senders.Wait()
	sent, patience := time.Now().Add(-firstLook), firstResend
	if s.shard == "" { // Coordinators have no status to look at, so their pulse is all there is to go by.
		patience = transport.PulseLasts
	}
	for pause := firstLook; ; pause = min(2*pause, firstResend/2) {
		seen := s.look(ctx)
		if ctx.Err() != nil {
			return copies
		}
		// A healthy shard is most likely at work on the request, and a copy would only add to that.
		waited, orphaned := time.Since(sent), seen.leaderSince().After(sent)
		doubtful := !seen.healthy() || s.client.conn.Stats().Reconnects != reconnects
		if orphaned || !pulse.Beating() && (doubtful && waited >= patience || waited >= 5*patience) {
			if !orphaned {
				patience *= 2
			}
			copies, sent, reconnects = copies+1, time.Now(), s.client.conn.Stats().Reconnects
			senders.Go(send)
		}
		if seen.electing() {
			pause = lookLasts
		}
		if !wait.For(ctx, pause) {
			return copies
		}
	}
}

// probe asks a shard for its status, once and briefly.
func (s service) probe(ctx context.Context) (transport.StatusReply, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return transport.Call[transport.StatusReply](ctx, s.client.conn, s.client.subjects.Shard(s.shard, transport.VerbStatus), nil)
}

// absent tells a service that is not there from one that is electing a leader or restarting.
func (s service) absent(ctx context.Context) error {
	if _, known := s.client.answered.Load(s.shard); known {
		return nil
	}
	if s.shard == "" {
		return transport.Errorf(transport.CodeUnavailable, "no coordinator answers: views and handles need one to be running")
	}
	if _, err := s.probe(ctx); errors.Is(err, nats.ErrNoResponders) {
		return transport.Errorf(transport.CodeNotFound, "no shard called %s answers: check the name, and that it is running", s.shard)
	}
	return nil
}

// pages yields fetch's replies until one has no cursor, and stops after an error.
func pages[Page any](fetch func(cursor string) (page Page, next string, err error)) iter.Seq2[Page, error] {
	return func(yield func(Page, error) bool) {
		for cursor := ""; ; {
			page, next, err := fetch(cursor)
			if !yield(page, err) || err != nil || next == "" {
				return
			}
			cursor = next
		}
	}
}

// flatten yields the items of each page.
func flatten[Page, Item any](all iter.Seq2[Page, error], items func(Page) []Item) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for page, err := range all {
			if err != nil {
				var none Item
				yield(none, err)
				return
			}
			for _, item := range items(page) {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}
