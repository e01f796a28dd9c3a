package shard

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// reader answers reads. Without a leader, all of them are stale.
type reader struct {
	*Shard
	leader *leader
}

// version returns the newest that the options allow.
func (r reader) version(ctx context.Context, o transport.ReadOptions) (*version, error) {
	if r.leader != nil && !o.Stale {
		if err := r.leader.confirm(ctx); err != nil {
			return nil, err
		}
	} else if r.store.State().Step == 0 {
		return nil, errCatchingUp
	}
	if v := r.history.newest.Load(); v != nil && v.revision >= o.After {
		return v, nil
	}
	nudge(r.standby.urgent)
	ctx, cancel := context.WithTimeout(ctx, afterWait)
	defer cancel()
	v, err := r.history.reach(ctx, o.After)
	if err != nil {
		return nil, unavailable("replica %s has not reached revision %d: try again, or ask the leader", r.config.ID, o.After)
	}
	return v, nil
}

// beliefs also returns what the options' context believes.
func (r reader) beliefs(ctx context.Context, o transport.ReadOptions) (*version, *engine.Reader, error) {
	v, err := r.version(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	beliefs, err := v.value.Reader(o.Context)
	return v, beliefs, err
}

func (r reader) query(ctx context.Context, _ string, req *transport.QueryRequest) (json.RawMessage, error) {
	switch {
	case req.Query.IsZero() && (req.Cursor == "" || req.Count):
		return nil, malformed(`the query is missing: send one, such as {"query": "(down ?x)"}`)
	case req.Count:
		return r.count(ctx, req)
	}
	asked := question{Verb: transport.VerbQuery, Context: req.Context, Query: req.Query}
	return r.page(ctx, asked, req.Paging, req.ReadOptions, func(v *version, q question) (listing, error) {
		beliefs, err := v.value.Reader(q.Context)
		if err != nil {
			return listing{}, err
		}
		answers, err := r.config.Solving.Query(ctx, beliefs, q.Query)
		if err != nil {
			return listing{}, err
		}
		trace.SpanFromContext(ctx).SetAttributes(attribute.Int("tenet.answers", answers.Len()), attribute.Int("tenet.steps", answers.Work().Steps))
		whole := transport.QueryReply{Variables: answers.Variables(), Total: answers.Len(), Revision: v.revision, Warnings: warnings(v, q.Context, q.Query)}
		return listing{answers.Len(), func(from, to int, cursor string) (any, error) {
			reply := whole
			reply.Cursor, reply.Answers = cursor, make([]engine.Answer, to-from)
			for i := range reply.Answers {
				reply.Answers[i] = answers.At(from + i)
			}
			return reply, nil
		}}, nil
	})
}

func (r reader) count(ctx context.Context, req *transport.QueryRequest) (json.RawMessage, error) {
	v, beliefs, err := r.beliefs(ctx, req.ReadOptions)
	if err != nil {
		return nil, err
	}
	total, err := r.config.Solving.Count(ctx, beliefs, req.Query)
	if err != nil {
		return nil, err
	}
	return transport.Marshal(transport.QueryReply{Answers: []engine.Answer{}, Total: total, Revision: v.revision, Warnings: warnings(v, req.Context, req.Query)})
}

func warnings(v *version, context string, sentences ...sentence.Expr) []engine.Warning {
	return first(v.value.Warnings(context, sentences...), 100)
}

func (r reader) why(ctx context.Context, _ string, req *transport.WhyRequest) (*transport.WhyReply, error) {
	switch {
	case req.Sentence.IsZero():
		return nil, malformed(`the sentence is missing: send one, such as {"sentence": "(down Db)"}`)
	case req.Supports < 0 || req.Supports > maxSupports:
		return nil, overLimit("supports must be from 0 to %d", maxSupports)
	}
	v, beliefs, err := r.beliefs(ctx, req.ReadOptions)
	if err != nil {
		return nil, err
	}
	explanation, err := beliefs.Why(req.Sentence, req.Supports)
	if err != nil {
		return nil, err
	}
	return &transport.WhyReply{Explanation: explanation, Revision: v.revision, Warnings: warnings(v, req.Context, req.Sentence)}, nil
}

func (r reader) clashes(ctx context.Context, _ string, req *transport.ClashesRequest) (json.RawMessage, error) {
	asked := question{Verb: transport.VerbClashes, Context: req.Context, AllContexts: req.AllContexts}
	return r.page(ctx, asked, req.Paging, req.ReadOptions, func(v *version, q question) (listing, error) {
		report, err := reportOf(v.value, q)
		if err != nil {
			return listing{}, err
		}
		total := len(report.Conflicts) + len(report.Dilemmas) + len(report.Merges) + len(report.Violations)
		slips := warnings(v, q.Context)
		return listing{total, func(from, to int, cursor string) (any, error) {
			reply := transport.ClashesReply{Cursor: cursor, Revision: v.revision, Warnings: slips}
			reply.Truncated = report.Truncated
			span := &window{from, to}
			reply.Conflicts, reply.Dilemmas = through(span, report.Conflicts), through(span, report.Dilemmas)
			reply.Merges, reply.Violations = through(span, report.Merges), through(span, report.Violations)
			return reply, nil
		}}, nil
	})
}

func reportOf(value *engine.Value, q question) (engine.Report, error) {
	if q.AllContexts {
		return value.Clashes()
	}
	beliefs, err := value.Reader(q.Context)
	if err != nil {
		return engine.Report{}, err
	}
	return beliefs.Clashes(), nil
}

// window is a page over several lists that lie end to end.
type window struct{ from, to int }

// through returns the items of the next list that the window covers.
func through[T any](w *window, items []T) []T {
	from, to := min(w.from, len(items)), min(w.to, len(items))
	w.from, w.to = w.from-from, w.to-to
	return first(items[from:to], to-from)
}

func (r reader) premises(ctx context.Context, _ string, req *transport.PremisesRequest) (json.RawMessage, error) {
	if !slices.Contains([]string{"", "fact", "rule", "except"}, req.Kind) {
		return nil, malformed(`the kind %.64q is unknown: use "fact", "rule" or "except"`, req.Kind)
	}
	asked := question{Verb: transport.VerbPremises, Context: req.Context, Source: req.Source, Predicate: req.Predicate, Kind: req.Kind}
	return r.page(ctx, asked, req.Paging, req.ReadOptions, func(v *version, q question) (listing, error) {
		filter := engine.Filter{Source: q.Source, Context: q.Context, Predicate: q.Predicate, Kind: q.Kind}
		premises := slices.SortedFunc(v.value.Premises(filter), func(a, b engine.Premise) int {
			return cmp.Or(cmp.Compare(a.Context, b.Context), sentence.Compare(a.Sentence, b.Sentence), cmp.Compare(a.Source, b.Source))
		})
		return listing{len(premises), func(from, to int, cursor string) (any, error) {
			stated, err := r.withExpiries(premises[from:to])
			return transport.PremisesReply{Premises: stated, Total: len(premises), Cursor: cursor, Revision: v.revision}, err
		}}, nil
	})
}

// withExpiries gives each premise its expiry as that stands now: expiries have no history.
func (s *Shard) withExpiries(premises []engine.Premise) ([]transport.StatedPremise, error) {
	store, err := s.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	stated := make([]transport.StatedPremise, len(premises))
	for i, p := range premises {
		due, err := expiryOf(store, p)
		if err != nil {
			return nil, err
		}
		if stated[i].Premise = p; due != 0 {
			stated[i].Expires = unixTime(due)
		}
	}
	return stated, nil
}

func (r reader) profile(ctx context.Context, _ string, req *transport.ProfileRequest) (*transport.ProfileReply, error) {
	if req.Top < 0 || req.Top > defaultPage {
		return nil, overLimit("top must be from 1 to %d", defaultPage)
	}
	v, beliefs, err := r.beliefs(ctx, req.ReadOptions)
	if err != nil {
		return nil, err
	}
	return &transport.ProfileReply{
		Profile: beliefs.Profile(cmp.Or(req.Top, 10)), Facts: beliefs.Size(), Revision: v.revision,
		Uses: first(v.value.Predicates(), defaultPage), Contexts: first(v.value.Contexts(), defaultPage),
	}, nil
}
