package partition

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Caller reaches the shards.
type Caller struct {
	Conn     *nats.Conn
	Subjects transport.Subjects
}

// patience is how long a shard may be silent before it is asked whether it is there, and then again.
const patience = time.Second

// ErrSilent is the cause of an error where a shard did not answer.
var ErrSilent = errors.New("does not answer")

// Call waits for as long as the shard's leader shows that it could be at work on the request. An error of reaching it names it.
func (op Op[Request, Reply]) Call(ctx context.Context, c Caller, shard string, request Request) (Reply, error) {
	return Call[Reply](ctx, c, shard, op.Subject(c.Subjects, shard), request)
}

// Call is Op.Call for any subject of a shard.
func Call[Reply, Request any](ctx context.Context, c Caller, shard, subject string, request Request) (Reply, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rpc.DefaultMaxBudget)
		defer cancel()
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	sent, reconnects := time.Now(), c.Conn.Stats().Reconnects
	defer time.AfterFunc(patience, func() {
		c.awaitLoss(ctx, shard, sent, reconnects)
		stop(ErrSilent)
	}).Stop()
	reply, err := rpc.Call[Reply](ctx, c.Conn, subject, request)
	if err != nil && (errors.Is(err, nats.ErrNoResponders) || errors.Is(context.Cause(ctx), ErrSilent)) {
		err = transport.Errorf(transport.CodeUnavailable, "shard %s %w: check that it is running and has a leader", shard, ErrSilent)
	}
	return reply, err
}

// awaitLoss returns once a request or its reply may have been lost, or ctx ends.
func (c Caller) awaitLoss(ctx context.Context, shard string, sent time.Time, reconnects uint64) {
	for ctx.Err() == nil && c.Conn.Stats().Reconnects == reconnects {
		attempt, cancel := context.WithTimeout(ctx, 3*patience)
		listening, err := transport.Call[time.Duration](attempt, c.Conn, Ping.Subject(c.Subjects, shard), struct{}{})
		cancel()
		// The time is taken after the reply, or a slow ping would hide a quick restart.
		if err != nil || listening < time.Since(sent) || !wait.For(ctx, patience) {
			return
		}
	}
}
