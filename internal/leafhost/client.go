package leafhost

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// electionWait is how long a call waits for a shard to have a leader.
	electionWait = 4 * time.Second
	retryPause   = 20 * time.Millisecond
	// firstRepeat is when a call with no reply is sent again. The wait doubles each time.
	firstRepeat = 500 * time.Millisecond
	pingTimeout = 1500 * time.Millisecond
	// A shard that leaves this many pings in a row unanswered is down.
	missedPings = 3
)

// ErrStateLost means that a shard no longer has a leaf's state. The composition must be built again,
// whole: a leaf that is opened afresh can hold the same names at other labels.
var ErrStateLost = errors.New("a leaf's state was lost")

// ErrNoReplica means that no replica of a shard is running, or that there is no such shard.
var ErrNoReplica = errors.New("no replica of it answers")

// Client makes leaf calls to any shard.
type Client struct {
	conn     *nats.Conn
	subjects transport.Subjects

	lock     sync.Mutex
	finished map[string][]token // by shard: tokens to drop with its next call
}

// NewClient returns a Client. It needs no closing.
func NewClient(conn *nats.Conn, subjects transport.Subjects) *Client {
	return &Client{conn: conn, subjects: subjects, finished: map[string][]token{}}
}

// Current returns a shard's revision.
func (c *Client) Current(ctx context.Context, shard string) (uint64, error) {
	return call[uint64](ctx, c, shard, opCurrent, none{})
}

// Hold places or renews a hold.
func (c *Client) Hold(ctx context.Context, shard string, hold Hold) (Held, error) {
	return call[Held](ctx, c, shard, opHold, hold)
}

// Release ends a hold on its Revisions and Digests.
func (c *Client) Release(ctx context.Context, shard string, hold Hold) error {
	_, err := call[none](ctx, c, shard, opRelease, hold)
	return err
}

// Program returns the text of a held or current Horn program.
func (c *Client) Program(ctx context.Context, shard, digest string) ([]byte, error) {
	return call[[]byte](ctx, c, shard, opProgram, digest)
}

func (c *Client) finish(shard string, t token) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if len(c.finished[shard]) < maxTokens {
		c.finished[shard] = append(c.finished[shard], t)
	}
}

// Flush tells the shards of the states that are finished with, which otherwise waits for the next call to each.
// If a notice is lost, they go when they have been idle.
func (c *Client) Flush() {
	c.lock.Lock()
	finished := c.finished
	c.finished = map[string][]token{}
	c.lock.Unlock()
	for shard, tokens := range finished {
		body, _ := transport.Marshal(envelope[none]{Drop: tokens}) // Strings always encode.
		_ = c.conn.Publish(leafSubject(c.subjects, shard, opDrop), body)
	}
}

func (c *Client) takeFinished(shard string) []token {
	c.lock.Lock()
	defer c.lock.Unlock()
	tokens := c.finished[shard]
	delete(c.finished, shard)
	return tokens
}

// call outlasts an election and lost messages. Its errors name the shard.
func call[Reply, Req any](ctx context.Context, c *Client, shard, op string, req Req) (Reply, error) {
	var failed Reply
	body, err := transport.Marshal(envelope[Req]{Call: rand.Text(), Drop: c.takeFinished(shard), Budget: reads.Asked(ctx), Body: req})
	if err != nil {
		return failed, err
	}
	var leaderless time.Time
	for {
		reply, err := attempt[Reply](ctx, c, shard, op, body)
		if err == nil {
			return reply, nil
		}
		if ctx.Err() != nil {
			return failed, context.Cause(ctx)
		}
		refusal := *transport.AsError(err)
		if refusal.Code != transport.CodeUnavailable {
			if refusal.Code != transport.CodeNotFound {
				refusal.Message = "shard " + shard + ": " + refusal.Message
			}
			return failed, &refusal
		}
		if leaderless.IsZero() {
			leaderless = time.Now()
		}
		switch unheard := errors.Is(err, nats.ErrNoResponders); {
		case unheard && !c.hasReplica(ctx, shard):
			return failed, transport.Errorf(transport.CodeUnavailable, "shard %s is unavailable: %w", shard, ErrNoReplica)
		case unheard && time.Since(leaderless) > electionWait:
			return failed, transport.Errorf(transport.CodeUnavailable, "shard %s is unavailable: it has no leader, or runs another release of tenet than this coordinator", shard)
		case errors.Is(err, errSilent), time.Since(leaderless) > electionWait:
			return failed, transport.Errorf(transport.CodeUnavailable, "shard %s is unavailable: %s", shard, refusal.Message)
		}
		wait.For(ctx, retryPause)
	}
}

var errSilent = errors.New("its leader does not answer")

// attempt sends a call, and sends it again now and then while it waits. A settle may take long, so
// only missed pings end the wait.
func attempt[Reply any](ctx context.Context, c *Client, shard, op string, body []byte) (Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ctx, pulse := transport.WithPulse(ctx)
	var first struct {
		sync.Once
		reply Reply
		err   error
	}
	report := func(reply Reply, err error) {
		first.Do(func() { first.reply, first.err = reply, err })
		cancel()
	}
	send := func() { report(rpc.Call[Reply](ctx, c.conn, leafSubject(c.subjects, shard, op), body)) }
	// Nearly every call is answered before the timer, and so starts no goroutine.
	repeated := make(chan struct{})
	repeats := time.AfterFunc(firstRepeat, func() {
		defer close(repeated)
		var senders sync.WaitGroup
		defer senders.Wait()
		for pause := firstRepeat; ctx.Err() == nil; pause *= 2 {
			for pulse.Beating() && ctx.Err() == nil {
				wait.For(ctx, firstRepeat)
			}
			if err := c.ping(ctx, shard); err != nil {
				var failed Reply
				report(failed, err)
				return
			}
			senders.Go(send)
			wait.For(ctx, 2*pause)
		}
	})
	if send(); !repeats.Stop() {
		<-repeated
	}
	return first.reply, first.err
}

func (c *Client) ping(ctx context.Context, shard string) error {
	for range missedPings {
		ctx, cancel := context.WithTimeout(ctx, pingTimeout)
		_, err := transport.Call[none](ctx, c.conn, leafSubject(c.subjects, shard, opPing), none{})
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return transport.Errorf(transport.CodeUnavailable, "%w", errSilent)
}

// hasReplica tells a shard that is electing from one that is not there: every running replica listens for status.
func (c *Client) hasReplica(ctx context.Context, shard string) bool {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := transport.Call[none](ctx, c.conn, c.subjects.Shard(shard, transport.VerbStatus), nil)
	return !errors.Is(err, nats.ErrNoResponders)
}
