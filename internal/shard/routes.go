package shard

import (
	"context"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// The verbs that a replica listens for while there is no leader, so that requests can wait for one.
var (
	readVerbs = []string{
		transport.VerbQuery, transport.VerbWhy, transport.VerbClashes, transport.VerbResolve, transport.VerbPremises, transport.VerbProfile,
	}
	leaderVerbs = []string{
		transport.VerbAssert, transport.VerbRetract, transport.VerbWrite, transport.VerbPreview,
		transport.VerbWatch, transport.VerbPrepare, "facts.*", "facts.*.*", "past.*", "admin.*",
	}
)

func (s *Shard) subject(verb string) string { return s.config.Subjects.Shard(s.config.Name, verb) }

func (s *Shard) internal(verb string) string {
	return s.config.Subjects.Internal("shard", s.config.Name, verb)
}

func prompt(route rpc.Route) rpc.Route {
	route.Prompt = true
	return route
}

// listen subscribes to what every replica answers.
func (s *Shard) listen() error {
	r := rpc.NewRoutes(s.server)
	for _, id := range []string{s.config.ID, transport.AnyReplica} {
		route := func(verb string) rpc.Route {
			return rpc.Route{Subject: s.subject(transport.ReplicaVerb(id, verb)), Queue: "replicas", Name: "shard.replica." + verb}
		}
		s.listenForReads(r, nil, route)
		rpc.Add(r, prompt(route(transport.VerbStatus)), s.ownStatus)
	}
	// With no queue group, so that a replica that hangs cannot swallow it.
	rpc.Add(r, rpc.Route{Subject: s.subject(transport.VerbStatus), Name: "shard.status", Prompt: true}, s.status)
	rpc.Add(r, rpc.Route{Subject: s.internal("cancel." + s.config.ID), Name: "shard.replica.cancel", Prompt: true}, s.cancel)
	return r.Err()
}

// listenAsLeader subscribes to what only a leader answers.
func (s *Shard) listenAsLeader(r *rpc.Routes, l *leader) {
	route := l.term.Route
	// Writes join the queue as they arrive.
	inOrder := func(verb string) rpc.Route {
		inline := route(verb)
		inline.Inline, inline.OneWay = true, verb != transport.VerbRestore
		return inline
	}
	s.listenForReads(r, l.term, route)
	l.partition.Listen(r)
	rpc.AddAsync(r, inOrder(transport.VerbAssert), l.writes.assert)
	rpc.AddAsync(r, inOrder(transport.VerbRetract), l.writes.retract)
	rpc.AddAsync(r, inOrder(transport.VerbWrite), l.writes.write)
	rpc.AddAsync(r, inOrder("facts.*"), l.writes.facts)
	rpc.AddAsync(r, inOrder("facts.*.*"), l.writes.facts)
	rpc.AddAsync(r, route(transport.VerbPreview), l.writes.preview)
	s.listenForHistory(r, l)
	rpc.Add(r, route(transport.VerbUnwatch), l.streams.Unwatch)
	rpc.Add(r, prompt(route(transport.VerbCancel)), s.cancel)
	rpc.Add(r, route(transport.VerbBackup), l.backups.backup)
	rpc.AddAsync(r, inOrder(transport.VerbRestore), l.backups.restore)
	rpc.Add(r, rpc.Route{Subject: s.internal("status"), Name: "shard.leader-status", Prompt: true},
		func(ctx context.Context, _ string, _ *struct{}) (transport.StatusReply, error) {
			return s.leaderStatus(ctx, l.term)
		})
}
