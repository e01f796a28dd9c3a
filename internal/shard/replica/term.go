package replica

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	dutyPace = 50 * time.Millisecond
	// isolatedFor is how long a leader that clients cannot reach keeps its place.
	isolatedFor = 3 * time.Second
)

// Term is one spell of leadership, within one raft term. Whatever goes wrong, it ends, and takes
// with it all that was settled and not committed. The next starts from the store.
type Term struct {
	replica *Replica
	raft    *raft.Raft
	number  uint64
	// began is when it started to listen for requests.
	began time.Time

	ctx context.Context
	end context.CancelCauseFunc

	duties Duties
	// stopListening hands the leader's subjects to the forwarder. It may be called again.
	stopListening   func()
	changingMembers sync.Mutex
	rounds          rounds
}

// Duties are the shard's part in a term.
type Duties struct {
	// Listen subscribes to what only a leader answers.
	Listen func(*rpc.Routes)
	// Serving is called once requests can arrive.
	Serving func()
	// Flush returns when the writes that wait have committed.
	Flush func(context.Context) error
}

var (
	// ErrDeposed ends a term that another has overtaken.
	ErrDeposed    = errors.New("another election has begun")
	errStaleStamp = errors.New("an entry was settled on a state that is gone")
)

// lead serves until the term ends, and says why it did.
func (r *Replica) lead(ctx context.Context, node *raft.Raft) error {
	opening := node.Apply(raftfsm.Opening(), 0)
	if err := await(ctx, opening); err != nil {
		return err
	}
	t := &Term{replica: r, raft: node, number: opening.Response().(raftfsm.Result).Term}
	t.ctx, t.end = context.WithCancelCause(ctx)
	t.end(r.service.Lead(t))
	return context.Cause(t.ctx)
}

// Number is raft's term.
func (t *Term) Number() uint64 { return t.number }

// Context ends with the term.
func (t *Term) Context() context.Context { return t.ctx }

// End ends the term, for a reason.
func (t *Term) End(cause error) { t.end(cause) }

// Within is ctx, cut short when the term ends.
func (t *Term) Within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(t.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}

// Propose hands raft a command. For the last of an entry, commit waits until that has taken effect.
func (t *Term) Propose(command []byte) (commit func() error) {
	proposal := t.raft.Apply(command, 0)
	return func() error {
		err := await(t.ctx, proposal)
		if err == nil && !proposal.Response().(raftfsm.Result).Applied {
			err = errStaleStamp
		}
		return err
	}
}

// Serve answers as the leader, and returns when the term is over.
func (t *Term) Serve(duties Duties) error {
	r, routes := t.replica, rpc.NewRoutes(t.replica.service.Server)
	t.duties, t.began = duties, time.Now()
	t.stopListening = sync.OnceFunc(func() {
		r.serving.Store(nil)
		_ = r.forwarder.engage() // The monitor tries again, and reports.
		routes.Drain()
		r.changed.Raise()
	})
	defer t.stopListening()
	duties.Listen(routes)
	t.listen(routes)
	if err := routes.Err(); err != nil {
		return err
	}
	r.Flush()
	r.serving.Store(t)
	r.forwarder.withdraw()
	duties.Serving()
	return t.keepWatch()
}

// Route is where only the leader answers a verb.
func (t *Term) Route(verb string) rpc.Route {
	return rpc.Route{Subject: t.replica.subject(verb), Queue: LeaderQueue, Name: "shard." + strings.TrimRight(verb, ".*")}
}

func (t *Term) listen(routes *rpc.Routes) {
	rpc.Add(routes, t.Route(transport.VerbRemove), t.remove)
	rpc.Add(routes, t.Route(transport.VerbTransfer), t.transfer)
	rpc.Add(routes, t.Route(transport.VerbSnapshot), t.snapshot)
	rpc.Add(routes, rpc.Route{Subject: t.replica.internal("pulse"), Name: "shard.pulse", Inline: true}, t.pulse)
	rpc.Add(routes, rpc.Route{Subject: t.replica.internal("join"), Queue: LeaderQueue, Name: "shard.join"}, t.admit)
}

// keepWatch returns when the term is over.
func (t *Term) keepWatch() error {
	ticker := time.NewTicker(dutyPace)
	defer ticker.Stop()
	r, connected := t.replica, time.Now()
	for r.leads(t.number) {
		select {
		case <-t.ctx.Done():
			return nil
		case <-t.raft.LeaderCh():
		case <-ticker.C:
		}
		if r.config.Conn.IsConnected() {
			connected = time.Now()
		} else if _, found := t.successor(""); found && time.Since(connected) > isolatedFor {
			ctx, cancel := context.WithTimeout(t.ctx, rpcTimeout)
			defer cancel()
			r.log.Warn("cut off from NATS: handing leadership over")
			return t.handOver(ctx, "")
		}
	}
	return ErrDeposed
}
