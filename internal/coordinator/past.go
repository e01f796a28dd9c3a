package coordinator

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

// A view keeps no history. Its past is its present definition, over its shards as they were.

func (c *Coordinator) servePast() {
	servePastRead(c, transport.VerbQuery, c.reads.Query, func(r *transport.PastQueryRequest) (*transport.ComposedQueryRequest, transport.Moment) {
		return &r.ComposedQueryRequest, r.At
	})
	servePastRead(c, transport.VerbDecide, c.reads.Decide, func(r *transport.PastDecideRequest) (*transport.ComposedDecideRequest, transport.Moment) {
		return &r.ComposedDecideRequest, r.At
	})
	servePastRead(c, transport.VerbWhy, c.reads.Why, func(r *transport.PastWhyRequest) (*transport.ComposedWhyRequest, transport.Moment) {
		return &r.ComposedWhyRequest, r.At
	})
	servePastRead(c, transport.VerbClashes, c.reads.Clashes, func(r *transport.PastClashesRequest) (*transport.ComposedClashesRequest, transport.Moment) {
		return &r.ComposedClashesRequest, r.At
	})
	servePastRead(c, transport.VerbPremises, c.reads.Premises, func(r *transport.PastPremisesRequest) (*transport.PremisesRequest, transport.Moment) {
		return &r.PremisesRequest, r.At
	})
	serveView(c, transport.VerbDiff, func(ctx context.Context, v *view, req *transport.DiffRequest) (*transport.DiffReply, error) {
		return onLine(ctx, v, func(open timeline.Open) (*transport.DiffReply, error) { return c.timeline.Diff(ctx, open, req) })
	})
	serveView(c, transport.VerbHistory, func(ctx context.Context, v *view, req *transport.HistoryRequest) (*transport.HistoryReply, error) {
		return onLine(ctx, v, func(open timeline.Open) (*transport.HistoryReply, error) { return c.timeline.History(ctx, open, req) })
	})
}

func servePastRead[Past, Req any](
	c *Coordinator, verb string, answer func(context.Context, reads.Source, *Req) (json.RawMessage, error), split func(*Past) (*Req, transport.Moment),
) {
	serveView(c, transport.PastVerb(verb), func(ctx context.Context, v *view, past *Past) (json.RawMessage, error) {
		req, at := split(past)
		return read(ctx, c, moment{v, at}, func(r *request) (json.RawMessage, error) { return answer(ctx, r, req) })
	})
}

// moment is the source of a view as it was at one.
type moment struct {
	view *view
	at   transport.Moment
}

func (m moment) snapshot(ctx context.Context, _ reads.Want, lost *snapshot) (*snapshot, error) {
	if m.at == "" {
		return nil, transport.Errorf(transport.CodeMalformed, `a read of the past needs its moment: send one, such as {"at": "2h"}`)
	}
	l, err := m.view.line(ctx, lost != nil)
	if err != nil {
		return nil, err
	}
	position, err := timeline.Locate(ctx, l, m.at)
	if err != nil {
		return nil, err
	}
	return l.at(ctx, l.now, position.Revisions)
}

func (m moment) tell(ctx context.Context, want reads.Want, at *snapshot) (*snapshot, error) {
	return m.view.c.told(ctx, want, *at)
}

// With a secret of its own, no cursor passes from the past to an ordinary subject.
func (m moment) secret(want reads.Want) (string, bool) {
	secret, _ := m.view.secret(want)
	return secret + " past", false
}

// Locate implements timeline.Line.
func (l *line) Locate(ctx context.Context, when transport.When) (transport.Position, error) {
	found, err := l.locate(ctx, when)
	at := transport.Position{Revisions: map[string]uint64{}}
	for i, shard := range l.shards {
		if err == nil {
			at.Revisions[shard] = found[i].Revision
		}
	}
	return at, err
}

func (l *line) locate(ctx context.Context, when transport.When) ([]leafhost.Located, error) {
	if p := when.Position; p != nil && !slices.Equal(slices.Sorted(maps.Keys(p.Revisions)), l.shards) {
		return nil, transport.Errorf(transport.CodeMalformed, "%s is no moment of view %s: give a time, or a revision of each of its shards, such as %s",
			transport.MomentOf(*p), l.view.name, transport.MomentOf(transport.Position{Revisions: l.newest}))
	}
	return gather(ctx, l.shards, func(ctx context.Context, shard string) (leafhost.Located, error) {
		if when == (transport.When{}) || when.Position != nil && when.Position.Revisions[shard] == l.newest[shard] {
			return leafhost.Located{Revision: l.newest[shard]}, nil
		}
		found, err := l.view.c.shards.Locate(ctx, shard, when)
		if when.Position == nil {
			found.Revision = min(found.Revision, l.newest[shard])
		}
		return found, err
	})
}

// Oldest implements timeline.Line. It is the first time that all the shards keep, since their oldest revisions may never have stood together.
func (l *line) Oldest(ctx context.Context) (transport.Position, error) {
	all, err := gather(ctx, l.shards, func(ctx context.Context, shard string) (leafhost.Located, error) {
		return l.view.c.shards.Locate(ctx, shard, transport.When{})
	})
	var since time.Time
	oldest := transport.Position{Revisions: map[string]uint64{}}
	for i, found := range all {
		if oldest.Revisions[l.shards[i]] = found.Kept.Oldest; found.Kept.Since.After(since) {
			since = found.Kept.Since
		}
	}
	if err != nil || since.IsZero() {
		return oldest, err
	}
	return l.Locate(ctx, transport.When{Time: since})
}

// Lapsed implements timeline.Line.
func (l *line) Lapsed(ctx context.Context, at transport.Position) (bool, error) {
	found, err := l.locate(ctx, transport.When{Position: &at})
	return slices.ContainsFunc(found, func(f leafhost.Located) bool { return f.Lapsed }), err
}
