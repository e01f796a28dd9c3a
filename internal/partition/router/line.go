package router

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/transport"
)

// line is the view through time, as far as it bears on one query or, if that is zero, all of it. It implements timeline.Line.
type line struct {
	View
	id      string
	query   sentence.Expr
	context string
}

// Open gives the lines for a diff, a history or a watch of a query.
func (v View) Open(query sentence.Expr) timeline.Open {
	return func(ctx context.Context, options transport.ReadOptions, scope transport.Scope) (context.Context, timeline.Line, error) {
		if scope.Shard != "" || scope.Handle != "" || len(scope.Assume) > 0 {
			return ctx, nil, malformed("the history of a partitioned view takes no shard, handle or assume: leave them out")
		}
		ctx, err := reads.Allow(ctx, options.Budget)
		if err != nil {
			return ctx, nil, err
		}
		shape, err := v.shape(ctx)
		if err != nil {
			return ctx, nil, err
		}
		return ctx, &line{v, shape.ID, query, options.Context}, nil
	}
}

func (l *line) Identity() string { return l.id }
func (l *line) Key() string      { return l.context }

func (l *line) subject(shape *partition.Shape) subject {
	if l.query.IsZero() {
		return subject{context: l.context, all: true}
	}
	s := subject{context: l.context, queries: []sentence.Expr{l.query}}
	if route, err := shape.Places.Route(l.query, nil); err == nil && (route.Keyed() || route.Place == placement.Common) {
		if s.slots = new(transport.SlotSet); route.Keyed() {
			s.slots.Add(placement.Slot(route.Key))
		}
	}
	return s
}

func (l *line) shards(shape *partition.Shape) []string {
	slots := l.subject(shape).slots
	return slices.DeleteFunc(everyShard(shape), func(shard string) bool {
		return shard != l.common && slots != nil && shape.Slots[shard].Where(slots.Has).Len() == 0
	})
}

func (l *line) pinAt(ctx context.Context, at transport.Position) (*pins, error) {
	return l.pin(ctx, moment{When: transport.When{Position: &at}, past: true}, l.shards)
}

func (l *line) Locate(ctx context.Context, when transport.When) (transport.Position, error) {
	p, err := l.pin(ctx, moment{When: when, past: true}, l.shards)
	if err != nil {
		return transport.Position{}, err
	}
	return transport.Position{Revisions: p.revisions}, nil
}

func (l *line) Oldest(ctx context.Context) (transport.Position, error) {
	shape, err := l.refresh(ctx)
	if err != nil {
		return transport.Position{}, err
	}
	logs, err := partition.Each(ctx, l.shards(shape), func(ctx context.Context, shard string) (partition.LogReply, error) {
		return call(ctx, l.View, partition.Log, shard, partition.LogRequest{Since: 1 << 62})
	})
	if err != nil {
		return transport.Position{}, err
	}
	oldest := shape.Created
	for _, log := range logs {
		oldest = slices.MaxFunc([]time.Time{oldest, log.Oldest}, time.Time.Compare)
	}
	return l.Locate(ctx, transport.When{Time: oldest})
}

func (l *line) Lapsed(ctx context.Context, at transport.Position) (bool, error) {
	_, err := l.pin(ctx, moment{When: transport.When{Position: &at}}, l.shards)
	if transport.HasCode(err, transport.CodeNotFound) {
		return true, nil
	}
	return false, err
}

func (l *line) reader(ctx context.Context, at transport.Position) (*engine.Reader, error) {
	p, err := l.pinAt(ctx, at)
	if err != nil {
		return nil, err
	}
	g, err := p.gather(ctx, l.subject(p.shape))
	if err != nil {
		return nil, err
	}
	return g.reader(ctx, l.context)
}

func (l *line) Pair(ctx context.Context, a, b transport.Position) (atA, atB *engine.Reader, err error) {
	if atA, err = l.reader(ctx, a); err == nil {
		atB, err = l.reader(ctx, b)
	}
	return atA, atB, err
}

func (l *line) Warnings(ctx context.Context, query sentence.Expr) []engine.Warning {
	if p, err := l.pin(ctx, moment{}, func(*partition.Shape) []string { return []string{l.common} }); err == nil && !query.IsZero() {
		if needs, err := p.needs(ctx, l.subject(p.shape)); err == nil && needs.Warnings != nil {
			return needs.Warnings
		}
	}
	return []engine.Warning{}
}

// commit is a write, and the position that it made.
type commit struct {
	write transport.WriteInfo
	at    transport.Position
}

