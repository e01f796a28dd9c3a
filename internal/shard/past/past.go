// Package past answers for a shard's history, for one term of its leader: reads at a moment, the log,
// differences, the history of a query, and watches.
//
// The past holds retracted text. So all of it is served under the subjects past.*, by the leader alone,
// and a watch on the ordinary subject goes back no further than a cursor does.
package past

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Past is what the handlers work with.
type Past struct {
	Shard    string
	Store    *raftfsm.Store
	Versions *versions.Versions
	// Present gives the newest version that a read's options allow.
	Present  reads.Versions
	Reads    *reads.Server
	Timeline *timeline.Server
}

// Listen serves the subjects under past.
func (p *Past) Listen(r *rpc.Routes, route func(verb string) rpc.Route) {
	rpc.Add(r, route(transport.PastVerb(transport.VerbQuery)), func(ctx context.Context, subject string, req *transport.PastQueryRequest) (json.RawMessage, error) {
		return read(ctx, p, subject, req.At, req.Cursor, req.Scope, &req.QueryRequest, reads.Shard.Query)
	})
	rpc.Add(r, route(transport.PastVerb(transport.VerbDecide)), func(ctx context.Context, subject string, req *transport.PastDecideRequest) (json.RawMessage, error) {
		return read(ctx, p, subject, req.At, "", req.Scope, &req.DecideRequest, reads.Shard.Decide)
	})
	rpc.Add(r, route(transport.PastVerb(transport.VerbWhy)), func(ctx context.Context, subject string, req *transport.PastWhyRequest) (json.RawMessage, error) {
		return read(ctx, p, subject, req.At, "", req.Scope, &req.WhyRequest, reads.Shard.Why)
	})
	rpc.Add(r, route(transport.PastVerb(transport.VerbClashes)), func(ctx context.Context, subject string, req *transport.PastClashesRequest) (json.RawMessage, error) {
		return read(ctx, p, subject, req.At, req.Cursor, req.Scope, &req.ClashesRequest, reads.Shard.Clashes)
	})
	rpc.Add(r, route(transport.PastVerb(transport.VerbPremises)), func(ctx context.Context, subject string, req *transport.PastPremisesRequest) (json.RawMessage, error) {
		return read(ctx, p, subject, req.At, req.Cursor, transport.Scope{}, &req.PremisesRequest, reads.Shard.Premises)
	})
	rpc.Add(r, route(transport.VerbLog), p.log)
	rpc.Add(r, route(transport.VerbDiff), func(ctx context.Context, _ string, req *transport.DiffRequest) (*transport.DiffReply, error) {
		return p.Timeline.Diff(ctx, p.open, req)
	})
	rpc.Add(r, route(transport.VerbHistory), func(ctx context.Context, _ string, req *transport.HistoryRequest) (*transport.HistoryReply, error) {
		return p.Timeline.History(ctx, p.open, req)
	})
	rpc.AddAsync(r, route(transport.PastVerb(transport.VerbWatch)), func(ctx context.Context, _ string, req *transport.ChangesRequest, reply rpc.Responder) {
		p.watch(ctx, req, true, reply)
	})
}

// read is an ordinary read of the shard as it was.
func read[Req any](
	ctx context.Context, p *Past, subject string, at transport.Moment, cursor string, scope transport.Scope, req *Req,
	handler func(reads.Shard, context.Context, string, *Req) (json.RawMessage, error),
) (json.RawMessage, error) {
	if at == "" && cursor == "" {
		return nil, transport.Errorf(transport.CodeMalformed, `a read of the past needs its moment: send one, such as {"at": "2h"}`)
	}
	if err := unscoped(scope); err != nil {
		return nil, err
	}
	return handler(reads.Shard{Server: p.Reads, Versions: moment{p, at}}, ctx, subject, req)
}

func unscoped(scope transport.Scope) error {
	if scope.Shard != "" || len(scope.Assume) > 0 {
		return transport.Errorf(transport.CodeMalformed, "shard and assume are for a view or a handle: leave them out")
	}
	return nil
}

// moment is the shard as it was at one.
type moment struct {
	past *Past
	at   transport.Moment
}

// Version implements reads.Versions.
func (m moment) Version(ctx context.Context, options transport.ReadOptions) (reads.Version, error) {
	when, err := m.at.Parse(time.Now())
	if err != nil {
		return reads.Version{}, err
	}
	return m.past.version(ctx, options, when)
}

// Resume implements reads.Versions. A cursor of the past lasts for as long as its revision is kept.
func (m moment) Resume(ctx context.Context, revision uint64) (reads.Version, error) {
	return m.past.version(ctx, transport.ReadOptions{Stale: true}, transport.When{Position: &transport.Position{Revision: revision}})
}

func (p *Past) version(ctx context.Context, options transport.ReadOptions, when transport.When) (reads.Version, error) {
	now, err := p.Present.Version(ctx, options)
	if err != nil {
		return now, err
	}
	revision, err := p.locate(when, now.Revision)
	if err != nil {
		return now, err
	}
	ctx, _, err = rpc.Budget(ctx, options.Budget)
	if err != nil {
		return now, err
	}
	v, err := p.Versions.Past(ctx, revision)
	if err != nil {
		return now, p.gone(err, revision)
	}
	// With a secret of its own, no cursor passes from the past to an ordinary subject.
	return reads.Version{Value: v.Value, Revision: revision, Secret: now.Secret + " past", Describe: Describe(p.Store, revision)}, nil
}

// Watch answers a watch on the ordinary subject.
func (p *Past) Watch(ctx context.Context, req *transport.ChangesRequest, reply rpc.Responder) {
	p.watch(ctx, req, false, reply)
}

// watchPace lets commits gather for a watch that has caught up.
const watchPace = 10 * time.Millisecond

func (p *Past) watch(ctx context.Context, req *transport.ChangesRequest, past bool, reply rpc.Responder) {
	changes, idle, err := p.Timeline.Watch(ctx, p.open, req, past)
	if !idle {
		reply(changes, err)
		return
	}
	// The wait takes no worker and reads no file. It ends with the request, or sooner.
	time.AfterFunc(watchPace, func() {
		waiting, cancel := context.WithTimeout(ctx, timeline.IdleWait)
		defer cancel()
		_, _ = p.Versions.Reach(waiting, changes.At.Revision+1)
		reply(changes, nil)
	})
}
