// Package host is a shard's side of a partitioned view, as its common shard or as a member.
//
// Members follow the common shard, and fetch the slots that a move gives them, each by itself. All that they need in
// order to go on is in their own logs, so any process can be killed at any step, and no coordinator takes part.
//
// A member answers without asking the common shard, under a lease. The common shard acknowledges a write only
// when every member has it or has lost its lease, so no read that begins afterwards can miss it.
package host

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// lease is how long a member may answer after it last asked the common shard for news.
	lease = 3 * time.Second
	// drift allows for clocks that run at different rates.
	drift = lease / 20
	// idlePoll is how long the common shard keeps a member waiting when it has no news.
	idlePoll = lease / 4
)

// Config is what a Host works with, for one term of a leader.
type Config struct {
	partition.Caller
	Shard    string
	Logger   *slog.Logger
	Term     *replica.Term
	Store    *raftfsm.Store
	Versions *versions.Versions
	Reads    *reads.Server
	// IDRetention is how long a write's id is remembered.
	IDRetention time.Duration
	// Read gives a write that is only to be looked at, with the earlier parts of its upload, or the edits of its draft or revert.
	Read func(subject string, req *transport.WriteRequest) (*writer.Write, error)
	// Discard forgets the parts of an upload.
	Discard func(subject, upload string)
	// Submit reads a write, or a part of one, and hands it to the writer once adjust has seen the whole and let it pass.
	Submit func(ctx context.Context, subject string, req *transport.WriteRequest, adjust func(*writer.Write) error, reply rpc.Responder)
}

// Host serves one term.
type Host struct {
	config Config
	roles  *roles
	// newestRole has no value, so that it keeps none alive.
	newestRole atomic.Pointer[state]
	writer     *writer.Writer
	// secret is the shard's lineage, and lineage a name for it that clients may see.
	secret, lineage string

	// changed wake the loops that wait for the shard to have a role.
	changed   [3]wait.Signal
	tasks     sync.WaitGroup
	listening atomic.Pointer[listening]

	// These are the common shard's.
	members  *members
	plans    *plans
	defining sync.Mutex
	updating singleflight.Group
	// undecided is set while members are joining that the definition does not name yet.
	undecided atomic.Bool

	// These are a member's.
	following *following
	lostPolls int
	// unmerged is one more than the last revision at which no mark was found to merge.
	unmerged atomic.Uint64
	counts   *idle.Cache[countKey, int]
}

// New returns a Host that can guard a writer. Start does the rest.
func New(config Config) *Host {
	h := &Host{
		config: config, roles: &roles{shard: config.Shard}, members: newMembers(), following: newFollowing(),
		changed: [3]wait.Signal{wait.NewSignal(), wait.NewSignal(), wait.NewSignal()},
		counts:  idle.New[countKey, int](idle.Limits{Items: 16, Idle: time.Minute}),
	}
	h.plans = newPlans(h)
	return h
}

// Guard keeps writes to the shard's share.
func (h *Host) Guard() writer.Guard { return guard{roles: h.roles, asker: h} }

// Start begins to play the shard's role, and any that it is given later, until the term ends.
func (h *Host) Start(w *writer.Writer) error {
	lineage, _, err := h.config.Store.Record(raftfsm.Settings, replica.SettingLineage)
	if err != nil {
		return err
	}
	h.writer, h.secret, h.lineage = w, string(lineage.Value), partition.Digest("lineage "+string(lineage.Value))
	h.tasks.Go(func() { h.repeat(h.changed[0], "follow the common shard", h.follow) })
	h.tasks.Go(func() { h.repeat(h.changed[1], "move slots", h.move) })
	h.tasks.Go(func() { h.repeat(h.changed[2], "direct a move", h.direct) })
	return nil
}

// Wait returns once the term has ended and the host's work has stopped.
func (h *Host) Wait() { h.tasks.Wait() }

