package host

import (
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/transport"
)

// open returns the state that a request names, and the context for the work on it.
func (h *Host) open(ctx context.Context, at partition.At) (context.Context, viewed, error) {
	ctx, err := reads.Meter(ctx, at.Budget)
	if err != nil {
		return ctx, viewed{}, err
	}
	v, err := h.stateAt(ctx, at)
	return ctx, v, err
}

// local is one context of the shard, for questions that all have this route.
func (h *Host) local(v viewed, in string, lenient bool, route placement.Route, asked sentence.Expr, standing *transport.Standing) reads.Local {
	return reads.Local{
		Server: h.config.Reads, Key: v.key + " " + in, Lenient: lenient,
		Reader: func(ctx context.Context) (*engine.Reader, error) {
			reader, err := v.reader(ctx, in)
			if err != nil {
				return nil, err
			}
			standing.Satisfiable = reader.Satisfiable()
			return v.role.narrow(reader, route, asked)
		},
		Warnings: func(sentences ...sentence.Expr) []engine.Warning {
			return partition.Warranted(v.role.shape.Keys, v.value.Warnings(in, sentences...))
		},
	}
}

func (h *Host) answers(ctx context.Context, req *partition.ReadRequest) (reply partition.Share[reads.Part[transport.QueryReply]], err error) {
	ctx, v, err := h.open(ctx, req.At)
	if err != nil {
		return reply, err
	}
	route, err := partition.RouteQuery(v.role.shape.Places, req.Query.Body, req.Query.Shape)
	if err != nil {
		return reply, err
	}
	standing := transport.Standing{Satisfiable: true}
	reply.Reply, err = h.local(v, req.Context, req.Lenient, route, req.Query.Body, &standing).Answers(ctx, req.Query, req.Page)
	reply.Conflicted = !standing.Satisfiable
	return reply, err
}

func (h *Host) decide(ctx context.Context, req *partition.ReadRequest) (reply partition.Share[transport.DecideReply], err error) {
	ctx, v, err := h.open(ctx, req.At)
	if err != nil {
		return reply, err
	}
	reader, err := v.reader(ctx, req.Context)
	if err != nil {
		return reply, err
	}
	if reply.Conflicted = !reader.Satisfiable(); req.Lenient {
		reader = reader.Lenient()
	}
	verdicts := make([]engine.Decision, 0, len(req.Sentences))
	for _, s := range req.Sentences {
		own, err := v.role.answering(reader, s, nil)
		if err != nil {
			return reply, err
		}
		verdict, err := own.Decide(s)
		if err != nil {
			return reply, err
		}
		verdicts = append(verdicts, verdict...)
	}
	warnings := v.value.Warnings(req.Context, reads.Suspects(req.Sentences, verdicts)...)
	reply.Reply = transport.DecideReply{Verdicts: verdicts, Warnings: partition.Warranted(v.role.shape.Keys, warnings)}
	return reply, nil
}

func (h *Host) why(ctx context.Context, req *partition.ReadRequest) (reply partition.Share[transport.ComposedWhyReply], err error) {
	ctx, v, err := h.open(ctx, req.At)
	if err != nil {
		return reply, err
	}
	asked, standing := req.Query.Body, transport.Standing{Satisfiable: true}
	reply.Reply, err = h.local(v, req.Context, req.Lenient, v.role.shape.Places.RouteSentence(asked), asked, &standing).Why(ctx, asked, req.Supports)
	reply.Reply.Explanation, reply.Conflicted = reply.Reply.Fit(h.config.Reads.Room()), !standing.Satisfiable
	return reply, err
}

func (h *Host) report(ctx context.Context, req *partition.ReadRequest) (report engine.Report, err error) {
	ctx, v, err := h.open(ctx, req.At)
	if err != nil {
		return report, err
	}
	reader, err := v.reader(ctx, req.Context)
	switch {
	case err != nil:
	case req.AllContexts:
		value := v.value.Within(ctx, reads.Limits(ctx))
		if merge, _ := newMerge(nil, value, nil); merge != "" { // Clashes meets the same error.
			return report, unmergeable(v.role.View, "shard "+v.role.Shard+" has merged "+merge)
		}
		report, err = value.Clashes()
	default:
		report = reader.Clashes()
	}
	return v.role.keep(v.role.shape.Places).Report(report), err
}

