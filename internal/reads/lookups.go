package reads

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// Present is a shard as it is now, for a caller that cannot wait.
type Present interface {
	// Newest gives a nil value if there is none to read yet.
	Newest() (value *engine.Value, revision uint64)
	// Vouch calls then once what Newest gave is known to be new enough, or with why it cannot be. If it has no room, it returns false.
	Vouch(stale bool, then func(error)) bool
}

// lookups are the shortcuts for reads of ground literals. They reply exactly as the handlers would, and leave all else to those.
type lookups struct{ Present }

func (l lookups) query(req *transport.QueryRequest, reply rpc.Responder) bool {
	value, revision := l.version(req.ReadOptions)
	if value == nil || req.Query.IsZero() || req.Count || req.Typed || req.Cursor != "" || req.Limit < 0 || len(req.Select)+len(req.Order) > 0 {
		return false
	}
	bound, err := engine.Bind(req.Query, req.Params.Terms())
	if err != nil {
		return false
	}
	answers, sure := value.LookUp(req.Context, bound)
	return sure && l.Vouch(req.Stale, func(err error) {
		reply(&transport.QueryReply{Answers: first(answers, 1), Total: len(answers), Warnings: []engine.Warning{}, Revision: revision}, err)
	})
}

func (l lookups) decide(req *transport.DecideRequest, reply rpc.Responder) bool {
	const most = 4 // More are quicker together.
	value, revision := l.version(req.ReadOptions)
	if value == nil || len(req.Sentences) == 0 || len(req.Sentences) > most {
		return false
	}
	sentences, err := bindEach(req.Sentences, req.Params)
	if err != nil {
		return false
	}
	verdicts := make([]engine.Decision, len(sentences))
	for i, s := range sentences {
		switch answers, sure := value.LookUp(req.Context, s); {
		case !sure:
			return false
		case len(answers) > 0:
			verdicts[i] = engine.Yes
		default:
			verdicts[i] = engine.No
		}
	}
	return l.Vouch(req.Stale, func(err error) {
		reply(&transport.DecideReply{Verdicts: verdicts, Warnings: []engine.Warning{}, Revision: revision}, err)
	})
}

// version gives a nil value for a read that must wait for a revision, or whose budget must be checked.
func (l lookups) version(o transport.ReadOptions) (*engine.Value, uint64) {
	value, revision := l.Newest()
	if revision < o.After || o.Budget != 0 {
		return nil, 0
	}
	return value, revision
}
