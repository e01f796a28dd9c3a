package coordinator

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

const (
	commitsPage = 1000
	// A walk over fewer commits than worthTracing takes them all, which costs less than finding which matter.
	worthTracing = 8
)

// commits merges the writes of a view's shards by their times, on the way from one position to another.
type commits struct {
	client  *leafhost.Client
	shards  []string
	at, end map[string]uint64
	cone    []string
	ahead   map[string][]leafhost.Commit
}

func (l *line) commits(from, to map[string]uint64) *commits {
	return &commits{client: l.view.c.shards, shards: l.shards, at: from, end: to, ahead: map[string][]leafhost.Commit{}}
}

func (c *commits) left() (n uint64) {
	for _, shard := range c.shards {
		n += max(c.at[shard], c.end[shard]) - min(c.at[shard], c.end[shard])
	}
	return n
}

func (c *commits) narrow(cone []string) {
	if !slices.Equal(cone, c.cone) {
		c.cone = cone
		clear(c.ahead)
	}
}

// next passes a commit, and leaves a new map in c.at. It returns nil at the end.
func (c *commits) next(ctx context.Context) (*leafhost.Commit, error) {
	spent := slices.DeleteFunc(slices.Clone(c.shards), func(shard string) bool { return len(c.ahead[shard]) > 0 || c.at[shard] == c.end[shard] })
	pages, err := gather(ctx, spent, func(ctx context.Context, shard string) ([]leafhost.Commit, error) {
		return c.client.Commits(ctx, shard, leafhost.Stretch{From: c.at[shard], To: c.end[shard], Limit: commitsPage, Cone: c.cone})
	})
	if err != nil {
		return nil, err
	}
	for i, page := range pages {
		c.ahead[spent[i]] = page
	}
	var first *leafhost.Commit
	for _, shard := range c.shards {
		if page, backward := c.ahead[shard], c.at[shard] > c.end[shard]; len(page) > 0 && (first == nil || page[0].Time.Before(first.Time) != backward) {
			first, page[0].Shard = &page[0], shard
		}
	}
	if first == nil {
		return nil, nil //nolint:nilnil // That is the end.
	}
	c.at, c.ahead[first.Shard] = maps.Clone(c.at), c.ahead[first.Shard][1:]
	if c.at[first.Shard] == first.Revision {
		c.at[first.Shard] = first.Before
	} else {
		c.at[first.Shard] = first.Revision
	}
	return first, nil
}

// Steps implements timeline.Line. It brings the composition to rest after each commit that touches the query's cone.
func (l *line) Steps(ctx context.Context, query sentence.Expr, from, to transport.Position, way timeline.Direction) iter.Seq2[timeline.Step, error] {
	return func(yield func(timeline.Step, error) bool) {
		if err := l.walk(ctx, query, l.commits(from.Revisions, to.Revisions), way, func(step timeline.Step) bool { return yield(step, nil) }); err != nil {
			yield(timeline.Step{}, err)
		}
	}
}

func (l *line) walk(ctx context.Context, query sentence.Expr, path *commits, way timeline.Direction, yield func(timeline.Step) bool) error {
	here, reader, err := l.readerAt(ctx, l.now, path.at)
	for retrace := true; err == nil; {
		if retrace {
			var cone []string
			if path.left() >= worthTracing && here.stalled == nil {
				if cone, err = coneOf(ctx, here, query); err != nil {
					return err
				}
			}
			path.narrow(cone)
		}
		left := path.at
		var commit *leafhost.Commit
		if commit, err = path.next(ctx); err != nil || commit == nil {
			return err
		}
		if retrace = commit.Structural; !commit.Bears {
			continue
		}
		step, wasStalled := timeline.Step{At: transport.Position{Revisions: path.at}, Write: &commit.WriteInfo, Before: reader}, here.stalled != nil
		if here, reader, err = l.readerAt(ctx, here, path.at); err != nil {
			return err
		}
		if step.After = reader; way == timeline.Backward {
			step.At.Revisions, step.Before, step.After = left, step.After, step.Before
		}
		if retrace = retrace || wasStalled != (here.stalled != nil); !yield(step) {
			return nil
		}
	}
	return err
}

// coneOf lists the predicates whose facts, in any leaf, could bear on a query. It is nil if any could.
func coneOf(ctx context.Context, at *snapshot, query sentence.Expr) ([]string, error) {
	reader, err := at.judged(false).Outline(ctx)
	if err != nil {
		return nil, err
	}
	own, err := reader.Cone(query, nil)
	if err != nil || own.Whole() {
		return nil, err
	}
	var cone set[string]
	for cone.add(own.Predicates()...); ; {
		known := len(cone.list)
		asked := slices.DeleteFunc(slices.Clone(cone.list), func(name string) bool { return !isUsers(name) })
		found, err := gather(ctx, remotes(at.state), func(ctx context.Context, leaf *leafhost.Remote) ([]string, error) { return leaf.Cone(ctx, asked) })
		if err != nil || slices.ContainsFunc(found, func(predicates []string) bool { return predicates == nil }) {
			return nil, err
		}
		if cone.add(slices.Concat(found...)...); len(cone.list) == known {
			return slices.Sorted(slices.Values(cone.list)), nil
		}
	}
}