func (l *line) Steps(ctx context.Context, _ sentence.Expr, from, to transport.Position, way timeline.Direction) iter.Seq2[timeline.Step, error] {
	return func(yield func(timeline.Step, error) bool) {
		early, late := from, to
		if way == timeline.Backward {
			early, late = to, from
		}
		commits, err := l.commits(ctx, early, late)
		var last *engine.Reader
		if err == nil && len(commits) > 0 {
			last, err = l.reader(ctx, from)
		}
		for i := 0; err == nil && i < len(commits); i++ {
			c, next := &commits[i], commits[i].at
			if way == timeline.Backward {
				if c, next = &commits[len(commits)-1-i], early; i < len(commits)-1 {
					next = commits[len(commits)-2-i].at
				}
			}
			step := timeline.Step{At: c.at, Write: &c.write, Before: last, After: last}
			if last, err = l.reader(ctx, next); way == timeline.Backward {
				step.Before = last
			} else {
				step.After = last
			}
			if err == nil && !yield(step, nil) {
				return
			}
		}
		if err != nil {
			yield(timeline.Step{}, err)
		}
	}
}

// commits puts the shards' writes in one order. A member's write comes after the common revision that
// the member had, and before the next. Those of different members go by their times.
func (l *line) commits(ctx context.Context, early, late transport.Position) (commits []commit, err error) {
	if early.Equal(late) {
		return nil, nil
	}
	logs, err := l.logs(ctx, early, late)
	if err != nil {
		return nil, err
	}
	at, common := maps.Clone(early.Revisions), logs[l.common]
	delete(logs, l.common)
	note := func(w transport.WriteInfo) {
		commits = append(commits, commit{w, transport.Position{Revisions: maps.Clone(at)}})
	}
	// advance takes the members' writes that were made before they had a common revision.
	advance := func(before uint64) {
		for {
			next := ""
			for member, log := range logs {
				for len(log) > 0 && log[0].Follows != 0 && log[0].Follows < before {
					at[member], log = log[0].Revision, log[1:]
				}
				if logs[member] = log; len(log) > 0 && log[0].Follows == 0 && (next == "" || cmp.Or(log[0].Time.Compare(logs[next][0].Time), cmp.Compare(member, next)) < 0) {
					next = member
				}
			}
			if next == "" {
				return
			}
			w := logs[next][0]
			at[next], logs[next] = w.Revision, logs[next][1:]
			note(w.WriteInfo)
		}
	}
	for _, w := range common {
		advance(w.Revision)
		at[l.common] = w.Revision
		for member, log := range logs {
			if len(log) > 0 && log[0].Follows == w.Revision {
				at[member], logs[member] = log[0].Revision, log[1:]
			}
		}
		note(w.WriteInfo)
	}
	advance(at[l.common] + 1)
	return commits, nil
}

// logs lists, by shard, the writes between two positions that could bear on the query under any of the rules between them.
func (l *line) logs(ctx context.Context, early, late transport.Position) (map[string][]partition.Logged, error) {
	log := func(ctx context.Context, shard string, req partition.LogRequest) ([]partition.Logged, error) {
		if req.Since, req.Until = early.Revisions[shard], late.Revisions[shard]; req.Since == req.Until && req.Since != 0 {
			return nil, nil
		}
		reply, err := call(ctx, l.View, partition.Log, shard, req)
		return reply.Writes, err
	}
	common, err := log(ctx, l.common, partition.LogRequest{})
	if err != nil {
		return nil, err
	}
	shaped := []uint64{early.Revisions[l.common]}
	for _, w := range common {
		if w.Shapes {
			shaped = append(shaped, w.Revision)
		}
	}
	req, members := partition.LogRequest{Slots: new(transport.SlotSet), SinceCommon: shaped[0]}, []string{}
	for _, revision := range shaped {
		at := transport.Position{Revisions: map[string]uint64{l.common: revision}}
		p, err := l.pin(ctx, moment{When: transport.When{Position: &at}, past: true}, func(*partition.Shape) []string { return nil })
		if err != nil {
			return nil, err
		}
		s := l.subject(p.shape)
		needs, err := p.needs(ctx, s)
		if err != nil {
			return nil, err
		}
		req.Keys, req.Need.All, req.Need.Predicates = p.shape.Keys, req.Need.All || s.all || needs.Whole.All, union(req.Need.Predicates, needs.Whole.Predicates)
		if members = union(members, l.shards(p.shape)); s.slots == nil {
			req.Slots = nil
		} else if req.Slots != nil {
			for slot := range s.slots.All() {
				req.Slots.Add(slot)
			}
		}
	}
	slices.Sort(req.Need.Predicates)
	members = slices.DeleteFunc(members, func(shard string) bool { return shard == l.common })
	all, err := partition.Each(ctx, members, func(ctx context.Context, member string) ([]partition.Logged, error) { return log(ctx, member, req) })
	logs := map[string][]partition.Logged{l.common: common}
	for i, writes := range all {
		logs[members[i]] = writes
	}
	return logs, err
}
