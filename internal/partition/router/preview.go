package router

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// maxListed bounds the warnings, and the doubts, of a preview or a write.
const maxListed = 20

// Preview says what some writes would change. Each is to one of the view's shards or, under its own name, to the view.
func (v View) Preview(ctx context.Context, req *transport.ViewPreviewRequest) (reply transport.ViewPreviewReply, err error) {
	if len(req.Writes) == 0 {
		return reply, malformed(`there is nothing to preview: send {"writes": {%q: {"assert": […]}}}`, v.View)
	}
	for _, w := range req.Writes {
		if w.UploadPart != (transport.UploadPart{}) {
			return reply, transport.Errorf(transport.CodeLimit, "a preview of a partitioned view must fit in one message: preview less at a time")
		}
	}
	return v.preview(ctx, req, false)
}

// preview also takes the last message of an upload to the view, whose other parts the shards hold.
// If thorough, it misses no doubt that only a coordinator can find.
func (v View) preview(ctx context.Context, req *transport.ViewPreviewRequest, thorough bool) (reply transport.ViewPreviewReply, err error) {
	before, err := v.pin(ctx, moment{}, everyShard)
	if err != nil {
		return reply, err
	}
	after, in := *before, ""
	after.suppose = shares{}
	for _, name := range slices.Sorted(maps.Keys(req.Writes)) {
		w := req.Writes[name]
		all := shares{name: &w}
		switch in = w.Context; {
		case slices.Contains(everyShard(before.shape), name):
		case name != v.View:
			err = malformed("%s is neither view %s nor one of its shards", name, v.View)
		default:
			if err = checkOptions(&w); err == nil {
				w.ID = ""
				all, err = split(before.shape, &w, nil)
			}
			if err == nil && len(all) > 1 && w.MaxRemoved != nil {
				err = v.rehearse(ctx, before.shape, all, nil, w.MaxRemoved)
			}
		}
		if err != nil {
			return reply, err
		}
		for shard, share := range all {
			if after.suppose[shard] != nil {
				return reply, malformed("two of the writes reach shard %s: make them one", shard)
			}
			if name == v.View {
				share.RefuseIf = sentence.Expr{}
			}
			after.suppose[shard], share.Report, share.ID = share, false, ""
		}
	}
	changed, err := compare(ctx, before, &after, in)
	if err == nil {
		changed.Doubts, err = doubtsInContexts(ctx, before, &after, in, changed, thorough)
	}
	if err != nil {
		return reply, err
	}
	reply = transport.ViewPreviewReply{BeliefChanges: changed.BeliefChanges, Doubts: changed.Doubts, Warnings: first(changed.Warnings, maxListed)}
	reply.Standing = transport.Standing{Revisions: before.revisions, Satisfiable: !changed.Conflicted, Partitioned: true}
	if !req.Plan {
		reply.Predicates = nil
	}
	if err := after.gate(ctx, req.Writes[v.View].RefuseIf, in); err != nil {
		return reply, err
	}
	if err := after.gate(ctx, req.RefuseIf, in); transport.HasCode(err, transport.CodeCondition) || transport.HasCode(err, transport.CodeDoubtful) {
		reply.Refusal = transport.AsError(err)
	} else if err != nil {
		return reply, err
	}
	return reply, cmp.Or(fit(&reply.BeliefChanges, v.router.reads.Room()), transport.Strictly(req.Strict, reply.Warnings))
}

// gate refuses if a query, unless that is zero, has an answer.
func (p *pins) gate(ctx context.Context, query sentence.Expr, in string) error {
	if query.IsZero() {
		return nil
	}
	needs, err := p.needs(ctx, subject{})
	if err != nil {
		return err
	}
	supposed := *p
	supposed.shape = needs.Shape
	b := &beliefs{pins: &supposed, want: reads.Want{ReadOptions: transport.ReadOptions{Context: in}}, standing: new(transport.Standing)}
	part, err := b.Answers(ctx, reads.Query{Body: query}, reads.Page{Limit: 1})
	if err != nil || part.Reply.Total == 0 {
		return err
	}
	return partition.Gated(part.Reply.Total, part.Reply.Answers[0].Sentence)
}

// reportOn adds to a write's reply the difference that the members' shares made, with all else as it is now.
func (v View) reportOn(ctx context.Context, req *transport.WriteRequest, reply *transport.ViewWriteReply) error {
	after, err := v.pin(ctx, moment{}, everyShard)
	if err != nil {
		return err
	}
	before := *after
	before.revisions = maps.Clone(after.revisions)
	for shard, revision := range reply.Revisions {
		if shard != v.common { // Its share was only the headers.
			before.revisions[shard], after.revisions[shard] = revision-1, revision
		}
	}
	changed, err := compare(ctx, &before, after, req.Context)
	if err != nil {
		return unreported(err, reply.Revisions)
	}
	reply.BeliefChanges, changed.Predicates = &changed.BeliefChanges, nil
	return fit(reply.BeliefChanges, v.router.reads.Room())
}

func unreported(err error, revisions map[string]uint64) error {
	failure := *transport.AsError(err)
	failure.Revisions, failure.Message = revisions, "the write was applied, but there is no report of it: "+failure.Message
	return &failure
}

