package shard

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// leaderQueue keeps a request from reaching both a deposed leader and its successor.
const leaderQueue = "leaders"

func (s *Shard) subject(verb string) string { return s.config.Subjects.Shard(s.config.Name, verb) }

func (s *Shard) internal(verb string) string {
	return s.config.Subjects.Internal("shard", s.config.Name, verb)
}

// routes gathers subscriptions, and the errors in making them.
type routes struct {
	shard         *Shard
	subscriptions []*nats.Subscription
	err           error
}

func (r *routes) keep(sub *nats.Subscription, err error) {
	if r.err = errors.Join(r.err, err); err == nil {
		r.subscriptions = append(r.subscriptions, sub)
	}
}

func (r *routes) leading(verb string) rpc.Route {
	return rpc.Route{Subject: r.shard.subject(verb), Queue: leaderQueue, Name: "shard." + strings.TrimSuffix(verb, ".*")}
}

// inOrder is for writes, which join the queue as they arrive.
func (r *routes) inOrder(verb string) rpc.Route {
	route := r.leading(verb)
	route.Inline = true
	return route
}

// reads serves every kind of read from one source of versions.
func (r *routes) reads(from reader, route func(verb string) rpc.Route) {
	server := r.shard.server
	r.keep(rpc.Handle(server, route(transport.VerbQuery), from.query))
	r.keep(rpc.Handle(server, route(transport.VerbWhy), from.why))
	r.keep(rpc.Handle(server, route(transport.VerbClashes), from.clashes))
	r.keep(rpc.Handle(server, route(transport.VerbResolve), from.resolve))
	r.keep(rpc.Handle(server, route(transport.VerbPremises), from.premises))
	r.keep(rpc.Handle(server, route(transport.VerbProfile), from.profile))
}

// listen subscribes to what every replica answers.
func (s *Shard) listen() error {
	r := &routes{shard: s}
	for _, replica := range []string{s.config.ID, transport.AnyReplica} {
		route := func(verb string) rpc.Route {
			return rpc.Route{Subject: s.subject(transport.ReplicaVerb(replica, verb)), Queue: "replicas", Name: "shard.replica." + verb}
		}
		r.reads(reader{Shard: s}, route)
		r.keep(rpc.Handle(s.server, route(transport.VerbStatus), s.ownStatus))
	}
	// With no queue group, so that a replica that hangs cannot swallow it.
	r.keep(rpc.Handle(s.server, rpc.Route{Subject: s.subject(transport.VerbStatus), Name: "shard.status"}, s.status))
	return r.err
}

// listen subscribes to what only a leader answers.
func (l *leader) listen() ([]*nats.Subscription, error) {
	r, server := &routes{shard: l.Shard}, l.server
	r.reads(reader{Shard: l.Shard, leader: l}, r.leading)
	r.keep(rpc.HandleAsync(server, r.inOrder(transport.VerbAssert), l.assert))
	r.keep(rpc.HandleAsync(server, r.inOrder(transport.VerbRetract), l.retract))
	r.keep(rpc.HandleAsync(server, r.inOrder(transport.VerbWrite), l.write))
	r.keep(rpc.HandleAsync(server, r.inOrder("facts.*"), l.facts))
	r.keep(rpc.Handle(server, r.leading(transport.VerbPreview), l.preview))
	r.keep(rpc.Handle(server, r.leading(transport.VerbWatch), l.watch))
	r.keep(rpc.Handle(server, r.leading(transport.VerbUnwatch), l.unwatch))
	r.keep(rpc.Handle(server, r.leading(transport.VerbBackup), l.backup))
	r.keep(rpc.HandleAsync(server, r.inOrder(transport.VerbRestore), l.restore))
	r.keep(rpc.Handle(server, r.leading(transport.VerbRemove), l.remove))
	r.keep(rpc.Handle(server, r.leading(transport.VerbTransfer), l.transfer))
	r.keep(rpc.Handle(server, r.leading(transport.VerbSnapshot), l.snapshot))

	r.keep(rpc.Handle(server, rpc.Route{Subject: l.internal("pulse"), Name: "shard.pulse", Inline: true}, l.pulse))
	r.keep(rpc.Handle(server, rpc.Route{Subject: l.internal("status"), Name: "shard.leader-status"}, l.status))
	r.keep(rpc.Handle(server, rpc.Route{Subject: l.internal("join"), Queue: leaderQueue, Name: "shard.join"}, l.admit))
	return r.subscriptions, r.err
}

// room is how many bytes a reply may take.
func (s *Shard) room() int {
	const least, headers = 1 << 20, 1 << 10
	if limit := int(s.config.Conn.MaxPayload()); limit > 0 {
		return min(limit, least) - headers
	}
	return least - headers
}

// fit encodes the reply that holds the most items, up to n, that one message can. It
// returns how many that is. The reply is too large only if it is so with one item.
func fit[Reply any](n, room int, build func(n int) Reply) (json.RawMessage, int, error) {
	for {
		encoded, err := transport.Marshal(build(n))
		if err != nil || len(encoded) <= room || n <= 1 {
			return encoded, n, err
		}
		n = max(1, int(0.95*float64(n)*float64(room)/float64(len(encoded))))
	}
}

// within is ctx, cut short when the term ends.
func (l *leader) within(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.ctx, cancel)
	return ctx, func() { stop(); cancel() }
}
