package coordinator

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

// maxStalledCommits is how far back the last answer of a view that was stalled is looked for.
const maxStalledCommits = 1000

// line is a timeline.Line: a view's boundary, up to the revisions that were newest when the request came.
type line struct {
	view   *view
	shards []string
	// now is behind newest only while the view is stalled.
	now    *snapshot
	newest map[string]uint64
	// limit is set if what has stalled it is one. Then nothing later than now is tried, since each try could take the whole budget.
	limit  error
	assume []sentence.Expr
}

// onLine runs work on a view's line, and again if a leaf's state is lost on the way.
func onLine[T any](ctx context.Context, v *view, work func(timeline.Open) (T, error)) (T, error) {
	return rebuilding(ctx, v.c, func(anew bool) (T, error) {
		return work(func(ctx context.Context, options transport.ReadOptions, scope transport.Scope) (context.Context, timeline.Line, error) {
			if scope.Shard != "" || options.Context != "" && options.Context != engine.Universe {
				return ctx, nil, transport.Errorf(transport.CodeMalformed,
					"a view's boundary alone can be followed through time: leave out shard and context, or put the predicate on the boundary")
			}
			ctx, err := reads.Allow(ctx, options.Budget)
			if err != nil {
				return ctx, nil, err
			}
			l, err := v.line(ctx, anew)
			if err != nil {
				return ctx, nil, err
			}
			l.assume = scope.Assume
			ctx, err = reads.Meter(ctx, options.Budget)
			return ctx, l, err
		})
	})
}

// line trusts, with anew, no past state that has been kept.
func (v *view) line(ctx context.Context, anew bool) (l *line, err error) {
	if anew {
		v.c.moments.Clear()
	}
	l = &line{view: v, shards: v.record.shardNames()}
	if l.now, err = v.fresh(ctx); err != nil {
		return nil, err
	}
	if l.newest = l.now.revisions; l.now.stalled != nil {
		if l.now.stalled.Code == transport.CodeLimit {
			l.limit = l.now.stalled
		}
		rested := *l.now
		rested.stalled, l.now = nil, &rested
		l.newest, err = v.revisions(ctx)
	}
	v.c.moments.Put(l.keyOf(l.now.revisions), l.now)
	return l, err
}

func (l *line) keyOf(revisions map[string]uint64) string {
	return l.now.origin + string(transport.MomentOf(transport.Position{Revisions: revisions}))
}

// Identity implements timeline.Line.
func (l *line) Identity() string { return l.now.origin[:16] }

// Key implements timeline.Line.
func (l *line) Key() string { return fmt.Sprint(l.assume) }

// Warnings implements timeline.Line.
func (l *line) Warnings(ctx context.Context, query sentence.Expr) []engine.Warning {
	return orEmpty(queryWarnings(ctx, l.now.state, true, query))
}

// at returns the view at some revisions, by way of a snapshot near them. If it was stalled then, that is its last answer.
func (l *line) at(ctx context.Context, near *snapshot, revisions map[string]uint64) (*snapshot, error) {
	if l.limit != nil && slices.ContainsFunc(l.shards, func(shard string) bool { return revisions[shard] > l.now.revisions[shard] }) {
		return l.stall(l.now, l.limit, revisions), nil
	}
	there, cause := l.rest(ctx, near, revisions)
	if !transport.HasCode(cause, transport.CodeNotStratified) {
		return there, cause
	}
	oldest, err := l.Oldest(ctx)
	if err != nil {
		return nil, err
	}
	back := l.commits(revisions, oldest.Revisions)
	for range maxStalledCommits {
		commit, err := back.next(ctx)
		if err != nil {
			return nil, err
		} else if commit == nil {
			break
		}
		if there, err = l.rest(ctx, near, back.at); err == nil {
			return l.stall(there, cause, revisions), nil
		} else if !transport.HasCode(err, transport.CodeNotStratified) {
			return nil, err
		}
	}
	if maps.Equal(revisions, l.newest) {
		return l.stall(l.now, cause, revisions), nil
	}
	return nil, cause
}

// stall notes that the view's answer at some revisions is an earlier one.
func (l *line) stall(last *snapshot, cause error, revisions map[string]uint64) *snapshot {
	stalled := *last
	stalled.stalled = transport.AsError(cause)
	l.view.c.moments.Put(l.keyOf(revisions), &stalled)
	return &stalled
}

// rest brings the composition to rest at some revisions, unless it has been there lately.
func (l *line) rest(ctx context.Context, near *snapshot, revisions map[string]uint64) (*snapshot, error) {
	c := l.view.c
	if kept, found := c.moments.Get(l.keyOf(revisions)); found {
		return kept, nil
	}
	moving := slices.DeleteFunc(slices.Clone(l.shards), func(shard string) bool { return near.revisions[shard] == revisions[shard] })
	from := *near
	from.stalled = nil
	there, err := c.move(ctx, &from, moving, func(ctx context.Context, leaves []*leafhost.Remote) (leafhost.Moved, error) {
		return leafhost.Travel(ctx, leaves, revisions[leaves[0].Shard])
	})
	if err != nil {
		return nil, err
	}
	c.moments.Put(l.keyOf(revisions), there)
	return there, nil
}

func (l *line) reader(ctx context.Context, of *snapshot) (*engine.Reader, error) {
	at := *of
	var err error
	if len(l.assume) > 0 {
		if at.state, err = l.view.c.pin(ctx, at.state, l.assume); err != nil {
			return nil, err
		}
	}
	reader, err := at.judged(false).Read(ctx)
	if err != nil {
		return nil, err
	}
	return reader.Within(ctx, reads.Limits(ctx)), nil
}

func (l *line) readerAt(ctx context.Context, near *snapshot, revisions map[string]uint64) (*snapshot, *engine.Reader, error) {
	there, err := l.at(ctx, near, revisions)
	if err != nil {
		return nil, nil, err
	}
	reader, err := l.reader(ctx, there)
	return there, reader, err
}

// Pair implements timeline.Line.
func (l *line) Pair(ctx context.Context, a, b transport.Position) (atA, atB *engine.Reader, err error) {
	near, atB, err := l.readerAt(ctx, l.now, b.Revisions)
	if err != nil || a.Equal(b) {
		return atB, atB, err
	}
	_, atA, err = l.readerAt(ctx, near, a.Revisions)
	return atA, atB, err
}