// repeat takes steps until one says that there is nothing to do, and then waits for a commit.
func (h *Host) repeat(changed wait.Signal, job string, step func(context.Context, state) (more bool, err error)) {
	ctx, retry, failing := h.config.Term.Context(), wait.Retry{First: 10 * time.Millisecond, Longest: idlePoll}, ""
	for ctx.Err() == nil {
		now, err := h.newest()
		more := false
		if err == nil && now.role != nil {
			more, err = step(ctx, now)
		}
		switch {
		case errors.Is(err, errOvertaken):
		case err != nil:
			if err.Error() != failing && ctx.Err() == nil {
				h.config.Logger.Warn("cannot "+job+" just now", "error", err)
			}
			failing = err.Error()
			retry.Pause(ctx)
		case more:
			failing = ""
			retry.Reset()
		default:
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}
}

// Answering holds back the replies to a group of writes until the members have them, or cannot answer.
func (h *Host) Answering() {
	now, err := h.newest()
	if err != nil || now.role == nil {
		return
	}
	for _, changed := range h.changed {
		changed.Raise()
	}
	if !now.role.isMember() {
		h.members.await(h.config.Term.Context(), now.role.shape.Involved(), now.revision)
	}
}

// state is one revision of the shard.
type state struct {
	value    *engine.Value
	revision uint64
	role     *role
}

func (h *Host) newest() (state, error) {
	v := h.config.Versions.Newest()
	if known := h.newestRole.Load(); known != nil && known.revision == v.Revision {
		return state{v.Value, v.Revision, known.role}, nil
	}
	r, err := h.roles.of(v.Value)
	if err == nil {
		h.newestRole.Store(&state{revision: v.Revision, role: r})
	}
	return state{v.Value, v.Revision, r}, err
}

// errOvertaken means that the role changed while a step was being worked out, so the step must be taken again.
var errOvertaken = transport.Errorf(transport.CodeUnavailable, "the view has just changed: try again")

// amend commits, as one revision, the role and the edits that change gives for the present ones, with some revisions
// before it. It may change the role that it is given.
func (h *Host) amend(ctx context.Context, note string, change func(d *writer.Draft, r *role) (*role, []engine.Edit, error), first ...writer.Replayed) error {
	return h.writer.Change(ctx, func(d *writer.Draft) error {
		r, err := h.roles.of(d.Value())
		if err != nil {
			return err
		}
		if r != nil {
			r = &role{stamp: r.stamp, shape: r.shape}
		}
		next, edits, err := change(d, r)
		if err != nil {
			return err
		}
		return d.Replay(partition.Source, append(first, writer.Replayed{Note: note, Edits: append(edits, next.edits(d.Value())...)})...)
	})
}

func notIn(shard, view string) error {
	return partition.Misrouted("shard %s is not part of view %s; if it has lost its store, restore it from a backup", shard, view)
}

func handle[Request, Reply any](h *Host, routes *rpc.Routes, op partition.Op[Request, Reply], prompt bool, handler func(context.Context, *Request) (Reply, error)) {
	route := h.route(op.Subject(h.config.Subjects, h.config.Shard), string(op))
	route.Prompt = prompt
	rpc.Add(routes, route, func(ctx context.Context, _ string, req *Request) (Reply, error) { return handler(ctx, req) })
}

// handleAside holds no worker, for a request that waits long or that every worker may be waiting for.
func handleAside[Request, Reply any](h *Host, routes *rpc.Routes, op partition.Op[Request, Reply], handler func(context.Context, *Request) (Reply, error)) {
	route := h.route(op.Subject(h.config.Subjects, h.config.Shard), string(op))
	route.Inline = true
	rpc.AddAsync(routes, route, func(ctx context.Context, _ string, req *Request, reply rpc.Responder) {
		go func() { // It ends with the request, and with the term.
			ctx, cancel := h.config.Term.Within(ctx)
			defer cancel()
			reply(handler(ctx, req))
		}()
	})
}

func (h *Host) route(subject, name string) rpc.Route {
	return rpc.Route{Subject: subject, Queue: replica.LeaderQueue, Name: "shard.partition." + name}
}

// listening is since when no request can have been lost on its way to the leader.
type listening struct {
	since      time.Time
	reconnects uint64
}

func (h *Host) ping(context.Context, *struct{}) (time.Duration, error) {
	if reconnects := h.config.Conn.Stats().Reconnects; reconnects != h.listening.Load().reconnects {
		h.listening.Store(&listening{time.Now(), reconnects})
	}
	return time.Since(h.listening.Load().since), nil
}

// Listen subscribes to all that routers, clients and the view's other shards ask.
func (h *Host) Listen(routes *rpc.Routes) {
	const prompt, queued = true, false
	h.listening.Store(&listening{time.Now(), h.config.Conn.Stats().Reconnects})
	handle(h, routes, partition.Ping, prompt, h.ping)
	handle(h, routes, partition.Define, queued, h.define)
	handle(h, routes, partition.End, queued, h.end)
	handle(h, routes, partition.Status, prompt, h.status)
	handle(h, routes, partition.Explain, queued, h.explain)
	handle(h, routes, partition.Needs, queued, h.needs)
	handle(h, routes, partition.Pin, queued, h.pin)
	handle(h, routes, partition.Seen, queued, h.seen)
	handle(h, routes, partition.Sums, queued, h.sums)
	handle(h, routes, partition.Rehearse, queued, h.rehearse)
	handle(h, routes, partition.Discard, prompt, h.discard)
	handle(h, routes, partition.Answers, queued, h.answers)
	handle(h, routes, partition.Decide, queued, h.decide)
	handle(h, routes, partition.Why, queued, h.why)
	handle(h, routes, partition.Report, queued, h.report)
	handle(h, routes, partition.Premises, queued, h.premises)
	handle(h, routes, partition.Describe, queued, h.describe)
	handle(h, routes, partition.Changes, queued, h.changes)
	handle(h, routes, partition.Log, queued, h.log)
	handle(h, routes, partition.Gather, queued, h.gather)
	handle(h, routes, partition.Doubts, queued, h.doubts)
	handle(h, routes, trial, queued, h.trial)
	handle(h, routes, join, queued, h.join)
	handle(h, routes, tell, prompt, h.told)
	handleAside(h, routes, recheck, h.recheck)
	handleAside(h, routes, stand, h.stand)
	handleAside(h, routes, poll, h.poll)
	handle(h, routes, difference, queued, h.difference)
	handle(h, routes, fetch, queued, h.fetch)

	subjects, shard := h.config.Subjects, h.config.Shard
	rpc.AddAsync(routes, h.route(partition.Write.Subject(subjects, shard), transport.VerbWrite), h.write)
	rpc.AddAsync(routes, h.route(subjects.Owner("*", transport.VerbWrite, shard), transport.VerbWrite), h.ownWrite)
	lookups := reads.Lookups{Present: leased{h}}
	rpc.AddAfter(routes, h.route(subjects.Owner("*", transport.VerbQuery, shard), transport.VerbQuery), lookups.ViewQuery, h.ownQuery)
	rpc.AddAfter(routes, h.route(subjects.Owner("*", transport.VerbDecide, shard), transport.VerbDecide), lookups.ViewDecide, h.ownDecide)
}
