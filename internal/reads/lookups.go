package reads

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// Present is a shard as it is now, for a caller that cannot wait.
type Present interface {
	// Newest has a nil Value unless that alone can answer about these sentences, when they are asked on this subject.
	Newest(subject string, about ...sentence.Expr) Instant
	// Vouch calls then once what Newest gave is known to be fresh, or with why it cannot be. If it has no room, it returns false.
	Vouch(then func(error)) bool
}

// Instant is a shard's value, and what a reply says of it.
type Instant struct {
	Value    *engine.Value
	Revision uint64
	// Standing is set where the shard answers for a view.
	Standing *transport.Standing
}

// Lookups are the shortcuts for reads of ground literals. They reply exactly as the handlers would, and leave all else to those.
type Lookups struct{ Present }

// ViewQuery is the shortcut for a query that a member of a view answers by itself.
func (l Lookups) ViewQuery(subject string, req *transport.ComposedQueryRequest, reply rpc.Responder) bool {
	return Unscoped(req.Scope) && l.query(subject, &req.QueryRequest, reply)
}

// ViewDecide is ViewQuery for verdicts.
func (l Lookups) ViewDecide(subject string, req *transport.ComposedDecideRequest, reply rpc.Responder) bool {
	return Unscoped(req.Scope) && l.decide(subject, &req.DecideRequest, reply)
}

// Unscoped reports whether a read is of a whole view as it stands.
func Unscoped(s transport.Scope) bool { return s.Handle == "" && s.Shard == "" && len(s.Assume) == 0 }

func (l Lookups) query(subject string, req *transport.QueryRequest, reply rpc.Responder) bool {
	if req.Query.IsZero() || req.Count || req.Typed || req.Cursor != "" || req.Limit < 0 || len(req.Select)+len(req.Order) > 0 {
		return false
	}
	bound, err := engine.Bind(req.Query, req.Params.Terms())
	if err != nil || !bound.IsGround() {
		return false
	}
	now := l.instant(subject, req.ReadOptions, bound)
	if now.Value == nil {
		return false
	}
	answers, sure := now.Value.LookUp(req.Context, bound)
	return sure && l.vouch(req.Stale, func(err error) {
		found := transport.QueryReply{Answers: first(answers, 1), Total: len(answers), Warnings: []engine.Warning{}, Revision: now.Revision}
		if now.Standing == nil {
			reply(&found, err)
		} else {
			reply(&transport.ComposedQueryReply{QueryReply: found, Standing: *now.Standing}, err)
		}
	})
}

func (l Lookups) decide(subject string, req *transport.DecideRequest, reply rpc.Responder) bool {
	const most = 4 // More are quicker together.
	if len(req.Sentences) == 0 || len(req.Sentences) > most {
		return false
	}
	sentences, err := bindEach(req.Sentences, req.Params)
	if err != nil {
		return false
	}
	now := l.instant(subject, req.ReadOptions, sentences...)
	if now.Value == nil {
		return false
	}
	verdicts := make([]engine.Decision, len(sentences))
	for i, s := range sentences {
		switch answers, sure := now.Value.LookUp(req.Context, s); {
		case !sure:
			return false
		case len(answers) > 0:
			verdicts[i] = engine.Yes
		default:
			verdicts[i] = engine.No
		}
	}
	return l.vouch(req.Stale, func(err error) {
		found := transport.DecideReply{Verdicts: verdicts, Warnings: []engine.Warning{}, Revision: now.Revision}
		if now.Standing == nil {
			reply(&found, err)
		} else {
			reply(&transport.ComposedDecideReply{DecideReply: found, Standing: *now.Standing}, err)
		}
	})
}

func (l Lookups) vouch(stale bool, then func(error)) bool {
	if !stale {
		return l.Vouch(then)
	}
	then(nil)
	return true
}

// instant has a nil Value for a read that must wait for a revision, or whose budget must be checked.
func (l Lookups) instant(subject string, o transport.ReadOptions, about ...sentence.Expr) Instant {
	now := l.Newest(subject, about...)
	if now.Revision < o.After || now.Standing != nil && o.After > 0 || o.Budget != 0 {
		return Instant{}
	}
	return now
}