// compare is the difference in all beliefs between two states that have the same owners.
func compare(ctx context.Context, before, after *pins, in string) (whole partition.Changed, err error) {
	shards := slices.DeleteFunc(everyShard(before.shape), func(shard string) bool {
		return before.revisions[shard] == after.revisions[shard] && after.suppose[shard] == nil && after.suppose[after.common] == nil
	})
	parts, err := partition.Each(ctx, shards, func(ctx context.Context, shard string) (partition.Changed, error) {
		return call(ctx, after.View, partition.Changes, shard, partition.ChangesRequest{At: after.at(ctx, shard), Since: before.at(ctx, shard), Context: in})
	})
	if err != nil {
		return whole, err
	}
	global, err := compareGlobal(ctx, before, after, in)
	if err != nil {
		return whole, err
	}
	summary := reads.Summary{}
	for _, part := range append(parts, global) {
		whole.Added, whole.AddedCount = append(whole.Added, part.Added...), whole.AddedCount+part.AddedCount
		whole.Removed, whole.RemovedCount = append(whole.Removed, part.Removed...), whole.RemovedCount+part.RemovedCount
		whole.Clashes.Opened, whole.Clashes.Closed = append(whole.Clashes.Opened, part.Clashes.Opened...), append(whole.Clashes.Closed, part.Clashes.Closed...)
		whole.Doubts, whole.DoubtsClosed = append(whole.Doubts, part.Doubts...), append(whole.DoubtsClosed, part.DoubtsClosed...)
		whole.Conflicted, whole.Warnings = whole.Conflicted || part.Conflicted, union(whole.Warnings, part.Warnings)
		whole.Contexts = append(whole.Contexts, part.Contexts...)
		for _, row := range part.Predicates {
			for i, b := range slices.Concat(row.Added, row.Removed) {
				summary.Add(row.Predicate, b, i >= len(row.Added))
			}
			summary[row.Predicate].AddedCount += row.AddedCount - len(row.Added)
			summary[row.Predicate].RemovedCount += row.RemovedCount - len(row.Removed)
		}
	}
	whole.Predicates = summary.List()
	for _, list := range [][]engine.Belief{whole.Added, whole.Removed} {
		slices.SortFunc(list, func(a, b engine.Belief) int { return sentence.Compare(a.Sentence, b.Sentence) })
	}
	slices.SortFunc(whole.Clashes.Opened, compareClashes)
	slices.SortFunc(whole.Clashes.Closed, compareClashes)
	whole.Doubts, whole.DoubtsClosed = first(distinct(whole.Doubts), maxListed), first(distinct(whole.DoubtsClosed), maxListed)
	return whole, nil
}

// compareGlobal is the part of the difference that no shard can tell.
func compareGlobal(ctx context.Context, before, after *pins, in string) (changed partition.Changed, err error) {
	needs, err := after.needs(ctx, subject{})
	if err != nil {
		return changed, err
	}
	from, to := before.shape.Places, needs.Shape.Places
	var rest []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(from)), slices.Collect(maps.Keys(to))) {
		if _, shared := partition.Shared(from, to, name); !shared {
			rest = append(rest, name)
		}
	}
	if slices.Sort(rest); len(rest) == 0 {
		return changed, nil
	}
	var readers [2]*engine.Reader
	for i, p := range []*pins{before, after} {
		g, err := p.gather(ctx, subject{context: in, predicates: slices.Compact(slices.Clone(rest))})
		if err == nil {
			readers[i], err = g.reader(ctx, in)
		}
		if err != nil {
			return changed, err
		}
	}
	changed, err = partition.Keep(func(_ sentence.Expr, facts ...sentence.Expr) bool {
		_, found := slices.BinarySearch(rest, placement.Bare(facts[0]).Head())
		return found
	}).Changes(readers[0], readers[1])
	global := partition.EverGlobal(from, to)
	changed.Doubts, changed.DoubtsClosed = global.Violations(changed.Doubts), global.Violations(changed.DoubtsClosed)
	return changed, err
}

// fit cuts the lists until they take most of one message.
func fit(c *transport.BeliefChanges, room int) error {
	const rest = 64 << 10
	whole := *c
	most := max(c.AddedCount, c.RemovedCount, len(c.Clashes.Opened), len(c.Clashes.Closed), len(c.Predicates))
	// Counted from one, so that Fit can come down to none.
	_, _, err := reads.Fit(min(most, partition.MaxChanges)+1, room-min(rest, room/2), func(n int) *transport.BeliefChanges {
		n--
		c.Added, c.Removed, c.Truncated = first(whole.Added, n), first(whole.Removed, n), n < most
		c.Clashes = transport.ClashChanges{Opened: first(whole.Clashes.Opened, n), Closed: first(whole.Clashes.Closed, n)}
		c.Predicates = first(whole.Predicates, n)
		return c
	})
	return err
}

// first returns up to n items, as a list that travels as [] and never as null.
func first[T any](items []T, n int) []T { return append([]T{}, items[:min(n, len(items))]...) }