func (h *Host) changes(ctx context.Context, req *partition.ChangesRequest) (changed partition.Changed, err error) {
	if ctx, err = reads.Allow(ctx, req.Budget); err != nil {
		return changed, err
	}
	before, after, was, is, err := h.readers(ctx, req)
	if err == nil && after.supposed {
		err = after.checkMerges(ctx, before.role)
	}
	if err != nil {
		return changed, err
	}
	r, from, to := after.role, before.role.shape.Places, after.role.shape.Places
	keep := partition.Keep(func(rule sentence.Expr, facts ...sentence.Expr) bool {
		name := placement.Bare(facts[0]).Head()
		if !r.isMember() {
			return r.keep(from)(rule, facts...) && r.keep(to)(rule, facts...)
		}
		by, shared := partition.Shared(from, to, name)
		return shared && r.keep(by)(rule, facts...)
	})
	changed, err = keep.Changes(was, is)
	global := partition.EverGlobal(from, to)
	changed.Doubts, changed.DoubtsClosed = r.keep(to).Without(global).Violations(changed.Doubts), r.keep(from).Without(global).Violations(changed.DoubtsClosed)
	if changed.Warnings = after.reply.Warnings; req.Suppose[r.Shard] != nil {
		changed.Contexts = after.edited()
	}
	return changed, err
}

// edited lists the contexts whose premises the supposed writes change.
func (v viewed) edited() []string {
	contexts := contextSet{}
	for e := range v.value.Edits(v.base) {
		if e.Source != partition.Source {
			contexts[e.Context] = true
		}
	}
	return slices.Sorted(maps.Keys(contexts))
}

// doubts lists the first of the member's own that have opened. It looks at the earlier state only if it has any.
func (h *Host) doubts(ctx context.Context, req *partition.ChangesRequest) ([]engine.Violation, error) {
	const most = 100
	work, v, err := h.open(ctx, req.At)
	if err != nil {
		return nil, err
	}
	if is, err := v.reader(work, req.Context); err != nil || is.DoubtCount() == 0 {
		return nil, err
	}
	before, after, was, is, err := h.readers(ctx, req)
	if err != nil {
		return nil, err
	}
	opened, _ := is.DoubtChanges(was, most)
	from, to := before.role.shape.Places, after.role.shape.Places
	return after.role.keep(to).Without(partition.EverGlobal(from, to)).Violations(opened), nil
}

func (h *Host) readers(ctx context.Context, req *partition.ChangesRequest) (before, after viewed, was, is *engine.Reader, err error) {
	if ctx, before, after, err = h.pair(ctx, req.Since, req.At); err == nil {
		was, err = before.reader(ctx, req.Context)
	}
	if err == nil {
		is, err = after.reader(ctx, req.Context)
	}
	return before, after, was, is, err
}

// pair returns two states that are quick to compare. Only the second can suppose a write.
func (h *Host) pair(ctx context.Context, since, at partition.At) (_ context.Context, before, after viewed, err error) {
	if ctx, err = reads.Meter(ctx, at.Budget); err != nil {
		return ctx, before, after, err
	}
	was, is, err := h.values(ctx, since.Revision, at.Revision)
	if err != nil {
		return ctx, before, after, err
	}
	see := func(value *engine.Value, at partition.At) (viewed, error) {
		s, err := h.stateOf(value, at.View, at.Revision)
		if err != nil {
			return viewed{}, err
		}
		return h.view(ctx, s, at)
	}
	if before, err = see(was, since); err == nil {
		after, err = see(is, at)
	}
	if err == nil && after.base != nil && before.base == nil && since.Revision == at.Revision {
		before.value = after.base
	}
	return ctx, before, after, err
}

// countKey names a listing of premises.
type countKey struct {
	state  string
	filter engine.Filter
}

// premises lists those that were stated on the shard, and that are its own.
func (h *Host) premises(ctx context.Context, req *partition.ReadRequest) (part reads.Part[transport.PremisesReply], err error) {
	ctx, v, err := h.open(ctx, req.At)
	if err != nil {
		return part, err
	}
	owned := v.role.owned()
	own := func(p engine.Premise) bool {
		slot, keyed := v.role.keyed(p)
		return keyed && owned.Has(slot) || !v.role.isMember() && p.Source != partition.Source
	}
	total, found := h.counts.Get(countKey{v.key, req.Filter})
	if !found {
		for p := range v.value.Premises(req.Filter) {
			if own(p) {
				total++
			}
		}
		h.counts.Put(countKey{v.key, req.Filter}, total)
	}
	part.Reply.Total, part.More = total, total > 0
	for after := req.After; part.More && len(part.Reply.Premises) < req.Page.Limit; {
		page, err := v.value.Within(ctx, reads.Limits(ctx)).PremisesAfter(req.Filter, after, max(req.Page.Limit, movePage))
		if err != nil {
			return part, err
		}
		for _, p := range page.Premises {
			if own(p) {
				part.Reply.Premises = append(part.Reply.Premises, transport.StatedPremise{Premise: p})
			}
			after = &p
		}
		part.More = page.More
	}
	if len(part.Reply.Premises) > req.Page.Limit {
		part.Reply.Premises, part.More = part.Reply.Premises[:req.Page.Limit], true
	}
	return part, past.Describe(h.config.Store, v.state.revision)(part.Reply.Premises)
}

func (h *Host) describe(_ context.Context, req *partition.DescribeRequest) ([]transport.StatedPremise, error) {
	return req.Premises, past.Describe(h.config.Store, req.Revision)(req.Premises)
}
